// Package matrix reads a table of numbers from text, as people type it and as NumPy, pandas, R, MATLAB, ArcGIS and spreadsheets save it.
package matrix

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	comment = regexp.MustCompile("(?m)#.*$|^[ \\t]*(%|//|```).*$")
	// failure is a spreadsheet's error, such as #DIV/0!, which must not pass for a comment. absent is one that has lost its #, or R's NA.
	failure = regexp.MustCompile(`#(\p{Lu}[\p{Lu}/0]*[!?]|N/?[ADV]\b)`)
	absent  = regexp.MustCompile(`^(\p{Lu}[\p{Lu}/0]*[!?]|(?i:N/?[ADV]))$`)
	// brackets is a matrix as a program spells it, with a name or a call around it.
	brackets = regexp.MustCompile(`(?s)^[\w\s.=(]*(\[.*\])[\w\s.=,;)'"]*$`)
	plain    = strings.NewReplacer("\r\n", "\n", "\r", "\n", "−", "-", "–", "-", "\u00a0", " ")
	// twoWholes is as likely one number with a decimal comma.
	twoWholes = regexp.MustCompile(`^[-+]?\d+,\d+$`)
)

// A line is the fields of one row.
type line struct {
	number int
	text   string
	fields []string
}

// Parse returns rows of one length.
func Parse(data []byte) ([][]float64, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil || slices.Contains(data, 0) {
		return nil, errors.New("it is neither text nor a .npy file")
	}
	text := failure.ReplaceAllString(plain.Replace(string(data)), "$1")
	text, err = withoutBrackets(comment.ReplaceAllString(text, ""))
	if err != nil {
		return nil, err
	}
	lines, err := withoutLabels(split(text))
	if err != nil {
		return nil, err
	}
	if len(lines) != 2 && !slices.ContainsFunc(lines, func(l line) bool { return !twoWholes.MatchString(l.text) }) {
		return nil, fmt.Errorf("line %d: %s may be one number or two: write a decimal point, or a space after the comma", lines[0].number, lines[0].text)
	}
	rows := make([][]float64, len(lines))
	for i, l := range lines {
		for _, field := range l.fields {
			value, ok := parseNumber(field)
			if !ok {
				return nil, fmt.Errorf("line %d: %.40q is no number", l.number, field)
			}
			rows[i] = append(rows[i], value)
		}
		if len(rows[i]) != len(rows[0]) {
			return nil, fmt.Errorf("line %d has %d numbers, but line %d has %d", l.number, len(rows[i]), lines[0].number, len(rows[0]))
		}
	}
	return rows, nil
}

// withoutBrackets puts each row of [[1, 2], [3, 4]] or of [1 2; 3 4] on a line.
func withoutBrackets(text string) (string, error) {
	match := brackets.FindStringSubmatch(text)
	if match == nil {
		return text, nil
	}
	switch text = match[1]; {
	case strings.HasPrefix(strings.Join(strings.Fields(text), ""), "[[["):
		return "", errors.New("text has rows and columns only: save more dimensions as .npy")
	case strings.Count(text, "[") > 1:
		text = strings.ReplaceAll(text, "\n", " ") // NumPy wraps long rows.
	}
	return strings.NewReplacer("[", " ", "]", "\n", ";", "\n", ",", " ").Replace(text), nil
}

// split leaves out empty lines, and a spreadsheet's empty columns at either side.
func split(text string) (lines []line) {
	margin := len(text)
	for i, text := range strings.Split(text, "\n") {
		fields := fieldsOf(text)
		for len(fields) > 0 && fields[len(fields)-1] == "" {
			fields = fields[:len(fields)-1]
		}
		if len(fields) > 0 {
			lines = append(lines, line{i + 1, strings.TrimSpace(text), fields})
		}
		if slices.ContainsFunc(fields, isNumber) {
			margin = min(margin, slices.IndexFunc(fields, func(field string) bool { return field != "" }))
		}
	}
	for i := range lines {
		lines[i].fields = lines[i].fields[min(margin, len(lines[i].fields)-1):]
	}
	return lines
}

// fieldsOf splits at semicolons, tabs or commas, whichever first leaves no spaces within a number, and else at spaces.
func fieldsOf(text string) []string {
	trim := func(field string) string { return strings.Trim(field, " \t\"',") }
	for _, separator := range []string{";", "\t", ","} {
		if separator == "\t" && strings.Contains(strings.TrimSpace(text), "\t\t") || !strings.Contains(text, separator) {
			continue
		}
		var fields []string
		isQuoted := false
		for part := range strings.SplitSeq(text, separator) {
			if isQuoted {
				part, fields = fields[len(fields)-1]+separator+part, fields[:len(fields)-1]
			}
			fields, isQuoted = append(fields, part), strings.Count(part, `"`)%2 == 1
		}
		for i := range fields {
			fields[i] = trim(fields[i])
		}
		if !slices.ContainsFunc(fields, func(field string) bool { return strings.Contains(field, " ") && isNumber(strings.Fields(field)[0]) }) {
			return fields
		}
	}
	fields := strings.Fields(text)
	for i := range fields {
		fields[i] = trim(fields[i])
	}
	return fields
}

// withoutLabels drops titles, a header, and the names of rows.
func withoutLabels(lines []line) ([]line, error) {
	// A title may have a number among its words, but not as many words as a row has numbers.
	first := slices.IndexFunc(lines, func(l line) bool {
		return isNumber(l.fields[0]) || len(l.fields) == len(lines[len(lines)-1].fields) &&
			(slices.ContainsFunc(l.fields, isNumber) || slices.ContainsFunc(l.fields, absent.MatchString))
	})
	if first < 0 {
		return nil, errors.New("it has no numbers")
	}
	var header []string
	if first > 0 {
		header = lines[first-1].fields
	}
	lines = lines[first:]
	if len(lines) < 2 {
		return lines, nil
	}
	top, width := lines[0].fields, len(lines[1].fields)
	switch {
	case len(top) == 2 && width != 2 && top[0] == strconv.Itoa(width) && top[1] == strconv.Itoa(len(lines)-1): // ArcGIS
		return lines[1:], nil
	case len(top) == width && top[0] == "" && top[1] == "0" && counts(top[1:]): // pandas
		header, lines = top, lines[1:]
	case len(top) > 2 && top[0] == "0" && counts(top) && len(lines)%2 == 0 && header == nil:
		return nil, fmt.Errorf("line %d may be the numbers of the columns: remove it, or else write its first as 0.0", lines[0].number)
	}
	var names []string
	for _, l := range lines {
		names = append(names, l.fields[0])
	}
	if len(header) > 0 && (len(header) == width && header[0] == "" || len(header) == width-1 && strings.HasPrefix(lines[0].text, `"`) && counts(names)) {
		for i := range lines {
			lines[i].fields = lines[i].fields[1:]
		}
	}
	return lines, nil
}

// counts reports whether fields count up from 0 or 1.
func counts(fields []string) bool {
	for i, field := range fields {
		if n, err := strconv.Atoi(field); err != nil || fields[0] == "1" && n != i+1 || fields[0] != "1" && n != i {
			return false
		}
	}
	return true
}

func isNumber(field string) bool {
	_, ok := parseNumber(field)
	return ok
}

// parseNumber takes a decimal comma, Fortran's exponent 1D-3, and a fraction such as 1/9.
func parseNumber(field string) (float64, bool) {
	parse := func(text string) (float64, bool) {
		value, err := strconv.ParseFloat(digits.Replace(text), 64)
		return value, err == nil
	}
	above, below, isFraction := strings.Cut(field, "/")
	value, ok := parse(above)
	if isFraction {
		divisor, divides := parse(below)
		return value / divisor, ok && divides
	}
	return value, ok
}

var digits = strings.NewReplacer(",", ".", "D", "e", "d", "e")
