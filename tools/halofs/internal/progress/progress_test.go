package progress

import (
	"strings"
	"testing"
	"time"
)

func show(columns int) string {
	var out strings.Builder
	m := New(&out)
	m.columns = columns
	m.update(30, 10, 100, m.start.Add(10*time.Second))
	m.update(31, 10, 100, m.start.Add(10*time.Second+time.Millisecond))
	m.update(100, 10, 100, m.start.Add(3*time.Minute))
	m.Close()
	return out.String()
}

func TestPlainLinesCountOnlyNewChunksInTheRate(t *testing.T) {
	if got, want := show(0), "30% 30/100 chunks, 2.0/s, 35s left\n100% 100/100 chunks, 30.0/min\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBarFitsTheTerminal(t *testing.T) {
	want := "\r[===       ] 30% 30/100 chunks, 2.0/s, 35s left\x1b[K\r[===============] 100% 100/100 chunks, 30.0/min\x1b[K\n"
	if got := show(48); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
