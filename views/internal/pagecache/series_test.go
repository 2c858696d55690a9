package pagecache

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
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
	for name, levels := range map[string][]int{"forward": levelsFrom(0, 38), "backward": levelsFrom(38, 0)} {
		t.Run(name, func(t *testing.T) {
			m := mmap(t, 1<<30, rasterDims, shape, []int{1, 200, 250})
			drift(m, shape, nd.Range{Stop: 600}, 200, levels)
			if got := int(m.settle().Decoded); got != 40*9 {
				t.Errorf("decoded %d chunks, want %d", got, 40*9)
			}
			if got := int(m.settle().PeakResident); got > 3*levelBytes+2*readAhead {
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
			m := mmap(t, 1<<30, rasterDims, shape, []int{1, shape[1], shape[2]})
			drift(m, shape, nd.Range{Stop: shape[1]}, particles, levelsFrom(0, shape[0]-2))
			if got := int(m.settle().Decoded); got != shape[0] {
				t.Errorf("%d particles in %v: decoded %d levels", particles, shape, got)
			}
		}
	}
}

func TestParticlesInOneRegionDecodeOnlyItsRowOfChunks(t *testing.T) {
	shape := []int{20, 900, 700}
	m := mmap(t, 1<<30, rasterDims, shape, []int{1, 300, 250})
	drift(m, shape, nd.Range{Start: 380, Stop: 520}, 50, levelsFrom(0, 18))
	if got := int(m.settle().Decoded); got != 20*3 {
		t.Errorf("decoded %d chunks, want %d", got, 20*3)
	}
}

func TestALastSlabWithinOnePageDoesNotLengthenTheFile(t *testing.T) {
	shape := []int{3301, 1, 250}
	m := mmap(t, 1<<30, rasterDims, shape, []int{1100, 1, 250})
	for cell := 0; cell < nd.Cells(shape); cell += 1000 {
		if got := m.int32At(npyHeader + 4*int64(cell)); got != cell {
			t.Fatalf("cell %d holds %d", cell, got)
		}
		m.settle()
	}
}

func TestChunksThatSpanLevelsAreTheUnit(t *testing.T) {
	shape := []int{48, 300, 400}
	m := mmap(t, 1<<30, rasterDims, shape, []int{6, 100, 400})
	drift(m, shape, nd.Range{Stop: 300}, 100, levelsFrom(0, 46))
	if got := int(m.settle().Decoded); got != 8*3 {
		t.Errorf("decoded %d chunks, want %d", got, 8*3)
	}
	if got, slab := m.settle().PeakResident, int64(4*6*300*400); got > 3*slab+2*readAhead {
		t.Errorf("held %d bytes, more than three slabs of %d", got, slab)
	}
}

func TestOnePointThroughTheWholeSeries(t *testing.T) {
	shape := []int{30, 600, 700}
	for _, row := range []int{0, 300, 599} {
		m := mmap(t, 1<<30, rasterDims, shape, []int{1, 200, 700})
		for level := range 30 {
			want := (level*600+row)*700 + 350
			if got := m.int32At(npyHeader + 4*int64(want)); got != want {
				t.Fatalf("cell %d holds %d", want, got)
			}
			m.settle()
		}
		// At either end of a level the kernel reads into the next one's row of chunks too.
		if got, most := int(m.settle().Decoded), 30*min(2, 1+max(300-row, row-300)); got > most {
			t.Errorf("row %d: decoded %d chunks, want at most %d", row, got, most)
		}
		if got := len(m.resident()); got > 4 {
			t.Errorf("row %d: %d levels are resident", row, got)
		}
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
		m := mmap(t, []int64{1 << 30, int64(4*nd.Cells(chunk)+1024) * 3}[random.IntN(2)], dims, shape, chunk)
		want := testenv.Must(m.variable.ReadAll(t.Context()))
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
		m.settle()
	}
}

// sample reads the middle of some levels.
func (m *mapping) sample(levelCells int, levels ...int) {
	for _, level := range levels {
		m.fetch(m.middle(levelCells, level), m.middle(levelCells, level)+pageSize)
		m.settle()
	}
}

func (m *mapping) middle(levelCells, level int) int64 {
	return pageFloor(npyHeader + 4*int64(level*levelCells+levelCells/2))
}

func TestReadAheadIsNoMove(t *testing.T) {
	const cells = 600 * 700
	for _, step := range []int{1, -1} {
		for _, beyond := range []int{1, 2} { // The reader may have entered the next level unseen.
			m := mmap(t, 1<<30, rasterDims, []int{20, 600, 700}, []int{1, 600, 700})
			m.sample(cells, 10-2*step, 10-step, 10)
			edge := m.middle(cells, 10+beyond*step) - int64(step)*pageFloor(2*cells-4*pageSize)
			m.fetch(edge, edge+pageSize)
			if got := m.resident(); !slices.Contains(got, 10-step) || len(got) != 2+beyond {
				t.Errorf("levels %v are resident after read-ahead into level %d", got, 10+beyond*step)
			}
			m.sample(cells, 10+step, 10+2*step, 10+3*step)
			if got := m.settle().Decoded; got != 7 {
				t.Errorf("decoded %d levels, want 7", got)
			}
		}
	}
}

func TestOnlyASecondLookBackWidensTheWindow(t *testing.T) {
	const cells = 300 * 500
	for every, want := range map[int]int{20: 3, 1: 4} {
		m := mmap(t, 1<<30, rasterDims, []int{60, 300, 500}, []int{1, 300, 500})
		for level := range 55 {
			m.sample(cells, level)
			if level > 2 && level%every == 0 {
				m.sample(cells, level-2)
			}
		}
		if got := m.resident(); len(got) != want {
			t.Errorf("with a look back at every %d levels, %v are resident", every, got)
		}
	}
}

func TestPagesGoWhenAnotherFileMovesTheClock(t *testing.T) {
	const cells = 300 * 500
	m := mmap(t, 1<<30, rasterDims, []int{20, 300, 500}, []int{1, 300, 500})
	other := m.reader.Follow(m.reader.Whole(m.variable), tree.Opener{})
	for level := range 20 {
		testenv.Check(t, other.ReadAt(t.Context(), make([]byte, 4), int64(4*level*cells)))
		m.sample(cells, level)
	}
	if got := len(m.pages); got > npyHeader/pageSize+2 {
		t.Errorf("%d pages are cached", got)
	}
}

func TestPagesStayWithinTheBudget(t *testing.T) {
	const budget = minLimit
	for name, c := range map[string]struct {
		dims         []string
		shape, chunk []int
		shuffled     bool
	}{
		"shuffled levels":       {rasterDims, []int{24, 600, 700}, []int{1, 200, 350}, true},
		"chunks of many levels": {rasterDims, []int{24, 600, 700}, []int{24, 100, 100}, false},
		"time last":             {[]string{"y", "x", "time"}, []int{600, 700, 24}, []int{50, 100, 24}, false},
		"a level too large":     {rasterDims, []int{2, 2400, 2100}, []int{1, 100, 700}, false},
	} {
		t.Run(name, func(t *testing.T) {
			m, order := mmap(t, budget, c.dims, c.shape, c.chunk), levelsFrom(0, 23)
			if c.shuffled {
				order = rand.New(rand.NewPCG(1, 1)).Perm(24)
			}
			for _, part := range order {
				for cell := part * 600 * 700; cell < (part+1)*600*700; cell += 1024 {
					if got := m.int32At(npyHeader + 4*int64(cell)); got != cell {
						t.Fatalf("cell %d holds %d", cell, got)
					}
				}
				m.settle()
				if got := len(m.pages) * pageSize; got > budget {
					t.Fatalf("the page cache holds %d bytes", got)
				}
			}
			// The budget holds a fifth of the data.
			if got, chunks := int(m.settle().Decoded), nd.Cells(m.variable.Chunks.Counts()); got > 9*chunks {
				t.Errorf("%d decodes of %d chunks", got, chunks)
			}
		})
	}
}

func TestABracketInUseKeepsItsPagesUnderAShortBudget(t *testing.T) {
	shape := []int{6, 1500, 1500}
	m := mmap(t, minLimit, rasterDims, shape, []int{1, 100, 1500})
	drift(m, shape, nd.Range{Stop: 1500}, 500, levelsFrom(0, 4))
	if got, chunks := m.settle().Decoded, int64(6*15); got > 3*chunks {
		t.Errorf("%d decodes of %d chunks", got, chunks)
	}
}
