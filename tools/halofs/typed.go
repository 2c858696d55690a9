package main

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// respellers put what people type into the form that pflag takes, by the type of the flag.
var respellers = map[string]func(string) (string, error){
	"int": respellInteger, "uint16": respellInteger, "float64": respellNumber, "intSlice": respellIntegers, "duration": respellDuration,
}

// acceptTypedForms makes the flags of a command and its subcommands take values as people type them, and _ for - in their names.
func acceptTypedForms(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if respell := respellers[flag.Value.Type()]; respell != nil {
			flag.Value = respelled{flag.Value, respell}
		}
	})
	for _, sub := range cmd.Commands() {
		acceptTypedForms(sub)
	}
	return cmd
}

type respelled struct {
	pflag.Value
	respell func(string) (string, error)
}

func (r respelled) Set(text string) error {
	text, err := r.respell(text)
	if err == nil && r.Value.Set(text) != nil {
		return errors.New("not a number that it takes")
	}
	return err
}

// parseNumber also takes the minus sign that a word processor or a web page has.
func parseNumber(text string) (float64, error) {
	number, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "\u2212", "-"), 64)
	if err != nil && strings.Contains(text, ",") {
		return 0, errors.New("give one number, with no comma in it")
	} else if err != nil {
		return 0, errors.New("not a number that it takes")
	}
	return number, nil
}

func respellNumber(text string) (string, error) {
	number, err := parseNumber(text)
	return strconv.FormatFloat(number, 'g', -1, 64), err
}

// parseInteger reads 010 as ten, where pflag would read eight.
func parseInteger(text string) (int, error) {
	number, err := parseNumber(text)
	if err == nil && (number != math.Trunc(number) || math.Abs(number) > 1<<53) {
		return 0, errors.New("not a whole number that it takes")
	}
	return int(number), err
}

func respellInteger(text string) (string, error) {
	number, err := parseInteger(text)
	return strconv.Itoa(number), err
}

func respellIntegers(text string) (_ string, err error) {
	items := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;[]()", r) })
	for i, item := range items {
		if items[i], err = respellInteger(item); err != nil {
			return "", err
		}
	}
	return strings.Join(items, ","), nil
}

var unitWord = regexp.MustCompile(`(s)ec(?:ond)?s?|(m)in(?:ute)?s?|(h)(?:ou)?rs?|\s`)

// respellDuration takes a bare number for seconds, as curl and timeout do.
func respellDuration(text string) (string, error) {
	text = unitWord.ReplaceAllString(strings.ToLower(strings.TrimSpace(text)), "$1$2$3")
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	if duration, err := time.ParseDuration(text); err != nil || duration <= 0 {
		return "", errors.New("give a time above 0, in seconds or with its unit, such as 60, 90s or 5m")
	}
	return text, nil
}

// choose returns what sets a flag to the value of one of two words, in any case.
func choose[T any](target *T, word string, value T, otherWord string, otherValue T) func(string) error {
	return func(text string) error {
		switch strings.ToLower(strings.TrimSpace(text)) {
		case word:
			*target = value
		case otherWord:
			*target = otherValue
		default:
			return fmt.Errorf("give %s or %s", word, otherWord)
		}
		return nil
	}
}

// explainFlagError points to the help, or to the flag that was probably meant: --vars for --var.
func explainFlagError(cmd *cobra.Command, err error) error {
	advice := fmt.Sprintf("see %s --help", cmd.CommandPath())
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && len(unknown.GetSpecifiedName()) > 2 {
		var alike []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if typed := strings.ToLower(unknown.GetSpecifiedName()); strings.HasPrefix(flag.Name, typed) || strings.HasPrefix(typed, flag.Name) {
				alike = append(alike, "--"+flag.Name)
			}
		})
		if alike != nil {
			advice = "did you mean " + strings.Join(alike, " or ") + "? " + advice
		}
	}
	return fmt.Errorf("%w (%s)", err, advice)
}
