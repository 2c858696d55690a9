package series

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/option"
)

// A holding is a variable without time, as one set of files has it.
type holding struct {
	set   *set
	array *array.Array
}

// labelConflicts renames the variables without time that sets hold differently, such as the coordinates of staggered grids. Each
// gets its own set's label, and none keeps the bare name, which a reader would take for every set's. It returns the old names.
func labelConflicts(ctx context.Context, sets []*set) ([]string, error) {
	var names []string
	holdings := map[string][]holding{}
	for _, s := range sets {
		for _, a := range s.joined.Arrays {
			e := s.members[0].entry(a.Name)
			if e != nil && e.role != timeValues && !cf.IsDimension(a) && !(s.isTimed() && a.HasDims(s.members[0].timeDim)) {
				if holdings[a.Name] = append(holdings[a.Name], holding{s, a}); len(holdings[a.Name]) == 2 {
					names = append(names, a.Name)
				}
			}
		}
	}
	conflicts, staggered := map[string]bool{}, false
	for _, name := range names {
		first := holdings[name][0]
		for _, h := range holdings[name][1:] {
			same, err := h.set.holdsAlike(ctx, first.array, h.array)
			if err != nil {
				return nil, err
			}
			if same {
				continue
			}
			if lead := h.set.members[0]; !sets[0].isTimed() && slices.Contains(lead.dataNames(), name) {
				return nil, needsOrder(lead, first.set.members[0], name)
			}
			conflicts[name], staggered = true, staggered || isAngle(h.array)
			break
		}
	}
	for _, name := range names {
		// Longitudes and latitudes go together, so that a name does not depend on which of them happen to be equal.
		if h := holdings[name][0]; staggered && isAngle(h.array) && len(h.array.Dims) > 0 {
			conflicts[name] = true
			for _, bounds := range cf.IntervalNames(h.array.Attrs) {
				conflicts[bounds] = true
			}
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !conflicts[name] })
	for _, s := range sets {
		renamed := map[string]string{}
		for _, name := range names {
			if slices.ContainsFunc(holdings[name], func(h holding) bool { return h.set == s }) {
				renamed[name] = name + "_" + s.label()
			}
		}
		s.rename(renamed)
	}
	return names, nil
}

func isAngle(a *array.Array) bool { return cf.IsLongitude(a) || cf.IsLatitude(a) }

func needsOrder(m, earlier *member, name string) error {
	cure := option.Text("--order name joins the files by their names")
	if m.chosenTime == "" && m.timeDim == "" {
		cure += option.Text(", and --time-dim names a coordinate that is time")
	}
	return fmt.Errorf("%s: it holds %s, as %s does, and no time coordinate puts them in order: %s", m.path, name, earlier.path, cure)
}

var (
	gridInName = regexp.MustCompile(`(?i)grid[_-]?([TUVWF])(?:[^a-z]|$)`)
	nonWord    = regexp.MustCompile(`[^\pL\pN]+`)
)

// label is the suffix of the set's renamed variables. It does not depend on which other files are mounted: grid_U as in NEMO's
// file names, or else the set's first field, or the name of a file without time.
func (s *set) label() string {
	name := filepath.Base(s.members[0].path)
	if match := gridInName.FindStringSubmatch(name); match != nil {
		return "grid_" + strings.ToUpper(match[1])
	}
	var first *array.Array
	for _, a := range s.joined.Arrays {
		if slices.Contains(s.fields, a.Name) && (first == nil || len(first.Dims) < 2 && len(a.Dims) >= 2) {
			first = a
		}
	}
	if first != nil {
		return first.Name
	}
	return nonWord.ReplaceAllString(strings.TrimSuffix(name, filepath.Ext(name)), "_")
}

// rename also adds a renamed longitude and latitude to the coordinates attribute of the set's data,
// since other sets have theirs along the same dimensions.
func (s *set) rename(renamed map[string]string) {
	if len(renamed) == 0 {
		return
	}
	g, joined := cf.NewGroup(s.joined), *s.joined
	joined.Arrays = nil
	for _, a := range g.Arrays {
		own := new(*a)
		for _, c := range g.Arrays {
			if renamed[c.Name] != "" && isAngle(c) && g.IsData(a) && !isAngle(a) && a.HasDims(c.Dims...) && !slices.Contains(cf.CoordinateNames(own.Attrs), c.Name) {
				own.Attrs = cf.EditCoordinates(own.Attrs, func(string) bool { return false }, c.Name)
			}
		}
		if name := renamed[a.Name]; name != "" {
			own.Name, own.Attrs = name, cf.KnownByAnyName(a)
		}
		own.Attrs = cf.RenameReferences(own.Attrs, renamed)
		joined.Arrays = append(joined.Arrays, own)
	}
	joined.Attrs = cf.EditCoordinates(joined.Attrs, func(name string) bool { return renamed[name] != "" })
	s.joined = &joined
}
