package mount_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/halofs/halofs/internal/memory"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

const (
	budget     = 8 << 20
	budgetFlag = "--memory=8MiB"
)

func checkMemory(t *testing.T, m *mounttest.Mounted) {
	t.Helper()
	bound := memory.Bound(budget)
	peak := m.PeakMemory()
	t.Logf("peak %.1f MB, bound %.1f MB", float64(peak)/1e6, float64(bound)/1e6)
	if peak > bound && !testenv.Race() {
		t.Error("the server is over its bound")
	}
}

func TestMemoryIsBoundedUnder64RandomReaders(t *testing.T) {
	const levels, side = 64, 1024
	m := mounttest.Mount(t, writeStore(t, filepath.Join(t.TempDir(), "big.zarr"), levels, side), budgetFlag)
	var readers sync.WaitGroup
	for reader := range 64 {
		readers.Go(func() {
			// Direct reads all reach the server, each with a buffer of its own.
			file, err := os.OpenFile(m.Path("time/U.npy"), os.O_RDONLY|syscall.O_DIRECT*(reader%2), 0)
			if err != nil {
				t.Error(err)
				return
			}
			defer file.Close()
			info, _ := file.Stat()
			random, buffer := rand.New(rand.NewPCG(1, uint64(reader))), make([]byte, side*side)
			for range 20 {
				level, got := random.IntN(levels), buffer[:1+random.IntN(len(buffer))]
				_, err := file.ReadAt(got, info.Size()-int64(levels-level)*side*side)
				if err != nil || bytes.Count(got, []byte{byte(level + 1)}) != len(got) {
					t.Errorf("level %d reads wrong: %v", level, err)
				}
			}
		})
	}
	readers.Wait()
	checkMemory(t, m)
}

func TestTheBudgetFollowsASlurmJob(t *testing.T) {
	t.Setenv("SLURM_MEM_PER_NODE", "400")
	if got := mounttest.Demo(t).Stats().BudgetBytes; got != 100<<20 {
		t.Errorf("the budget is %d", got)
	}
}
