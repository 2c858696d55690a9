package dataset

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// maxListed bounds the names in one message.
const maxListed = 60

// findName matches a typed name, whichever way its accents are composed and with stray spaces around it.
func findName(known []string, typed string) (string, bool) {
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

func unknownName(kind, name string, known []string) error {
	return fmt.Errorf("no %s %q; known: %s", kind, strings.TrimSpace(name), listNames(known))
}

func listNames(names []string) string {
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

func splitNames(lists, known []string) []string {
	return splitItems(lists, known, func(item string) bool {
		_, ok := findName(known, item)
		return ok
	})
}

// resolveDims turns the lists of a flag into dimensions.
func (d *Dataset) resolveDims(flag string, lists []string) ([]string, error) {
	known, _ := d.Dimensions()
	var dims []string
	for _, item := range splitNames(lists, known) {
		dim, err := d.Dimension(item)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		if !slices.Contains(dims, dim) {
			dims = append(dims, dim)
		}
	}
	return dims, nil
}

// assignment is one NAME=VALUE of --sel or --isel.
type assignment struct{ name, value string }

func splitAssignments(flag, kind, example string, lists, known []string) ([]assignment, error) {
	split := func(item string) (assignment, bool) {
		for at := len(item) - 1; at > 0; at-- {
			if item[at] != '=' {
				continue
			}
			if name, ok := findName(known, item[:at]); ok {
				return assignment{name, strings.TrimSpace(item[at+1:])}, true
			}
		}
		return assignment{}, false
	}
	var assignments []assignment
	for _, list := range lists {
		first := len(assignments)
		for _, item := range splitItems([]string{list}, known, func(item string) bool {
			a, ok := split(item)
			return ok && !strings.Contains(a.value, ",")
		}) {
			a, ok := split(item)
			name, _, assigns := strings.Cut(item, "=")
			switch {
			case ok:
				assignments = append(assignments, a)
			case assigns:
				return nil, fmt.Errorf("%s: %w", flag, unknownName(kind, name, known))
			case len(assignments) > first: // The comma was part of a value.
				assignments[len(assignments)-1].value += "," + item
			default:
				return nil, fmt.Errorf("%s: %q is not of the form %s", flag, item, example)
			}
		}
	}
	return assignments, nil
}
