package cellgrid_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/cellgrid"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

func parse(text string) array.Attrs {
	attrs, err := array.ParseJSON([]byte("{" + text + "}"))
	if err != nil {
		panic(err)
	}
	return attrs
}

func table[T uint64 | int32 | float32 | float64](name, dims string, shape []int, attrs string, cells ...T) *array.Array {
	dtype := map[string]array.DType{"[]uint64": array.Uint64, "[]int32": array.Int32, "[]float32": array.Float32, "[]float64": array.Float64}[fmt.Sprintf("%T", cells)]
	return array.FromCells(name, strings.Fields(dims), dtype, nd.RegularGrid(shape, shape), parse(attrs), array.BytesOf(cells))
}

// unread is an array that recognition must not read.
func unread(name string, length int, attrs string) *array.Array {
	return &array.Array{
		Name: name, Dims: []string{"cells"}, DType: array.Uint64, Chunks: nd.Grid{nd.Regular(length, 1<<18)}, Attrs: parse(attrs),
		ReadChunk: func(context.Context, []int, []byte) error { return errors.New("it was read") },
	}
}

func valueIn(t *testing.T, options dataset.Options, attrs array.Attrs, arrays ...*array.Array) *dataset.Variable {
	t.Helper()
	ds, err := dataset.New(t.Context(), "test", array.OneGroup(attrs, arrays...), options)
	testenv.Check(t, err)
	v, err := ds.Variable("value")
	testenv.Check(t, err)
	return v
}

func fixture(t *testing.T, name string, options dataset.Options) (*dataset.Dataset, *dataset.Variable) {
	t.Helper()
	ds, err := dataset.Open(t.Context(), testenv.Shared(t, "grids", name, "store.zarr"), options)
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, ds.Close()) })
	v, err := ds.Variable("value")
	testenv.Check(t, err)
	return ds, v
}

func gridOf(t *testing.T, v *dataset.Variable) *cellgrid.Description {
	t.Helper()
	if v.Space.Cells == nil {
		t.Fatalf("no grid: %s", v.Space.Why)
	}
	return v.Space.Cells
}

func idsOf(t *testing.T, v *dataset.Variable) []uint64 {
	t.Helper()
	ids, err := gridOf(t, v).ReadIDs(t.Context(), nd.Range{Stop: v.Space.Cells.Len})
	testenv.Check(t, err)
	return ids
}

func dggs(name string, level int, more string) array.Attrs {
	return parse(fmt.Sprintf(`"dggs": {"name": %q, "refinement_level": %d, "spatial_dimension": "cells" %s}`, name, level, more))
}

var fixtures = map[string]string{
	"h3_irregular": "H3 level 4", "h3_pentagon": "H3 level 4", "h3_unsorted": "H3 level 7",
	"healpix_cf": "HEALPix level 3, nested", "healpix_easygems": "HEALPix level 3, nested", "healpix_nested": "HEALPix level 4, nested",
	"healpix_partial": "HEALPix level 6, nested", "healpix_ranges": "HEALPix level 5, nested", "healpix_ring": "HEALPix level 3, ring",
	"healpix_ranges_inclusive": "HEALPix level 5, nested", "igeo7": "IGEO7 level 3", "igeo7_ranges": "IGEO7 level 3", "s2": "S2 level 4",
	"icon_triangles": "ICON mesh", "ugrid_mixed": "UGRID mesh", "public/mpas_qu1920": "MPAS mesh",
}

// A subset keeps the grid and its cells' ids, and so does a copy of it.
func TestFixturesAndTheirSubsets(t *testing.T) {
	for name, grid := range fixtures {
		t.Run(name, func(t *testing.T) {
			_, whole := fixture(t, name, dataset.Options{})
			ds, part := fixture(t, name, dataset.Options{Vars: []string{"value"}, Isel: []string{gridOf(t, whole).Dim + "=50:150"}})
			arrays := []*array.Array{part.Array}
			for _, other := range slices.Concat(ds.Companions(part), ds.GridParts(part)) {
				if !slices.Contains(arrays, other.Array) {
					arrays = append(arrays, other.Array)
				}
			}
			for _, v := range []*dataset.Variable{part, valueIn(t, dataset.Options{}, ds.Attrs, arrays...)} {
				if got := gridOf(t, v); got.String() != grid || got.Len != 100 {
					t.Fatalf("got %s with %d cells", got, got.Len)
				}
				if v.Space.Cells.Name != cellgrid.Mesh {
					if !slices.Equal(idsOf(t, v), idsOf(t, whole)[50:150]) {
						t.Error("the ids differ")
					}
					continue
				}
				all, err := whole.Space.Cells.ReadCorners(t.Context())
				testenv.Check(t, err)
				some, err := v.Space.Cells.ReadCorners(t.Context())
				testenv.Check(t, err)
				if !slices.Equal(some.Table, all.Table[50*all.Width:150*all.Width]) {
					t.Error("the corners differ")
				}
			}
		})
	}
}

func TestImpliedIDsAreThoseThatOtherToolsList(t *testing.T) {
	for _, name := range []string{"igeo7", "s2", "healpix_nested"} {
		_, listed := fixture(t, name, dataset.Options{})
		d := gridOf(t, listed)
		implied := valueIn(t, dataset.Options{}, dggs(d.Name, d.Level, ""), unread("value", d.Len, ""))
		if !slices.Equal(idsOf(t, implied), idsOf(t, listed)) {
			t.Errorf("%s: the ids differ", name)
		}
	}
	var h3 struct{ Compacted, Cells, Level1 []uint64 }
	testenv.Check(t, json.Unmarshal([]byte(testenv.Run(t, testenv.Python(t, "h3"), "testdata/compacted.py")), &h3))
	if !slices.Equal(idsOf(t, valueIn(t, dataset.Options{}, dggs("h3", 1, ""), unread("value", 842, ""))), h3.Level1) {
		t.Error("H3 level 1 differs")
	}
	compacted := valueIn(t, dataset.Options{}, dggs("h3", 3, `, "coordinate": "c", "compression": "compacted"`),
		unread("value", len(h3.Cells), ""), table("c", "n", []int{len(h3.Compacted)}, "", h3.Compacted...))
	if !slices.Equal(idsOf(t, compacted), h3.Cells) || len(h3.Compacted) >= len(h3.Cells) {
		t.Error("compacted H3 differs")
	}
}

func TestHEALPixEncodings(t *testing.T) {
	const finest = 1 << (2 * 27) // the cells of level 29 in one of level 2
	want := []uint64{20, 21, 22, 23, 7}
	for name, c := range map[string]struct {
		level       int
		compression string
		listing     *array.Array
	}{
		"inclusive":     {2, "ranges", table[uint64]("c", "n b", []int{2, 2}, "", 20, 23, 7, 7)},
		"half-open":     {2, "ranges", table[uint64]("c", "n b", []int{2, 2}, "", 20*finest, 24*finest, 7*finest, 8*finest)},
		"level from 29": {29, "ranges", table[uint64]("c", "n b", []int{2, 2}, "", 20*finest, 24*finest, 7*finest, 8*finest)},
		"compacted":     {2, "compacted", table[uint64]("c", "n", []int{2}, "", (2*5+1)*4*finest, (2*7+1)*finest)},
	} {
		v := valueIn(t, dataset.Options{}, dggs("healpix", c.level, fmt.Sprintf(`, "coordinate": "c", "compression": %q`, c.compression)), unread("value", 5, ""), c.listing)
		if got := idsOf(t, v); !slices.Equal(got, want) || v.Space.Cells.Level != 2 {
			t.Errorf("%s: ids %v at level %d", name, got, v.Space.Cells.Level)
		}
	}
}

func TestALargeLevelIsNotRead(t *testing.T) {
	const cells = 12 << 24
	v := valueIn(t, dataset.Options{Isel: []string{"cells=1000:"}}, nil,
		unread("value", cells, ""), unread("cell_ids", cells, `"grid_name": "healpix", "nside": 4096, "nest": false, "ellipsoid": "WGS84"`))
	d := gridOf(t, v)
	again := gridOf(t, valueIn(t, dataset.Options{}, nil, unread("value", 3, ""), func() *array.Array {
		ids := unread("cell_ids", 3, "")
		ids.Attrs = d.IDAttrs()
		return ids
	}()))
	if d.String() != "HEALPix level 12, ring" || again.String() != d.String() || again.Flattening != 1/298.257223563 {
		t.Errorf("got %s, and from its attributes %s with flattening %v", d, again, again.Flattening)
	}
}

func TestRefusals(t *testing.T) {
	ids := func(attrs string) *array.Array { return unread("cell_ids", 48, attrs) }
	ranges := `, "coordinate": "c", "compression": "ranges"`
	for cause, c := range map[string]struct {
		attrs array.Attrs
		part  *array.Array
	}{
		"Zarr dggs gives level 1 and xdggs gives 2":      {dggs("healpix", 1, `, "coordinate": "cell_ids"`), ids(`"grid_name": "healpix", "level": 2`)},
		"gives grid healpix and xdggs gives h3":          {dggs("healpix", 1, ""), ids(`"grid_name": "h3", "level": 1`)},
		"gives order ring and easygems gives nested":     {dggs("healpix", 1, `, "indexing_scheme": "ring"`), table[int32]("crs", "", nil, `"grid_mapping_name": "healpix", "healpix_nside": 2, "healpix_order": "nest"`, 0)},
		"nuniq ids may be of mixed levels":               {nil, ids(`"grid_name": "healpix", "level": 1, "indexing_scheme": "nuniq"`)},
		"gives no level":                                 {nil, ids(`"grid_name": "h3", "level": null`)},
		"nside 6 is not a power of 2":                    {nil, ids(`"grid_name": "healpix", "nside": 6`)},
		"levels 0 to 15, not 16":                         {nil, ids(`"grid_name": "h3", "level": 16`)},
		`grid "a5" is not supported`:                     {nil, ids(`"grid_name": "a5", "level": 1`)},
		"48 cells and no ids, but HEALPix level 2":       {dggs("healpix", 2, ""), unread("other", 48, "")},
		`names "c", which is not in the source`:          {dggs("healpix", 2, ranges), unread("other", 48, "")},
		"under no reading are these ranges 48 valid":     {dggs("healpix", 2, ranges), table[uint64]("c", "n b", []int{1, 2}, "", 0, 48)},
		"c repeats cell 20":                              {dggs("healpix", 2, ranges), table[uint64]("c", "n b", []int{2, 2}, "", 0, 23, 20, 43)},
		"is no cell of S2 level 1, nor an ancestor":      {dggs("s2", 1, `, "coordinate": "c", "compression": "compacted"`), table[uint64]("c", "n", []int{1}, "", 1)},
		"cell_ids holds <f8, and ids must be integers":   {dggs("h3", 1, `, "coordinate": "cell_ids"`), table("cell_ids", "cells", []int{48}, "", make([]float64, 48)...)},
		`names "faces", which is not in the source; if `: {nil, table[int32]("mesh", "", nil, `"cf_role": "mesh_topology", "topology_dimension": 2, "face_node_connectivity": "faces", "face_dimension": "cells"`, 0)},
	} {
		if s := valueIn(t, dataset.Options{}, c.attrs, unread("value", 48, ""), c.part).Space; s.Cells != nil || len(s.Dims) != 1 || !strings.Contains(s.Why, cause) {
			t.Errorf("got %v, because %q; want a refusal with %q", s.Cells, s.Why, cause)
		}
	}
}

func TestSubzoneLayoutDropsThePaddingUnderPentagons(t *testing.T) {
	const rows, width = 72, 49 // IGEO7 levels 1 and 3
	_, listed := fixture(t, "igeo7", dataset.Options{})
	ids := idsOf(t, listed)
	cells := make([]uint64, 0, rows*width)
	for i, id := range ids {
		cells = append(cells, id)
		if i+1 == len(ids) || ids[i+1]>>57 != id>>57 { // The base cell and the first digit name the ancestor.
			cells = cells[:(len(cells)+width-1)/width*width]
		}
	}
	stored := array.FromCells("value", []string{"ancestor", "subzone"}, array.Uint64, nd.RegularGrid([]int{rows, width}, []int{1, width}), nil, array.BytesOf(cells))
	v := valueIn(t, dataset.Options{}, parse(`"dggs": {"name": "igeo7", "refinement_level": 3, "subzone_layout": {"layout": "ancestor_subzone", "ancestor_level": 1}}`), stored)
	got, err := v.ReadAll(t.Context())
	testenv.Check(t, err)
	if !slices.Equal(array.As[uint64](got), ids) || !slices.Equal(idsOf(t, v), ids) || v.Chunks[0].Count() != rows {
		t.Error("the cells are not the whole level in order, with a chunk for each ancestor")
	}
}

// FuzzRecognise checks that any metadata gives a refusal, or as many distinct ids as there are cells.
func FuzzRecognise(f *testing.F) {
	f.Add(`"name": "healpix", "refinement_level": 29, "coordinate": "c", "compression": "ranges"`, uint64(0), uint64(1)<<58, uint16(16))
	f.Add(`"name": "h3", "refinement_level": 1, "coordinate": "c", "compression": "compacted"`, uint64(0x8009fffffffffff), uint64(0x8001fffffffffff), uint16(13))
	f.Add(`"name": "igeo7", "refinement_level": 1, "subzone_layout": {"layout": "ancestor_subzone", "ancestor_level": 0}`, uint64(0), uint64(0), uint16(72))
	f.Fuzz(func(t *testing.T, fields string, first, second uint64, cells uint16) {
		attrs, err := array.ParseJSON([]byte(`{"dggs": {"spatial_dimension": "cells", ` + fields + "}}"))
		if err != nil {
			return
		}
		source := array.OneGroup(attrs, unread("value", int(cells), ""), table("c", "n b", []int{1, 2}, "", first, second))
		ds, err := dataset.New(t.Context(), "test", source, dataset.Options{})
		if err != nil {
			return
		}
		if v := ds.Variables[0]; v.Space.Cells != nil && v.Space.Cells.Ranks != nil {
			if ids := idsOf(t, v); len(slices.Compact(slices.Sorted(slices.Values(ids)))) != v.Space.Cells.Len {
				t.Errorf("%d cells have the ids %v", v.Space.Cells.Len, ids)
			}
		}
	})
}
