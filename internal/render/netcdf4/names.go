package netcdf4

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/halofs/halofs/internal/cf"
)

const (
	nonCoordinatePrefix = "_nc4_non_coord_"
	// maxName leaves room for that prefix within netCDF-C's 255 bytes.
	maxName = 255 - len(nonCoordinatePrefix)
)

// legalName returns the nearest name that netCDF-C would itself write.
func legalName(name string) string {
	// netCDF-C composes accents before it looks a name up, and would not find a decomposed one.
	name = norm.NFC.String(strings.Map(func(r rune) rune {
		if r < ' ' || r == 0x7f || r == '/' {
			return '_'
		}
		return r
	}, name))
	if name == "" || !canStart(name[0]) || strings.HasPrefix(name, nonCoordinatePrefix) {
		name = "_" + name
	}
	name = truncate(name, maxName)
	if strings.HasSuffix(name, " ") {
		name = name[:len(name)-1] + "_"
	}
	return name
}

func canStart(c byte) bool {
	return c == '_' || c >= utf8.RuneSelf || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func truncate(name string, size int) string {
	if len(name) <= size {
		return name
	}
	return strings.ToValidUTF8(name[:size], "")
}

// renames maps each illegal name to a legal one that no other name has. It is nil if all are legal.
func renames(names []string) map[string]string {
	var renamed map[string]string
	var taken map[string]bool
	for _, name := range names {
		legal := legalName(name)
		if legal == name || renamed[name] != "" {
			continue
		}
		if renamed == nil {
			renamed, taken = map[string]string{}, map[string]bool{}
			for _, other := range names {
				taken[other] = true
			}
		}
		for n, stem := 2, legal; taken[legal]; n++ {
			suffix := fmt.Sprintf("_%d", n)
			legal = truncate(stem, maxName-len(suffix)) + suffix
		}
		renamed[name], taken[legal] = legal, true
	}
	return renamed
}

// rename gives variables and dimensions legal names, and keeps references to them true.
func (g *group) rename() {
	names := make([]string, 0, len(g.variables)+len(g.dimensions))
	for _, v := range g.variables {
		names = append(names, v.Name)
	}
	for _, dim := range g.dimensions {
		names = append(names, dim.name)
	}
	renamed := renames(names)
	if renamed == nil {
		return
	}
	for _, dim := range g.dimensions {
		dim.name = nameIn(renamed, dim.name)
	}
	for _, v := range g.variables {
		v.Name, v.Attrs = nameIn(renamed, v.Name), cf.RenameReferences(v.Attrs, renamed)
	}
	g.attrs = cf.RenameReferences(g.attrs, renamed)
}

func nameIn(renamed map[string]string, name string) string {
	if legal, ok := renamed[name]; ok {
		return legal
	}
	return name
}
