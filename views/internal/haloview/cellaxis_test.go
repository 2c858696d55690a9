package haloview

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/cf/cellgrid"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/space"
)

func integers(t *testing.T, ds *dataset.Dataset, name string) []int {
	v := testenv.Must(ds.Variable(name))
	var out []int
	for _, number := range packing.Floats(v.DType, testenv.Must(v.ReadAll(t.Context()))) {
		out = append(out, int(number))
	}
	return out
}

// haloOf returns the expected first ring of one chunk.
func haloOf(t *testing.T, fixture string, chunk int) (owned nd.Range, halo []int) {
	var expected struct {
		Cases []struct {
			Halo         int
			Connectivity string
			Chunks       []struct{ Owned, Halo []int }
		}
	}
	if err := json.Unmarshal(testenv.Must(os.ReadFile(filepath.Join(fixture, "expected.json"))), &expected); err != nil {
		t.Fatal(err)
	}
	for _, c := range expected.Cases {
		if c.Halo == 1 && c.Connectivity == "vertex" {
			return nd.Range{Start: c.Chunks[chunk].Owned[0], Stop: c.Chunks[chunk].Owned[1]}, c.Chunks[chunk].Halo
		}
	}
	t.Fatal("no case of one ring")
	return
}

// A tile's own table, and the tile opened as a grid, must both find the expected ring around the owned cells.
func TestACellTileOpensAsAPartialGrid(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	grids := testenv.Shared(t, "grids")
	stores := slices.Concat(testenv.Must(filepath.Glob(grids+"/*/store.zarr")), testenv.Must(filepath.Glob(grids+"/public/*/store.zarr")))
	for _, store := range stores {
		name := filepath.Base(filepath.Dir(store))
		t.Run(name, func(t *testing.T) {
			source := testenv.Must(dataset.Open(t.Context(), store, dataset.Options{}))
			tile := testenv.Must(dataset.Open(t.Context(), showDataset(t, settings{}, source).save(filepath.Join(out, name), "2/value/1.nc"), dataset.Options{}))
			defer tile.Close()
			owned, want := haloOf(t, filepath.Dir(store), 1)
			indices := integers(t, tile, "axis_index")
			if values := integers(t, tile, "value"); !slices.Equal(values, indices) || !slices.IsSorted(indices) {
				t.Fatalf("values %v at indices %v", values, indices)
			}
			start, _ := tile.Attrs.Float("halofs_local_start")
			local := nd.Range{Start: int(start), Stop: int(start) + owned.Len()}
			check := func(how string, locals []int) {
				locals = slices.DeleteFunc(locals, func(i int) bool { return i < 0 || local.Contains(i) })
				var got []int
				for _, i := range slices.Compact(slices.Sorted(slices.Values(locals))) {
					got = append(got, indices[i])
				}
				if !slices.Equal(got, want) {
					t.Errorf("%s gives the ring %v, want %v", how, got, want)
				}
			}
			neighbors := integers(t, tile, "neighbors")
			degree := len(neighbors) / len(indices)
			check("neighbors", neighbors[local.Start*degree:local.Stop*degree])

			value := testenv.Must(tile.Variable("value"))
			if got, want := fmt.Sprint(value.Space.Cells), fmt.Sprint(testenv.Must(source.Variable("value")).Space.Cells); value.Space.Why != "" || got != want && got != "UGRID mesh" {
				t.Fatalf("the tile opens as %s, want %s: %s", got, want, value.Space.Why)
			}
			plan := testenv.Must(testenv.Must(space.New(tile, space.Options{})).Plan(t.Context(), value, 1))
			check("the tile as a grid", testenv.Must(plan.Spec().Grid.Reach(nd.Box{local}, 1, planner.Vertex)).Cells[0].Indices())
		})
	}
	testenv.Run(t, testenv.Python(t, "xarray", "netCDF4", "healpy", "h3"), "testdata/cells.py", out)
}

func TestAnUnknownCellAxisHasBareTiles(t *testing.T) {
	f := show(t, settings{}, numbered("v", "station", grid(5, 2)))
	tile := testenv.Must(dataset.Open(t.Context(), f.save(t.TempDir(), "0/v/1.nc"), dataset.Options{}))
	defer tile.Close()
	if got := integers(t, tile, "axis_index"); !slices.Equal(got, []int{2, 3}) || len(tile.Variables) != 2 {
		t.Errorf("axis_index %v among %d variables", got, len(tile.Variables))
	}
}

func TestAMeshIsCutOnceForAllLookupsOfATile(t *testing.T) {
	source := testenv.Must(dataset.Open(t.Context(), testenv.Shared(t, "grids", "ugrid_mixed", "store.zarr"), dataset.Options{}))
	f := showDataset(t, settings{}, source)
	f.open("1/value/0.nc").Close()
	grid := testenv.Must(source.Variable("value")).Space.Cells
	grid.ReadCorners = func(context.Context) (*cellgrid.Corners, error) { return nil, errors.New("cut again") }
	if _, err := f.lookup("1/value/0.nc"); err != nil {
		t.Error(err)
	}
}

func TestCDORegridsOnlyTheDataOfACellTile(t *testing.T) {
	t.Parallel()
	for _, fixture := range []string{"healpix_nested", "icon_triangles"} {
		source := testenv.Must(dataset.Open(t.Context(), testenv.Shared(t, "grids", fixture, "store.zarr"), dataset.Options{}))
		tile := showDataset(t, settings{}, source).save(t.TempDir(), "1/value/1.nc")
		out, err := exec.CommandContext(t.Context(), testenv.Tool(t, "cdo"), "-s", "showname", "-remapnn,r8x4", tile).CombinedOutput()
		if err != nil || strings.TrimSpace(string(out)) != "value" {
			t.Errorf("%s: %v: %s", fixture, err, out)
		}
	}
}
