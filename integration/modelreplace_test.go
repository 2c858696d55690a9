package integration

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/testing/model"
	"github.com/halofs/halofs/internal/testing/remotetest"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

// A form publishes a Zarr folder as another kind of source, and returns a function that puts another in its place.
type form func(t *testing.T, folder, other string) (source string, replace func() error)

// Every replacement is older than the mount, by all the times that a copy can keep.
var forms = []form{
	func(_ *testing.T, folder, other string) (string, func() error) {
		return folder, func() error { return errors.Join(os.Rename(folder, folder+".old"), os.Rename(other, folder)) }
	},
	func(t *testing.T, folder, other string) (string, func() error) {
		testenv.Check(t, filepath.WalkDir(other, func(name string, _ fs.DirEntry, _ error) error { return os.Chtimes(name, longAgo, longAgo) }))
		var root atomic.Value
		root.Store(http.Dir(folder))
		return remotetest.Serve(t, func(w http.ResponseWriter, r *http.Request) { http.FileServer(root.Load().(http.Dir)).ServeHTTP(w, r) }),
			func() error { root.Store(http.Dir(other)); return nil }
	},
	func(t *testing.T, folder, other string) (string, func() error) {
		return overwritten(t, "data.zip", asZip(t, folder), asZip(t, other))
	},
	func(t *testing.T, folder, other string) (string, func() error) {
		return overwritten(t, "data.nc", asNetCDF(t, folder), asNetCDF(t, other))
	},
	func(t *testing.T, folder, other string) (string, func() error) {
		return referenced(t, folder, other, false)
	},
	func(t *testing.T, folder, other string) (string, func() error) {
		return referenced(t, folder, other, true)
	},
}

var longAgo = time.Unix(1e9, 0)

// overwritten makes a file, and replaces it as `cp -p` does.
func overwritten(t *testing.T, name string, first, second []byte) (string, func() error) {
	name = filepath.Join(t.TempDir(), name)
	testenv.Check(t, errors.Join(os.WriteFile(name, first, 0o600), os.Chtimes(name, longAgo, longAgo.Add(time.Hour))))
	return name, func() error {
		return errors.Join(os.WriteFile(name, second, 0o600), os.Chtimes(name, longAgo, longAgo))
	}
}

func eachObject(t *testing.T, folder string, visit func(key string, data []byte)) {
	testenv.Check(t, fs.WalkDir(os.DirFS(folder), ".", func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			visit(key, testenv.Must(os.ReadFile(filepath.Join(folder, key))))
		}
		return err
	}))
}

func asZip(t *testing.T, folder string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	eachObject(t, folder, func(key string, data []byte) {
		testenv.Must(archive.CreateHeader(&zip.FileHeader{Name: key})).Write(data)
	})
	testenv.Check(t, archive.Close())
	return out.Bytes()
}

// referenced packs all objects into one file, with Kerchunk references to it.
func referenced(t *testing.T, folder, other string, onAServer bool) (string, func() error) {
	var packs [2][]byte
	refs := map[string][]any{}
	eachObject(t, other, func(_ string, data []byte) { packs[1] = append(packs[1], data...) })
	eachObject(t, folder, func(key string, data []byte) {
		refs[key], packs[0] = []any{nil, len(packs[0]), len(data)}, append(packs[0], data...)
	})
	pack, replace := overwritten(t, "pack", packs[0], packs[1])
	target := pack
	if onAServer {
		// Go's server takes a file's time before its bytes, so only a rename changes both at once.
		target = remotetest.Serve(t, http.FileServer(http.Dir(filepath.Dir(pack))).ServeHTTP) + "/pack"
		second, _ := overwritten(t, "pack", packs[1], nil)
		replace = func() error { return errors.Join(os.Chtimes(second, longAgo, longAgo), os.Rename(second, pack)) }
	}
	for _, ref := range refs {
		ref[0] = target
	}
	testenv.Check(t, os.WriteFile(pack+".json", testenv.Must(json.Marshal(refs)), 0o600))
	return pack + ".json", replace
}

// asNetCDF has ncgen write the same arrays, with time unlimited if it comes first.
func asNetCDF(t *testing.T, folder string) []byte {
	ds := testenv.Must(dataset.Open(t.Context(), folder, dataset.Options{}))
	defer ds.Close()
	list := func(values any) string { return strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", ",") }
	types := map[array.DType]string{array.Float32: "float", array.Float64: "double", array.Int16: "short", array.Int32: "int", array.Uint8: "ubyte"}
	dims := map[string]any{}
	var head, variables, data strings.Builder
	for _, v := range ds.Variables {
		fmt.Fprintf(&variables, "%s %s(%s); %[2]s:_ChunkSizes = %[4]s;\n", types[v.DType], v.Name, list(v.Dims), list(v.Chunks.Largest()))
		for _, attr := range v.Attrs {
			fmt.Fprintf(&variables, "%s:%s = %#v;\n", v.Name, attr.Name, attr.Value)
		}
		fmt.Fprintf(&data, "%s = %s;\n", v.Name, list(packing.Floats(v.DType, testenv.Must(v.ReadAll(t.Context())))))
		for d, name := range v.Dims {
			dims[name] = v.Shape()[d]
		}
	}
	if testenv.Must(ds.Variable("U")).Dims[0] == "time" {
		dims["time"] = "UNLIMITED"
	}
	for name, length := range dims {
		fmt.Fprintf(&head, "%s = %v; ", name, length)
	}
	name := filepath.Join(t.TempDir(), "data")
	testenv.Check(t, os.WriteFile(name+".cdl", fmt.Appendf(nil, "netcdf data { dimensions: %s variables: %s data: %s }", &head, &variables, &data), 0o600))
	testenv.Run(t, testenv.Tool(t, "ncgen"), "-k", "nc4", "-o", name+".nc", name+".cdl")
	return testenv.Must(os.ReadFile(name + ".nc"))
}

// rerun writes a store like the schedule's with other values, and more levels. Its chunks are regular and small, as ncgen needs.
func (s *schedule) rerun(t *testing.T, moreLevels int) *model.Store {
	spec := s.Spec
	spec.Shape, spec.Variables, spec.LinkedOneIn = slices.Clone(spec.Shape), slices.Clone(spec.Variables), 0
	const longest = 70
	for d, length := range spec.Shape {
		spec.Shape[d] = min(length, longest)
	}
	spec.Shape[slices.Index(spec.Dims, "time")] += moreLevels
	for i, v := range spec.Variables {
		chunk := v.Chunks.Largest()
		for d, length := range chunk {
			chunk[d] = min(length, longest)
		}
		spec.Variables[i].Chunks = nd.RegularGrid(spec.Shape, chunk)
	}
	return testenv.Must(model.Write(t.Context(), filepath.Join(t.TempDir(), "data.zarr"), spec, s.random))
}

// While readers run, a rerun takes the place of the whole source. They get the old values or errors.
func TestModelWhileTheSourceIsReplaced(t *testing.T) {
	var pages atomic.Int64
	failed := make([]atomic.Int64, len(forms))
	eachSeed(t, schedules(t)/3, func(t *testing.T, s *schedule, total *model.Counts) {
		kind := s.seed % len(forms)
		s.Store = s.rerun(t, 0)
		source, replace := forms[kind](t, s.Folder, s.rerun(t, s.random.IntN(2)).Folder)
		s.disturb = func() {
			s.Abandon()
			if err := replace(); err != nil {
				t.Error(err)
			}
		}
		var counts model.Counts
		s.runOnTheTree(t, source, &counts, &pages, &pages)
		failed[kind].Add(counts.FailedReads.Load())
		total.Reads.Add(counts.Reads.Load())
		total.Bytes.Add(counts.Bytes.Load())
		total.FailedReads.Add(counts.FailedReads.Load())
	}, func() {
		for kind := range failed {
			if failed[kind].Load() == 0 && !testenv.Race() {
				t.Errorf("no read of form %d met the replacement", kind)
			}
		}
	})
}

// A disk cache that is damaged among the reads fails none of them. After a rerun, it gives the next mount nothing old.
func TestModelOverADiskCache(t *testing.T) {
	var pages, damaged atomic.Int64
	eachSeed(t, schedules(t)/10, func(t *testing.T, s *schedule, counts *model.Counts) {
		var root atomic.Value
		source := remotetest.Serve(t, func(w http.ResponseWriter, r *http.Request) { http.FileServer(root.Load().(http.Dir)).ServeHTTP(w, r) })
		s.options.Remote.Cache = filepath.Join(t.TempDir(), "cache")
		for version := range 2 {
			s.Store = s.rerun(t, 0)
			written := longAgo.Add(-time.Duration(version) * time.Hour)
			testenv.Check(t, filepath.WalkDir(s.Folder, func(name string, _ fs.DirEntry, _ error) error { return os.Chtimes(name, written, written) }))
			root.Store(http.Dir(s.Folder))
			for range 2 {
				random := rand.New(rand.NewPCG(s.random.Uint64(), 0))
				s.disturb = func() {
					for range 5 {
						if model.DamageCache(s.options.Remote.Cache, random) {
							damaged.Add(1)
						}
					}
				}
				s.runOnTheTree(t, source, counts, &pages, &pages)
			}
		}
	}, func() {
		if t.Logf("%d entries were damaged", damaged.Load()); damaged.Load() == 0 {
			t.Error("nothing was cached")
		}
	})
}
