// Package option words the messages that name an option, so that each caller reads the name
// that they would type: --time-dim for the command, and TimeDim in Go.
//
// A message is written with the flag. Only its format is respelled, never its arguments, which may be a user's text.
package option

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// Spelling turns the name of a flag, without its dashes, into the words for it.
type Spelling func(flag string) string

// Flag is the command's spelling.
func Flag(flag string) string { return "--" + flag }

// Keyword is the Python package's spelling.
func Keyword(flag string) string { return "option " + strings.ReplaceAll(flag, "-", "_") }

// irregularFields are the Go fields that are not named after their flags.
var irregularFields = map[string]string{"add-dim": "AddDims", "grid": "GridFile", "halo": "Halos"}

// Field is Go's spelling, and the default.
func Field(flag string) string {
	var field strings.Builder
	for word := range strings.SplitSeq(flag, "-") {
		field.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return "option " + cmp.Or(irregularFields[flag], field.String())
}

var (
	spelling Spelling = Field
	flags             = regexp.MustCompile(`--[a-z][a-z0-9]*(-[a-z0-9]+)*`)
)

// Use sets the spelling for the whole process. Call it before any other goroutine can make a message.
func Use(s Spelling) { spelling = s }

// Text respells the flags in a fixed text.
func Text(text string) string {
	return flags.ReplaceAllStringFunc(text, func(flag string) string { return spelling(flag[2:]) })
}

// Sprintf is fmt.Sprintf for a format that names flags.
func Sprintf(format string, args ...any) string {
	if false {
		_ = fmt.Sprintf(format, args...) // This makes go vet check the callers.
	}
	return fmt.Sprintf(Text(format), args...)
}

// Errorf is fmt.Errorf for a format that names flags.
func Errorf(format string, args ...any) error {
	if false {
		_ = fmt.Errorf(format, args...) // This makes go vet check the callers.
	}
	return fmt.Errorf(Text(format), args...)
}
