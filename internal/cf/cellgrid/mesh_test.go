package cellgrid_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
)

// twoFaces is a square across the date line and a triangle, in a transposed table that counts from 1.
func twoFaces(corners ...int32) []*array.Array {
	return []*array.Array{
		table[int32]("mesh", "", nil, `"cf_role": "mesh_topology", "topology_dimension": 2, "face_node_connectivity": "corners",
			"face_dimension": "face", "node_coordinates": "y x"`, 0),
		table("corners", "corner face", []int{4, 2}, `"start_index": 1, "_FillValue": -9`, corners...),
		table[float64]("x", "node", []int{5}, `"units": "degrees_east"`, 179, -179, -179, 179, -178),
		table[float64]("y", "node", []int{5}, `"units": "degrees_north"`, -1, -1, 1, 1, 0),
		table[float64]("value", "face", []int{2}, "", 0, 1),
	}
}

func TestUGRID(t *testing.T) {
	arrays := twoFaces(1, 2, 2, 5, 3, 3, 4, -9)
	d := gridOf(t, valueIn(t, dataset.Options{}, nil, arrays...))
	corners, err := d.ReadCorners(t.Context())
	testenv.Check(t, err)
	if got := fmt.Sprint(*corners); got != "{4 [0 1 2 3 1 4 2 -1] 5}" {
		t.Errorf("corners %s", got)
	}
	centres, err := d.ReadCentres(t.Context())
	testenv.Check(t, err)
	if math.Abs(math.Abs(centres.Lon[0])-180) > 1e-9 || math.Abs(centres.Lat[0]) > 1e-9 {
		t.Errorf("the square's centre is %v, %v", centres.Lon[0], centres.Lat[0])
	}

	parts, attrs, err := d.PartialMesh(t.Context(), []int{1}, "")
	testenv.Check(t, err)
	value := table[float64]("value", "face", []int{1}, "", 1)
	value.Attrs = attrs
	partial, err := gridOf(t, valueIn(t, dataset.Options{}, nil, append(parts, value)...)).ReadCentres(t.Context())
	testenv.Check(t, err)
	if math.Abs(partial.Lon[0]+178.667) > 1e-3 {
		t.Errorf("the triangle alone lies at %v", partial.Lon)
	}

	if why := valueIn(t, dataset.Options{Isel: []string{"node=1:"}}, nil, arrays...).Space.Why; !strings.Contains(why, "the subset of node cuts into") {
		t.Errorf("with nodes left out: %q", why)
	}
	arrays[4] = table[float64]("value", "node", []int{5}, "", 0, 1, 2, 3, 4)
	if nodes := gridOf(t, valueIn(t, dataset.Options{}, nil, arrays...)); !nodes.OnNodes || nodes.Len != 5 {
		t.Errorf("data on nodes: %+v", nodes)
	}
}

func TestAMeshInFeetIsPlanar(t *testing.T) {
	arrays := twoFaces(1, 2, 2, 5, 3, 3, 4, -9)
	arrays[2] = table[float64]("x", "node", []int{5}, `"units": "ft", "axis": "X"`, 0, 400, 400, 0, 700)
	arrays[3] = table[float64]("y", "node", []int{5}, `"units": "ft", "axis": "Y"`, 0, 0, 200, 200, 100)
	centres, err := gridOf(t, valueIn(t, dataset.Options{}, nil, arrays...)).ReadCentres(t.Context())
	testenv.Check(t, err)
	if got := fmt.Sprint(*centres); got != "{[200 500] [100 100]}" {
		t.Errorf("centres %s", got)
	}
}

// The expected values are xarray's, for a scale that is a Python float and one that is a NetCDF double.
func TestPackedCentresAreUnpackedAsTheirOwnFormatIs(t *testing.T) {
	for fromJSON, want := range map[bool]float64{true: 0x1.4ccccep0, false: 0x1.4cccccp0} {
		arrays := twoFaces(1, 2, 2, 5, 3, 3, 4, -9)
		arrays[0].Attrs = arrays[0].Attrs.With("face_coordinates", "lon lat")
		lon := table[float32]("lon", "face", []int{2}, `"units": "degrees_east", "scale_factor": 0.1`, 13, 9)
		lon.Attrs, lon.AttrsFromJSON = lon.Attrs.With("_FillValue", float32(math.NaN())), fromJSON
		arrays = append(arrays, lon, table[float32]("lat", "face", []int{2}, `"units": "degrees_north"`, 0, 0))
		centres, err := gridOf(t, valueIn(t, dataset.Options{}, nil, arrays...)).ReadCentres(t.Context())
		testenv.Check(t, err)
		if centres.Lon[0] != want {
			t.Errorf("from JSON: %v: the longitude is %x, want %x", fromJSON, centres.Lon[0], want)
		}
	}
}

func TestCornerOutOfRange(t *testing.T) {
	_, err := gridOf(t, valueIn(t, dataset.Options{}, nil, twoFaces(1, 2, 2, 6, 3, 3, 4, -9)...)).ReadCorners(t.Context())
	if err == nil || !strings.Contains(err.Error(), "cell 1 has corner 6, and the nodes are 1 to 5") {
		t.Errorf("got %v", err)
	}
}

func TestGridFile(t *testing.T) {
	for _, name := range []string{"icon_triangles", "public/mpas_qu1920", "ugrid_mixed"} {
		_, own := fixture(t, name, dataset.Options{})
		want, err := gridOf(t, own).ReadCorners(t.Context())
		testenv.Check(t, err)
		options := dataset.Options{GridFile: testenv.Shared(t, "grids", name, "store.zarr")}
		got, err := gridOf(t, valueIn(t, options, nil, unread("value", own.Space.Cells.Len, ""))).ReadCorners(t.Context())
		testenv.Check(t, err)
		if !slices.Equal(got.Table, want.Table) {
			t.Errorf("%s: the corners differ", name)
		}
		_, err = dataset.New(t.Context(), "test", array.OneGroup(nil, unread("value", 7, "")), options)
		if err == nil || !strings.Contains(err.Error(), "no dimension of the source has that length") {
			t.Errorf("%s with another length: %v", name, err)
		}
	}
}
