package timeview

import (
	"fmt"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/views/tree"
)

var rasterDims = []string{"time", "y", "x"}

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
	testenv.Check(t, f.openPath("U.npy", tree.Opener{}).ReadAt(t.Context(), make([]byte, 4096), 0))
	if got := f.decoded(); got != 0 {
		t.Errorf("decoded %d chunks", got)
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
