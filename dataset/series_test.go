package dataset_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/series"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

const absoluteDays = "day as %Y%m%d.%f"

type file = []*array.Array

// join opens sources in memory as a series, in which they are named 0, 1 and so on.
func join(t *testing.T, files ...file) (*dataset.Dataset, error) {
	var named []series.File
	for i, arrays := range files {
		open := func(context.Context) (array.Source, error) { return array.OneGroup(nil, arrays...), nil }
		named = append(named, series.File{Name: fmt.Sprint(i), Open: open})
	}
	return dataset.New(t.Context(), "test", series.New(named, series.Options{}), dataset.Options{})
}

func scalar(name string, value float64, pairs ...any) *array.Array {
	a := field(name, "", pairs...)
	return array.FromCells(name, nil, a.DType, nil, a.Attrs, array.BytesOf([]float64{value}))
}

func datetimes(unit string, counts ...int64) *array.Array {
	a := axis("t", counts)
	a.DType = array.DType{Kind: array.Datetime, Size: 8, Unit: unit}
	return a
}

func labels(axis *dataset.TimeAxis) []string {
	var all []string
	for level := range axis.Len {
		all = append(all, axis.Label(level))
	}
	return all
}

func TestASeriesTakesForTimeWhatADatasetDoes(t *testing.T) {
	one := func(time *array.Array) file { return file{time, field("v", "t:1 x:2")} }
	for name, c := range map[string]struct {
		later, earlier file
		want           string
	}{
		"datetime64": {one(datetimes("D", 365)), one(datetimes("D", 31)), "[1970-02-01T00:00:00 1971-01-01T00:00:00]"},
		"absolute days": {
			one(axis("t", []float64{20210301.5}, "units", absoluteDays)), one(axis("t", []float64{20210228}, "units", absoluteDays)),
			"[2021-02-28T00:00:00 2021-03-01T12:00:00]",
		},
		"absolute days after hours": {
			one(axis("t", []float64{20210301.5}, "units", absoluteDays)), one(axis("t", []float64{3}, "units", hours)),
			"[2021-03-01T03:00:00 2021-03-01T12:00:00]",
		},
		"absolute days that are no dates": {
			one(axis("t", []float64{1}, "units", absoluteDays)), one(axis("t", []float64{0}, "units", absoluteDays)), "[0 1]",
		},
		"axis in lower case": {one(axis("t", []float64{7}, "axis", "t")), one(axis("t", []float64{5}, "axis", "t")), "[5 7]"},
		"GFDL's axis":        {one(axis("t", []float64{7}, "cartesian_axis", "T")), one(axis("t", []float64{5}, "cartesian_axis", "T")), "[5 7]"},
		"a scalar that is named by its path": {
			file{scalar("t", 2, "units", hours), field("v", "x:2", "coordinates", "/t")},
			file{scalar("t", 1, "units", hours), field("v", "x:2", "coordinates", "/t")},
			"[2021-03-01T01:00:00 2021-03-01T02:00:00]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			v := variable(t, must(join(t, c.later, c.earlier))(t), "v")
			if v.Time == nil {
				t.Fatal("v has no time")
			}
			want(t, "times", labels(v.Time), c.want)
			want(t, "v", must(v.ReadFloats(t.Context(), nd.Whole(v.Shape())))(t), "[0 1 0 1]")
		})
	}
	_, err := join(t, one(datetimes("D", 1)), one(datetimes("h", 30)))
	testenv.WantError(t, err, "its datetime64 unit differs")
}

func TestASeriesIsJoinedAlongTheMainTimeAxisOfItsFiles(t *testing.T) {
	day := func(hour float64) file {
		return file{
			axis("daily", []float64{0}, "units", hours), field("map", "daily:1 x:2"),
			axis("hourly", []float64{hour, hour + 1}, "units", hours), field("a", "hourly:2"), field("b", "hourly:2"),
		}
	}
	want(t, "alone", open(t, dataset.Options{}, day(0)...).Times[0].Dim, "hourly")
	main := must(join(t, day(0), day(2)))(t).Times[0]
	want(t, "joined", []any{main.Dim, main.Len}, "[hourly 4]")
}

func TestASeriesTakesForAGridWhatADatasetDoes(t *testing.T) {
	for name, c := range map[string]struct {
		coordinates string
		part        func(differing float64) *array.Array
		isGrid      bool
	}{
		"a path in coordinates": {"/grid/p", func(x float64) *array.Array { return along("p", "x", []float64{x, 9}) }, true},
		"degree_E":              {"", func(x float64) *array.Array { return along("p", "x", []float64{x, 9}, "units", "degree_E") }, true},
		"a longitude by name":   {"", func(x float64) *array.Array { return along("nav_lon", "x", []float64{x, 9}) }, true},
		"a mapping of rank 1": {"", func(x float64) *array.Array {
			return field("p", "one:1", "grid_mapping_name", "mercator", "standard_parallel", x)
		}, true},
		"a wind's direction": {"", func(x float64) *array.Array { return along("p", "x", []float64{x, 9}, "units", "degrees from north") }, false},
	} {
		hour := func(x float64) file {
			return file{axis("t", []float64{x}, "units", hours), field("v", "t:1 x:2", "coordinates", c.coordinates), c.part(x)}
		}
		if ds, err := join(t, hour(1), hour(2)); c.isGrid {
			testenv.WantError(t, err, "1: its grid differs from that of 0")
		} else {
			want(t, name, floats(t, must(ds, err)(t), "p"), "[1 9 2 9]")
		}
	}
}

func TestASeriesChangesNoneOfItsSources(t *testing.T) {
	first, second := field("v", "t:1", "actual_range", 1.0), field("v", "t:1", "actual_range", 2.0)
	still := field("w", "x:2")
	must(join(t, file{axis("t", []float64{0}, "units", hours), first}, file{axis("t", []float64{1}, "units", hours), second},
		file{field("w", "y:3")}, file{still}))(t)
	want(t, "arrays", []any{first.Attrs.Has("actual_range"), still.Name}, "[true w]")
}
