package sweeps

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/model"
	"github.com/halofs/halofs/internal/testing/remotetest"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
	"github.com/halofs/halofs/nd"
)

var longAgo = time.Unix(1e9, 0)

// testdata/unfinished-v1.tar.gz holds one small dataset in several forms, and expected.bin, which is SciPy's
// maximum_filter of it. In out/ is what commit b447c6e wrote for `halofs sweep SOURCE out/NAME --kernel=max --part=0/2`,
// with /data for the folder that it ran in.
func unpackUnfinishedSweeps(t *testing.T) string {
	folder := testenv.Must(filepath.EvalSymlinks(t.TempDir()))
	testenv.Run(t, testenv.Tool(t, "tar"), "-xzf", filepath.Join(testenv.Root(), "integration/sweeps/testdata/unfinished-v1.tar.gz"), "-C", folder)
	return folder
}

// relocate changes the one thing in a stored state that depends on where the test runs.
func relocate(t *testing.T, out, source string) {
	name := filepath.Join(out, ".halofs-sweep/state.json")
	text := testenv.Must(os.ReadFile(name))
	var state struct{ Settings map[string]string }
	testenv.Check(t, json.Unmarshal(text, &state))
	testenv.Check(t, os.WriteFile(name, bytes.Replace(text, []byte(state.Settings["source"]), []byte(source), 1), 0o600))
}

func TestASweepOfTheFirstReleaseResumes(t *testing.T) {
	s3 := remotetest.StartS3(t)
	s3.Use(t)
	web := remotetest.Serve(t, http.FileServer(http.Dir(".")).ServeHTTP)
	for name, c := range map[string]struct{ source, location, file string }{
		"folder":      {source: "data.zarr", file: "data.zarr/U/0.0.1"},
		"zip":         {source: "data.zip", file: "data.zip"},
		"netcdf":      {source: "data.nc", file: "data.nc"},
		"series":      {source: "series", location: "series/0.nc", file: "series/1.nc"},
		"kerchunk":    {source: "local.json", file: "data.nc"},
		"kerchunk-s3": {source: "remote.json", file: "remote.json"},
		"web":         {source: web + "/data.zarr", file: "data.zarr/U/1.0.1"},
		"s3":          {source: "s3://private/v1/data.zarr", file: "data.zarr/U/0.0.1"}, // which no sample covers
	} {
		for _, changed := range []bool{false, true} {
			mounttest.Binary(t)
			folder, out := unpackUnfinishedSweeps(t), "out/"+name
			t.Chdir(folder)
			if strings.Contains(c.source, "://") {
				relocate(t, out, c.source)
			} else {
				relocate(t, out, filepath.Join(folder, cmp.Or(c.location, c.source)))
			}
			if changed {
				other := c.file
				if strings.HasPrefix(c.file, "data.zarr/") {
					other = "data.zarr/U/0.0.0"
				}
				testenv.Check(t, os.WriteFile(c.file, testenv.Must(os.ReadFile(other)), 0o600))
			}
			if strings.Contains(name, "s3") {
				s3.Upload(t, folder+"/data.zarr", "private/v1/data.zarr")
				s3.Put(t, "private/v1/data.nc", testenv.Must(os.ReadFile("data.nc")))
			}
			if changed {
				wantSweepRefused(t, "the source", c.source, out, "--kernel=max")
				continue
			}
			done := testenv.Must(os.Stat(out + "/U/0.0.0"))
			testenv.Run(t, mounttest.Binary(t), "sweep", c.source, out, "--kernel=max")
			result := testenv.Must(dataset.Open(t.Context(), out, dataset.Options{}))
			cells := testenv.Must(testenv.Must(result.Variable("U")).ReadAll(t.Context()))
			testenv.Check(t, result.Close())
			if !bytes.Equal(cells, testenv.Must(os.ReadFile("expected.bin"))) {
				t.Errorf("%s: the result differs from SciPy's", name)
			}
			if !testenv.Must(os.Stat(out + "/U/0.0.0")).ModTime().Equal(done.ModTime()) {
				t.Errorf("%s: a finished chunk was written again", name)
			}
		}
	}
}

func TestProgramsAndPartsOfTheFirstReleaseResume(t *testing.T) {
	testenv.Tool(t, "gdaldem")
	testenv.Tool(t, "cdo")
	checkSweepsWith(t, "sweep_programs.py", "version1")
}

func TestASweepSeesAReferencedFileChangeOnAServer(t *testing.T) {
	mounttest.Binary(t)
	t.Chdir(unpackUnfinishedSweeps(t))
	target := remotetest.Serve(t, http.FileServer(http.Dir(".")).ServeHTTP) + "/data.nc"
	references := strings.ReplaceAll(string(testenv.Must(os.ReadFile("remote.json"))), "s3://private/v1/data.nc", target)
	testenv.Check(t, os.WriteFile("web.json", []byte(references), 0o600))
	for _, part := range []string{"--part=0/3", "--part=1/3"} {
		testenv.Run(t, mounttest.Binary(t), "sweep", "web.json", "new.zarr", "--kernel=max", part)
	}
	testenv.Check(t, os.Chtimes("data.nc", longAgo, longAgo))
	wantSweepRefused(t, "the source has changed", "web.json", "new.zarr", "--kernel=max")
}

// No digest covers this chunk: the store cannot be listed, and it is not the first, the middle or the last.
func TestASweepSeesAChunkRewrittenOnAServerBetweenItsRuns(t *testing.T) {
	shape, out := []int{8, 4, 4}, filepath.Join(t.TempDir(), "out.zarr")
	spec := model.Spec{Dims: []string{"time", "y", "x"}, Shape: shape, Variables: []model.VariableSpec{
		{Name: "U", DType: array.Float32, Chunks: nd.RegularGrid(shape, []int{1, 4, 4})},
	}}
	store := testenv.Must(model.Write(t.Context(), filepath.Join(t.TempDir(), "data.zarr"), spec, rand.New(rand.NewPCG(1, 2))))
	testenv.Check(t, filepath.WalkDir(store.Folder, func(name string, _ fs.DirEntry, _ error) error { return os.Chtimes(name, longAgo, longAgo) }))
	args := []string{remotetest.Serve(t, http.FileServer(http.Dir(store.Folder)).ServeHTTP), out, "--var=U", "--kernel=max", "--chunks=time=1"}
	testenv.Run(t, mounttest.Binary(t), append([]string{"sweep", "--part=0/2"}, args...)...)

	// The first part ran an hour ago, and the chunk was rewritten a minute ago.
	name := filepath.Join(out, ".halofs-sweep/state.json")
	began, _ := time.Now().Add(-time.Hour).MarshalJSON()
	state := regexp.MustCompile(`"began":"[^"]*"`).ReplaceAll(testenv.Must(os.ReadFile(name)), append([]byte(`"began":`), began...))
	chunk, written := store.Chunk(0, 6, 0, 0), time.Now().Add(-time.Minute)
	testenv.Check(t, errors.Join(os.WriteFile(name, state, 0o600), chunk.Break(model.Rewritten),
		os.Chtimes(filepath.Join(store.Folder, chunk.Key()), written, written)))
	wantSweepRefused(t, "changed", args...)
	testenv.Run(t, mounttest.Binary(t), append([]string{"sweep", "--overwrite"}, args...)...)
}
