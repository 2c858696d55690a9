package chunked

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halofs/halofs/nd"
)

func TestAScanForetellsOnlyChunksOfTheBox(t *testing.T) {
	box := nd.Box{{Start: 3, Stop: 5}, {Start: 1, Stop: 3}, {Start: 4, Stop: 7}, {Start: 2, Stop: 6}}
	s, foretold, surprises := scan{time: 0}, nd.Box(nil), 0
	for index := range box.Indices() {
		if foretold == nil || foretold.Intersect(between(index, index)).Cells() == 0 {
			surprises++
		}
		switch coming := s.advance(slices.Clone(index)); {
		case coming == nil:
		case !slices.Equal(coming.Intersect(box), coming) || coming[0].Len() > 1:
			t.Fatalf("at %v, foretold %v", index, coming)
		case foretold == nil || !slices.Equal(coming.Intersect(foretold), coming):
			foretold = coming
		}
	}
	// In each level: the first row, and the first chunk of two more rows and of the second plane.
	if want := 2 * (4 + 2 + 1); surprises != want {
		t.Errorf("%d chunks came unforetold, want %d", surprises, want)
	}
}

func TestAScanForetellsNothingOfScatteredPoints(t *testing.T) {
	s := scan{time: -1}
	for _, index := range [][]int{{0, 0}, {0, 1}, {1, 0}, {1, 5}, {2, 0}, {2, 1}, {2, 2}, {4, 0}, {4, 0}} {
		if coming := s.advance(index); coming != nil {
			t.Errorf("at %v, foretold %v", index, coming)
		}
	}
}

func TestTilesOfOneSizeFromADistantSourceWaitAtMostThreeTimes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	grid := nd.RegularGrid([]int{1000, 500, 900}, []int{1, 30, 40})
	s, wasted := scan{counts: grid.Counts()}, 0
	for tile := range 100 {
		time, y, x := tile*37%1000, random.IntN(400), random.IntN(750)
		box := grid.Cover(nd.Box{{Start: time, Stop: time + 1}, {Start: y, Stop: y + 100}, {Start: x, Stop: x + 150}})
		begun, waits := map[[3]int]bool{}, 0
		for index := range box.Indices() {
			if !begun[[3]int(index)] {
				waits++
			}
			begun[[3]int(index)] = true
			if coming := s.advance(slices.Clone(index)); coming != nil {
				for other := range coming.Indices() {
					begun[[3]int(other)] = true
				}
			}
		}
		if wasted += len(begun) - box.Cells(); tile >= 2 && waits > 3 {
			t.Errorf("tile %d, of the chunks %v, waits %d times", tile, box, waits)
		}
	}
	if wasted > 10 { // A row and a column, until a tile has shown the least that it may span.
		t.Errorf("%d chunks were fetched in vain", wasted)
	}
}
