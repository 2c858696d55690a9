package integration

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
	"github.com/halofs/halofs/planner/h3"
)

func TestEveryGridMatchesItsHalosAndCentroids(t *testing.T) {
	python, folder := testenv.Python(t, "netCDF4"), testenv.Shared(t, "grids")
	generated, _ := filepath.Glob(filepath.Join(folder, "*", "expected.json"))
	public, _ := filepath.Glob(filepath.Join(folder, "public", "*", "expected.json"))
	if len(generated) == 0 || len(public) == 0 {
		t.Fatalf("%s has no cases", folder)
	}
	for _, expected := range append(generated, public...) {
		name, store := filepath.Base(filepath.Dir(expected)), filepath.Join(filepath.Dir(expected), "store.zarr")
		t.Run(name, func(t *testing.T) {
			if _, err := h3.New(0); err != nil && strings.HasPrefix(name, "h3") {
				t.Skip(err)
			}
			vertex, edge := mounttest.Mount(t, store), mounttest.Mount(t, store, "--connectivity", "edge")
			out := testenv.Run(t, python, "testdata/grid_halos.py", expected, vertex.Path(), edge.Path())
			var tiles, centroids int
			if _, err := fmt.Sscan(out, &tiles, &centroids); err != nil || tiles == 0 {
				t.Errorf("checked nothing: %q", out)
			}
		})
	}
}

func TestNeighborsAloneReproduceAWholeAxisStencil(t *testing.T) {
	python := testenv.Python(t, "netCDF4", "healpy", "xarray", "zarr")
	for _, name := range []string{"healpix_nested", "healpix_ring", "healpix_partial"} {
		t.Run(name, func(t *testing.T) {
			store, result := testenv.Shared(t, "grids", name, "store.zarr"), filepath.Join(t.TempDir(), "mean.npy")
			m := mounttest.Mount(t, store, "--chunks", "cells=90")
			testenv.Run(t, python, "testdata/neighbor_mean.py", m.Path("halo", "1", "value"), result)
			testenv.Run(t, python, "testdata/healpix_mean.py", store, result)
		})
	}
}

// writeHEALPixIDs writes a store whose ids are in one chunk, and whose `value` has none stored.
func writeHEALPixIDs(t *testing.T, level, chunk int, ids []uint64) string {
	const array = `{"zarr_format": 2, "shape": [%d], "chunks": [%d], "dtype": "%s", "compressor": null, "fill_value": null, "order": "C", "filters": null}`
	stored, _ := binary.Append(nil, binary.LittleEndian, ids)
	store := t.TempDir()
	for path, content := range map[string][]byte{
		".zgroup":          []byte(`{"zarr_format": 2}`),
		"cell_ids/.zarray": fmt.Appendf(nil, array, len(ids), len(ids), "<u8"),
		"cell_ids/.zattrs": fmt.Appendf(nil, `{"_ARRAY_DIMENSIONS": ["cells"], "grid_name": "healpix", "level": %d}`, level),
		"cell_ids/0":       stored,
		"value/.zarray":    fmt.Appendf(nil, array, len(ids), chunk, "<f4"),
		"value/.zattrs":    []byte(`{"_ARRAY_DIMENSIONS": ["cells"]}`),
	} {
		path = filepath.Join(store, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	return store
}

func TestCellIDsAreFirstReadForATile(t *testing.T) {
	ids := make([]uint64, 12<<12)
	for i := range ids {
		ids[i] = uint64(i)
	}
	m, idBytes := mounttest.Mount(t, writeHEALPixIDs(t, 6, 1<<10, ids)), int64(8*len(ids))
	names := testenv.Run(t, "ls", "-f", m.Path("halo", "1", "value"))
	if read := m.Stats().SourceBytes; strings.Count(names, ".npy") != 48 || read >= idBytes {
		t.Errorf("mounting and listing read %d bytes, and gave %s", read, names)
	}
	testenv.Run(t, "cat", m.Path("halo", "1", "value", "0.npy"), m.Path("halo", "2", "value", "7.npy"))
	if read := m.Stats().SourceBytes; read < idBytes || read >= 2*idBytes {
		t.Errorf("two tiles read %d bytes, with %d of ids", read, idBytes)
	}
}

func TestRepeatedIDsLeaveOnlyBareChunks(t *testing.T) {
	m := mounttest.Mount(t, writeHEALPixIDs(t, 1, 2, []uint64{4, 5, 6, 5}))
	if out, err := testenv.Try(t, "cat", m.Path("halo", "1", "value", "0.npy")); err == nil {
		t.Errorf("got a tile of %d bytes", len(out))
	}
	m.AwaitLog("cell id 5 is repeated, at indices 1 and 3")
	testenv.Run(t, "cat", m.Path("halo", "0", "value", "0.npy"), m.Path("halo", "0", "value", "1.nc"))
}

func TestTooWideAHaloOnACellAxisDoesNotExist(t *testing.T) {
	m := mounttest.Mount(t, writeHEALPixIDs(t, 29, 1, []uint64{0, 1 << 40, 1 << 50}))
	if _, err := os.Stat(m.Path("halo", "513", "value", "0.npy")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	m.AwaitLog("over the limit of 512 rings")
}
