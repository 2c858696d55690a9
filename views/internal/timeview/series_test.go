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
	f := newFixture(t, numbered("U", rasterDims, []int{12, 600, 700}, []int{1, 300, 700}))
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

func TestOpeningDecodesNothing(t *testing.T) {
	f := newFixture(t, numbered("U", rasterDims, []int{4, 60, 70}, []int{1, 30, 70}), numbered("depth", rasterDims[1:], []int{60, 70}, []int{60, 70}))
	for _, path := range []string{"series.nc", "levels/000002.nc", "at/1.5/interpolated.nc"} {
		if err := f.openPath(path, tree.Opener{}).ReadAt(t.Context(), make([]byte, 4<<20), 0); err != nil {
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
		m := f.mmap("U.npy")
		for start, reads := 0, 0; reads < 60; reads++ {
			if random.IntN(4) == 0 || start == len(want) {
				start = random.IntN(len(want))
			}
			got := make([]byte, 1+random.IntN(min(len(want)-start, 400<<10)))
			if err := m.file.ReadAt(t.Context(), got, m.file.Size()-int64(len(want)-start)); err != nil {
				t.Fatal(err)
			}
			if !bytes.Equal(got, want[start:start+len(got)]) {
				t.Fatalf("%v in %v: wrong bytes from %d", shape, chunk, start)
			}
			start += len(got)
		}
		f.settle()
	}
}

func TestAZarrChunkAtTheEdgeIsPadded(t *testing.T) {
	f := newFixture(t, numbered("depth", rasterDims[1:], []int{500, 700}, []int{300, 400}), numbered("U", rasterDims[:1], []int{2}, []int{1}))
	edge := array.As[int32](f.readFile("series.zarr/depth/1.1"))
	if len(edge) != 300*400 || edge[0] != 300*700+400 || edge[300] != 0 || edge[400] != 301*700+400 || edge[200*400] != 0 {
		t.Errorf("the edge chunk has %d cells and starts with %d", len(edge), edge[0])
	}
	for _, name := range []string{"2.0", "01.0", "1", "1.0.0", "-0.0"} {
		if _, err := tree.Walk(t.Context(), f.View, "series.zarr/depth/"+name); err == nil {
			t.Errorf("chunk %s exists", name)
		}
	}
}
