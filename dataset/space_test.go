package dataset_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/arraytest"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

func spaceOf(t testing.TB, options dataset.Options, arrays ...*array.Array) dataset.Space {
	t.Helper()
	return variable(t, open(t, options, arrays...), "v").Space
}

func TestSpatialDimensions(t *testing.T) {
	type arrays = []*array.Array
	three := steps(0, 1, 3)
	for name, c := range map[string]struct {
		arrays    arrays
		spaceDims []string
		dims, why string
	}{
		"last two":          {arrays{field("v", "band:2 a:3 b:3")}, nil, "[1 2]", ""},
		"not time or depth": {arrays{field("v", "a:3 b:3 k:3 time:2"), axis("k", three, "positive", "down")}, nil, "[0 1]", ""},
		"metadata first":    {arrays{field("v", "i:3 j:3 member:2"), axis("i", three, "units", "degreesE"), axis("j", three, "axis", "Y")}, nil, "[1 0]", ""},
		"x before y":        {arrays{field("v", "lon:3 lat:3")}, nil, "[1 0]", ""},
		"chosen":            {arrays{field("v", "depth:2 lat:3 lon:3")}, []string{"depth, lat"}, "[1 0]", ""},
		"zonal mean":        {arrays{field("v", "member:2 lat:3"), field("w", "lat:3 lon:3")}, nil, "[]", "--space-dims"},
		"profile":           {arrays{field("v", "time:2 depth:3")}, nil, "[]", "--space-dims"},
		"stations":          {arrays{field("v", "member:2 id:3"), along("lon", "id", three), along("lat", "id", three)}, nil, "[1]", "cell axis of no known grid"},
		"marked stations":   {arrays{field("v", "id:3 member:2"), along("code", "id", three, "cf_role", "timeseries_id")}, nil, "[0]", "cell axis"},
		"mesh elsewhere":    {arrays{field("v", "Time:1 nCells:3 nSoil:2")}, nil, "[1]", "--grid"},
		"chosen cell axis":  {arrays{field("v", "a:3 b:3")}, []string{"b"}, "[1]", "cell axis"},
		"curvilinear":       {arrays{field("v", "j:3 i:3 member:2"), field("nav_lon", "j:3 i:3"), field("nav_lat", "j:3 i:3")}, nil, "[0 1]", ""},
		"damaged longitude": {arrays{field("v", "lat:3 lon:3"), unreadable(axis("lon", three))}, nil, "[0 1]", "cannot read coordinate lon: lon is damaged"},
	} {
		s := spaceOf(t, dataset.Options{SpaceDims: c.spaceDims}, c.arrays...)
		if fmt.Sprint(s.Dims) != c.dims || !strings.Contains(s.Why, c.why) || (s.Why == "") != (c.why == "") {
			t.Errorf("%s: dimensions %v, because %q", name, s.Dims, s.Why)
		}
	}
}

func TestARefusedLongitudeIsNotTakenForNoSeam(t *testing.T) {
	source := groups{"": {Arrays: []*array.Array{field("v", "lat:2 lon:2")}, Refused: []array.Refusal{{Name: "lon", Err: errors.New("no such codec")}}}}
	ds := must(dataset.New(t.Context(), "test", source, dataset.Options{}))(t)
	want(t, "why", variable(t, ds, "v").Space.Why, "cannot read coordinate lon: no such codec")
}

func TestLongitudeWraps(t *testing.T) {
	for name, c := range map[string]struct {
		lons     []float64
		periodic []string
		want     dataset.Wrap
	}{
		"global":            {steps(0, 10, 36), nil, dataset.Wrap{Period: 36, Turn: 360}},
		"descending":        {steps(175, -10, 36), nil, dataset.Wrap{Period: 36, Turn: -360}},
		"repeated columns":  {steps(-180, 10, 39), nil, dataset.Wrap{Period: 36, Turn: 360}},
		"nearly closed":     {steps(0, 9.9, 36), nil, dataset.Wrap{Period: 36, Turn: 360}},
		"rolled":            {append(steps(180, 10, 18), steps(0, 10, 18)...), nil, dataset.Wrap{Period: 36, Turn: 360}},
		"one column short":  {steps(0, 10, 35), nil, dataset.Wrap{}},
		"over half a cell":  {steps(0, 9.85, 36), nil, dataset.Wrap{}},
		"turned off":        {steps(0, 10, 36), []string{"none"}, dataset.Wrap{}},
		"channel":           {steps(0, 2, 10), []string{"lon"}, dataset.Wrap{Period: 10, Turn: 20}},
		"forced, repeating": {steps(0, 10, 37), []string{"lon"}, dataset.Wrap{Period: 36, Turn: 360}},
	} {
		s := spaceOf(t, dataset.Options{Periodic: c.periodic}, axis("lon", c.lons), field("v", fmt.Sprintf("lat:2 lon:%d", len(c.lons))))
		want(t, name, s.Wraps, [2]dataset.Wrap{1: c.want})
	}
	metres := spaceOf(t, dataset.Options{}, axis("x", steps(0, 10, 36), "units", "m"), field("v", "y:2 x:36"))
	want(t, "360 metres", metres.Wraps, [2]dataset.Wrap{})
}

func TestFerretsReliefWraps(t *testing.T) {
	for file, period := range map[string]int{"etopo5.cdf": 4320, "etopo20.cdf": 1080, "etopo60.cdf": 360} {
		ds := must(dataset.Open(t.Context(), testenv.Ferret(t, file), dataset.Options{}))(t)
		want(t, file, variable(t, ds, "ROSE").Space.Wraps[1].Period, period)
		want(t, "close", ds.Close(), nil)
	}
}

func TestGlobalCurvilinearGridNeedsPeriodic(t *testing.T) {
	const columns = 38 // two of them repeats, as in ORCA
	var lons, lats []float64
	for row := range 3 {
		for column := range columns {
			lons, lats = append(lons, math.Remainder(73+10*float64(column), 360)), append(lats, float64(row))
		}
	}
	grid := nd.RegularGrid([]int{3, columns}, []int{3, columns})
	arrays := []*array.Array{
		array.FromCells("glamt", []string{"y", "x"}, array.Float64, grid, arraytest.Attrs("units", "degrees_east"), array.BytesOf(lons)),
		array.FromCells("gphit", []string{"y", "x"}, array.Float64, grid, arraytest.Attrs("units", "degrees_north"), array.BytesOf(lats)),
		axis("x", steps(1, 1, columns)), axis("y", steps(1, 1, 3)), field("v", "y:3 x:38", "coordinates", "glamt gphit"),
	}
	s := spaceOf(t, dataset.Options{}, arrays...)
	if !strings.Contains(s.Why, "--periodic x") || !strings.Contains(s.Why, "fold") || s.Transform != nil || s.Unplaced == "" || s.X.Name != "glamt" {
		t.Errorf("unflagged: %+v", s)
	}
	s = spaceOf(t, dataset.Options{Periodic: []string{"x"}}, arrays...)
	want(t, "periodic", []any{s.Why, s.Wraps[1], strings.Contains(s.Note, "fold")}, []any{"", dataset.Wrap{Period: 36}, true})
	s = spaceOf(t, dataset.Options{Isel: []string{"x=3:20"}}, arrays...)
	want(t, "a region", []any{s.Why, s.Wraps[1]}, []any{"", dataset.Wrap{}})
}

func TestTransform(t *testing.T) {
	const utm = `PROJCS["UTM 31N",GEOGCS["WGS 84",AUTHORITY["EPSG","4326"]],UNIT["metre",1,AUTHORITY["EPSG","9001"]],AUTHORITY["EPSG","32631"]]`
	raster := func(xs []float64, units string, mapping ...any) []*array.Array {
		return []*array.Array{
			axis("x", xs, "units", units), axis("y", steps(95, -10, 3), "units", units),
			field("crs", "", mapping...), field("v", fmt.Sprintf("x:%d y:3", len(xs)), "grid_mapping", "crs: x y"),
		}
	}
	for name, c := range map[string]struct {
		arrays []*array.Array
		isel   []string
		want   string
	}{
		"even":       {raster(steps(5, 10, 4), "m", "crs_wkt", utm), nil, "&[0 10 0 100 0 -10] EPSG:32631 "},
		"kilometres": {raster(steps(5, 10, 4), "km", "crs_wkt", utm), nil, "&[0 10000 0 100000 0 -10000] EPSG:32631 "},
		"stale":      {raster(steps(5, 10, 4), "m", "spatial_ref", utm, "GeoTransform", "-70 10 0 100 0 -5"), nil, "&[0 10 0 100 0 -10] EPSG:32631 "},
		"exact":      {raster(steps(0.15, 0.1, 4), "m", "GeoTransform", "0.1 0.1 0 100 0 -10"), nil, "&[0.1 0.1 0 100 0 -10] with no CRS "},
		"one column": {raster(steps(5, 10, 4), "m", "GeoTransform", "0 10 0 100 0 -10"), []string{"x=2,y=1:"}, "&[20 10 0 90 0 -10] with no CRS "},
		"no coordinates": {
			[]*array.Array{field("spatial_ref", "", "crs_wkt", utm, "GeoTransform", "0 10 1 100 2 -10"), field("v", "y:4 x:4")},
			[]string{"x=2:,y=1:"}, "&[21 10 1 94 2 -10] EPSG:32631 ",
		},
		"uneven":  {raster([]float64{0, 1, 2.2, 3}, "m"), nil, "<nil> with no CRS x is unevenly spaced"},
		"rotated": {raster(steps(5, 10, 4), "degrees", "grid_mapping_name", "rotated_latitude_longitude"), nil, "<nil> with no CRS grid mapping rotated_latitude_longitude has no crs_wkt, and it lacks grid_north_pole_longitude"},
		"bare":    {[]*array.Array{field("v", "a:4 b:4")}, nil, "<nil> with no CRS "},
	} {
		s := spaceOf(t, dataset.Options{Isel: c.isel}, c.arrays...)
		want(t, name, fmt.Sprintf("%v %s %s", s.Transform, s.CRS, s.Unplaced), c.want)
	}
}

func TestCFParametersProjectAsInPyproj(t *testing.T) {
	const origin = `"latitude_of_projection_origin": 50, "longitude_of_projection_origin": 8`
	const cone = `"latitude_of_projection_origin": 45, "longitude_of_central_meridian": 8, "standard_parallel": `
	type crsCase struct {
		CF  json.RawMessage
		WKT string
	}
	var cases []crsCase
	for _, c := range [][2]string{
		{"albers_conical_equal_area", cone + `[35, 60]`},
		{"azimuthal_equidistant", origin + `, "earth_radius": 6371000`},
		{"lambert_azimuthal_equal_area", origin + `, "false_easting": 4321000, "false_northing": 3210000`},
		{"lambert_conformal_conic", cone + `[35, 60], "semi_major_axis": 6378388, "inverse_flattening": 297`},
		{"lambert_conformal_conic", cone + `45, "earth_radius": 6371229`},
		{"lambert_cylindrical_equal_area", `"longitude_of_central_meridian": 8, "standard_parallel": 30`},
		{"mercator", `"longitude_of_projection_origin": 8, "standard_parallel": 30`},
		{"mercator", `"longitude_of_projection_origin": 8, "scale_factor_at_projection_origin": 0.9`},
		{"orthographic", origin},
		{"polar_stereographic", `"latitude_of_projection_origin": 90, "straight_vertical_longitude_from_pole": -45, "standard_parallel": 70, "semi_major_axis": 6378273, "semi_minor_axis": 6356889.449`},
		{"polar_stereographic", `"latitude_of_projection_origin": -90, "straight_vertical_longitude_from_pole": 0, "standard_parallel": -71`},
		{"polar_stereographic", `"latitude_of_projection_origin": 90, "straight_vertical_longitude_from_pole": 10, "scale_factor_at_projection_origin": 0.994`},
		{"sinusoidal", `"longitude_of_projection_origin": 8, "earth_radius": 6371007.181`},
		{"stereographic", origin + `, "scale_factor_at_projection_origin": 0.99`},
		{"transverse_mercator", `"latitude_of_projection_origin": 49, "longitude_of_central_meridian": -2, "scale_factor_at_central_meridian": 0.9996, "false_easting": 400000`},
	} {
		text := fmt.Appendf(nil, `{"grid_mapping_name": %q, %s}`, c[0], c[1])
		mapping := field("crs", "")
		mapping.Attrs = must(array.ParseJSON(text))(t)
		cases = append(cases, crsCase{text, spaceOf(t, dataset.Options{}, mapping, field("v", "y:2 x:2", "grid_mapping", "crs")).CRS.WKT})
	}
	testenv.Run(t, testenv.Python(t, "pyproj"), "testdata/same_crs.py", string(must(json.Marshal(cases))(t)))
}
