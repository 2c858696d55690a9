package zarr_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/codec"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/testing/testenv"
)

// The outcomes of a read, besides its cells.
const (
	failed  = "an error"
	changed = "changed"
	fill    = "--"
)

// scene is an array "v" of four chunks of two letters, of which the third is absent.
type scene struct {
	*testing.T
	folder string  // "" on a server
	server *memory // nil in a folder
	array  *array.Array
	key    func(chunk int) string
	encode func(cells string) []byte
}

// scenes runs a test on each kind of key and object, in a folder and, unless local, on a server.
func scenes(t *testing.T, local bool, test func(s *scene)) {
	const shape, zstd = `"shape": [4, 2]`, `"compressor": {"id": "zstd"}`
	for name, kind := range map[string]struct {
		document, metadata, key string
		encode                  func(string) []byte
	}{
		"raw":    {".zarray", array2("|u1", "45", shape, `"chunks": [1, 2]`), "v/%d.0", func(cells string) []byte { return []byte(cells) }},
		"nested": {".zarray", array2("|u1", "45", shape, `"chunks": [1, 2], "dimension_separator": "/"`, zstd), "v/%d/0", func(cells string) []byte { return codec.AppendZstd(nil, []byte(cells)) }},
		"shards": {"zarr.json", array3("uint8", shape, `"fill_value": 45`, grid3("[1, 2]"), `"codecs": [`+sharding("[1, 2]", `["bytes"]`)+`]`), "v/c/%d/0", func(cells string) []byte { return shard(cells) }},
	} {
		for _, place := range []string{"folder", "server"} {
			if local && place == "server" {
				continue
			}
			t.Run(name+" in a "+place, func(t *testing.T) {
				s := &scene{T: t, encode: kind.encode, key: func(chunk int) string { return fmt.Sprintf(kind.key, chunk) }}
				if place == "server" {
					s.server = newMemory(nil)
				} else {
					s.folder = filepath.Join(t.TempDir(), "data.zarr")
				}
				if s.put("v/"+kind.document, []byte(kind.metadata)); kind.document == ".zarray" {
					s.put(".zgroup", []byte(group2))
				} else {
					s.put("zarr.json", []byte(group3))
				}
				s.write(0, "aa")
				s.write(1, "bb")
				s.write(3, "dd")
				test(s)
			})
		}
	}
}

func (s *scene) path(key string) string { return filepath.Join(s.folder, key) }

func (s *scene) put(key string, data []byte) {
	switch {
	case s.server != nil:
		s.server.put(key, data)
	case data == nil:
		testenv.Check(s, os.RemoveAll(s.path(key)))
	default:
		testenv.Check(s, os.MkdirAll(filepath.Dir(s.path(key)), 0o700))
		testenv.Check(s, os.WriteFile(s.path(key), data, 0o600))
	}
}

func (s *scene) write(chunk int, cells string) { s.put(s.key(chunk), s.encode(cells)) }

func (s *scene) open() {
	if s.server != nil {
		s.array = onlyArray(s, openStore(s, s.server))
	} else {
		s.array = onlyArray(s, open(s, s.folder))
	}
}

func (s *scene) expect(chunk int, want string) {
	s.Helper()
	cells := make([]byte, 2)
	err := s.array.ReadChunk(s.Context(), []int{chunk, 0}, cells)
	got := string(cells)
	if errors.Is(err, store.ErrChanged) {
		got = changed
	} else if err != nil {
		got = failed
	}
	if got != want || err != nil && !strings.Contains(err.Error(), s.key(chunk)) {
		s.Errorf("chunk %d: got %q (%v), want %q", chunk, got, err, want)
	}
}

func TestDamageIsAnErrorAndOnlyBytesThatWereServedRepairIt(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"empty":     func([]byte) []byte { return []byte{} },
		"truncated": func(data []byte) []byte { return data[:len(data)-1] },
		"oversized": func(data []byte) []byte { return append(data, make([]byte, 1<<16)...) },
	} {
		t.Run(name, func(t *testing.T) {
			scenes(t, false, func(s *scene) {
				s.put(s.key(0), damage(s.encode("aa")))
				s.open()
				s.expect(1, "bb")
				s.put(s.key(1), damage(s.encode("bb")))
				s.put(s.key(3), damage(s.encode("dd")))
				for chunk, cells := range map[int]string{0: "aa", 1: "bb", 3: "dd"} {
					s.expect(chunk, failed)
					s.write(chunk, "xx")
					s.expect(chunk, changed)
					if s.write(chunk, cells); chunk == 1 {
						s.expect(chunk, cells)
					} else {
						s.expect(chunk, changed)
					}
				}
				s.expect(2, fill)
			})
		})
	}
}

func TestAChangeIsNeverServed(t *testing.T) {
	for _, readFirst := range []bool{true, false} {
		scenes(t, false, func(s *scene) {
			s.open()
			if readFirst {
				s.expect(0, "aa")
				s.expect(1, "bb")
			}
			s.write(0, "xx")
			s.put(s.key(1), nil)
			s.write(2, "xx")
			s.expect(0, changed)
			if readFirst || s.server == nil { // A server keeps no trace of what was deleted.
				s.expect(1, changed)
			}
			s.expect(2, changed)
			s.expect(3, "dd")
			if readFirst {
				s.write(0, "aa")
				s.write(1, "bb")
				s.expect(0, "aa")
				s.expect(1, "bb")
			}
		})
	}
}

func TestAnArrayOfAnotherLayoutIsAChange(t *testing.T) {
	m := newMemory(map[string]string{".zarray": array2("|u1", "0"), "0": "ab"})
	a := onlyArray(t, openStore(t, m))
	m.put(".zarray", []byte(array2("|u1", "0", `"chunks": [1]`)))
	m.put("0", []byte("a"))
	for chunk := range 2 {
		if err := a.ReadChunk(t.Context(), []int{chunk}, make([]byte, 2)); !errors.Is(err, store.ErrChanged) {
			t.Errorf("chunk %d: got %v", chunk, err)
		}
	}
}

func TestAnArrayThatIsWrittenAfreshHasNoAbsentChunks(t *testing.T) {
	for shape, want := range map[string]error{"[4]": store.ErrChanged, "[6]": nil} {
		m := newMemory(map[string]string{".zarray": array2("|u1", "0")})
		a := onlyArray(t, openStore(t, m))
		m.put(".zarray", []byte(array2("|u1", "0", `"shape": `+shape)))
		if _, err := a.ReadAll(t.Context()); !errors.Is(err, want) {
			t.Errorf("with the shape %s: got %v, want %v", shape, err, want)
		}
	}
}

func TestOldTimesDoNotHideAChange(t *testing.T) {
	scenes(t, true, func(s *scene) {
		was := get(os.Stat(s.path(s.key(0))))(s).ModTime()
		s.put("older", s.encode("xx"))
		s.open()
		s.write(0, "xx")
		testenv.Check(s, os.Chtimes(s.path(s.key(0)), was, was))
		s.expect(0, changed)
		s.put(s.key(1), nil)
		testenv.Check(s, os.Symlink(s.path("older"), s.path(s.key(1))))
		s.expect(1, changed)
	})
}

func TestFutureTimesRead(t *testing.T) {
	scenes(t, false, func(s *scene) {
		future := time.Now().Add(time.Hour)
		if s.server == nil {
			testenv.Check(s, os.Chtimes(s.path(s.key(0)), future, future))
		} else {
			object := s.server.objects[s.key(0)]
			object.Written, object.Backdatable = future, true
			s.server.objects[s.key(0)] = object
		}
		s.open()
		s.expect(0, "aa")
	})
}

func TestAVanishedSourceHasNoAbsentChunks(t *testing.T) {
	for _, part := range []string{"", "v"} {
		scenes(t, true, func(s *scene) {
			s.open()
			away := filepath.Join(s.TempDir(), "away")
			testenv.Check(s, os.Rename(s.path(part), away))
			s.expect(0, failed)
			s.expect(2, failed)
			testenv.Check(s, os.Mkdir(s.path(part), 0o700)) // as an unmounted disk leaves
			s.expect(0, failed)
			s.expect(2, failed)
			testenv.Check(s, syscall.Rename(away, s.path(part)))
			s.expect(0, "aa")
			s.expect(2, fill)
		})
	}
	scenes(t, false, func(s *scene) {
		s.open()
		s.put("v/.zarray", nil)
		s.put("v/zarr.json", nil)
		s.expect(2, failed)
	})
}

func TestAnOlderCopyMovedIntoPlaceIsAChange(t *testing.T) {
	scenes(t, true, func(s *scene) {
		other := filepath.Join(s.TempDir(), "other")
		testenv.Check(s, os.CopyFS(other, os.DirFS(s.folder)))
		s.write(0, "xx")
		s.open()
		testenv.Check(s, os.Rename(s.folder, s.folder+".old"))
		testenv.Check(s, os.Rename(other, s.folder))
		s.expect(0, changed)
	})
}

func TestWhatIsNoFileIsAnError(t *testing.T) {
	for name, replace := range map[string]func(name string) error{
		"dangling link": func(name string) error { return os.Symlink("nowhere", name) },
		"looping link":  func(name string) error { return os.Symlink(name, name) },
		"device":        func(name string) error { return os.Symlink("/dev/zero", name) },
		"FIFO":          func(name string) error { return syscall.Mkfifo(name, 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			scenes(t, true, func(s *scene) {
				// Where keys are nested, the second stands in place of a folder.
				for _, key := range []string{s.key(0), strings.TrimSuffix(s.key(1), "/0")} {
					s.put(key, nil)
					testenv.Check(s, replace(s.path(key)))
				}
				s.open()
				s.expect(0, failed)
				s.expect(1, failed)
				s.expect(2, fill)
				s.put(s.key(0), nil)
				s.write(0, "xx")
				s.expect(0, changed)
			})
		})
	}
}

func TestAPassingErrorHealsByItself(t *testing.T) {
	scenes(t, true, func(s *scene) {
		disk := filepath.Join(s.TempDir(), "disk")
		testenv.Check(s, errors.Join(os.Mkdir(disk, 0o700), os.Rename(s.path(s.key(0)), disk+"/chunk"), os.Symlink(disk+"/chunk", s.path(s.key(0)))))
		testenv.Check(s, os.Rename(disk, disk+".away"))
		s.open()
		s.expect(0, failed)
		testenv.Check(s, os.Rename(disk+".away", disk))
		s.expect(0, "aa")
	})
}

func TestAnAppendLeavesTheEarlierState(t *testing.T) {
	python, folder := testenv.Python(t, "xarray", "zarr"), t.TempDir()
	testenv.Run(t, python, "testdata/append.py", "create", folder)
	groups := map[string]*array.Group{}
	for _, name := range []string{"2", "3", "sharded"} {
		groups[name] = get(open(t, filepath.Join(folder, name)).Group(t.Context(), ""))(t)
	}
	testenv.Run(t, python, "testdata/append.py", "append", folder)
	for name, group := range groups {
		a, static := group.Arrays[1], group.Arrays[2]
		if cells, err := static.ReadAll(t.Context()); string(cells) != "\x00\x01\x02\x03" {
			t.Errorf("%s: the array without time, which xarray wrote again, gives %v, %v", name, cells, err)
		}
		for level, want := range []float64{0, math.NaN(), 2, 3, 4} {
			cells := make([]float32, 4)
			err := a.ReadChunk(t.Context(), []int{level, 0}, array.BytesOf(cells))
			rewritten := name == "sharded" && level == 4
			if rewritten != errors.Is(err, store.ErrChanged) || !rewritten && (err != nil || fmt.Sprint(cells[3]) != fmt.Sprint(want)) {
				t.Errorf("%s, level %d: got %v, %v", name, level, cells, err)
			}
		}
	}
}
