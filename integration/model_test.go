package integration

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/testing/model"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views"
)

// A schedule is a random store, random settings, and concurrent readers and faults, all from one seed.
// HALOFS_SCHEDULES sets how many run on the tree, a tenth as many run through mounts, and a third while the source is replaced.
// To repeat one, name its seed: -run 'TestModelOnTheTree/^17$'.
func schedules(t *testing.T) int {
	if text := os.Getenv("HALOFS_SCHEDULES"); text != "" {
		n, err := strconv.Atoi(text)
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	if testenv.Race() {
		return 60
	}
	return 160
}

type schedule struct {
	*model.Store
	seed     int
	random   *rand.Rand
	memory   int64
	prefetch int
	// disturb, if set, is called once among the reads, in place of faults of single chunks.
	disturb func()
	// python, if set, reads beside the readers of files.
	python  *model.Python
	options dataset.Options
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// newSchedule makes most stores tiny. One in six has levels of about 1 MiB, from which size pages are pushed and edges kept.
func newSchedule(t *testing.T, seed int) *schedule {
	random := rand.New(rand.NewPCG(7, uint64(seed)))
	between := func(least, most int) int { return least + random.IntN(most-least+1) }
	spec := model.Spec{
		Dims:        []string{"time", "y", "x"},
		Shape:       []int{between(1, 24), between(1, 70), between(1, 70)},
		Zarr:        zarr.Options{Format: between(2, 3), Compression: oneOf(random, zarr.Blosc, zarr.Zstd, zarr.None)},
		AbsentOneIn: oneOf(random, 0, 3, 20),
		LinkedOneIn: oneOf(random, 0, 0, 2),
	}
	types := []array.DType{array.Float32, array.Int16, array.Int32, array.Float64, array.Uint8}
	if seed%6 == 0 {
		spec.Shape, types = []int{between(5, 10), between(512, 540), between(512, 540)}, types[:3]
		spec.Zarr.Compression = zarr.None
	} else if at := between(0, 4); at < 2 {
		spec.Dims, spec.Shape = slices.Insert(spec.Dims, at, "depth"), slices.Insert(spec.Shape, at, between(1, 3))
	}

	var chunkBytes int
	for _, name := range []string{"U", "V"}[:between(1, 2)] {
		v := model.VariableSpec{Name: name, DType: oneOf(random, types...)}
		for d, length := range spec.Shape {
			step := between((length+2)/3, length)
			if spec.Dims[d] == "time" {
				step = min(oneOf(random, 1, 1, 2, 3), length)
			}
			axis := nd.Regular(length, step)
			if spec.Zarr.Format == 3 && length > step && random.IntN(4) == 0 {
				lengths := slices.Repeat([]int{step}, (length-1)/step)
				axis = nd.Irregular(slices.Insert(lengths, 0, length-len(lengths)*step))
			}
			v.Chunks = append(v.Chunks, axis)
		}
		spec.Variables, chunkBytes = append(spec.Variables, v), max(chunkBytes, nd.Cells(v.Chunks.Largest())*v.DType.Size)
	}
	store, err := model.Write(t.Context(), t.TempDir(), spec, random)
	if err != nil {
		t.Fatal(err)
	}
	// From room for one chunk to room for all.
	memory := int64(chunkBytes+1024) * oneOf[int64](random, 1, 3, 20, 60, 10_000, 10_000)
	s := &schedule{Store: store, seed: seed, random: random, memory: memory, prefetch: oneOf(random, 0, 1, 1, 1, 3)}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%+v, memory %d, prefetch %d", spec, s.memory, s.prefetch)
		}
	})
	return s
}

// notedAtOnce is how many files and folders the opening waits to note. Until the others are noted too,
// a fault may cost the chunks in its folder, and a new mode cannot be told from a write.
const notedAtOnce = 1000

func (s *schedule) countEntries(t *testing.T) (count int) {
	testenv.Check(t, filepath.WalkDir(s.Folder, func(_ string, _ fs.DirEntry, err error) error {
		count++
		return err
	}))
	return count
}

// run has each reader use the file system that files gives it.
func (s *schedule) run(t *testing.T, counts *model.Counts, files func() model.FileSystem) {
	newReader := func() *model.Reader {
		return s.NewReader(files(), rand.New(rand.NewPCG(s.random.Uint64(), 0)), counts)
	}
	hang := time.AfterFunc(5*time.Minute, func() { panic(t.Name() + " hangs") })
	defer hang.Stop()

	var readers, injector sync.WaitGroup
	for range oneOf(s.random, 1, 1, 2, 4, 8) {
		reader := newReader()
		readers.Go(func() {
			for range 3 {
				if err := reader.Act(12); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	if s.python != nil {
		reader := newReader()
		readers.Go(func() {
			for range 6 {
				if err := reader.ActInPython(s.python, 12); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	reading, done := context.WithCancel(t.Context())
	breaker, faults := newReader(), oneOf(s.random, 0, 3, 12)
	if s.disturb == nil && s.countEntries(t) >= notedAtOnce {
		faults = 0
	}
	letOthersRead := func() {
		for until := counts.Reads.Load() + 20; counts.Reads.Load() < until && reading.Err() == nil; {
			time.Sleep(50 * time.Microsecond)
		}
	}
	injector.Go(func() {
		if s.disturb != nil {
			letOthersRead()
			s.disturb()
			return
		}
		for i := range faults {
			n := i % len(s.Variables)
			err := breaker.InjectFault(n, i%3 != 2, letOthersRead)
			if err == nil {
				err = breaker.ChangeMode(n)
			}
			if err != nil {
				t.Error(err)
			}
		}
	})
	readers.Wait()
	done()
	injector.Wait()
}

func (s *schedule) checkBudget(t *testing.T, stats views.Stats) {
	if stats.PeakResidentBytes > s.memory {
		t.Errorf("%d bytes were resident, with a budget of %d", stats.PeakResidentBytes, s.memory)
	}
}

// eachSeed runs schedules in parallel, and then calls afterAll unless -run chose only some.
func eachSeed(t *testing.T, count int, test func(*testing.T, *schedule, *model.Counts), afterAll func()) {
	var counts model.Counts
	ran := 0
	for seed := range count {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			ran++
			t.Parallel()
			test(t, newSchedule(t, seed), &counts)
		})
	}
	t.Cleanup(func() {
		t.Logf("%d schedules: %d reads of %d MB, %d listings, %d faults, %d failed reads",
			ran, counts.Reads.Load(), counts.Bytes.Load()/1e6, counts.Listings.Load(), counts.Faults.Load(), counts.FailedReads.Load())
		if ran == count {
			afterAll()
		}
	})
}

func (s *schedule) runOnTheTree(t *testing.T, source string, counts *model.Counts, pushed, dropped *atomic.Int64) {
	ds, err := dataset.Open(t.Context(), source, s.options)
	if err != nil {
		t.Fatal(err)
	}
	defer ds.Close()
	tree, err := views.New(t.Context(), ds, views.Options{Memory: s.memory, Prefetch: s.prefetch, Halos: []int{1}})
	if err != nil {
		t.Fatal(err)
	}
	defer tree.Close()
	k := &kernel{root: tree.Root(), onCached: tree.CountPages, pushed: pushed, dropped: dropped}
	s.run(t, counts, k.newProcess)
	if err := k.verdict(); err != nil {
		t.Error(err)
	}
	s.checkBudget(t, tree.Stats())
}

func TestModelOnTheTree(t *testing.T) {
	var pushed, dropped atomic.Int64
	eachSeed(t, schedules(t), func(t *testing.T, s *schedule, counts *model.Counts) {
		s.runOnTheTree(t, s.Folder, counts, &pushed, &dropped)
	}, func() {
		t.Logf("%d pages were pushed, and %d dropped", pushed.Load(), dropped.Load())
		if pushed.Load() == 0 || dropped.Load() == 0 {
			t.Error("the schedules do not reach the page cache's upkeep")
		}
	})
}

func startPython(t *testing.T, m *mounttest.Mounted) *model.Python {
	python := testenv.Must(model.StartPython(testenv.Python(t, "numpy"), m.Path()))
	t.Cleanup(python.Kill)
	return python
}

func TestModelThroughMounts(t *testing.T) {
	mounttest.NeedFUSE(t)
	var failed atomic.Int64
	eachSeed(t, schedules(t)/10, func(t *testing.T, s *schedule, counts *model.Counts) {
		m := mounttest.Mount(t, s.Folder, fmt.Sprint("--memory=", s.memory), fmt.Sprint("--prefetch=", s.prefetch))
		s.python = startPython(t, m)
		s.run(t, counts, func() model.FileSystem { return model.Mounted(m.Path()) })
		stats := m.Stats()
		s.checkBudget(t, stats)
		failed.Add(stats.ReadErrors)
	}, func() {
		if failed.Load() == 0 {
			t.Error("no read met a fault")
		}
	})
}
