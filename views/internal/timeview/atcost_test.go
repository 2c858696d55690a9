package timeview

import (
	"bytes"
	"fmt"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/views/tree"
)

func TestInterpolatedHeaderIsBuiltOnceAndOnlyForItsReaders(t *testing.T) {
	const variables, folder = 500, "at/2021-03-01T01:00/"
	arrays := []*array.Array{timeCoordinate("time", hours, 0, 4)}
	for i := range variables {
		arrays = append(arrays, numbered(fmt.Sprint("v", i), []string{"time"}, []int{2}, []int{1}))
	}
	f := newFixture(t, arrays...)
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	// A header costs many allocations for each variable.
	if got := testing.AllocsPerRun(1, func() { f.readFile(folder + "bracket.json") }); got > variables {
		t.Errorf("reading bracket.json made %v allocations", got)
	}

	node, err := tree.Walk(t.Context(), f.View, folder+interpolatedName)
	if err != nil {
		t.Fatal(err)
	}
	file := node.(interpolatedFile)
	read := func() (content []byte, reused bool) {
		reused = file.content.Value() != nil
		handle, err := file.Open(t.Context(), tree.Opener{})
		if err != nil {
			t.Fatal(err)
		}
		defer handle.Close()
		content = make([]byte, file.Size())
		if err := handle.ReadAt(t.Context(), content, 0); err != nil {
			t.Fatal(err)
		}
		return content, reused
	}
	if got := testing.AllocsPerRun(1, func() { _, _ = file.Open(t.Context(), tree.Opener{}) }); got > variables {
		t.Errorf("the open after a lookup built the header again, in %v allocations", got)
	}
	first, _ := read()
	runtime.GC()
	if later, kept := read(); kept || !bytes.Equal(later, first) {
		t.Errorf("after a collection: header kept %v, same bytes %v", kept, bytes.Equal(later, first))
	}
}
