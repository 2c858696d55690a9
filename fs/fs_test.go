package fs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/halofs/halofs/internal/stall"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/views"
	"github.com/halofs/halofs/views/tree"
)

// served is a tree that this process serves, so tests must not map its files.
type served struct {
	*FileSystem
	point        string
	log          lockedBuffer
	failedReads  atomic.Int64
	countedBytes atomic.Int64
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}

func serve(t *testing.T, root tree.Dir, adjust ...func(*FileSystem)) *served {
	t.Helper()
	s := &served{point: t.TempDir()}
	s.FileSystem = New(root, Options{MaxRead: 1 << 20, MaxReading: 8 << 20, Log: log.New(&s.log, "", 0), OnRead: func(n int, _ time.Duration, err error) {
		s.countedBytes.Add(int64(n))
		if err != nil {
			s.failedReads.Add(1)
		}
	}})
	options := s.MountOptions()
	options.Options = []string{"ro"}
	server, err := fuse.NewServer(s.FileSystem, s.point, options)
	if err != nil {
		testenv.Missing(t, "cannot mount: %v", err)
	}
	for _, change := range adjust {
		change(s.FileSystem)
	}
	go server.Serve()
	t.Cleanup(func() {
		if err := server.Unmount(); err != nil {
			t.Error(err)
		}
	})
	if err := server.WaitMount(); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *served) path(name string) string { return filepath.Join(s.point, name) }

func (s *served) read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(s.path(name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

type fakeFile struct {
	size    int64
	caching tree.Caching
	open    func(tree.Opener) (tree.Content, error)
}

func (f fakeFile) Size() int64           { return f.size }
func (f fakeFile) Caching() tree.Caching { return f.caching }

func (f fakeFile) Open(_ context.Context, by tree.Opener) (tree.Handle, error) {
	content, err := f.open(by)
	return tree.NewHandle(content, nil), err
}

type fakeDir struct {
	lookup func(name string) (tree.Node, error)
	list   func() tree.Listing
}

func (d fakeDir) Lookup(_ context.Context, name string) (tree.Node, error) { return d.lookup(name) }
func (d fakeDir) List() tree.Listing                                       { return d.list() }

func text(s string) tree.File { return tree.NewFile(tree.Bytes(s)) }

func computed(size int, read func(dst []byte, offset int) error) tree.Content {
	return tree.Cells(size, 1, func(_ context.Context, dst []byte, offset int) error { return read(dst, offset) })
}

// numbered is a folder of count nodes, named by their index.
func numbered(count int, node func(name string) tree.Node) tree.Dir {
	return fakeDir{
		lookup: func(name string) (tree.Node, error) { return node(name), nil },
		list: func() tree.Listing {
			kind := tree.KindOf(node("0"))
			return tree.Listing{Len: count, At: func(i int) (string, tree.Kind) { return strconv.Itoa(i), kind }}
		},
	}
}

func TestAnyRangeReadsTheSameInEveryCachingMode(t *testing.T) {
	data := make([]byte, 3<<20+17)
	rand.NewChaCha8([32]byte{}).Read(data)
	for _, caching := range []tree.Caching{tree.Cached, tree.Streamed, tree.Direct, tree.Live} {
		s := serve(t, tree.Folder{"f": fakeFile{int64(len(data)), caching, func(tree.Opener) (tree.Content, error) { return tree.Bytes(data), nil }}})
		file, err := os.Open(s.path("f"))
		if err != nil {
			t.Fatal(err)
		}
		random := rand.New(rand.NewPCG(1, uint64(caching)))
		for range 100 {
			offset, got := random.IntN(len(data)+5000), make([]byte, 1+random.IntN(1<<random.IntN(22)))
			n, err := file.ReadAt(got, int64(offset))
			want := data[min(offset, len(data)):min(offset+len(got), len(data))]
			if err != nil && !errors.Is(err, io.EOF) || !bytes.Equal(got[:n], want) {
				t.Errorf("caching %d: %d bytes at %d: got %d, %v", caching, len(got), offset, n, err)
			}
		}
		file.Close()
	}
}

func TestOnlyCachedFilesAreKeptBetweenOpens(t *testing.T) {
	open := func(tree.Opener) (tree.Content, error) { return tree.Bytes("0123456789"), nil }
	for caching, want := range map[tree.Caching]int64{tree.Cached: 10, tree.Streamed: 30, tree.Direct: 30, tree.Live: 0} {
		s := serve(t, tree.Folder{"f": fakeFile{10, caching, open}})
		if caching == tree.Streamed && !s.mapsDirectIO {
			want = 10
		}
		for range 3 {
			s.read(t, "f")
		}
		if got := s.countedBytes.Load(); got != want {
			t.Errorf("caching %d: %d bytes counted, want %d", caching, got, want)
		}
	}
}

func TestLiveFilesAndFoldersAreNeverStale(t *testing.T) {
	var now atomic.Int64
	current := func() tree.Folder {
		return tree.Folder{fmt.Sprint(now.Load()): text(""), "link": tree.Link(fmt.Sprint(now.Load()))}
	}
	s := serve(t, tree.Folder{
		"count": fakeFile{1, tree.Live, func(tree.Opener) (tree.Content, error) {
			return tree.Bytes(strings.Repeat("x", int(now.Load()))), nil
		}},
		"window": tree.LiveDir{Dir: fakeDir{
			func(name string) (tree.Node, error) { return current().Lookup(t.Context(), name) },
			func() tree.Listing { return current().List() },
		}},
	})
	for step := range 12 {
		now.Store(int64(step))
		if got := s.read(t, "count"); len(got) != step {
			t.Errorf("step %d: count has %d bytes", step, len(got))
		}
		if target, _ := os.Readlink(s.path("window/link")); target != fmt.Sprint(step) {
			t.Errorf("step %d: the link names %q", step, target)
		}
		if entries, _ := os.ReadDir(s.path("window")); len(entries) != 2 || entries[0].Name() != fmt.Sprint(step) {
			t.Errorf("step %d: listed %v", step, entries)
		}
		for name := step - 1; name <= step+1; name++ {
			if _, err := os.Stat(s.path(fmt.Sprint("window/", name))); (err == nil) != (name == step) {
				t.Errorf("step %d: stat of %d: %v", step, name, err)
			}
		}
	}
}

func TestFailuresGetTheirErrnoAndOneLogLine(t *testing.T) {
	failing := func(err error) tree.Node {
		return tree.NewFile(computed(10, func([]byte, int) error { return err }))
	}
	files := tree.Folder{
		"corrupt":     failing(errors.New("chunk 0.1 is corrupt")),
		"corrupt too": failing(errors.New("chunk 0.1 is corrupt")),
		"vanished":    failing(fmt.Errorf("chunk 0.2: %w", syscall.ENOENT)),
		"changed":     failing(fmt.Errorf("chunk 0.3: %w", views.ErrChanged)),
		"panics":      tree.NewFile(computed(10, func([]byte, int) error { panic("in a read") })),
		"unopenable":  fakeFile{1, tree.Cached, func(tree.Opener) (tree.Content, error) { panic("in an open") }},
		"good":        text("good"),
	}
	s := serve(t, fakeDir{lookup: func(name string) (tree.Node, error) {
		switch name {
		case "too\nwide":
			return nil, fmt.Errorf("%w: the limit is 4", tree.ErrNoEntry)
		case "unplanned":
			return nil, errors.New("the mesh is unreadable")
		}
		return files.Lookup(t.Context(), name)
	}})
	for _, c := range []struct {
		name   string
		errno  syscall.Errno
		logged string
	}{
		{"corrupt", syscall.EIO, "corrupt: chunk 0.1 is corrupt"},
		{"corrupt too", syscall.EIO, "chunk 0.1"},
		{"vanished", syscall.EIO, "chunk 0.2"},
		{"changed", syscall.ESTALE, "chunk 0.3"},
		{"panics", syscall.EIO, "in a read"},
		{"unopenable", syscall.EIO, "in an open"},
		{"too\nwide", syscall.ENOENT, `too\nwide: no such entry: the limit is 4`},
		{"unplanned", syscall.EIO, "the mesh is unreadable"},
		{"absent", syscall.ENOENT, "no such entry"},
	} {
		for range 2 {
			if _, err := os.ReadFile(s.path(c.name)); !errors.Is(err, c.errno) {
				t.Errorf("%q: %v, want %v", c.name, err, c.errno)
			}
		}
		if n := s.log.count(c.logged); n != 1 {
			t.Errorf("%q is logged %d times", c.logged, n)
		}
	}
	if got := s.read(t, "good"); string(got) != "good" || s.failedReads.Load() < 10 {
		t.Errorf("read %q after %d failed reads", got, s.failedReads.Load())
	}
}

func TestAFailureCostsOnlyThePagesThatOverlapIt(t *testing.T) {
	const pages, bad = 64, 20
	page := os.Getpagesize()
	s := serve(t, tree.Folder{"f": tree.NewFile(computed(pages*page, func(dst []byte, offset int) error {
		if offset <= bad*page && bad*page < offset+len(dst) {
			return errors.New("corrupt")
		}
		clear(dst)
		return nil
	}))})
	file, err := os.Open(s.path("f"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for i := range pages {
		if _, err := file.ReadAt(make([]byte, page), int64(i*page)); (err != nil) != (i == bad) {
			t.Errorf("page %d: %v", i, err)
		}
	}
}

func TestListingsStreamSeekAndLookUpNothing(t *testing.T) {
	s := serve(t, tree.Folder{
		"huge":  numbered(1<<40, func(name string) tree.Node { return text(name) }),
		"names": tree.Folder{"a/b": text(""), "": text(""), "..": text(""), "é, è": text(""), strings.Repeat("n", 2000): text("")},
	})
	huge, err := os.Open(s.path("huge"))
	if err != nil {
		t.Fatal(err)
	}
	defer huge.Close()
	for _, first := range []int64{1 << 39, 5} {
		huge.Seek(first+dots, io.SeekStart)
		names, err := huge.Readdirnames(3000)
		if err != nil || names[0] != fmt.Sprint(first) || names[2999] != fmt.Sprint(first+2999) {
			t.Fatalf("from %d: %v, %.5s", first, err, names)
		}
	}
	if s.Inodes() != 1 {
		t.Errorf("%d inodes after a listing", s.Inodes())
	}
	if entries, err := os.ReadDir(s.path("names")); err != nil || len(entries) != 1 || entries[0].Name() != "é, è" {
		t.Errorf("listed %v, %v", entries, err)
	}
}

func inodeNumber(t *testing.T, path string) uint64 {
	t.Helper()
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		t.Fatal(err)
	}
	return stat.Ino
}

func TestPathsWhoseHashesCollideStayApart(t *testing.T) {
	s := serve(t, numbered(50, func(name string) tree.Node { return text(name) }), func(f *FileSystem) {
		f.inodes.hash = func(string) uint64 { return 0 }
	})
	numbers := map[uint64]bool{}
	for i := range 50 {
		if got := s.read(t, fmt.Sprint(i)); string(got) != fmt.Sprint(i) {
			t.Errorf("file %d holds %q", i, got)
		}
		numbers[inodeNumber(t, s.path(fmt.Sprint(i)))] = true
	}
	if len(numbers) != 50 {
		t.Errorf("%d inode numbers for 50 files", len(numbers))
	}
}

func TestAWalkLeavesABoundedNumberOfInodes(t *testing.T) {
	for _, batch := range []bool{true, false} {
		s := serve(t, tree.Folder{
			"tiles": numbered(3*maxInodes, func(name string) tree.Node { return text(name) }),
			"at":    numbered(2*maxInodes, func(string) tree.Node { return tree.Folder{"f": text("")} }),
		}, func(f *FileSystem) { f.prunesInBatch = f.prunesInBatch && batch })
		first := inodeNumber(t, s.path("tiles/1"))
		held, err := os.Open(s.path("tiles/0"))
		if err != nil {
			t.Fatal(err)
		}
		for i := range 3 * maxInodes {
			inodeNumber(t, s.path(fmt.Sprint("tiles/", i)))
		}
		for i := range 2 * maxInodes {
			os.Stat(s.path(fmt.Sprint("at/", i, "/absent")))
		}
		testenv.Eventually(t, "the inodes are pruned", func() bool { return s.Inodes() <= maxInodes })
		if _, known := s.inodes.find("/tiles/1"); known || inodeNumber(t, s.path("tiles/1")) != first {
			t.Errorf("batch %t: a file is still known (%t), or came back with another number", batch, known)
		}
		if name, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", held.Fd())); name != held.Name() {
			t.Errorf("batch %t: an open file is now %q", batch, name)
		}
		held.Close()
	}
}

func TestPagesAreStoredAndDropped(t *testing.T) {
	page := os.Getpagesize()
	data := bytes.Repeat([]byte("halo"), page)
	opened := make(chan tree.Pages, 3)
	s := serve(t, tree.Folder{"f": fakeFile{int64(len(data)), tree.Cached, func(by tree.Opener) (tree.Content, error) {
		opened <- by.Pages
		return tree.Bytes(data), nil
	}}})
	file, err := os.Open(s.path("f"))
	if err != nil {
		t.Fatal(err)
	}
	file.Close()
	pages := <-opened
	pages.Store(0, data)
	pages.Drop(0, 0)
	if !bytes.Equal(s.read(t, "f"), data) || s.countedBytes.Load() != 0 {
		t.Errorf("stored pages differ, or %d bytes were read again", s.countedBytes.Load())
	}
	pages.Drop(int64(page), int64(page))
	if !bytes.Equal(s.read(t, "f"), data) || s.countedBytes.Load() != int64(page) {
		t.Errorf("the file differs, or %d bytes were read for one dropped page", s.countedBytes.Load())
	}
	if pages != <-opened {
		t.Error("two opens of a file have different Pages")
	}
}

func TestThreadsAreOneProcessUntilItEnds(t *testing.T) {
	threads, _ := os.ReadDir("/proc/self/task")
	var processes []tree.Process
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		processes = append(processes, processOf(id))
	}
	if processes = slices.Compact(processes); len(threads) < 2 || len(processes) != 1 || !processes[0].Alive() {
		t.Errorf("%d threads are the processes %v", len(threads), processes)
	}

	openers := make(chan tree.Process, 1)
	s := serve(t, tree.Folder{"f": fakeFile{0, tree.Cached, func(by tree.Opener) (tree.Content, error) {
		openers <- by.Process()
		return tree.Bytes{}, nil
	}}})
	reader := exec.Command("cat", s.path("f"), "-")
	input, _ := reader.StdinPipe()
	if err := reader.Start(); err != nil {
		t.Fatal(err)
	}
	defer reader.Wait()
	opener := <-openers
	if opener != processOf(reader.Process.Pid) || !opener.Alive() {
		t.Errorf("the opener is %v, want the live process %d", opener, reader.Process.Pid)
	}
	input.Close()
	testenv.Eventually(t, "a process that awaits its parent is dead", func() bool { return !opener.Alive() })
}

func TestAReadAllocatesNothing(t *testing.T) {
	f := New(tree.Folder{"f": text("content")}, Options{OnRead: func(int, time.Duration, error) {}})
	var entry fuse.EntryOut
	var opened fuse.OpenOut
	f.Lookup(nil, &fuse.InHeader{NodeId: fuse.FUSE_ROOT_ID}, "f", &entry)
	f.Open(nil, &fuse.OpenIn{InHeader: fuse.InHeader{NodeId: entry.NodeId}}, &opened)
	in, buffer := &fuse.ReadIn{Fh: opened.Fh, Size: 4096}, make([]byte, 4096)
	if allocations := testing.AllocsPerRun(100, func() {
		result, _ := f.Read(nil, in, buffer)
		result.Done()
	}); allocations != 0 || !bytes.HasPrefix(buffer, []byte("content")) {
		t.Errorf("%v allocations to read %.7q", allocations, buffer)
	}
}

func TestReadsThatWaitForRoomOrAreStuckGetTheirOwnBytes(t *testing.T) {
	const room, size = 128 << 10, 64 << 10
	data := make([]byte, 64*size)
	rand.NewChaCha8([32]byte{}).Read(data)
	var running, stopped atomic.Int64
	content := tree.Cells(len(data), 1, func(ctx context.Context, dst []byte, offset int) error {
		defer running.Add(-int64(len(dst)))
		if got := running.Add(int64(len(dst))); got > room*3/2 {
			t.Errorf("reads of %d bytes run at once", got)
		}
		time.Sleep(time.Millisecond)
		if offset/size%3 == 0 {
			stall.Report(ctx)
		}
		if ctx.Err() != nil {
			stopped.Add(1)
			return ctx.Err()
		}
		copy(dst, data[offset:])
		return nil
	})
	s := serve(t, tree.Folder{"f": fakeFile{int64(len(data)), tree.Direct, func(tree.Opener) (tree.Content, error) { return content, nil }}},
		func(f *FileSystem) { f.quick.room, f.slow.room = room, room/2 })
	file := testenv.Must(os.Open(s.path("f")))
	defer file.Close()
	var readers sync.WaitGroup
	for reader := range 32 {
		readers.Go(func() {
			got := make([]byte, size)
			for i := range 10 {
				offset := (reader + 3*i) * size
				if _, err := file.ReadAt(got, int64(offset)); err != nil || !bytes.Equal(got, data[offset:][:size]) {
					t.Errorf("wrong bytes at %d: %v", offset, err)
				}
			}
		})
	}
	readers.Wait()
	if stopped.Load() == 0 {
		t.Error("no read had to make way")
	}
}

// lender spoils what it has lent as soon as it gets it back, as a reused buffer would.
type lender struct {
	tree.Bytes
	lent, returned atomic.Int64
}

func (l *lender) Lend(_ context.Context, offset int64, length int) (tree.Loan, error) {
	if offset%3 == 0 {
		return tree.Loan{}, nil
	}
	l.lent.Add(1)
	data := slices.Clone(l.Bytes[offset:][:length])
	return tree.Loan{Data: data, Return: func() {
		clear(data)
		l.returned.Add(1)
	}}, nil
}

func (*lender) Close() error { return nil }

type lendingFile struct{ *lender }

func (lendingFile) Caching() tree.Caching { return tree.Direct }

func (f lendingFile) Open(context.Context, tree.Opener) (tree.Handle, error) { return f.lender, nil }

func TestALoanIsReturnedOnceAndOnlyAfterTheKernelHasIt(t *testing.T) {
	content := &lender{Bytes: make([]byte, 2<<20)}
	rand.NewChaCha8([32]byte{1}).Read(content.Bytes)
	s := serve(t, tree.Folder{"f": lendingFile{content}}, func(f *FileSystem) { f.quick.room = 300 << 10 })
	file := testenv.Must(os.Open(s.path("f")))
	defer file.Close()
	var readers sync.WaitGroup
	for reader := range 8 {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(reader)))
			for range 30 {
				offset, got := random.IntN(1<<20), make([]byte, 1+random.IntN(256<<10))
				if _, err := file.ReadAt(got, int64(offset)); err != nil || !bytes.Equal(got, content.Bytes[offset:][:len(got)]) {
					t.Errorf("wrong bytes in the %d at %d: %v", len(got), offset, err)
				}
			}
		})
	}
	readers.Wait()
	testenv.Eventually(t, "every loan is back", func() bool { return content.lent.Load() > 0 && content.returned.Load() == content.lent.Load() })
}
