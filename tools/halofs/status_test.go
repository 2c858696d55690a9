package main

import (
	"testing"

	"github.com/halofs/halofs/views"
)

func TestDrawStatus(t *testing.T) {
	hourly := views.Series{Levels: 10, First: "03-01", Last: "03-10"}
	got := drawStatus(views.Stats{
		Source: "ocean.zarr", PID: 7,
		Series:         map[string]views.Series{"U": hourly, "V": hourly, "é": {Levels: 1000000, First: "1900", Last: "2014"}},
		ResidentLevels: map[string][]int{"U": {2, 3, 4, 9}, "é": {0, 500000, 999999}},
		BudgetBytes:    4 << 20, NeededBytes: 40 << 20, ResidentBytes: 1 << 20, PeakResidentBytes: 2 << 20,
		CacheHits: 7, CacheMisses: 1, ChunksDecoded: 1200, SourceReads: 3, SourceBytes: 2048, ServedBytes: 3 << 30, ReadErrors: 2,
	}, 40)
	const want = `ocean.zarr (pid 7)

U       ····██████········██  holds 2-4, 9 of 10
V       ····················  0 of 10 levels held
        03-01          03-10

é       █·········█········█  3 of 1000000 levels held
        1900            2014

memory  █████···············  1.0 MiB of 4.0 MiB
peak    2.0 MiB
short   chunks are decoded more than once, as those in use do not fit; --memory 40MiB would avoid that
cache   87.5% hits, 1,200 chunks decoded
read    2.0 KiB from the source, in 3 requests
served  3.0 GiB
errors  2 failed reads; the log has their causes
`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
