package array

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/halofs/halofs/nd"
)

func TestReadOutlivesAChunkThatHangsOrPanics(t *testing.T) {
	for want, read := range map[string]func(){
		"stopped answering": func() { <-t.Context().Done() },
		"panic":             func() { panic("in a codec") },
	} {
		a := &Array{Name: "ids", DType: Int32, Chunks: nd.Grid{nd.Regular(8, 2)}, Patience: time.Minute}
		if want != "panic" {
			a.Patience = time.Millisecond
		}
		a.ReadChunk = func(context.Context, []int, []byte) error {
			read()
			return nil
		}
		if _, err := a.ReadAll(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
