package timeview

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

var rasterDims = []string{"time", "y", "x"}

const npyHeader = 8192

// drift moves particles, which start in the given rows, through the levels. It checks every value that they sample.
func drift(m *mapping, shape []int, rows nd.Range, particles int, levels []int) {
	random := rand.New(rand.NewPCG(3, 3))
	cells := make([]int, particles)
	for i := range cells {
		cells[i] = random.IntN(rows.Len() * shape[2])
	}
	for _, level := range levels {
		for range 3 {
			for _, side := range []int{level, (level + 1) % shape[0]} {
				for _, cell := range cells {
					want := (side*shape[1]+rows.Start)*shape[2] + cell
					if got := m.int32At(npyHeader + 4*int64(want)); got != want {
						m.Fatalf("cell %d holds %d", want, got)
					}
				}
			}
			for i := range cells {
				cells[i] = (cells[i] + random.IntN(3)*shape[2]) % (rows.Len() * shape[2])
			}
		}
		m.settle()
	}
}

func levelsFrom(start, stop int) []int {
	var levels []int
	for level := min(start, stop); level <= max(start, stop); level++ {
		levels = append(levels, level)
	}
	if start > stop {
		slices.Reverse(levels)
	}
	return levels
}

func TestDriftDecodesEachChunkOnceAndHoldsThreeLevels(t *testing.T) {
	shape := []int{40, 600, 700}
	levelBytes := 4 * 600 * 700
	u := numbered("U", rasterDims, shape, []int{1, 200, 250})
	for name, levels := range map[string][]int{"forward": levelsFrom(0, 38), "backward": levelsFrom(38, 0)} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, u)
			m := f.mmap("U.npy")
			drift(m, shape, nd.Range{Stop: 600}, 200, levels)
			if got := f.decoded(); got != 40*9 {
				t.Errorf("decoded %d chunks, want %d", got, 40*9)
			}
			if got := int(f.cache.Stats().PeakResident); got > 3*levelBytes+2*readAhead {
				t.Errorf("held %d bytes, more than three levels of %d", got, levelBytes)
			}
			if got := m.most * pageSize; got > 4*levelBytes {
				t.Errorf("the page cache held %d bytes, more than four levels of %d", got, levelBytes)
			}
			if unaided := 40 * levelBytes / (128 << 10); m.requests > unaided/2 {
				t.Errorf("%d requests, where reading with no push takes about %d", m.requests, unaided)
			}
		})
	}
}

func TestFewParticlesNeverDecodeALevelAgain(t *testing.T) {
	for _, shape := range [][]int{{60, 600, 700}, {60, 300, 400}, {100, 150, 200}, {400, 40, 50}} {
		for _, particles := range []int{1, 3, 12} {
			f := newFixture(t, numbered("U", rasterDims, shape, []int{1, shape[1], shape[2]}))
			drift(f.mmap("U.npy"), shape, nd.Range{Stop: shape[1]}, particles, levelsFrom(0, shape[0]-2))
			if got := f.decoded(); got != shape[0] {
				t.Errorf("%d particles in %v: decoded %d levels", particles, shape, got)
			}
		}
	}
}

func TestParticlesInOneRegionDecodeOnlyItsRowOfChunks(t *testing.T) {
	shape := []int{20, 900, 700}
	f := newFixture(t, numbered("U", rasterDims, shape, []int{1, 300, 250}))
	drift(f.mmap("U.npy"), shape, nd.Range{Start: 380, Stop: 520}, 50, levelsFrom(0, 18))
	if got := f.decoded(); got != 20*3 {
		t.Errorf("decoded %d chunks, want %d", got, 20*3)
	}
}

func TestALastSlabWithinOnePageDoesNotLengthenTheFile(t *testing.T) {
	shape := []int{3301, 1, 250}
	m := newFixture(t, numbered("U", rasterDims, shape, []int{1100, 1, 250})).mmap("U.npy")
	for cell := 0; cell < nd.Cells(shape); cell += 1000 {
		if got := m.int32At(npyHeader + 4*int64(cell)); got != cell {
			t.Fatalf("cell %d holds %d", cell, got)
		}
		m.settle()
	}
}

func TestLevelsOfOneLongChunkLeaveThePageCache(t *testing.T) {
	shape := []int{2 * maxCachedRanges, 1, 1}
	f := newFixture(t, numbered("U", rasterDims, shape, shape))
	files := make([]*mapping, shape[0])
	for level := range files {
		files[level] = f.mmap("levels/" + f.LevelName(level))
		if got := files[level].int32At(files[level].file.Size() - 4); got != level {
			t.Fatalf("level %d holds %d", level, got)
		}
	}
	f.settle()
	if oldest, newest := len(files[0].pages), len(files[shape[0]-1].pages); oldest > 0 || newest == 0 {
		t.Errorf("the first level has %d pages cached and the last %d, want only the last to have any", oldest, newest)
	}
}

func TestChunksThatSpanLevelsAreTheUnit(t *testing.T) {
	shape := []int{48, 300, 400}
	f := newFixture(t, numbered("U", rasterDims, shape, []int{6, 100, 400}))
	drift(f.mmap("U.npy"), shape, nd.Range{Stop: 300}, 100, levelsFrom(0, 46))
	if got := f.decoded(); got != 8*3 {
		t.Errorf("decoded %d chunks, want %d", got, 8*3)
	}
	if got, slab := f.cache.Stats().PeakResident, int64(4*6*300*400); got > 3*slab+2*readAhead {
		t.Errorf("held %d bytes, more than three slabs of %d", got, slab)
	}
}

func TestOnePointThroughTheWholeSeries(t *testing.T) {
	shape := []int{30, 600, 700}
	for _, row := range []int{0, 300, 599} {
		f := newFixture(t, numbered("U", rasterDims, shape, []int{1, 200, 700}))
		m := f.mmap("U.npy")
		for level := range 30 {
			want := (level*600+row)*700 + 350
			if got := m.int32At(npyHeader + 4*int64(want)); got != want {
				t.Fatalf("cell %d holds %d", want, got)
			}
			m.settle()
		}
		// At either end of a level the kernel reads into the next one's row of chunks too.
		if got, most := f.decoded(), 30*min(2, 1+max(300-row, row-300)); got > most {
			t.Errorf("row %d: decoded %d chunks, want at most %d", row, got, most)
		}
		if got := len(f.ResidentLevels()[f.dataset.Variables[0]]); got > 4 {
			t.Errorf("row %d: %d levels are resident", row, got)
		}
	}
}

func TestOneClockThroughSeveralKindsOfFile(t *testing.T) {
	f := newFixture(t, numbered("U", rasterDims, []int{12, 60, 70}, []int{1, 30, 70}))
	for level := range 11 {
		for _, side := range []int{level, level + 1} {
			f.readFile(fmt.Sprintf("levels/%06d.nc", side))
			f.readFile(fmt.Sprintf("series.zarr/U/%d.0.0", side))
		}
		f.readFile(fmt.Sprintf("at/%d.5/interpolated.nc", level))
		f.settle()
		listing := windowDir{f.View}.List()
		if first, _ := listing.At(0); first != f.LevelName(level) || listing.Len != min(3, 12-level) {
			t.Fatalf("at level %d, window/ has %d links from %s", level, listing.Len, first)
		}
	}
	if got := f.decoded(); got != 24 {
		t.Errorf("decoded %d chunks, want 24", got)
	}
}

func TestLevelFilesLeaveThePageCache(t *testing.T) {
	f := newFixture(t, numbered("U", rasterDims, []int{8, 60, 70}, []int{1, 30, 70}))
	var files []*mapping
	for level := range 8 {
		m := f.mmap("levels/" + f.LevelName(level))
		m.fetch(0, m.file.Size())
		files = append(files, m)
	}
	f.settle()
	for level, m := range files {
		if got := len(m.pages) > 0; got != (level >= 6) {
			t.Errorf("level %d has %d pages cached", level, len(m.pages))
		}
	}
}

func TestOpeningDecodesNothing(t *testing.T) {
	f := newFixture(t, numbered("U", rasterDims, []int{4, 60, 70}, []int{1, 30, 70}), numbered("depth", rasterDims[1:], []int{60, 70}, []int{60, 70}))
	for _, path := range []string{"series.nc", "levels/000002.nc", "at/1.5/interpolated.nc"} {
		if err := f.openPath(path, tree.Opener{}).ReadAt(t.Context(), make([]byte, 4<<20+readAhead), 0); err != nil {
			t.Fatal(err)
		}
	}
	f.mmap("U.npy").int32At(0)
	if got := f.decoded(); got != 0 {
		t.Errorf("decoded %d chunks", got)
	}
}

func TestAnyRangeOfASeries(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 60 {
		dims := slices.Clone(rasterDims)
		if random.IntN(4) == 0 {
			dims[0], dims[1] = dims[1], dims[0]
		}
		shape := []int{1 + random.IntN(12), 1 + random.IntN(400), 1 + random.IntN(500)}
		chunk := []int{1 + random.IntN(3), 20 + random.IntN(300), 20 + random.IntN(300)}
		u := numbered("U", dims, shape, chunk)
		want, err := u.ReadAll(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		f := newFixture(t, u)
		for _, path := range []string{"U.npy", "series.nc"} {
			m := f.mmap(path)
			for start, reads := 0, 0; reads < 60; reads++ {
				if random.IntN(4) == 0 || start == len(want) {
					start = random.IntN(len(want))
				}
				got := make([]byte, 1+random.IntN(min(len(want)-start, 400<<10)))
				if err := m.file.ReadAt(t.Context(), got, m.file.Size()-int64(len(want)-start)); err != nil {
					t.Fatal(err)
				}
				if !bytes.Equal(got, want[start:start+len(got)]) {
					t.Fatalf("%s of %v in %v: wrong bytes from %d", path, shape, chunk, start)
				}
				start += len(got)
			}
			f.settle()
		}
	}
}

func TestZarrChunksOfALargeStaticVariableArePadded(t *testing.T) {
	const columns = 1 << 20
	static := &array.Array{Name: "depth", Dims: rasterDims[1:], DType: array.Int32, Chunks: nd.RegularGrid([]int{9, columns}, []int{1, columns})}
	static.ReadChunk = numbered("depth", static.Dims, []int{9, columns}, []int{1, columns}).ReadChunk
	f := newFixture(t, static, numbered("U", rasterDims[:1], []int{2}, []int{1}))
	edge := array.As[int32](f.readFile("series.zarr/depth/1.0"))
	if len(edge) != 8*columns || edge[0] != 8*columns || edge[columns-1] != 9*columns-1 || edge[columns] != 0 {
		t.Errorf("the edge chunk has %d cells and starts with %d", len(edge), edge[0])
	}
	for _, name := range []string{"2.0", "01.0", "1", "1.0.0", "-0.0"} {
		if _, err := tree.Walk(t.Context(), f.View, "series.zarr/depth/"+name); err == nil {
			t.Errorf("chunk %s exists", name)
		}
	}
}
