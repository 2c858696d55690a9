package haloview

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// The terrain's chunks.
const (
	chunkRows, chunkColumns = 12, 10
	chunkSide               = 64
	chunkBytes              = 4 * chunkSide * chunkSide
	threeRows               = 3 * chunkColumns * chunkBytes
	mostRows                = 11 * chunkColumns * chunkBytes // a budget that the whole does not fit
)

// terrain has the variables U and V, whose longitude covers the given degrees.
func terrain(t *testing.T, s settings, degrees float64) folder {
	const height, width = chunkRows * chunkSide, chunkColumns * chunkSide
	return show(t, s,
		numbered("U", "lat lon", grid(height, chunkSide, width, chunkSide)),
		numbered("V", "lat lon", grid(height, 48, width, 160)),
		even("lat", height, -40, 0.1, "units", "degrees_north"),
		even("lon", width, 0, degrees/width, "units", "degrees_east"))
}

func TestListingStatAndOpenDecodeNothing(t *testing.T) {
	f := terrain(t, settings{}, 360)
	for _, dir := range []string{"0/U", "1/U", "1/U,V"} {
		for _, name := range f.list(dir) {
			f.open(dir + "/" + name).Close()
		}
		f.read(dir + "/plan.json")
	}
	if stats := f.stats(); stats.PeakResident != 0 {
		t.Errorf("%d bytes were decoded", stats.PeakResident)
	}
	// A tile of 66 × 66 cells has a header, and nothing else but its cells.
	if size := f.open("1/U/3.3.nc").Size(); size > 4*66*66+8<<10 {
		t.Errorf("a .nc tile has %d bytes", size)
	}
}

func TestAPassDecodesEachChunkOnceWithinThreeRows(t *testing.T) {
	for _, degrees := range []float64{40, 360} {
		for _, budget := range []int64{threeRows, mostRows} {
			for _, formats := range [][]tile.Format{{tile.NPY}, {tile.NPY, tile.GeoTIFF, tile.NPY}} {
				f := terrain(t, settings{budget: budget}, degrees)
				for _, path := range f.tiles("1/U", tile.NPY) {
					for _, format := range formats {
						f.read(strings.TrimSuffix(path, "npy") + string(format))
					}
				}
				if stats := f.stats(); stats.Decoded != chunkRows*chunkColumns || stats.PeakResident > threeRows {
					t.Errorf("%g degrees, budget %d, %v: %+v", degrees, budget, formats, stats)
				}
			}
		}
	}
}

// large is a variable of 256 MiB in 32 × 32 chunks.
func large(t *testing.T, budget int64, remote bool) folder {
	v := &array.Array{Name: "v", Dims: []string{"y", "x"}, DType: array.Uint8, Chunks: grid(16384, 512, 16384, 512)}
	v.ReadChunk = func(context.Context, []int, []byte) error { return nil }
	ds := testenv.Must(dataset.New(t.Context(), "large", array.OneGroup(nil, v), dataset.Options{}))
	ds.Remote = remote
	return showDataset(t, settings{budget: budget}, ds)
}

func TestWhatStaysOfALargeSource(t *testing.T) {
	const tiles, tileBytes, ample, short = 96, 512 * 512, 300 << 20, 250 << 20
	last := func(paths []string) []string { return paths[len(paths)-tiles:] }
	backward := func(paths []string) []string {
		slices.Reverse(paths)
		return last(paths)
	}
	shuffled := func(paths []string) []string {
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
		return paths[:tiles]
	}
	for name, c := range map[string]struct {
		budget int64
		remote bool
		order  func(paths []string) []string
		first  int64 // chunks held in the first pass
		again  int64 // decodes in three passes, beyond one for each tile
	}{
		"all fits":  {budget: ample, order: last, first: tiles},
		"in order":  {budget: short, order: last, first: 4, again: tiles},
		"backward":  {budget: short, order: backward, first: 4, again: tiles},
		"at random": {budget: short, order: shuffled, first: tiles + 8, again: 8},
		"remote":    {budget: short, remote: true, order: last, first: tiles},
	} {
		t.Run(name, func(t *testing.T) {
			f := large(t, c.budget, c.remote)
			paths := c.order(f.tiles("0/v", tile.NPY))
			for pass := range 3 {
				for _, path := range paths {
					f.read(path)
				}
				if held := f.stats().PeakResident / tileBytes; pass == 0 && held > c.first {
					t.Errorf("the first pass held %d chunks", held)
				}
			}
			if got := f.stats().Decoded; got > tiles+c.again {
				t.Errorf("three passes decoded %d chunks for %d tiles", got, tiles)
			}
		})
	}
}

func TestReadersThatShareAPassShareItsDecodes(t *testing.T) {
	f := terrain(t, settings{}, 360)
	paths := make(chan string)
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			for path := range paths {
				handle := f.open(path)
				data := testenv.Must(tree.ReadAll(t.Context(), handle))
				if handle.Close(); len(data) < 2*chunkBytes {
					t.Errorf("%s has %d bytes of data", path, len(data))
				}
			}
		})
	}
	for _, path := range f.tiles("1/U,V", tile.NetCDF) {
		paths <- path
	}
	close(paths)
	readers.Wait()
	if got, want := f.stats().Decoded, int64(chunkRows*chunkColumns+16*4); got != want {
		t.Errorf("%d decodes of %d chunks", got, want)
	}
}

func TestOnlyAPassIsPrefetched(t *testing.T) {
	for _, c := range []struct {
		keys    []string
		options Options
		want    int64
	}{
		{[]string{"5.5"}, Options{}, 9},
		{[]string{"5.5", "9.2"}, Options{}, 18},
		{[]string{"5.5", "5.6"}, Options{}, 15},
		{[]string{"5.5", "5.6"}, Options{NoPrefetch: true}, 12},
	} {
		f := terrain(t, settings{view: c.options}, 40)
		for _, key := range c.keys {
			f.read("1/U/" + key + ".npy")
		}
		if got := f.stats().Decoded; got != c.want {
			t.Errorf("%v with %+v decoded %d chunks, want %d", c.keys, c.options, got, c.want)
		}
	}
}

func TestARemoteSourceIsPrefetchedFurther(t *testing.T) {
	ds := testenv.Must(dataset.New(t.Context(), "remote", array.OneGroup(nil, numbered("v", "y x", grid(4, 4, 80, 4))), dataset.Options{}))
	ds.Remote = true
	f := showDataset(t, settings{}, ds)
	f.read("0/v/0.0.npy")
	f.read("0/v/0.1.npy")
	if got := f.stats().Decoded; got != 2+8 {
		t.Errorf("two tiles decoded %d chunks", got)
	}
}

func TestAPassAlongACellAxisDecodesEachChunkOnce(t *testing.T) {
	const levels, chunks, chunkCells = 3, 192, 256
	healpix := func() folder {
		return show(t, settings{budget: 2 * 4 * chunks * chunkCells},
			even("time", levels, 0, 1, "units", "days since 2021-03-01"),
			numbered("v", "time cell", grid(levels, 1, chunks*chunkCells, chunkCells), "grid_mapping", "crs"),
			numbered("crs", "", nil, "grid_mapping_name", "healpix", "healpix_nside", int64(64), "healpix_order", "nest"))
	}
	f := healpix()
	for _, path := range f.tiles("1/v", tile.NPY) {
		f.read(path)
	}
	if stats := f.stats(); stats.Decoded != levels*chunks || stats.PeakResident >= 4*chunks*chunkCells {
		t.Errorf("a pass should hold less than one level: %+v", stats)
	}
	f = healpix()
	if f.read("1/v/1.3.nc"); f.stats().Decoded != 9 {
		t.Errorf("a tile with eight neighbours decoded %d chunks", f.stats().Decoded)
	}
}

func TestADamagedChunkFailsOnlyTheReadsThatNeedIt(t *testing.T) {
	damage := errors.New("damaged")
	v := numbered("v", "y x", grid(16, 4, 16, 4))
	readChunk := v.ReadChunk
	v.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
		if slices.Equal(index, []int{3, 3}) {
			return damage
		}
		return readChunk(ctx, index, dst)
	}
	f := show(t, settings{}, v)
	for index := range nd.Whole([]int{4, 4}).Indices() {
		handle := f.open(fmt.Sprintf("1/v/%d.%d.npy", index[0], index[1]))
		_, err := tree.ReadAll(t.Context(), handle)
		if errors.Is(err, damage) != (index[0] >= 2 && index[1] >= 2) {
			t.Errorf("tile %v: %v", index, err)
		}
		if _, err := tree.ReadAll(t.Context(), tree.Slice(handle, 0, int64(128+4*array.Int32.Size))); err != nil && index[0] < 3 {
			t.Errorf("the first row of tile %v: %v", index, err)
		}
	}
}
