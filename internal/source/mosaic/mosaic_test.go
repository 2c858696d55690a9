package mosaic_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

var longAgo = time.Unix(1e9, 0)

func fixture(t testing.TB, name string) string {
	return string(testenv.Must(os.ReadFile(testenv.Shared(t, "geotiff", "generated", name))))
}

// folderOf writes files, given as names and contents in turn.
func folderOf(t *testing.T, pairs ...string) string {
	folder := t.TempDir()
	for i := 0; i < len(pairs); i += 2 {
		testenv.Check(t, os.WriteFile(filepath.Join(folder, pairs[i]), []byte(pairs[i+1]), 0o600))
	}
	return folder
}

func vrtOf(columns int, sources ...string) string {
	return fmt.Sprintf(`<VRTDataset rasterXSize="%d" rasterYSize="20"><VRTRasterBand dataType="Byte">%s</VRTRasterBand></VRTDataset>`, columns, strings.Join(sources, ""))
}

// sourceOf puts a file like stack/day0.tif, of 20 × 25 bytes, at a column.
func sourceOf(name string, column int) string {
	return fmt.Sprintf(`<ComplexSource><SourceFilename relativetoVRT="1">%s</SourceFilename>
		<SourceProperties RasterXSize="25" RasterYSize="20" DataType="Byte" BlockXSize="25" BlockYSize="20"/>
		<SrcRect xOff="0" yOff="0" xSize="25" ySize="20"/><DstRect xOff="%d" yOff="0" xSize="25" ySize="20"/></ComplexSource>`, name, column)
}

func TestBadInputIsRefusedByItsName(t *testing.T) {
	day, plain := fixture(t, "stack/day0.tif"), vrtOf(25, sourceOf("b.tif", 0))
	moved := func(transform string) string {
		return "<PAMDataset><GeoTransform>" + transform + "</GeoTransform></PAMDataset>"
	}
	nested := []string{"b.tif", day, "0.vrt", plain}
	for i := range 9 {
		nested = append(nested, fmt.Sprint(i+1, ".vrt"), vrtOf(25, strings.Repeat(sourceOf(fmt.Sprint(i, ".vrt"), 0), 40)))
	}
	for _, c := range []struct {
		source string
		files  []string
		causes string
	}{
		{"a.vrt", []string{"a.vrt", vrtOf(25, sourceOf("./a.vrt", 0))}, "a.vrt|names itself"},
		{"a.vrt", []string{"a.vrt", vrtOf(25, sourceOf("b.vrt", 0)), "b.vrt", vrtOf(25, sourceOf("a.vrt", 0))}, "b.vrt|names itself"},
		{"9.vrt", nested, "1.vrt|nested past the limit"},
		{"7.vrt", nested, "4.vrt|past the limit of 1048576 sources"},
		{"a.vrt", []string{"a.vrt", plain}, "b.tif|not exist"},
		{"a.vrt", []string{"a.vrt", plain[:100]}, "a.vrt|invalid XML"},
		{"a.vrt", []string{"a.vrt", plain, "b.tif", day[:40]}, "b.tif|cut short"},
		{"a.vrt", []string{"a.vrt", plain, "b.tif", "ncols 25"}, "b.tif|no TIFF|gdal_translate"},
		{"a.vrt", []string{"a.vrt", plain, "b.tif", fixture(t, "type_u1.tif")}, "b.tif|where the VRT states 20 and 25"},
		{"a.vrt", []string{"a.vrt", plain, "b.tif", fixture(t, "type_i2.tif")}, "b.tif|<i2"},
		{"a.vrt", []string{"a.vrt", strings.Replace(plain, "<SrcRect", "<SourceBand>2</SourceBand><SrcRect", 1), "b.tif", day}, "b.tif|no band 2"},
		{"a.vrt", []string{"a.vrt", strings.Replace(plain, "<SrcRect", "<LUT>0:1</LUT><SrcRect", 1)}, "a.vrt|LUT"},
		{"a.vrt", []string{"a.vrt", strings.Replace(plain, "<SrcRect", "<UseMaskBand>true</UseMaskBand><SrcRect", 1)}, "UseMaskBand"},
		{"a.vrt", []string{"a.vrt", strings.Replace(plain, `xSize="25"`, `xSize="12"`, 1)}, "b.tif|resampling|gdalwarp"},
		{"a.vrt", []string{"a.vrt", strings.ReplaceAll(plain, "Complex", "Averaged")}, "AveragedSource"},
		{"a.vrt", []string{"a.vrt", vrtOf(25, sourceOf("/vsizip/a.zip/b.tif", 0))}, "/vsizip/a.zip/b.tif"},
		{"a.vrt", []string{"a.vrt", vrtOf(25, sourceOf(`NETCDF:"a.nc":sst`, 0))}, "a.nc|a part of another file|gdal_translate"},
		{"a.vrt", []string{"a.vrt", vrtOf(1 << 40)}, "a.vrt|past the limit"},
		{"", []string{"a.tif", day, "b.tif", day}, "a.tif and|b.tif cover the same cells"},
		{"", []string{"a.tif", day, "b.tif", fixture(t, "type_i2.tif")}, "b.tif does not fit|<i2"},
		{"", []string{"a.tif", day, "b.tif", fixture(t, "geographic.tif")}, "b.tif does not fit|another CRS"},
		{"", []string{"a.tif", day, "b.tif", fixture(t, "no_georeference.tif")}, "b.tif does not fit|no geotransform"},
		{"", []string{"a.tif", fixture(t, "rotated.tif"), "b.tif", day}, "a.tif cannot be a tile|rotated"},
		{"", []string{"a.tif", day, "b.tif", day, "b.tif.aux.xml", moved("403010,30,0,5325000,0,-30")}, "b.tif does not fit|off the grid"},
		{"", []string{"a.tif", day, "b.tif", day, "b.tif.aux.xml", moved("403000,30.1,0,5325000,0,-30")}, "b.tif does not fit|30.1"},
		{"", []string{"a.tif", day, "b.tif", day, "b.tif.aux.xml", moved("3000403000,30,0,5325000,0,-30")}, "b.tif|past the limit"},
		{"", []string{"a.tif", fixture(t, "nodata_i2.tif"), "b.tif", fixture(t, "type_i2.tif")}, "b.tif does not fit|nodata"},
		{"a.tif", []string{"a.tif", day, "a.tif.aux.xml", "<PAMDataset><SRS>"}, "a.tif.aux.xml|invalid XML"},
		{"a.tif", []string{"a.tif", day, "a.tif.aux.xml", moved("1,2,3")}, "a.tif.aux.xml|3 numbers"},
		{"a.tif", []string{"a.tif", day, "a.tif.aux.xml", `<PAMDataset><Metadata domain="xml:ESRI"><GeodataXform/></Metadata></PAMDataset>`}, "GeodataXform"},
		{"a.tif", []string{"a.tif", day, "a.AUX", "EHFA_HEADER_TAG\x00"}, "a.AUX|Erdas"},
		{"a.tif", []string{"a.tif", day, "a.tif.msk", fixture(t, "type_u1.tif")}, "a.tif.msk|of the image's size"},
		{"a.tif", []string{"a.tif", fixture(t, "no_georeference.tif"), "a.tab", "!table"}, "a.tab|MapInfo"},
		{"a.tif", []string{"a.tif", fixture(t, "no_georeference.tif"), "a.tfw", "1 0 0 x 0 0"}, "a.tfw|not a number"},
	} {
		_, err := open(t, filepath.Join(folderOf(t, c.files...), c.source), dataset.Options{})
		testenv.WantError(t, err, strings.Split(c.causes, "|")...)
	}
}

// manyTiles writes a row of tiles, and row.vrt.
func manyTiles(t *testing.T, count int) string {
	days := []string{fixture(t, "stack/day0.tif"), fixture(t, "stack/day1.tif")}
	var files, sources []string
	for i := range count {
		name := fmt.Sprintf("tile %d#.tif", i)
		files, sources = append(files, name, days[i%2]), append(sources, sourceOf(name, 25*i))
	}
	return folderOf(t, append(files, "row.vrt", vrtOf(25*count, sources...))...)
}

func tileAt(i int) nd.Box { return nd.Box{{Stop: 1}, {Stop: 20}, {Start: 25 * i, Stop: 25*i + 25}} }

func TestALargeVRTOpensItsTilesAsTheyAreReadWithFewDescriptors(t *testing.T) {
	folder := manyTiles(t, 1100)
	testenv.Check(t, os.Remove(folder+"/tile 1099#.tif"))
	descriptors := func() int { return len(testenv.Must(os.ReadDir("/proc/self/fd"))) }
	before := descriptors()
	ds := testenv.Must(open(t, folder+"/row.vrt", dataset.Options{}))
	if reads := ds.Traffic.Reads.Load(); reads > 5 {
		t.Errorf("opening took %d reads", reads)
	}
	v, want := testenv.Must(ds.Variable("band_data")), cellsOf(t, variable(t, folder+"/tile 1#.tif", "band_data", dataset.Options{}))
	testenv.Check(t, os.WriteFile(folder+"/tile 1090#.tif", []byte(fixture(t, "stack/day2.tif")), 0o600))
	for i := 1; i < 1080; i += 2 {
		if got, err := v.Read(t.Context(), tileAt(i)); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("tile %d differs: %v", i, err)
		}
	}
	if more := descriptors() - before; more > 70 {
		t.Errorf("%d more files are open", more)
	}
	_, err := v.Read(t.Context(), tileAt(1090))
	testenv.WantError(t, err, "tile 1090#.tif", store.ErrChanged.Error())
	_, err = v.Read(t.Context(), tileAt(1099))
	testenv.WantError(t, err, "tile 1099#.tif", "not exist")
}

func TestAVRTOnAWebServerReachesOnlyWhatItMay(t *testing.T) {
	folder := manyTiles(t, 70)
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".aux.xml") {
			asked.Add(1)
		}
		if content, err := os.ReadFile(folder + r.URL.Path); err != nil || r.URL.RawQuery != "sig=secret" {
			w.WriteHeader(http.StatusForbidden)
		} else {
			http.ServeContent(w, r, "", longAgo, bytes.NewReader(content))
		}
	}))
	defer server.Close()
	v := variable(t, server.URL+"/row.vrt?sig=secret", "band_data", dataset.Options{})
	if asked.Load() != 0 {
		t.Error("tiles were opened before they were read")
	}
	if !bytes.Equal(cellsOf(t, v), cellsOf(t, variable(t, folder+"/row.vrt", "band_data", dataset.Options{}))) {
		t.Error("the cells differ from those on disk")
	}
	for name, cause := range map[string]string{
		folder + "/tile 0#.tif": "local file", "file://" + folder + "/tile 0#.tif": "local file", "/vsicurl/" + server.URL + "/a.tif?sig=secret": "permission denied",
		"/vsicurl?url=http://host/a.tif&sig=secret": "virtual file systems",
	} {
		testenv.Check(t, os.WriteFile(folder+"/bad.vrt", []byte(vrtOf(25, sourceOf(name, 0))), 0o600))
		_, err := open(t, server.URL+"/bad.vrt?sig=secret", dataset.Options{})
		if testenv.WantError(t, err, cause); strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%v shows the signature", err)
		}
	}
}
