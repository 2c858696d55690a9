package views

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"slices"
	"sync/atomic"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/views/tree"
)

// Stats is the content of stats.json.
type Stats struct {
	ChunksDecoded     int64 `json:"chunks_decoded"`
	SourceReads       int64 `json:"source_reads"`
	SourceBytes       int64 `json:"source_bytes"`
	ServedBytes       int64 `json:"served_bytes"`
	ResidentBytes     int64 `json:"resident_bytes"`
	PeakResidentBytes int64 `json:"peak_resident_bytes"`
	BudgetBytes       int64 `json:"budget_bytes"`
	// NeededBytes is the budget that would keep chunks from being decoded again. It is 0 while the budget does.
	NeededBytes int64 `json:"needed_bytes"`
	// CacheHits and CacheMisses count uses of a chunk that found it decoded, and that waited for it.
	CacheHits   int64  `json:"cache_hits"`
	CacheMisses int64  `json:"cache_misses"`
	ReadErrors  int64  `json:"read_errors"`
	PID         int    `json:"pid"`
	Source      string `json:"source"`
	// Socket is the address on which the Python package reads, if there is one.
	Socket string `json:"socket,omitempty"`
	// NumPyValues is what .npy files hold: "physical" or "stored".
	NumPyValues string `json:"npy_values"`
	// Series and ResidentLevels have an entry for each data variable along time.
	Series         map[string]Series `json:"series"`
	ResidentLevels map[string][]int  `json:"resident_levels"`
}

// Series is the time axis of one variable.
type Series struct {
	Levels int    `json:"levels"`
	First  string `json:"first"`
	Last   string `json:"last"`
}

// Stats returns the counters as they are now.
func (t *Tree) Stats() Stats {
	cached := t.cache.Stats()
	stats := Stats{
		ChunksDecoded: cached.Decoded, ResidentBytes: cached.Resident, PeakResidentBytes: cached.PeakResident,
		BudgetBytes: t.cache.Budget, NeededBytes: cached.Needed, CacheHits: cached.Hits, CacheMisses: cached.Misses,
		ServedBytes: t.served.Load(), ReadErrors: t.readErrors.Load(),
		PID: os.Getpid(), Source: t.dataset.Name, NumPyValues: "physical",
		Series: map[string]Series{}, ResidentLevels: map[string][]int{},
	}
	if traffic := t.dataset.Traffic; traffic != nil {
		stats.SourceReads, stats.SourceBytes = traffic.Reads.Load(), traffic.Bytes.Load()
	}
	if t.dataset.Options().Values == dataset.Stored {
		stats.NumPyValues = "stored"
	}
	if t.socket != nil {
		stats.Socket = t.socket.Address
	}
	if t.time != nil {
		for v, levels := range t.time.ResidentLevels() {
			stats.ResidentLevels[v.Name] = levels
			stats.Series[v.Name] = Series{v.Time.Len, v.Time.Label(0), v.Time.Label(v.Time.Len - 1)}
		}
	}
	return stats
}

// statsFile is padded to a size that seldom changes, since programs such as tar read just the size that they were told.
type statsFile struct {
	tree *Tree
	size *atomic.Int64
}

func (statsFile) Caching() tree.Caching { return tree.Live }

func (f statsFile) Size() int64 { return f.sizeFor(f.text()) }

// sizeFor leaves the text room to grow until it is read.
func (f statsFile) sizeFor(text []byte) int64 {
	size := f.size.Load()
	if length := int64(len(text)); 2*length > size || 16*length < size {
		size = render.Align(4*length, 4096)
		f.size.Store(size)
	}
	return size
}

// Open pads with tabs, which a terminal does not wrap into empty lines.
func (f statsFile) Open(context.Context, tree.Opener) (tree.Handle, error) {
	text := f.text()
	padding := bytes.Repeat([]byte("\t"), int(f.sizeFor(text))-len(text)-1)
	return tree.NewHandle(tree.Bytes(slices.Concat(text, padding, []byte("\n"))), nil), nil
}

// text has one line for each key, however long its value.
func (f statsFile) text() []byte {
	compact, _ := json.Marshal(f.tree.Stats()) // Stats holds nothing that can fail.
	decoder := json.NewDecoder(bytes.NewReader(compact))
	_, _ = decoder.Token()
	text := []byte("{")
	for separator := "\n  "; decoder.More(); separator = ",\n  " {
		key, _ := decoder.Token()
		var value json.RawMessage
		_ = decoder.Decode(&value)
		text = append(append(text, separator+`"`+key.(string)+`": `...), value...)
	}
	return append(text, "\n}"...)
}
