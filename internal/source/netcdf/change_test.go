package netcdf

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/snapshot"
	"github.com/halofs/halofs/internal/testing/testenv"
)

const levelCells = 300

func level(base, i int) []int32 {
	cells := make([]int32, levelCells)
	for x := range cells {
		cells[x] = int32(base + 1000*i + x)
	}
	return cells
}

// generate has ncgen write a file whose level i holds level(base, i).
func generate(t *testing.T, kind string, base, from, to int) string {
	var times, cells []string
	for i := from; i < to; i++ {
		times = append(times, fmt.Sprint(i))
		cells = append(cells, strings.ReplaceAll(strings.Trim(fmt.Sprint(level(base, i)), "[]"), " ", ","))
	}
	storage := ""
	if kind == "nc4" {
		storage = `u:_Fletcher32 = "true";`
	}
	path := filepath.Join(t.TempDir(), "run.nc")
	write(t, path+".cdl", fmt.Appendf(nil, `netcdf run { dimensions: time = UNLIMITED; x = %d;
		variables: double time(time); int u(time, x); %s data: time = %s; u = %s; }`,
		levelCells, storage, strings.Join(times, ","), strings.Join(cells, ",")))
	testenv.Run(t, testenv.Tool(t, "ncgen"), "-k", kind, "-o", path, path+".cdl")
	return path
}

func write(t *testing.T, path string, data []byte) {
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
}

func bytesOf(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// run is an open file, and another that can push it out of their pool.
type run struct {
	*testing.T
	disk        store.Store
	path        string
	file, other *File
	u           *array.Array
}

func openIn(t *testing.T, pool *Pool, from store.Getter, key string) (*File, error) {
	object, err := snapshot.New().OpenFile(t.Context(), from, key)
	if err != nil {
		return nil, err
	}
	return pool.Open(t.Context(), object, key)
}

func openRun(t *testing.T, path string, appending bool) *run {
	pool, r := NewPool(1, appending), &run{T: t, path: path, disk: store.Disk(nil)}
	t.Cleanup(func() { _ = r.disk.Close() })
	other := testenv.Must(filepath.Abs("testdata/seeds/classic.nc"))
	r.other = testenv.Must(openIn(t, pool, r.disk, other))
	r.file = testenv.Must(openIn(t, pool, r.disk, path))
	r.u = r.array("u")
	return r
}

func (r *run) array(name string) *array.Array {
	arrays := testenv.Must(r.file.Group(r.Context(), "")).Arrays
	return arrays[slices.IndexFunc(arrays, func(a *array.Array) bool { return a.Name == name })]
}

func (r *run) mustBeStale(words string, levels ...int) {
	r.Helper()
	for _, i := range levels {
		if err := r.read(i); !errors.Is(err, store.ErrChanged) || !strings.Contains(err.Error(), r.path) || !strings.Contains(err.Error(), words) {
			r.Errorf("level %d gives %v", i, err)
		}
	}
}

// read fails the test for any value but the original.
func (r *run) read(i int) error {
	r.Helper()
	cells := make([]int32, levelCells)
	err := r.u.ReadChunk(r.Context(), []int{i, 0}, array.BytesOf(cells))
	if err == nil && !slices.Equal(cells, level(0, i)) {
		r.Errorf("level %d starts with %d", i, cells[0])
	}
	return err
}

func (r *run) mustRead(levels ...int) {
	r.Helper()
	for _, i := range levels {
		if err := r.read(i); err != nil {
			r.Error(err)
		}
	}
}

func (r *run) appendLevels(kind string, from, to int) {
	testenv.Run(r, testenv.Tool(r, "ncrcat"), "--rec_apn", "--no_tmp_fl", "--no_cll_mth", "-h", generate(r.T, kind, 0, from, to), r.path)
}

// eachWay runs a test on both formats, with the descriptor kept and with it closed before the change.
func eachWay(t *testing.T, appending bool, test func(r *run, kind string)) {
	for _, kind := range []string{"nc3", "nc4"} {
		for _, evicted := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s evicted=%v", kind, evicted), func(t *testing.T) {
				r := openRun(t, generate(t, kind, 0, 0, 3), appending)
				r.mustRead(0)
				if evicted {
					r.other.Group(t.Context(), "")
					r.disk.Close()
				}
				test(r, kind)
			})
		}
	}
}

func TestRewrittenFileIsStale(t *testing.T) {
	for name, change := range map[string]func(r *run, kind string){
		"in place":  func(r *run, kind string) { write(r.T, r.path, bytesOf(r.T, generate(r.T, kind, 7, 0, 3))) },
		"longer":    func(r *run, kind string) { write(r.T, r.path, bytesOf(r.T, generate(r.T, kind, 7, 0, 5))) },
		"replaced":  func(r *run, kind string) { os.Rename(generate(r.T, kind, 7, 0, 3), r.path) },
		"truncated": func(r *run, _ string) { os.Truncate(r.path, 1000) },
		"appended":  func(r *run, kind string) { r.appendLevels(kind, 3, 4) },
		"revised after what was read, and extended": func(r *run, kind string) {
			forecast := generate(r.T, kind, 0, 0, 1)
			testenv.Run(r, "ncrcat", "--rec_apn", "--no_tmp_fl", "--no_cll_mth", "-h", generate(r.T, kind, 7, 1, 5), forecast)
			write(r.T, r.path, bytesOf(r.T, forecast))
		},
		"in place, with its time put back": func(r *run, kind string) {
			was := testenv.Must(os.Stat(r.path)).ModTime()
			write(r.T, r.path, bytesOf(r.T, generate(r.T, kind, 7, 0, 3)))
			os.Chtimes(r.path, was, was)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachWay(t, false, func(r *run, kind string) {
				change(r, kind)
				r.mustBeStale("--appending", 2, 0)
			})
		})
	}
}

func TestAppendLeavesTheEarlierState(t *testing.T) {
	eachWay(t, true, func(r *run, kind string) {
		r.appendLevels(kind, 3, 5)
		r.mustRead(1, 0)
		r.appendLevels(kind, 5, 6)
		r.mustRead(2)
		// Its only chunk is one that the append rewrites.
		if got := array.As[float64](cellsOf(r.T, r.array("time"))); !slices.Equal(got, []float64{0, 1, 2}) {
			r.Errorf("the times are %v", got)
		}
	})
}

func TestAppendingDoesNotCoverWhatIsPlainlyNoAppend(t *testing.T) {
	for _, change := range []func(r *run, kind string){
		func(r *run, kind string) { write(r.T, r.path, bytesOf(r.T, generate(r.T, kind, 7, 0, 2))) },
		func(r *run, kind string) {
			r.appendLevels(kind, 3, 4)
			testenv.Run(r, "ncatted", "-h", "-a", "scale_factor,u,c,d,2", r.path)
		},
	} {
		eachWay(t, true, func(r *run, kind string) {
			change(r, kind)
			r.mustBeStale("not by an append", 1, 0)
		})
	}
}

func TestAppendThatIsNotCountedYet(t *testing.T) {
	eachWay(t, true, func(r *run, _ string) {
		write(r.T, r.path, append(bytesOf(r.T, r.path), make([]byte, 500)...))
		r.mustRead(2, 0)
	})
}

func TestNewPermissionsAndLinksAreNoChange(t *testing.T) {
	eachWay(t, false, func(r *run, _ string) {
		os.Chmod(r.path, 0o400)
		os.Link(r.path, r.path+".backup")
		r.mustRead(2, 0)
	})
}

func TestVanishedFileIsAnErrorUntilItReturns(t *testing.T) {
	eachWay(t, false, func(r *run, _ string) {
		os.Rename(r.path, r.path+".away")
		if err := r.read(1); !errors.Is(err, os.ErrNotExist) || errors.Is(err, store.ErrNotFound) {
			r.Errorf("got %v", err)
		}
		os.Rename(r.path+".away", r.path)
		r.mustRead(1)
	})
}

func TestARepairedFileIsAChangedOne(t *testing.T) {
	path := generate(t, "nc4", 0, 0, 3)
	sound := bytesOf(t, path)
	damaged := bytes.Clone(sound)
	damaged[bytes.Index(sound, array.BytesOf(level(0, 1)))+40]++
	write(t, path, damaged)
	r := openRun(t, path, false)
	if err := r.read(1); err == nil || errors.Is(err, store.ErrChanged) || !strings.Contains(err.Error(), "run.nc: u: chunk 1.0: damaged") {
		t.Errorf("the damaged chunk gives %v", err)
	}
	r.mustRead(0, 2)
	write(t, path, bytesOf(t, generate(t, "nc4", 7, 0, 3)))
	r.mustBeStale("changed", 1, 0)
}

func TestBadFilesAreNamed(t *testing.T) {
	classic, netcdf4 := bytesOf(t, "testdata/seeds/classic.nc"), bytesOf(t, "testdata/seeds/netcdf4.nc")
	flipped := bytes.Clone(netcdf4)
	flipped[bytes.Index(flipped, []byte("OHDR"))+20] ^= 1
	const start = "CDF\x01\x00\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00"
	for _, c := range []struct{ data, want string }{
		{"", "not a NetCDF file: it is empty"},
		{"version https://git-lfs.github.com/spec/v1\n", "not a NetCDF file"},
		{string(classic[:len(classic)-4]), "truncated"},
		{string(classic[:100]), "truncated"},
		{string(netcdf4[:len(netcdf4)-1]), "truncated"},
		{string(netcdf4[:20]), "truncated"},
		{string(flipped), "damaged HDF5 object header"},
		{start + "\x00\x00\x00\x0c\x00\x00\x00\x01" + "\x00\x00\x00\x01a\x00\x00\x00" + "\x00\x00\x00\x06\x7f\xff\xff\xff", "limit of 16 MiB"},
	} {
		path := filepath.Join(t.TempDir(), "bad.nc")
		write(t, path, []byte(c.data))
		if _, err := Open(t.Context(), path, nil); err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%d bytes give %v, want %q", len(c.data), err, c.want)
		}
	}
}

// flaky fails one of its reads.
type flaky struct {
	store.Store
	left int
}

func (f *flaky) Get(ctx context.Context, key string, r store.Request) (store.Object, error) {
	if f.left--; f.left == -1 {
		return store.Object{}, store.ErrGaveUp
	}
	return f.Store.Get(ctx, key, r)
}

func TestAReadThatFailsLeavesNothingOutOfTheMetadata(t *testing.T) {
	seeds := testenv.Must(filepath.Glob("testdata/seeds/*"))
	for _, path := range seeds {
		for reads := 0; ; reads++ {
			from := &flaky{store.Disk(nil), reads}
			_, err := openIn(t, NewPool(1, false), from, path)
			if from.Close(); from.left >= 0 {
				break
			} else if !errors.Is(err, store.ErrGaveUp) {
				t.Fatalf("%s opens with %v, although read %d failed", path, err, reads)
			}
		}
	}
}
