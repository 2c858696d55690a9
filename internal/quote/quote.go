// Package quote keeps text from a source or a user as text, on a terminal and in a shell.
package quote

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Printable keeps text on one line, and free of what would steer a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsGraphic(r):
			return r
		case unicode.IsSpace(r):
			return ' '
		}
		return '?'
	}, text)
}

var bareWord = regexp.MustCompile(`^[\w/.:-]+$`)

// Shell spells text as one word of a POSIX shell, with quotes only where it needs them.
func Shell(text string) string {
	if bareWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// maxListed bounds the names in one message.
const maxListed = 60

// List spells names for a message, with quotes where a name could be taken for two.
func List(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	var shown []string
	for _, name := range names[:min(len(names), maxListed)] {
		if strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r == ',' }) {
			name = fmt.Sprintf("%q", name)
		}
		shown = append(shown, name)
	}
	if len(names) > maxListed {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-maxListed))
	}
	return strings.Join(shown, ", ")
}
