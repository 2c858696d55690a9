// Package dataset says what a source means: which arrays are data and which are
// coordinates, which dimension is time and which are space, and what values the
// cells stand for. It also cuts subsets.
package dataset

import (
	"context"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/dataset/internal/names"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/source/netcdf"
	"github.com/halofs/halofs/internal/store/anywhere"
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

	Traffic *Traffic
	Remote  bool
	Files   []string // the local files and folders that it reads

	Snapshot  string   // the id of the Icechunk snapshot that it shows, or ""
	Immutable []string // those of Files that may gain commits, which change nothing that it reads

	options Options
	opener  *anywhere.Opener
	netcdf  *netcdf.Pool
	sources []array.Source
	group   *cf.Group // the arrays of Variables
	byName  map[string]*Variable
}

// New interprets an open source. Closing the dataset closes the source; after an error it is still open.
func New(ctx context.Context, name string, src array.Source, options Options) (*Dataset, error) {
	d := newDataset(name, options)
	d.sources = []array.Source{src}
	if err := d.build(ctx); err != nil {
		d.sources = d.sources[1:] // that of --grid
		_ = d.Close()
		return nil, err
	}
	return d, nil
}

// Close closes the source.
func (d *Dataset) Close() error {
	first := d.opener.Close()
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
	if known, ok := names.Find(d.variableNames(), name); ok {
		return d.byName[known], nil
	}
	if err := d.group.Refusal(name); err != nil {
		return nil, fmt.Errorf("variable %q cannot be read: %w", name, err)
	}
	return nil, names.Unknown("variable", name, d.variableNames())
}

func (d *Dataset) variableNames() []string {
	known := make([]string, len(d.Variables))
	for i, v := range d.Variables {
		known[i] = v.Name
	}
	return known
}

// SplitNames cuts a list of variables at its commas, except those inside a variable's name.
func (d *Dataset) SplitNames(list string) []string {
	return names.Split([]string{list}, d.variableNames())
}

// Dimension finds a dimension by its name as typed. The error lists the known ones.
func (d *Dataset) Dimension(typed string) (string, error) {
	known, _ := d.Dimensions()
	if dim, ok := names.Find(known, typed); ok {
		return dim, nil
	}
	return "", names.Unknown("dimension", typed, known)
}

// Options is the options that the dataset was opened with.
func (d *Dataset) Options() Options { return d.options }

// Companions lists what describes v, in the dataset's order: its coordinates,
// auxiliary and scalar coordinates, their bounds, and its grid mapping.
func (d *Dataset) Companions(v *Variable) []*Variable {
	others := []*array.Array{v.Space.Location.X, v.Space.Location.Y}
	if v.Time != nil && v.Time.Coordinate != nil {
		others = append(others, v.Time.Coordinate.Array)
	}
	return d.variablesOf(d.group.Companions(v.Array, others...))
}

// Terms lists, in the dataset's order, the variables that v's cell_measures name, and the
// formula_terms of its vertical coordinate. They may be data themselves, as surface pressure is.
func (d *Dataset) Terms(v *Variable) []*Variable { return d.variablesOf(d.group.Terms(v.Array)) }

// GridParts lists the variables that define the grid of v's cell axis: ids or
// ranges, the grid mapping, a mesh's topology, tables and centres. A copy of v
// with these, its companions and the dataset's attributes opens as the same grid.
func (d *Dataset) GridParts(v *Variable) []*Variable {
	return d.variablesOf(d.group.Named(v.Space.Parts, v.Array))
}

// Dimensions lists the dimensions in order of first use, and gives their lengths.
func (d *Dataset) Dimensions() (names []string, lengths map[string]int) { return d.group.Dimensions() }

// variableOf returns nil for a nil array.
func (d *Dataset) variableOf(a *array.Array) *Variable {
	if a == nil {
		return nil
	}
	return d.byName[a.Name]
}

func (d *Dataset) variablesOf(arrays []*array.Array) []*Variable {
	var variables []*Variable
	for _, a := range arrays {
		variables = append(variables, d.byName[a.Name])
	}
	return variables
}

func (d *Dataset) note(texts ...string) {
	for _, text := range texts {
		if !slices.Contains(d.Notes, text) {
			d.Notes = append(d.Notes, text)
		}
	}
}
