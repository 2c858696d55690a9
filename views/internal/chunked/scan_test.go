package chunked

import (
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
