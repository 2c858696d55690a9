package dataset_test

import (
	"math"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
)

const hours = "hours since 2021-03-01"

func timeAxis(t testing.TB, coordinate *array.Array) *dataset.TimeAxis {
	t.Helper()
	return open(t, dataset.Options{}, coordinate).Times[0]
}

func TestFindsTheTimeAxis(t *testing.T) {
	dates := []float64{0, 1, 2}
	for name, c := range map[string]struct {
		timeDim string
		arrays  []*array.Array
		want    string // dimension, position and last label of v; "" for none
	}{
		"any name and place": {"", []*array.Array{axis("MT", dates, "units", "Days Since 2021-3-1"), field("v", "x:2 MT:3")}, "MT 1 2021-03-03T00:00:00"},
		"auxiliary": {"", []*array.Array{
			axis("record", []int32{1, 2, 3}), along("time_instant", "record", []float64{5, 6, 7}, "units", hours),
			along("time_centered", "record", dates, "units", hours), field("v", "record:3", "coordinates", "time_centered"),
		}, "record 0 2021-03-01T02:00:00"},
		"stations with dates": {"", []*array.Array{
			along("time", "id", dates, "units", hours), along("lon", "id", dates), field("v", "id:3", "coordinates", "time lon"),
		}, ""},
		"auxiliary, on a dimension that says time": {"", []*array.Array{along("julian", "ntimes", dates, "units", hours), field("v", "ntimes:3")}, "ntimes 0 2021-03-01T02:00:00"},
		"auxiliary that is marked": {"", []*array.Array{
			along("reference_time", "run", []float64{0, 0, 0}, "units", hours), along("valid_time", "run", dates, "units", hours, "standard_name", "time"),
			field("v", "run:3", "coordinates", "reference_time valid_time"),
		}, "run 0 2021-03-01T02:00:00"},
		"named, with no coordinate": {"", []*array.Array{field("v", "Time:3 x:2")}, "Time 0 2"},
		"absolute":                  {"", []*array.Array{axis("t", []float64{20210228.75, 20210301 + 1.0/24}, "units", "day as %Y%m%d.%f"), field("v", "t:2")}, "t 0 2021-03-01T01:00:00"},
		"months":                    {"", []*array.Array{axis("t", dates, "units", "months since 2000-01-01"), field("v", "t:3")}, "t 0 2000-03-01T00:00:00"},
		"chosen":                    {"step", []*array.Array{axis("time", dates, "units", hours), axis("step", []float32{0, 0.1}), field("v", "time:3 step:2")}, "step 1 0.1"},
		"none":                      {"", []*array.Array{field("v", "band:3 x:2")}, ""},
	} {
		v := variable(t, open(t, dataset.Options{TimeDim: c.timeDim}, c.arrays...), "v")
		if v.Time == nil {
			want(t, name, []any{"", v.TimeDim}, []any{c.want, -1})
		} else {
			want(t, name, []any{v.Time.Dim, v.TimeDim, v.Time.Label(v.Time.Len - 1)}, "["+c.want+"]")
		}
	}
}

func TestTheMostUsedTimeAxisComesFirst(t *testing.T) {
	ds := open(t, dataset.Options{}, axis("monthly", []float64{0}, "units", hours), axis("daily", []float64{0, 24}, "units", hours),
		field("a", "monthly:1"), field("b", "daily:2"), field("c", "daily:2"))
	want(t, "axes", []any{len(ds.Times), ds.Times[0].Dim, variable(t, ds, "a").Time.Dim}, "[2 daily monthly]")
}

func TestCompareIsExact(t *testing.T) {
	const march = 1614556800_000000000 // 2021-03-01, in nanoseconds since 1970
	nanos := axis("time", []int64{march, march + 1, march + 4})
	nanos.DType = array.DType{Kind: array.Datetime, Size: 8, Unit: "ns"}
	days32 := axis("time", []float32{1.0 / 24, 2.0 / 24}, "units", "days since 2021-03-01")
	for _, c := range []struct {
		coordinate *array.Array
		level      int
		text       string
		want       int
	}{
		{nanos, 1, "2021-03-01T00:00:00.000000001", 0},
		{nanos, 1, "2021-03-01", 1},
		{nanos, 1, "2021-03-01T00:00:00.000000002", -1},
		{days32, 0, "2021-03-01T01:00", 0},
		{days32, 0, "2021-03-01T01:00:00.000107", 0}, // as cftime spells it
		{days32, 0, "2021-03-01T00:59:59.99", 1},
		{axis("time", []float64{44254 + 1.0/24}, "units", "days since 1900-01-01"), 0, "2021-03-01T01:00", 0},
		{axis("time", []float64{2459274.5 + 1.0/24}, "units", "days since -4713-01-01 12:00"), 0, "2021-03-01T01:00", 0},
		// This float32 holds its hour exactly, though three minutes later would round to it too.
		{axis("time", []float32{1062096}, "units", "hours since 1900-01-01"), 0, "2021-03-01T00:03", -1},
		{axis("time", []float32{0.1}), 0, "0.1", 0},
		{axis("time", []int64{1<<60 + 1}), 0, "1152921504606846976", 1},
	} {
		a := timeAxis(t, c.coordinate)
		want(t, c.text, []any{a.Compare(c.level, must(a.Parse(c.text))(t)), a.Disorder}, []any{c.want, nil})
		want(t, "own label", a.Compare(c.level, must(a.Parse(a.Label(c.level)))(t)), 0)
	}
	a := timeAxis(t, nanos)
	want(t, "weight in nanoseconds", a.Weight(1, 2, must(a.Parse("2021-03-01T00:00:00.000000002"))(t)), 1.0/3)
	months := axis("time", []int64{0, 2})
	months.DType = array.DType{Kind: array.Datetime, Size: 8, Unit: "M"}
	a = timeAxis(t, months)
	want(t, "weight across months", []any{a.Label(1), a.Weight(0, 1, must(a.Parse("1970-02"))(t))}, []any{"1970-03-01T00:00:00", 31.0 / 59})
	a = timeAxis(t, axis("time", []float64{44254 + 6.0/24, 44254 + 5.0/24}, "units", "days since 1900-01-01"))
	want(t, "descending weight", []any{a.Descending, a.Weight(1, 0, must(a.Parse("2021-03-01T05:20"))(t))}, []any{true, 1.0 / 3})
}

func TestDisorderIsNamed(t *testing.T) {
	for expected, offsets := range map[string][]float64{
		"repeats 2021-03-01T01:00:00 at levels 1 and 2":                             {0, 1, 1},
		"unsorted: level 1 is 2021-03-01T02:00:00 and level 2 is 2021-03-01T01:00:": {0, 2, 1},
		"no valid time at level 1":                                                  {0, math.NaN(), 2},
		"no valid time at level 2":                                                  {0, 1, 9.97e36},
	} {
		testenv.WantError(t, timeAxis(t, axis("time", offsets, "units", hours)).Disorder, expected)
	}
	testenv.WantError(t, timeAxis(t, axis("time", []int64{math.MinInt64, 1}, "units", hours)).Disorder, "no valid time at level 0")
	// Zarr 2 gives arrays a fill value of 0 unless told otherwise.
	want(t, "fill value 0", timeAxis(t, axis("time", []int32{0, 1}, "units", hours, "_FillValue", int32(0))).Disorder, nil)
}

func BenchmarkMillionLevels(b *testing.B) {
	coordinate := axis("time", steps(0, 1, 1_000_000), "units", hours)
	for b.Loop() {
		timeAxis(b, coordinate)
	}
}
