// Package quote keeps text from a source or a user as text, on a terminal and in a shell.
package quote

import (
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
