// Package names finds the variables, dimensions and groups that a user has typed, alone or in lists.
package names

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/halofs/halofs/internal/quote"
)

// Find matches a typed name, whichever way its accents are composed and with stray spaces around it.
func Find(known []string, typed string) (string, bool) {
	if slices.Contains(known, typed) {
		return typed, true
	}
	typed = norm.NFC.String(strings.TrimSpace(typed))
	for _, name := range known {
		if norm.NFC.String(name) == typed {
			return name, true
		}
	}
	return "", false
}

// Unknown is the error for a name that Find does not find.
func Unknown(kind, name string, known []string) error {
	return fmt.Errorf("no %s %q; known: %s", kind, strings.TrimSpace(name), quote.List(known))
}

// splitItems cuts lists at their commas, except those inside a name: it takes
// the longest run of pieces that isItem accepts, or else one piece.
func splitItems(lists []string, known []string, isItem func(string) bool) []string {
	longest := 1
	for _, name := range known {
		longest = max(longest, 1+strings.Count(name, ","))
	}
	var items []string
	for _, list := range lists {
		for pieces := strings.Split(list, ","); len(pieces) > 0; {
			n := min(len(pieces), longest)
			for n > 1 && !isItem(strings.Join(pieces[:n], ",")) {
				n--
			}
			if item := strings.Join(pieces[:n], ","); strings.TrimSpace(item) != "" {
				items = append(items, item)
			}
			pieces = pieces[n:]
		}
	}
	return items
}

// Split cuts lists of names at their commas, except those inside a known name.
func Split(lists, known []string) []string {
	return splitItems(lists, known, func(item string) bool {
		_, ok := Find(known, item)
		return ok
	})
}

// Assignment is one NAME=VALUE of --sel or --isel.
type Assignment struct{ Name, Value string }

// Assignments reads lists of NAME=VALUE. Its errors name the flag, the kind of name and an example.
func Assignments(flag, kind, example string, lists, known []string) ([]Assignment, error) {
	split := func(item string) (Assignment, bool) {
		for at := len(item) - 1; at > 0; at-- {
			if item[at] != '=' {
				continue
			}
			if name, ok := Find(known, item[:at]); ok {
				return Assignment{name, strings.TrimSpace(item[at+1:])}, true
			}
		}
		return Assignment{}, false
	}
	var assignments []Assignment
	for _, list := range lists {
		first := len(assignments)
		for _, item := range splitItems([]string{list}, known, func(item string) bool {
			a, ok := split(item)
			return ok && !strings.Contains(a.Value, ",")
		}) {
			a, ok := split(item)
			name, _, assigns := strings.Cut(item, "=")
			switch {
			case ok:
				assignments = append(assignments, a)
			case assigns:
				return nil, fmt.Errorf("%s: %w", flag, Unknown(kind, name, known))
			case len(assignments) > first: // The comma was part of a value.
				assignments[len(assignments)-1].Value += "," + item
			default:
				return nil, fmt.Errorf("%s: %q is not of the form %s", flag, item, example)
			}
		}
	}
	return assignments, nil
}
