package netcdf

import (
	"bytes"
	"os"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

func FuzzClassic(f *testing.F) { fuzz(f, "classic.nc", "offset64.nc", "data64.nc") }

// FuzzNetCDF4 gets furthest in earliest.h5, which has no checksums. Package hdf5 fuzzes what is behind them.
func FuzzNetCDF4(f *testing.F) { fuzz(f, "netcdf4.nc", "earliest.h5") }

func fuzz(f *testing.F, seeds ...string) {
	for _, name := range seeds {
		data, err := os.ReadFile("testdata/seeds/" + name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := parse(bytes.NewReader(data), int64(len(data)), nil)
		if err != nil {
			return
		}
		const small = 1 << 12
		for _, v := range c.variables[:min(len(c.variables), 50)] {
			grid := v.grid(c.lengths)
			cells := nd.Cells(grid.Shape())
			switch {
			case cells == 0 || nd.Cells(v.chunk) > 16*small || v.dtype.Size > 64:
			case v.dtype.Kind != array.Text:
				for _, position := range []int{0, nd.Cells(grid.Counts()) - 1} {
					box := grid.Chunk(nd.Unravel(position, grid.Counts()))
					v.read(bytes.NewReader(data), box, make([]byte, box.Cells()*v.dtype.Size))
				}
			case cells < small:
				if texts, err := v.readText(t.Context(), bytes.NewReader(data), grid); err == nil && len(texts) != cells {
					t.Errorf("%s has %d strings for %d cells", v.name, len(texts), cells)
				}
			}
		}
	})
}
