// Package dataset says what a source means: which arrays are data and which are
// coordinates, which dimension is time and which are space, and what values the
// cells stand for. It also cuts subsets. Its subpackages read the formats.
package dataset

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/store"
)

// Dataset is one group of a source, interpreted. It does not change once it is
// made, and is safe for concurrent use.
type Dataset struct {
	Name      string // the source as given, with no secret in it
	Attrs     array.Attrs
	Variables []*Variable
	Refused   []array.Refusal
	Groups    []string    // paths of the groups directly below
	Times     []*TimeAxis // the main one first
	Notes     []string    // what a user should know about how the source was read

	Traffic *store.Traffic
	Remote  bool
	Files   []string // the local files and folders that it reads

	options Options
	sources []array.Source
	byName  map[string]*Variable
}

// New interprets an open source. Closing the dataset closes the source; after an error it is still open.
func New(ctx context.Context, name string, src array.Source, options Options) (*Dataset, error) {
	d := &Dataset{Name: name, Traffic: new(store.Traffic), options: options, sources: []array.Source{src}}
	if err := d.build(ctx); err != nil {
		d.sources = d.sources[1:] // that of --grid
		_ = d.Close()
		return nil, err
	}
	return d, nil
}

// Close closes the source.
func (d *Dataset) Close() error {
	var first error
	for _, src := range d.sources {
		if err := src.Close(); first == nil {
			first = err
		}
	}
	return first
}

// Variable finds a variable by name. The error lists the known ones.
func (d *Dataset) Variable(name string) (*Variable, error) {
	if v := d.byName[name]; v != nil {
		return v, nil
	}
	names := make([]string, len(d.Variables))
	for i, v := range d.Variables {
		names[i] = v.Name
	}
	if known, ok := findName(names, name); ok {
		return d.byName[known], nil
	}
	for _, refusal := range d.Refused {
		if refusal.Name == name {
			return nil, fmt.Errorf("variable %q cannot be read: %w", name, refusal.Err)
		}
	}
	return nil, unknownName("variable", name, names)
}

// Dimension finds a dimension by its name as typed. The error lists the known ones.
func (d *Dataset) Dimension(typed string) (string, error) {
	known, _ := d.Dimensions()
	if dim, ok := findName(known, typed); ok {
		return dim, nil
	}
	return "", unknownName("dimension", typed, known)
}

// Options is the options that the dataset was opened with.
func (d *Dataset) Options() Options { return d.options }

// Companions lists what describes v, in the dataset's order: its coordinates,
// auxiliary and scalar coordinates, their bounds, and its grid mapping.
func (d *Dataset) Companions(v *Variable) []*Variable {
	found := map[*Variable]bool{v: true}
	var add func(*Variable)
	add = func(companion *Variable) {
		if companion == nil || found[companion] {
			return
		}
		found[companion] = true
		add(d.boundsOf(companion))
		for _, dim := range companion.Dims {
			add(d.coordinate(dim))
		}
	}
	for _, companion := range d.coordinatesOf(v) {
		add(companion)
	}
	for _, name := range gridMappingNames(v.Attrs) {
		add(d.byName[name])
	}
	add(d.boundsOf(v))
	add(d.gridMapping(v))
	add(v.Space.X)
	add(v.Space.Y)
	if v.Time != nil {
		add(v.Time.Coordinate)
	}
	delete(found, v)
	return slices.SortedFunc(maps.Keys(found), byPosition)
}

// Terms lists, in the dataset's order, the variables that v's cell_measures name, and the
// formula_terms of its vertical coordinate. They may be data themselves, as surface pressure is.
func (d *Dataset) Terms(v *Variable) []*Variable {
	names := termNames(v.Attrs.Text("cell_measures"))
	for _, companion := range d.Companions(v) {
		names = append(names, termNames(companion.Attrs.Text("formula_terms"))...)
	}
	var terms []*Variable
	for _, name := range names {
		if term := d.byName[name]; term != nil && term != v && !slices.Contains(terms, term) {
			terms = append(terms, term)
		}
	}
	slices.SortFunc(terms, byPosition)
	return terms
}

// GridParts lists the variables that define the grid of v's cell axis: ids or
// ranges, the grid mapping, a mesh's topology, tables and centres. A copy of v
// with these, its companions and the dataset's attributes opens as the same grid.
func (d *Dataset) GridParts(v *Variable) []*Variable {
	var parts []*Variable
	for _, name := range v.Space.parts {
		if part := d.byName[name]; part != nil && part != v && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	slices.SortFunc(parts, byPosition)
	return parts
}

func byPosition(a, b *Variable) int { return a.position - b.position }

func (d *Dataset) inOrder(keep func(*Variable) bool) []*Variable {
	var kept []*Variable
	for _, v := range d.Variables {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}

// Dimensions lists the dimensions in order of first use, and gives their lengths.
func (d *Dataset) Dimensions() (names []string, lengths map[string]int) {
	lengths = map[string]int{}
	for _, v := range d.Variables {
		for i, dim := range v.Dims {
			if _, seen := lengths[dim]; !seen {
				names, lengths[dim] = append(names, dim), v.Chunks[i].Len()
			}
		}
	}
	return names, lengths
}

func (d *Dataset) setVariables(variables []*Variable) {
	d.Variables, d.byName = variables, make(map[string]*Variable, len(variables))
	for i, v := range variables {
		d.byName[v.Name], v.position = v, i
	}
}

func (d *Dataset) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(d.Notes, text) {
		d.Notes = append(d.Notes, text)
	}
}
