package dataset_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

func TestSubsetsMatchAPlainModel(t *testing.T) {
	chance := rand.New(rand.NewPCG(3, 4))
	for range 400 {
		shape := []int{1 + chance.IntN(7), 1 + chance.IntN(9), 12}
		source := field("v", fmt.Sprintf("time:%d/%d lat:%d/%d lon:12/%d", shape[0], 1+chance.IntN(4), shape[1], 1+chance.IntN(5), 1+chance.IntN(13)))
		var read sync.Map
		counted := *source
		counted.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
			read.Store(fmt.Sprint(index), true)
			return source.ReadChunk(ctx, index, dst)
		}
		var options dataset.Options
		kept := make([][]int, 3)
		for d, dim := range []string{"time", "lat"} {
			start, step := chance.IntN(shape[d]), 1+chance.IntN(3)
			stop := start + 1 + chance.IntN(shape[d]-start)
			options.Isel = append(options.Isel, fmt.Sprintf("%s=%d:%d:%d", dim, start, stop, step))
			for i := start; i < stop; i += step {
				kept[d] = append(kept[d], i)
			}
		}
		first, count := chance.IntN(24)-12, 1+chance.IntN(12)
		options.Sel = []string{fmt.Sprintf("lon=%d..%d", 30*first-5, 30*(first+count-1))}
		for i := range count {
			kept[2] = append(kept[2], (first+i+12)%12)
		}

		ds := open(t, options, &counted, axis("lon", steps(0, 30, 12)))
		var cells []float64
		needed := map[string]bool{}
		for index := range nd.Whole([]int{len(kept[0]), len(kept[1]), count}).Indices() {
			at := []int{kept[0][index[0]], kept[1][index[1]], kept[2][index[2]]}
			cells = append(cells, float64(nd.Ravel(at, shape)))
			needed[fmt.Sprint([]int{source.Chunks[0].Find(at[0]), source.Chunks[1].Find(at[1]), source.Chunks[2].Find(at[2])})] = true
		}
		what := fmt.Sprint(options.Isel, options.Sel, source.Chunks)
		want(t, what, floats(t, ds, "v"), cells)
		want(t, what, floats(t, ds, "lon"), steps(30*float64(first), 30, count))
		for index := range read.Range {
			if !needed[index.(string)] {
				t.Errorf("%s: read chunk %s", what, index)
			}
		}
	}
}

func TestSel(t *testing.T) {
	names := &array.Array{
		Name: "c", Dims: []string{"c"}, DType: array.DType{Kind: array.Text}, Chunks: nd.Grid{nd.Regular(3, 2)},
		ReadText: func(context.Context) ([]string, error) { return []string{"Brest", "Cádiz, sur", "Oslo"}, nil },
	}
	east := []any{"units", "degrees_east"}
	days := axis("c", steps(0, 12, 8), "units", hours)
	for _, c := range []struct {
		coordinate *array.Array
		sel        string
		indices    string
		shown      string // the coordinate afterwards, if it matters
	}{
		{axis("c", steps(60, -10, 5)), "c=30..50", "[1 2 3]", ""},
		{axis("c", steps(60, -10, 5)), " c = 50 .. 30 ", "[1 2 3]", ""},
		{axis("c", steps(60, -10, 5)), "c=..30", "[3 4]", ""},
		{axis("c", []float32{0.1, 0.2, 0.3, 0.4}), "c=0.1..0.3", "[0 1 2]", ""},
		{axis("c", steps(0, 0.1, 5)), "c=0.3", "[3]", ""},
		{axis("c", []int64{5, 1, 9, 3}), "c=2..5.5", "[0 3]", ""},
		{axis("c", []uint64{1 << 63, 1<<63 + 1, 1<<63 + 2}), "c=9223372036854775809..", "[1 2]", ""},
		{axis("c", []int64{-1 << 62, 0}), "c=..-1", "[0]", ""},
		{names, "c=Cádiz, sur", "[1]", ""},
		{days, "c=2021-03-02", "[2 3]", ""},
		{days, "c=2021-03-01T12:00..2021-03-02", "[1 2 3]", ""},
		{days, "c=2021-03-03..2021-03-02", "[2 3 4 5]", ""},
		{axis("c", steps(84, -12, 8), "units", hours), "c=2021-03-04..", "[0 1]", ""},
		{axis("c", []float64{30, 0, 25}, "units", hours), "c=2021-03-02", "[0 2]", ""},
		{axis("c", steps(0, 60, 6), east...), "c=-60..60", "[5 0 1]", "[-60 0 60]"},
		{axis("c", steps(0, 60, 6), east...), "c=300..60", "[5 0 1]", "[-60 0 60]"},
		{axis("c", steps(0, 60, 7), east...), "c=-180..180", "[3 4 5 0 1 2]", "[-180 -120 -60 0 60 120]"},
		{axis("c", steps(0, 60, 7), east...), "c=0..360", "[0 1 2 3 4 5 6]", ""},
		{axis("c", []int16{-180, -90, 0, 90}, east...), "c=90..-90", "[3 0 1]", "[90 180 270]"},
		{axis("c", []float32{300, 240, 180, 120, 60, 0}, east...), "c=-60..60", "[4 5 0]", "[60 0 -60]"},
		{axis("c", steps(280, 10, 4), east...), "c=-70..-60", "[1 2]", "[-70 -60]"},
		{axis("c", steps(280, 10, 4), east...), "c=300..290", "[1 2]", "[290 300]"},
		{axis("c", steps(170, 10, 3), east...), "c=-180..180", "[0 1 2]", "[170 180 190]"},
		{axis("c", []float64{170, -180, -170}, east...), "c=175..-165", "[1 2]", "[180 190]"},
	} {
		ds := open(t, dataset.Options{Sel: []string{c.sel}}, c.coordinate, field("v", fmt.Sprint("c:", c.coordinate.Shape()[0])))
		want(t, c.sel, floats(t, ds, "v"), c.indices)
		if c.shown != "" {
			want(t, c.sel, floats(t, ds, "c"), c.shown)
		}
	}
}

func TestBoundsFollowLongitudeAcrossTheSeam(t *testing.T) {
	bounds := array.FromCells("lon_bnds", []string{"lon", "nv"}, array.Float32, nd.RegularGrid([]int{4, 2}, []int{3, 2}), nil,
		array.BytesOf([]float32{0, 90, 90, 180, 180, 270, 270, 360}))
	ds := open(t, dataset.Options{Sel: []string{"lon=-50..50"}}, bounds, field("v", "lat:1 lon:4"),
		axis("lon", steps(45, 90, 4), "bounds", "lon_bnds", "valid_range", []float64{0, 360}, "actual_range", []float64{45, 315}))
	want(t, "bounds", floats(t, ds, "lon_bnds"), "[-90 0 0 90]")
	want(t, "attributes", variable(t, ds, "lon").Attrs, "[{bounds lon_bnds}]")
	want(t, "wraps", variable(t, ds, "v").Space.Wraps, [2]dataset.Wrap{})
}

func TestSelOnStations(t *testing.T) {
	ds := open(t, dataset.Options{Sel: []string{"lon=-20..20,lat=0..90"}}, field("v", "id:4/3", "coordinates", "lon lat"),
		along("lon", "id", []float64{10, 200, 5, 350}), along("lat", "id", []float64{1, 2, -3, 4}))
	want(t, "stations", [][]float64{floats(t, ds, "v"), floats(t, ds, "lon")}, "[[0 3] [10 350]]")
}

func ocean() []*array.Array {
	return []*array.Array{
		axis("time", steps(0, 1, 2), "units", hours, "bounds", "time_bnds"), field("time_bnds", "time:2 nv:2"),
		axis("lat", steps(30, 10, 3)), axis("lon", steps(0, 100, 4)), field("height", ""), field("crs", ""),
		field("U", "time:2 lat:3 lon:4", "coordinates", "height", "grid_mapping", "crs"),
		field("sea level, m", "lat:3 lon:4"), field("température", "lat:3 time:2"), field("band mean", "band:2"),
	}
}

func TestVars(t *testing.T) {
	for vars, kept := range map[string]string{
		"U":                             "time time_bnds lat lon height crs U",
		"sea level, m,band mean":        "lat lon sea level, m band mean",
		"band mean, tempe\u0301rature,": "time time_bnds lat température band mean",
	} {
		want(t, vars, names(open(t, dataset.Options{Vars: []string{vars}}, ocean()...).Variables), kept)
	}
	damaged := ocean()
	unreadable(damaged[0])
	want(t, "time axes", len(open(t, dataset.Options{Vars: []string{"sea level, m"}}, damaged...).Times), 0)
	_, err := try(t, dataset.Options{}, damaged...)
	testenv.WantError(t, err, "cannot read coordinate time: time is damaged")
}

func TestAddDim(t *testing.T) {
	ds := open(t, dataset.Options{AddDims: []string{"depth,height"}}, ocean()...)
	for name, dims := range map[string]string{
		"U": "[time depth height lat lon]", "sea level, m": "[depth height lat lon]", "température": "[lat time depth height]",
		"time_bnds": "[time nv]", "depth": "[depth]", "height": "[height]",
	} {
		want(t, name, variable(t, ds, name).Dims, dims)
	}
	want(t, "cells", floats(t, ds, "U"), steps(0, 1, 24))
	want(t, "space", variable(t, ds, "U").Space.Dims, "[3 4]")
}

func TestAnAddedDimensionIsNeverSpace(t *testing.T) {
	ds := open(t, dataset.Options{AddDims: []string{"station"}}, field("v", "row:2 column:3"))
	want(t, "space", variable(t, ds, "v").Space.Dims, "[1 2]")
}

func TestBadFlagsNameTheCause(t *testing.T) {
	type list = []string
	for cause, options := range map[string]dataset.Options{
		`no variable "W"; known: time, time_bnds, lat, lon, height, crs, U, "sea level, m"`: {Vars: list{"U,W"}},
		`--isel: no dimension "z"; known: time, nv, lat, lon, band`:                         {Isel: list{"lat=0,z=1"}},
		`--sel: no coordinate "latitude"; known: time`:                                      {Sel: list{"latitude=1..2"}},
		`--time-dim: no dimension "t"; known: time`:                                         {TimeDim: "t"},
		`--space-dims: no dimension "y"`:                                                    {SpaceDims: list{"y,x"}},
		"no variable has both of lat, band":                                                 {SpaceDims: list{"lat,band"}},
		"--periodic: time is not a horizontal dimension":                                    {Periodic: list{"time"}},
		"a subset of lon does not meet itself":                                              {Periodic: list{"lon"}, Sel: list{"lon=0..100"}},
		"selects nothing: lat runs from 30 to 50":                                           {Sel: list{"lat=60..70"}},
		"selects nothing: the nearest values of lon are 0 and 100":                          {Sel: list{"lon=10..20"}},
		"time runs from 2021-03-01T00:00:00 to 2021-03-01T01:00:00":                         {Sel: list{"time=2022"}},
		"selects nothing: lat has indices 0:3":                                              {Isel: list{"lat=3:9"}},
		"--isel lat=-4: that selects nothing":                                               {Isel: list{"lat=-4"}},
		"no index in common":                                                                {Isel: list{"lat=0"}, Sel: list{"lat=40"}},
		"such as lat=0:5; --sel takes values":                                               {Isel: list{"lat=1..2"}},
		`"30:50" is not a number; a range is written 30..50`:                                {Sel: list{"lat=30:50"}},
		`"30,5" is not a number`:                                                            {Sel: list{"lat=30,5..50"}},
		"lat=30...50: give a value or a range":                                              {Sel: list{"lat=30...50"}},
		`"lat" is not of the form lat=30..50`:                                               {Sel: list{"lat"}},
		"band has no coordinate; --isel takes indices":                                      {Sel: list{"band=1"}},
		"does not exist in the standard calendar":                                           {Sel: list{"time=2021-02-30"}},
		"there is a dimension lat already":                                                  {AddDims: list{"lat"}},
		"there is a variable U already":                                                     {AddDims: list{"U"}},
	} {
		_, err := try(t, options, ocean()...)
		testenv.WantError(t, err, cause)
	}
	_, err := try(t, dataset.Options{Sel: list{"lon=250..10"}}, axis("lon", steps(0, 10, 30)))
	testenv.WantError(t, err, "two separate parts")
}

// FuzzSubsetFlags checks that whatever is typed gives an error or a dataset that reads.
func FuzzSubsetFlags(f *testing.F) {
	f.Add("lon=-100..100,time=2021-03", "lat=-2:,band=::2", "U,sea level, m", "depth")
	f.Add("lat=1e308..", "lon=9223372036854775807", "", "height")
	f.Fuzz(func(t *testing.T, sel, isel, vars, addDim string) {
		options := dataset.Options{Sel: []string{sel}, Isel: []string{isel}, Vars: slices.DeleteFunc([]string{vars}, func(s string) bool { return s == "" }), AddDims: []string{addDim}}
		ds, err := try(t, options, ocean()...)
		if err != nil {
			return
		}
		_, lengths := ds.Dimensions()
		for _, v := range ds.Variables {
			must(v.ReadAll(t.Context()))(t)
			for i, dim := range v.Dims {
				want(t, v.Name+" along "+dim, v.Chunks[i].Len(), max(lengths[dim], 1))
			}
		}
	})
}
