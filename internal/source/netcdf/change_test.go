package netcdf

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/store"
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
	// A later write must not fall within the same tick of the filesystem's clock.
	past := time.Now().Add(-time.Hour)
	os.Chtimes(path, past, past)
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
	path        string
	file, other *File
	u           *array.Array
}

func openRun(t *testing.T, path string) *run {
	pool, r := NewPool(1, nil), &run{T: t, path: path}
	var errs [3]error
	r.other, errs[0] = pool.Open(t.Context(), "testdata/seeds/classic.nc")
	if r.file, errs[1] = pool.Open(t.Context(), path); errs[1] == nil {
		r.u, errs[2] = r.file.Array(t.Context(), "", "u")
	}
	if err := errors.Join(errs[:]...); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(r.file.Close(), r.other.Close()) })
	return r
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
func eachWay(t *testing.T, test func(r *run, kind string)) {
	for _, kind := range []string{"nc3", "nc4"} {
		for _, evicted := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s evicted=%v", kind, evicted), func(t *testing.T) {
				r := openRun(t, generate(t, kind, 0, 0, 3))
				r.mustRead(0)
				if evicted {
					r.other.Group(t.Context(), "")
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
		"sealed": func(r *run, kind string) {
			r.file.Seal()
			r.appendLevels(kind, 3, 4)
		},
		"appended after too much was read": func(r *run, kind string) {
			r.file.served.add(chunkID{0, 0}, 0, maxRecheckBytes)
			r.appendLevels(kind, 3, 4)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachWay(t, func(r *run, kind string) {
				change(r, kind)
				for _, i := range []int{2, 0} {
					if err := r.read(i); !errors.Is(err, store.ErrChanged) || !strings.Contains(err.Error(), r.path) {
						r.Errorf("level %d gives %v", i, err)
					}
				}
			})
		})
	}
}

func TestAppendLeavesTheEarlierState(t *testing.T) {
	eachWay(t, func(r *run, kind string) {
		times, _ := r.file.Array(r.Context(), "", "time")
		cellsOf(r.T, times) // its only chunk is one that the append rewrites
		r.appendLevels(kind, 3, 5)
		r.mustRead(1, 0)
		r.appendLevels(kind, 5, 6)
		r.mustRead(2)
		times, _ = r.file.Array(r.Context(), "", "time")
		if got := array.As[float64](cellsOf(r.T, times)); !slices.Equal(got, []float64{0, 1, 2}) {
			r.Errorf("the times are %v", got)
		}
	})
}

func TestAppendThatIsNotCountedYet(t *testing.T) {
	eachWay(t, func(r *run, _ string) {
		write(r.T, r.path, append(bytesOf(r.T, r.path), make([]byte, 500)...))
		r.mustRead(2, 0)
	})
}

func TestNewPermissionsAndLinksAreNoChange(t *testing.T) {
	eachWay(t, func(r *run, _ string) {
		os.Chmod(r.path, 0o400)
		os.Link(r.path, r.path+".backup")
		r.mustRead(2, 0)
	})
}

func TestVanishedFileIsAnErrorUntilItReturns(t *testing.T) {
	eachWay(t, func(r *run, _ string) {
		os.Rename(r.path, r.path+".away")
		if err := r.read(1); !errors.Is(err, os.ErrNotExist) || errors.Is(err, store.ErrNotFound) {
			r.Errorf("got %v", err)
		}
		os.Rename(r.path+".away", r.path)
		r.mustRead(1)
	})
}

func TestRepairedChunkReadsAgain(t *testing.T) {
	path := generate(t, "nc4", 0, 0, 3)
	sound := bytesOf(t, path)
	damaged := bytes.Clone(sound)
	damaged[bytes.Index(sound, array.BytesOf(level(0, 1)))+40]++
	write(t, path, damaged)
	r := openRun(t, path)
	if err := r.read(1); err == nil || errors.Is(err, store.ErrChanged) || !strings.Contains(err.Error(), "run.nc: u: chunk 1.0: damaged") {
		t.Errorf("the damaged chunk gives %v", err)
	}
	r.mustRead(0, 2)
	write(t, path+".new", sound)
	os.Rename(path+".new", path)
	r.mustRead(1, 0)

	os.Rename(generate(t, "nc4", 7, 0, 3), path)
	if err := r.read(1); !errors.Is(err, store.ErrChanged) {
		t.Errorf("other values pass for a repair: %v", err)
	}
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
