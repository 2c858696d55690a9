package diskcache

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/testing/testenv"
)

var check = testenv.Check

// object is on a server, and counts what it is asked for.
type object struct {
	name           string
	info           store.Info
	data           []byte
	looks, fetches int
}

func newObject(number, version, size int) *object {
	o := &object{name: fmt.Sprint("https://me:s3cr3t@example.org/", number), data: make([]byte, size)}
	o.info = store.Info{Version: store.Version{Content: uint64(version)}, Size: int64(size), ETag: "tag"}
	rand.NewChaCha8([32]byte{byte(number), byte(number >> 8), byte(version)}).Read(o.data)
	return o
}

func (o *object) fetch(r store.Request) (store.Object, error) {
	if r.IsEmpty() {
		o.looks++
		return store.Object{Info: o.info}, nil
	}
	o.fetches++
	offset, length, err := r.Locate(int64(len(o.data)))
	return store.Object{Info: o.info, Data: bytes.Clone(o.data[offset:][:length])}, err
}

var whole = store.All(1 << 30)

// read checks the bytes, and reports whether they came from the cache.
func (o *object) read(t testing.TB, c *Cache, r store.Request) (hit bool) {
	t.Helper()
	before := o.fetches
	got, err := c.Around(o.name, o.fetch)(r)
	offset, length, _ := r.Locate(int64(len(o.data)))
	if err != nil || !bytes.Equal(got.Data, o.data[offset:][:length]) || got.Version != o.info.Version {
		t.Fatalf("%s %+v: wrong bytes or version (%v)", o.name, r, err)
	}
	return o.fetches == before
}

// files gives what is in the shards, and its size on disk.
func files(t testing.TB, dir string) (paths []string, size int64) {
	paths = testenv.Must(filepath.Glob(dir + "/*/??/*"))
	for _, path := range paths {
		size += onDisk(testenv.Must(os.Lstat(path)).Size())
	}
	return paths, size
}

func TestOnlyThePresentVersionIsServed(t *testing.T) {
	dir := t.TempDir()
	for version := 1; version <= 2; version++ {
		o := newObject(0, version, 1000)
		for _, r := range []store.Request{whole, store.Part(0, 10), store.Part(0, 11), store.Part(1, 10), store.Tail(10)} {
			if o.read(t, testenv.Must(Open(dir, 1<<20)), r) {
				t.Errorf("version %d: %+v was never fetched", version, r)
			}
			later, looks := testenv.Must(Open(dir, 1<<20)), o.looks
			if !o.read(t, later, r) || o.looks != looks+1 {
				t.Errorf("%+v is not served after one look at the server", r)
			}
			if r.Want = &o.info; !o.read(t, later, r) || o.looks != looks+1 {
				t.Errorf("%+v is not served at once to one who knows the version", r)
			}
		}
	}
	c, o := testenv.Must(Open(dir, 1<<20)), newObject(0, 2, 1000)
	if o.read(t, c, store.Request{Want: &o.info}); o.looks != 1 {
		t.Error("the cache has said what the present version is")
	}
	if _, err := c.Around(o.name, o.fetch)(store.All(999)); err == nil {
		t.Error("an entry passes the reader's limit")
	}
	gone := func(store.Request) (store.Object, error) { return store.Object{}, store.ErrNotFound }
	if _, err := c.Around(o.name, gone)(whole); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("an object that was deleted gives %v", err)
	}
	if paths, _ := files(t, dir); len(paths) != 5 {
		t.Errorf("the old version has left entries: %q", paths)
	}
}

func TestAVersionThatSaysTooLittleIsNotKept(t *testing.T) {
	now := time.Now()
	for name, info := range map[string]store.Info{
		"only a size":            {Size: 9},
		"no length":              {Size: -1, ETag: "tag"},
		"written in this second": {Size: 9, ETag: "tag", Written: now, Answered: now, Backdatable: true},
	} {
		c, o := testenv.Must(Open(t.TempDir(), 1<<20)), newObject(0, 1, 9)
		o.info = info
		if o.read(t, c, whole); o.read(t, c, whole) {
			t.Errorf("%s: it was served", name)
		}
	}
}

func TestDamageCostsOneFetch(t *testing.T) {
	dir := t.TempDir()
	c, o, other := testenv.Must(Open(dir, 1<<20)), newObject(0, 1, 30), newObject(1, 1, 30)
	other.read(t, c, whole)
	paths, _ := files(t, dir)
	another := testenv.Must(os.ReadFile(paths[0]))
	check(t, os.Remove(paths[0]))
	o.read(t, c, whole)
	paths, _ = files(t, dir)
	path, sound := paths[0], testenv.Must(os.ReadFile(paths[0]))

	damages := []func() error{
		func() error { return os.WriteFile(path, another, 0o600) },
		func() error { return os.WriteFile(path, append(bytes.Clone(sound), 0), 0o600) },
		func() error { return os.WriteFile(path, make([]byte, len(sound)), 0o600) }, // as after a loss of power
		func() error { return errors.Join(os.Remove(path), syscall.Mkfifo(path, 0o600)) },
		func() error { return os.RemoveAll(filepath.Dir(path)) },
	}
	for i := range sound {
		flipped := bytes.Clone(sound)
		flipped[i] ^= 1
		damages = append(damages, func() error { return os.WriteFile(path, flipped, 0o600) }, func() error { return os.Truncate(path, int64(i)) })
	}
	for i, damage := range damages {
		check(t, damage())
		if o.read(t, c, whole) || !o.read(t, c, whole) {
			t.Errorf("damage %d was served, or not mended", i)
		}
	}
}

func FuzzEntry(f *testing.F) {
	dir := f.TempDir()
	c, o := testenv.Must(Open(dir, 1<<20)), newObject(0, 1, 30)
	o.read(f, c, whole)
	paths, _ := files(f, dir)
	usage := filepath.Join(c.root.Name(), "usage")
	f.Add(testenv.Must(os.ReadFile(paths[0])), testenv.Must(os.ReadFile(usage)))
	f.Add([]byte("short"), []byte{})
	f.Fuzz(func(t *testing.T, entry, table []byte) {
		check(t, errors.Join(os.WriteFile(paths[0], entry, 0o600), os.WriteFile(usage, table, 0o600)))
		c.resume = time.Time{}
		if o.read(t, c, whole); !o.read(t, c, whole) {
			t.Error("it was not mended")
		}
	})
}

func TestWhatWasUsedLongestAgoGoes(t *testing.T) {
	const size, room = 10_000, 20
	dir := t.TempDir()
	c, favourite := testenv.Must(Open(dir, room*onDisk(size))), newObject(0, 1, size)
	favourite.read(t, c, whole)
	for i := 1; i <= 3*room; i++ {
		time.Sleep(5 * time.Millisecond) // Files are dated by a coarse clock.
		if newObject(i, 1, size).read(t, c, whole); !favourite.read(t, c, whole) {
			t.Fatalf("the one in use was evicted for number %d", i)
		}
		if i == 2*room {
			check(t, c.root.WriteFile("usage", []byte("damaged"), 0o600))
		}
		if paths, _ := files(t, dir); len(paths) != min(i+1, room) {
			t.Fatalf("%d entries after number %d", len(paths), i)
		}
	}
	newObject(999, 1, 2*room*size).read(t, c, whole)
	if !newObject(3*room, 1, size).read(t, c, whole) || newObject(1, 1, size).read(t, c, whole) {
		t.Error("the newest is gone, or the oldest is not")
	}
	newObject(998, 1, size).read(t, testenv.Must(Open(dir, 3*onDisk(size))), whole)
	if paths, _ := files(t, dir); len(paths) != 3 {
		t.Errorf("%d entries under a limit of three", len(paths))
	}
}

func TestItIsPrivate(t *testing.T) {
	dir := t.TempDir()
	check(t, os.Chmod(dir, 0o777|os.ModeSticky))
	c := testenv.Must(Open(dir, 1<<20))
	newObject(0, 1, 30).read(t, c, whole)
	own := c.root.Name()
	check(t, filepath.WalkDir(own, func(path string, entry fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		if testenv.Must(entry.Info()).Mode()&0o077 != 0 || strings.Contains(path+string(content), "example") {
			t.Errorf("%s is open to others, or shows a URL", path)
		}
		return nil
	}))
	changes := []func() error{
		func() error { return os.Chmod(own, 0o770) },
		func() error {
			return errors.Join(os.Chmod(own, 0o700), os.Rename(own, dir+"/moved"), os.Symlink("moved", own))
		},
	}
	if os.Geteuid() == 0 {
		changes = append(changes, func() error { return errors.Join(os.Remove(own), os.Mkdir(own, 0o700), os.Chown(own, 65534, 65534)) })
	}
	for _, change := range changes {
		check(t, change())
		_, err := Open(dir, 1<<20)
		testenv.WantError(t, err, "a folder of your own")
	}
}

func TestAFullDiskCostsOnlyFetches(t *testing.T) {
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m,nr_inodes=400"); err != nil {
		t.Skipf("only root can mount a small tmpfs: %v", err)
	}
	defer syscall.Unmount(disk, syscall.MNT_DETACH)
	c := testenv.Must(Open(disk, 1<<30))
	for i := range 50 {
		if o := newObject(i, 1, 100_000); o.read(t, c, whole) || !o.read(t, c, whole) {
			t.Fatalf("number %d was not kept, although older ones could make room", i)
		}
	}
	check(t, os.WriteFile(disk+"/result", make([]byte, 40_000), 0o600)) // The cache has left some room.

	filler := testenv.Must(os.Create(disk + "/filler"))
	defer filler.Close()
	for i := range 20 {
		if _, err := filler.Write(make([]byte, 1<<20)); !errors.Is(err, syscall.ENOSPC) {
			t.Fatal(err)
		}
		newObject(100+i, 1, 100_000).read(t, c, whole)
	}
	newObject(0, 1, 100_000).read(t, testenv.Must(Open(disk+"/another", 1<<30)), whole)
	check(t, filler.Truncate(0))
	c.resume = time.Time{}
	if o := newObject(0, 1, 100_000); o.read(t, c, whole) || !o.read(t, c, whole) {
		t.Error("nothing is kept, although there is room again")
	}

	for i := 0; os.WriteFile(fmt.Sprint(disk, "/", i), nil, 0o600) == nil; i++ {
	}
	newObject(1, 1, 100).read(t, c, whole)
	if c, err := Open(disk+"/third", 1<<30); c != nil || err != nil {
		t.Errorf("with no room for a folder: %v", err)
	}
}

func TestAStoppedProcessHoldsNobodyUp(t *testing.T) {
	dir := t.TempDir()
	kept := newObject(0, 1, 30)
	kept.read(t, testenv.Must(Open(dir, 1<<20)), whole)
	defer testenv.Must(testenv.Must(Open(dir, 1<<20)).lock(time.Now())).Close()
	c := testenv.Must(Open(dir, 1<<20))
	for i := range 1000 { // These would outlast any test if each waited.
		newObject(1+i, 1, 30).read(t, c, whole)
	}
	if !kept.read(t, c, whole) {
		t.Error("an entry needs the lock to be read")
	}
}

const sharedLimit = 4 << 20

// TestProcessesShareItAndAreKilled runs itself as the processes, each with its own version of the objects.
func TestProcessesShareItAndAreKilled(t *testing.T) {
	if dir := os.Getenv("SHARED_CACHE"); dir != "" {
		c, version := testenv.Must(Open(dir, sharedLimit)), 1+os.Getpid()%2
		for reads := 0; ; reads++ {
			number := rand.IntN(60)
			if newObject(number, version, 1+number*5000).read(t, c, whole); reads == 50 {
				fmt.Println("busy")
			}
		}
	}
	dir := t.TempDir()
	for range 5 {
		var running []*exec.Cmd
		for range 4 {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
			cmd.Env = append(os.Environ(), "SHARED_CACHE="+dir)
			out := testenv.Must(cmd.StdoutPipe())
			check(t, cmd.Start())
			running = append(running, cmd)
			var word string
			if fmt.Fscanln(out, &word); word != "busy" {
				t.Fatalf("a process says %q", word)
			}
		}
		for _, cmd := range running {
			cmd.Process.Kill()
			if err := cmd.Wait(); !strings.Contains(err.Error(), "killed") {
				t.Fatalf("a process has failed: %v", err)
			}
		}
		if _, size := files(t, dir); size > sharedLimit || size == 0 {
			t.Fatalf("%d bytes", size)
		}
	}
	c := testenv.Must(Open(dir, sharedLimit))
	for i := range 100 {
		newObject(100+i, 1, 100_000).read(t, c, whole)
	}
	if paths, size := files(t, dir); size < sharedLimit*9/10 || size > sharedLimit || strings.Contains(strings.Join(paths, ""), ".") {
		t.Errorf("the dead have left room unused, or drafts: %d bytes in %q", size, paths)
	}
}
