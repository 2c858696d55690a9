package main

import (
	"encoding/json"
	"io"
	"reflect"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
)

// Scripts depend on these keys, which docs/info.md lists. What is unknown is null.
type (
	sourceJSON struct {
		Source      string            `json:"source"`
		Snapshot    *string           `json:"snapshot"`
		Attributes  any               `json:"attributes"`
		Dimensions  map[string]int    `json:"dimensions"`
		Variables   []dataJSON        `json:"variables"`
		Coordinates []coordinateJSON  `json:"coordinates"`
		Times       []timeJSON        `json:"times"`
		Refused     map[string]string `json:"refused"`
		Groups      []string          `json:"groups"`
		BudgetBytes int64             `json:"budget_bytes"`
		Notes       []string          `json:"notes"`
	}
	variableJSON struct {
		Name       string   `json:"name"`
		Type       string   `json:"type"`
		Dimensions []string `json:"dimensions"`
		Shape      []int    `json:"shape"`
		Chunks     []int    `json:"chunks"`
		LongName   *string  `json:"long_name"`
		Units      *string  `json:"units"`
		Attributes any      `json:"attributes"`
	}
	coordinateJSON struct {
		variableJSON
		Range *extent `json:"range"`
	}
	dataJSON struct {
		variableJSON
		PhysicalType string    `json:"physical_type"`
		Missing      any       `json:"missing"`
		Bytes        int       `json:"bytes"`
		Codecs       []string  `json:"codecs"`
		StoredBytes  *int64    `json:"stored_bytes"`
		Estimated    bool      `json:"stored_bytes_estimated"`
		Time         *string   `json:"time"`
		WindowBytes  *int      `json:"window_bytes"`
		Grid         *gridJSON `json:"grid"`
		Advice       []advice  `json:"advice"`
	}
	timeJSON struct {
		Dimension string  `json:"dimension"`
		Levels    int     `json:"levels"`
		First     *string `json:"first"`
		Last      *string `json:"last"`
		Calendar  *string `json:"calendar"`
		Ordered   bool    `json:"ordered"`
	}
	gridJSON struct {
		Kind       string   `json:"kind"`
		Dimensions []string `json:"dimensions"`
		Periodic   []string `json:"periodic"`
		Level      *int     `json:"level"`
		Transform  any      `json:"transform"`
		EPSG       *int     `json:"epsg"`
		WKT        *string  `json:"wkt"`
		NoHalos    *string  `json:"no_halos"`
	}
)

func printInfoJSON(out io.Writer, f *facts) error {
	ds := f.ds
	s := sourceJSON{
		Source: ds.Name, Snapshot: nullIfZero(ds.Snapshot), Attributes: strictJSON(ds.Attrs), Variables: []dataJSON{}, Coordinates: []coordinateJSON{}, Times: []timeJSON{},
		Refused: map[string]string{}, Groups: list(ds.Groups), BudgetBytes: f.budget, Notes: list(slices.Concat(ds.Notes, f.notes)),
	}
	_, s.Dimensions = ds.Dimensions()
	for _, v := range f.data {
		s.Variables = append(s.Variables, f.dataJSON(v))
	}
	for _, v := range f.others {
		s.Coordinates = append(s.Coordinates, coordinateJSON{newVariableJSON(v), f.extents[v]})
	}
	for _, axis := range ds.Times {
		t := timeJSON{Dimension: axis.Dim, Levels: axis.Len, Ordered: axis.Disorder == nil}
		if axis.Len > 0 {
			t.First, t.Last = new(axis.Label(0)), new(axis.Label(axis.Len-1))
		}
		if axis.Units != nil {
			t.Calendar = new(axis.Units.Calendar.String())
		}
		s.Times = append(s.Times, t)
	}
	for _, refusal := range ds.Refused {
		s.Refused[refusal.Name] = refusal.Err.Error()
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(s)
}

func newVariableJSON(v *dataset.Variable) variableJSON {
	return variableJSON{
		Name: v.Name, Type: typeName(v.DType), Dimensions: list(v.Dims), Shape: list(v.Shape()), Chunks: list(v.Chunks.Largest()),
		LongName: nullIfZero(cf.LongName(v.Attrs)), Units: nullIfZero(cf.Units(v.Attrs)), Attributes: strictJSON(v.Attrs),
	}
}

func (f *facts) dataJSON(v *dataset.Variable) dataJSON {
	d := dataJSON{
		variableJSON: newVariableJSON(v), PhysicalType: typeName(v.Values(dataset.Physical).DType), Missing: strictJSON(cf.MissingValues(v.Array)),
		Bytes: decodedBytes(v), Grid: newGridJSON(v), Advice: list(f.adviceOn(v)),
	}
	if storage := f.storage[v]; storage != nil {
		if d.Codecs = storage.Codecs; storage.Bytes != array.UnknownSize {
			d.Codecs, d.StoredBytes, d.Estimated = list(storage.Codecs), &storage.Bytes, storage.Estimated
		}
	}
	if v.Time != nil {
		_, held := window(v, f.windowLevels)
		d.Time, d.WindowBytes = &v.Time.Dim, &held
	}
	return d
}

func newGridJSON(v *dataset.Variable) *gridJSON {
	s := v.Space
	if len(s.Dims) == 0 {
		return nil
	}
	g := &gridJSON{Kind: "cells", Periodic: []string{}, EPSG: nullIfZero(s.CRS.EPSG), WKT: nullIfZero(s.CRS.WKT), NoHalos: nullIfZero(s.Why)}
	for i, d := range s.Dims {
		if g.Dimensions = append(g.Dimensions, v.Dims[d]); s.Wraps[i].Period > 0 {
			g.Periodic = append(g.Periodic, v.Dims[d])
		}
	}
	switch {
	case s.IsRaster():
		g.Kind = "raster"
	case s.Cells != nil && s.Cells.ReadIDs != nil:
		g.Kind, g.Level = s.Cells.Name, &s.Cells.Level
	case s.Cells != nil:
		g.Kind = s.Cells.Name
	}
	if s.Transform != nil {
		g.Transform = strictJSON(s.Transform[:])
	}
	return g
}

// list is [] in JSON where a nil slice would be null.
func list[T any](items []T) []T { return append([]T{}, items...) }

func nullIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// strictJSON prepares attributes or a value of one for encoding/json. JSON has no NaN or Infinity, so those become text, as in Zarr.
func strictJSON(value any) any {
	if attrs, ok := value.(array.Attrs); ok {
		object := map[string]any{}
		for _, attr := range attrs {
			object[attr.Name] = strictJSON(attr.Value)
		}
		return object
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = strictJSON(v.Index(i).Interface())
		}
		return items
	case v.CanFloat() && isNotFinite(v.Float()):
		return string(array.AppendJSON(nil, value))
	}
	return value
}
