package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
	"github.com/halofs/halofs/nd"
)

// A layout is a source of one float32 variable, v. Its shapes and boxes are along time, depth, y and x, in whichever order it is stored.
type layout struct {
	Name         string
	Shape, Chunk []int
	Shards       []int    `json:",omitempty"`
	Order        []string `json:",omitempty"`
	Files        int      // a series of so many NetCDF files, or 0 for Zarr
	Cropped      []int    `json:",omitempty"` // what a subset leaves out at the start of each dimension
	most         int      // chunks decoded for each that is needed
}

// A job is a reading of boxes, one after another, on a mount of its own.
type job struct {
	Reader, Path string
	Boxes        []nd.Box
	About        string
	mount        *mounttest.Mounted
}

func at(i int) nd.Range { return nd.Range{Start: i, Stop: i + 1} }

func (l layout) selections() map[string][]nd.Box {
	all := nd.Whole(l.Shape)
	for d, start := range l.Cropped {
		all[d].Stop -= start
	}
	time, depth, rows, columns := all[0], at(all[1].Stop/2), all[2].Stop, all[3].Stop
	y, x := nd.Range{Start: rows/2 - 9, Stop: rows/2 + 9}, nd.Range{Start: columns / 7, Stop: columns * 5 / 8}
	var stations []nd.Box
	for i := range 12 {
		stations = append(stations, nd.Box{time, depth, at(rows * (i * 5 % 12) / 12), at(columns * i / 12)})
	}
	return map[string][]nd.Box{
		"a point's series":    {{time, depth, at(rows - 1), at(columns / 2)}},
		"a box's series":      {{time, depth, y, x}},
		"a box at one time":   {{at(2), depth, y, x}},
		"one depth":           {{time, depth, all[2], all[3]}},
		"a depth at one time": {{at(2), depth, all[2], all[3]}},
		"stations":            stations,
	}
}

// under counts the source chunks under some boxes.
func (l layout) under(boxes []nd.Box) int {
	chunks := map[string]bool{}
	for _, box := range boxes {
		box = slices.Clone(box)
		for d, start := range l.Cropped {
			box[d] = nd.Range{Start: box[d].Start + start, Stop: box[d].Stop + start}
		}
		for index := range nd.RegularGrid(l.Shape, l.Chunk).Cover(box).Indices() {
			chunks[fmt.Sprint(index)] = true
		}
	}
	return len(chunks)
}

func (l layout) jobs(t *testing.T, source string) (jobs []job) {
	var flags []string
	for d, start := range l.Cropped {
		flags = append(flags, fmt.Sprintf("--isel=%s=%d:", []string{"time", "depth", "lat", "lon"}[d], start))
	}
	for about, boxes := range l.selections() {
		add := func(reader, path string) {
			m := mounttest.Mount(t, source, flags...)
			jobs = append(jobs, job{reader, m.Path(path), boxes, fmt.Sprintf("%s through %s in %s", about, path, reader), m})
		}
		add("netCDF4", "time/series.nc")
		add("h5netcdf", "time/series.nc")
		add("zarr", "time/series.zarr")
		if len(boxes) == 1 && boxes[0][0].Len() > 1 {
			add("ncks", "time/series.nc")
		}
		if boxes[0][0].Len() == 1 {
			add("netCDF4", "time/levels/000002.nc")
		}
		if l.Order != nil {
			continue // CDO and GDAL take the last two dimensions for the plane.
		}
		if boxes[0][2].Start == 0 && len(boxes) == 1 { // CDO reads whole planes, whatever it keeps of them.
			add("cdo", "time/series.nc")
		}
		if about != "one depth" {
			add("gdal", "dataset.nc")
		}
	}
	return jobs
}

func TestUnchangedProgramsDecodeOnlyTheChunksThatTheyTouch(t *testing.T) {
	const script = "testdata/selections.py"
	python := testenv.Python(t, "xarray", "zarr", "netCDF4", "h5netcdf")
	for _, tool := range []string{"ncks", "cdo", "gdal_translate", "gdallocationinfo"} {
		testenv.Tool(t, tool)
	}
	for _, l := range []layout{
		{Name: "wide", Shape: []int{5, 1, 500, 2000}, Chunk: []int{1, 1, 256, 256}, most: 1},
		{Name: "deep", Shape: []int{4, 9, 300, 450}, Chunk: []int{1, 4, 128, 128}, most: 1},
		{Name: "sharded", Shape: []int{4, 2, 512, 1024}, Chunk: []int{1, 1, 256, 256}, Shards: []int{2, 2, 512, 512}, most: 1},
		{Name: "long in time", Shape: []int{100, 1, 120, 240}, Chunk: []int{42, 1, 40, 40}, most: 1},
		{Name: "time last", Shape: []int{64, 1, 96, 160}, Chunk: []int{64, 1, 32, 32}, Order: []string{"depth", "lat", "lon", "time"}, most: 1},
		{Name: "files", Shape: []int{9, 1, 256, 640}, Chunk: []int{2, 1, 128, 256}, Files: 3, most: 1},
		{Name: "tiny", Shape: []int{5, 3, 100, 210}, Chunk: []int{1, 1, 20, 30}, most: 4},
		{Name: "cropped", Shape: []int{6, 5, 400, 700}, Chunk: []int{2, 2, 128, 128}, Cropped: []int{1, 1, 37, 51}, most: 4},
	} {
		t.Run(l.Name, func(t *testing.T) {
			folder := t.TempDir()
			source, described := filepath.Join(folder, "source"), string(testenv.Must(json.Marshal(l)))
			testenv.Run(t, python, script, "write", described, source)
			jobs, list := l.jobs(t, source), filepath.Join(folder, "jobs.json")
			testenv.Check(t, os.WriteFile(list, testenv.Must(json.Marshal(jobs)), 0o600))
			testenv.Run(t, python, script, "read", described, list)
			for _, j := range jobs {
				if got, need := int(j.mount.Stats().ChunksDecoded), l.under(j.Boxes); got < need || got > l.most*need {
					t.Errorf("%s decoded %d chunks, and needs %d", j.About, got, need)
				}
			}
		})
	}
}
