package demo_test

import (
	"math"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/demo"
	"github.com/halofs/halofs/nd"
)

func TestLandHasNoTemperatureAndNoCurrent(t *testing.T) {
	ds, err := dataset.New(t.Context(), demo.Name, demo.Source(), dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if last := ds.Times[0].Label(demo.Levels - 1); last != "2021-03-03T00:00:00" {
		t.Errorf("the series ends at %s", last)
	}
	cells := map[string][]float64{}
	for _, name := range []string{"elevation", "temperature", "U", "V"} {
		v, _ := ds.Variable(name)
		box := nd.Whole(v.Shape())
		if v.Time != nil {
			box[0] = nd.Range{Start: 5, Stop: 6}
		}
		if cells[name], err = v.ReadFloats(t.Context(), box); err != nil {
			t.Fatal(err)
		}
		if s := v.Space; s.Wraps[1].Period != demo.Columns || s.CRS.EPSG != 4326 || s.Transform == nil {
			t.Errorf("%s is not placed on the globe: %+v", name, s)
		}
	}
	land := 0
	for i, elevation := range cells["elevation"] {
		if elevation >= 0 {
			land++
		}
		if still := cells["U"][i] == 0 && cells["V"][i] == 0; math.IsNaN(cells["temperature"][i]) != (elevation >= 0) || still != (elevation >= 0) {
			t.Fatalf("cell %d has elevation %v, temperature %v and current %v", i, elevation, cells["temperature"][i], cells["U"][i])
		}
	}
	if land == 0 || land > demo.Rows*demo.Columns/4 {
		t.Errorf("%d cells are land", land)
	}
}
