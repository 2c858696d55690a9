package dataset_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/testing/testenv"
)

func TestTheCommandInARefusalGivesAFileThatOpens(t *testing.T) {
	relief := testenv.Ferret(t, "etopo120.cdf")
	for name, c := range map[string]struct{ tool, script, kind, result string }{
		"gfs.f006":       {"cdo", `cdo -s -f grb2 topo "$1"`, "GRIB", "out.nc"},
		"-bulletin":      {"cdo", `cdo -s -f grb topo a; { printf 'HTXA50 KWBC\r\r\n'; cat a; } >"./$1"`, "GRIB", "out.nc"},
		"a.nc.gz":        {"gzip", `gzip <"$2" >"$1"`, "gzip", "a.nc"},
		"a.tar":          {"tar", `cp "$2" a.nc; tar -cf "$1" a.nc; rm a.nc`, "tar archive", "a.nc"},
		"my model's.cdl": {"ncdump", `ncdump "$2" >"$1"`, "CDL", "out.nc"},
		"a.asc":          {"gdal_translate", `gdal_translate -q -of AAIGrid "$2" "$1"`, "Esri ASCII", ""},
		"a.img":          {"gdal_translate", `gdal_translate -q -of HFA "$2" "$1"`, "Erdas", ""},
		"a.bil":          {"gdal_translate", `gdal_translate -q -of EHdr "$2" "$1"`, "if GDAL reads it", "out.nc"},
		"a.hdf":          {"gdal_translate", `gdal_translate -q -of HDF4Image "$2" "$1"`, "HDF4", "out.nc"},
	} {
		testenv.Tool(t, c.tool)
		t.Chdir(t.TempDir())
		testenv.Run(t, "sh", "-ec", c.script, "sh", name, relief)
		_, err := dataset.Open(t.Context(), name, dataset.Options{})
		testenv.WantError(t, err, name, c.kind)
		_, command, _ := strings.Cut(err.Error(), "run: ")
		if testenv.Run(t, "sh", "-ec", command); c.result == "" {
			c.result = testenv.Must(filepath.Glob("out.*"))[0]
		}
		want(t, name, must(dataset.Open(t.Context(), c.result, dataset.Options{}))(t).Close(), nil)
	}
}

func TestWhatIsNotReadIsNamedWhereverItLies(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{"gfs/f000": "GRIB\x00\x00\x00\x02", "login.nc": "\n<!DOCTYPE html>", "a.zip": "PK\x03\x04", "page/index.html": "<html>"} {
		path := filepath.Join(folder, name)
		testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testenv.Check(t, os.WriteFile(path, []byte(content), 0o600))
		testenv.Check(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	}
	server := httptest.NewServer(http.FileServer(http.Dir(folder)))
	defer server.Close()
	for source, cause := range map[string]string{
		folder + "/gfs":                     "f000 is GRIB",
		folder + "/gfs/f*":                  "f000 is GRIB",
		server.URL + "/gfs/f000?sig=s3cr3t": "/gfs/f000 is GRIB, which halofs does not read; download it and run: cdo -f nc4 copy f000 out.nc",
		server.URL + "/login.nc":            "is a web page",
		server.URL + "/a.zip":               "is a zip",
		server.URL + "/page/":               "is not a Zarr store",
		server.URL + "/gfs":                 "a web server cannot be listed",
		server.URL + "/thredds/dodsC/a.nc":  "OPeNDAP",
	} {
		_, err := dataset.Open(t.Context(), source, dataset.Options{})
		testenv.WantError(t, err, cause)
	}
}
