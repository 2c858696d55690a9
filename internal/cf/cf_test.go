package cf_test

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/testing/arraytest"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

func described(name, dims string, pairs ...any) *array.Array {
	a := &array.Array{Name: name, Dims: strings.Fields(dims), DType: array.Float64, Attrs: arraytest.Attrs(pairs...)}
	for range a.Dims {
		a.Chunks = append(a.Chunks, nd.Regular(2, 2))
	}
	return a
}

func want(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestLengths(t *testing.T) {
	for units, metres := range map[string]float64{
		"m": 1, " Meters": 1, "metres above sea level": 1, "KM": 1000, "kilometers": 1000, "centimetres": 0.01,
		"feet": 0.3048, "US_survey_foot": 1200.0 / 3937, "ms": 0, "m s-1": 0, "degrees": 0, "": 0,
	} {
		want(t, units, cf.Metres(arraytest.Attrs("units", units)), metres)
	}
}

func TestLongitudeUnits(t *testing.T) {
	for units, is := range map[string]bool{
		"degrees_east": true, "degreeE": true, "Degrees-East": true, "degrees  east": true, "degrees from east": false, "degrees": false,
	} {
		want(t, units, cf.IsLongitude(described("p", "x", "units", units)), is)
	}
}

func TestUnitsOfADifference(t *testing.T) {
	for units, difference := range map[string]string{"K": "K", "days since 2000-1-1": "days", "Hours After 2000-1-1": "Hours", "hours since start": "hours", "day as %Y%m%d.%f": ""} {
		want(t, units, cf.DifferenceUnits(units), difference)
	}
}

func TestReferencesMayHavePaths(t *testing.T) {
	lat := described("lat", "y", "bounds", "../lat_bnds")
	v := described("v", "y", "coordinates", "/grid/lat gone", "grid_mapping", "/crs: y")
	g := cf.NewGroup(&array.Group{Arrays: []*array.Array{v, described("crs", ""), lat, described("lat_bnds", "y nv")}})
	var names []string
	for _, a := range g.Companions(v) {
		names = append(names, a.Name)
	}
	want(t, "companions", names, "[crs lat lat_bnds]")
	want(t, "edited", cf.EditCoordinates(v.Attrs, func(name string) bool { return name == "gone" }, "id").Text("coordinates"), "lat id")
}

func TestRenamingFollowsEveryReference(t *testing.T) {
	for _, c := range [][3]string{
		{"coordinates", "/grid/a c", "b c"}, {"grid_mapping", "a: x y", "b: x y"}, {"cell_methods", "a: mean", "b: mean"},
		{"formula_terms", "a: a", "a: b"}, {"mesh", "a", "b"}, {"edges", "a", "b"}, {"comment", "a", "a"},
	} {
		want(t, c[0], cf.RenameReferences(arraytest.Attrs(c[0], c[1]), map[string]string{"a": "b"}).Text(c[0]), c[2])
	}
}

func TestAnAxisMayBeMarkedTwice(t *testing.T) {
	want(t, "direction", cf.DirectionOf(described("i", "i", "axis", "X", "cartesian_axis", "X")), cf.X)
}

func TestOnlyThisPackageReadsTheAttributes(t *testing.T) {
	reading := regexp.MustCompile(`\.(Text|Has|Get|Floats?|Numbers|Object)\("(units|calendar|axis|positive|standard_name|coordinates|bounds|climatology|` +
		`edges|grid_mapping\w*|crs_wkt|spatial_ref|_CRS|GeoTransform|cf_role|cell_measures|formula_terms|scale_factor|add_offset|missing_value|valid_\w+|flag_\w+)"\)`)
	exempt := regexp.MustCompile(`^internal/(cf|testing)/|_test\.go$`)
	root := os.DirFS(testenv.Root())
	testenv.Check(t, fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".go") && !exempt.MatchString(path) {
			for _, found := range reading.FindAll(testenv.Must(fs.ReadFile(root, path)), -1) {
				t.Errorf("%s reads %s: ask internal/cf", path, found)
			}
		}
		return err
	}))
}
