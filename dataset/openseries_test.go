package dataset_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/series"
	"github.com/halofs/halofs/internal/store"
)

func openU(t *testing.T, folder string, options dataset.Options) *dataset.Variable {
	t.Helper()
	ds := must(dataset.Open(t.Context(), folder, options))(t)
	t.Cleanup(func() { _ = ds.Close() })
	return variable(t, ds, "u")
}

func TestFilesMayGrowOnlyIfTheUserVouchesForIt(t *testing.T) {
	for appending, want := range map[bool]error{false: store.ErrChanged, true: nil} {
		folder := writeRun(t, 3)
		u := openU(t, folder, dataset.Options{Appending: appending})
		for i := range 3 {
			writeLevels(t, folder, i, 2, 0)
			cell := make([]int32, 1)
			if err := u.ReadChunk(t.Context(), []int{i, 0}, array.BytesOf(cell)); !errors.Is(err, want) || err == nil && int(cell[0]) != i {
				t.Errorf("after file %d grew: got %d, %v; want %v", i, cell, err, want)
			}
		}
	}
}

// writeLevels writes the i-th classic file of a run, in which u is time plus bias.
func writeLevels(t *testing.T, folder string, i, levels, bias int) {
	var file []byte
	put := func(fields ...any) {
		for _, field := range fields {
			if name, ok := field.(string); ok {
				file = append(binary.BigEndian.AppendUint32(file, uint32(len(name))), name...)
				file = append(file, make([]byte, -len(name)&3)...)
			} else {
				file = binary.BigEndian.AppendUint32(file, uint32(field.(int)))
			}
		}
	}
	const dimensions, variables, integer, start = 10, 11, 4, 200
	file = append(file, "CDF\x01"...)
	put(levels, dimensions, 2, "time", 0, "x", 1, 0, 0, variables, 2)
	put("time", 1, 0, 0, 0, integer, 4, start, "u", 2, 0, 1, 0, 0, integer, 4, start+4)
	file = append(file, make([]byte, start-len(file))...)
	for level := range levels {
		put(i+level, i+level+bias)
	}
	if err := os.WriteFile(filepath.Join(folder, fmt.Sprintf("%d.nc", i)), file, 0o644); err != nil {
		t.Fatal(err)
	}
}

func writeRun(t *testing.T, files int) string {
	folder := t.TempDir()
	for i := range files {
		writeLevels(t, folder, i, 1, 0)
	}
	return folder
}

func TestLongSeriesKeepsFewDescriptors(t *testing.T) {
	const files = 5 * series.ActiveFiles
	descriptors := func() int {
		entries, _ := os.ReadDir("/proc/self/fd")
		return len(entries)
	}
	folder, before, calls := writeRun(t, files), descriptors(), 0
	t.Run("open", func(t *testing.T) {
		u := openU(t, folder, dataset.Options{Progress: func(done, total int) {
			if calls++; done != calls || total != files {
				t.Errorf("call %d reports %d of %d", calls, done, total)
			}
		}})
		cells, err := u.ReadAll(t.Context())
		if err != nil || calls != files || len(cells) != 4*files {
			t.Fatalf("%d calls, %d bytes, error %v", calls, len(cells), err)
		}
		for i, u := range array.As[int32](cells) {
			if int(u) != i {
				t.Fatalf("level %d holds %d", i, u)
			}
		}
		const ofTheRuntime = 4
		if held := descriptors() - before; held > series.ActiveFiles+ofTheRuntime {
			t.Errorf("%d descriptors are open", held)
		}
	})
	if held := descriptors() - before; held > 4 {
		t.Errorf("%d descriptors are open after Close", held)
	}
}
