package netcdf

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/internal/testing/testenv"
)

// groupSummary is what testdata/describe.py prints.
type groupSummary struct {
	Attrs     []string
	Variables []variableSummary
	Groups    map[string]groupSummary
}

type variableSummary struct {
	Name, DType, Digest string
	Dims, Attrs         []string
	Shape               []int
}

func spellAttrs(t *testing.T, attrs array.Attrs) []string {
	var lines []string
	for _, attr := range attrs {
		switch value := attr.Value.(type) {
		case string:
			lines = append(lines, attr.Name+": text "+value)
		case []string:
			lines = append(lines, attr.Name+": texts "+strings.Join(value, "|"))
		default:
			var cells bytes.Buffer
			if err := binary.Write(&cells, binary.LittleEndian, value); err != nil {
				t.Fatal(err)
			}
			kind := strings.Replace(fmt.Sprintf("number %T", value), " []", "s ", 1)
			lines = append(lines, fmt.Sprintf("%s: %s %x", attr.Name, kind, cells.Bytes()))
		}
	}
	return lines
}

func cellsOf(t *testing.T, a *array.Array) []byte {
	t.Helper()
	if a.DType.Kind == array.Text {
		texts, err := a.ReadText(t.Context())
		if err != nil {
			t.Error(err)
		}
		return []byte(strings.Join(texts, "|"))
	}
	cells, err := a.ReadAll(t.Context())
	if err != nil {
		t.Error(err)
	}
	return cells
}

func open(t *testing.T, file string) array.Source {
	t.Helper()
	source, err := Open(t.Context(), file, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = source.Close() })
	return source
}

func compareGroup(t *testing.T, source array.Source, groupPath string, want groupSummary, ordered bool) {
	group, err := source.Group(t.Context(), groupPath)
	if err != nil {
		t.Fatal(err)
	}
	check := func(what string, got, want any) {
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("/%s %s:\n got %.600s\nwant %.600s", groupPath, what, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
	checkAttrs := func(what string, attrs array.Attrs, want []string) {
		got := spellAttrs(t, attrs)
		if !ordered {
			slices.Sort(got)
			slices.Sort(want)
		}
		check(what+" attributes", got, want)
	}
	checkAttrs("group", group.Attrs, want.Attrs)
	for _, r := range group.Refused {
		if !strings.HasPrefix(r.Name, "refused") {
			t.Errorf("%s is refused: %v", r.Name, r.Err)
		}
	}
	if len(group.Arrays) != len(want.Variables) {
		t.Fatalf("/%s has %d variables, want %d", groupPath, len(group.Arrays), len(want.Variables))
	}
	for i, a := range group.Arrays {
		w := want.Variables[i]
		checkAttrs(a.Name, a.Attrs, w.Attrs)
		w.Attrs = nil
		digest := fmt.Sprintf("%x", sha256.Sum256(cellsOf(t, a)))
		check(a.Name, variableSummary{Name: a.Name, DType: a.DType.String(), Digest: digest, Dims: a.Dims, Shape: a.Shape()}, w)
	}
	check("groups", slices.Sorted(slices.Values(group.Groups)), slices.Sorted(maps.Keys(want.Groups)))
	for name, child := range want.Groups {
		compareGroup(t, source, path.Join(groupPath, name), child, ordered)
	}
}

// compareFiles holds each file that matches a pattern to netCDF4-python's reading of it.
func compareFiles(t *testing.T, pattern string, atLeast int) {
	files, _ := filepath.Glob(pattern)
	if len(files) < atLeast {
		t.Fatalf("%s matches %d files, want at least %d", pattern, len(files), atLeast)
	}
	var want map[string]groupSummary
	out := testenv.Run(t, testenv.Python(t, "netCDF4"), append([]string{"testdata/describe.py"}, files...)...)
	if err := json.Unmarshal([]byte(out), &want); err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			// Files that do not record the order of attributes have none.
			ordered := !strings.HasSuffix(file, ".h5") && !strings.Contains(file, "untracked")
			compareGroup(t, open(t, file), "", want[file], ordered)
			compareGroup(t, openServed(t, file), "", want[file], ordered)
		})
	}
}

// openServed reads a file from a web server, and so by blocks and side by side.
func openServed(t *testing.T, path string) array.Source {
	content := testenv.Must(os.ReadFile(path))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(content))
	}))
	t.Cleanup(server.Close)
	return testenv.Must(openIn(t, NewPool(1, false), remote.NewClient(remote.Options{}), server.URL))
}

func checkRefusals(t *testing.T, file string, want map[string]string) {
	t.Helper()
	group, err := open(t, file).Group(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, r := range group.Refused {
		if got[r.Name] = r.Err.Error(); strings.Contains(got[r.Name], want[r.Name]) {
			got[r.Name] = want[r.Name]
		}
	}
	if !reflect.DeepEqual(got, want) || len(group.Arrays) == 0 {
		t.Errorf("%s has %d arrays and refuses %q, want %q", file, len(group.Arrays), got, want)
	}
}

func TestFerretDatasets(t *testing.T) {
	t.Parallel()
	compareFiles(t, filepath.Join(testenv.Ferret(t, ""), "*"), 10)
}

func TestComputedHeaders(t *testing.T) {
	t.Parallel()
	compareFiles(t, filepath.Join(testenv.Shared(t, "formats"), "*.nc"), 2)
}

func TestFilesOfLibraries(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	testenv.Run(t, testenv.Python(t, "netCDF4", "h5netcdf"), "testdata/write_netcdf.py", folder)
	compareFiles(t, filepath.Join(folder, "*.nc"), 18)
	checkRefusals(t, filepath.Join(folder, "filters.nc"), map[string]string{"refused_szip": "filter 4 (szip)"})
	checkRefusals(t, filepath.Join(folder, "model.nc"),
		map[string]string{"refused_compound": "compound type", "refused_ragged": "variable-length type"})
}

func TestPlainHDF5(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	testenv.Run(t, testenv.Python(t, "netCDF4", "h5py"), "testdata/write_hdf5.py", folder)
	compareFiles(t, filepath.Join(folder, "*.h5"), 3)

	unsupported := filepath.Join(folder, "unsupported.hdf")
	checkRefusals(t, unsupported, map[string]string{
		"lzf": "filter 32000 (LZF)", "scaled": "scale-offset", "outside": "external files", "linked": "soft or external link",
		"virtual": "virtual dataset", "enormous": "limit of 1 EiB", "wide_chunks": "limit of 2 GiB",
	})
	if _, err := open(t, unsupported).Group(t.Context(), "loop"); err == nil || !strings.Contains(err.Error(), "second link") {
		t.Errorf("a group that holds itself gives %v", err)
	}
}

func TestFilesOfPrograms(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	winds, relief := filepath.Join(t.TempDir(), "winds.nc"), testenv.Ferret(t, "etopo120.cdf")
	testenv.Run(t, testenv.Tool(t, "ncks"), "-d", "TIME,0,5", testenv.Ferret(t, "monthly_navy_winds.cdf"), winds)
	commands := []string{
		"cdo -s copy WINDS", "cdo -s -f nc2 timmean WINDS", "cdo -s -f nc4 copy WINDS", "cdo -s -f nc4c -z zip_5 copy WINDS",
		"cdo -s -f nc5 -b F64 copy WINDS", "cdo -s -f nc4 -z zip -k lines pack WINDS", "cdo -s -f nc4 topo,r36x18",
		"ncks -4 -L 1 WINDS", "ncks -7 WINDS", "ncks -5 WINDS", "ncks -4 -G inner WINDS", "ncks -4 --fix_rec_dmn all WINDS",
		"ncpdq -4 -L 2 -P all_new WINDS", "ncra -4 WINDS", "ncrcat -4 WINDS WINDS", "ncecat -4 WINDS WINDS", "ncpdq -4 -a FNOCY,TIME WINDS",
		"nccopy -k nc4 -d 4 -s -c TIME/4,FNOCY/20 WINDS", "h5repack -L -f GZIP=1 NETCDF4",
		"gdal_translate -q -of netCDF -a_srs EPSG:4326 RELIEF", "gdal_translate -q -of netCDF -ot Byte -co FORMAT=NC2 RELIEF",
		"gdal_translate -q -of netCDF -a_srs EPSG:32633 -co FORMAT=NC4 -co COMPRESS=DEFLATE RELIEF",
	}
	inputs := strings.NewReplacer("WINDS", winds, "RELIEF", relief, "NETCDF4", filepath.Join(folder, "02_cdo.nc"))
	for i, command := range commands {
		words := strings.Fields(command)
		for j := range words {
			words[j] = inputs.Replace(words[j])
		}
		testenv.Run(t, testenv.Tool(t, words[0]), append(words[1:], filepath.Join(folder, fmt.Sprintf("%02d_%s.nc", i, words[0])))...)
	}
	compareFiles(t, filepath.Join(folder, "*.nc"), len(commands))
}
