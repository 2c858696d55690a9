package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A case is a cliff if halofs takes more than this many times its peer's time, beyond an allowance for starting.
const (
	cliffRatio    = 2
	startSeconds  = 0.1
	nearbyLatency = 5 * time.Millisecond
)

// A drawnCase is a source, a way to read it and an interface that nobody has tuned to.
type drawnCase struct {
	format, chunking, access, way string
	shape, chunks                 [3]int // time, y and x; a GeoTIFF has bands for times
	variables                     int
}

// drawCliffs gives the same cases for the same seed.
func drawCliffs(count int, seed uint64) []workload {
	drawn := make([]workload, count)
	for i := range drawn {
		drawn[i] = drawCase(rand.New(rand.NewPCG(seed, uint64(i)))).workload(fmt.Sprintf("cliff-%d.%d", seed, i))
	}
	return drawn
}

func drawCase(random *rand.Rand) drawnCase {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	about := func(n int) int { return n*3/4 + random.IntN(n/2+1) }
	c := drawnCase{
		format:    pick("zarr2", "zarr3", "shards", "netcdf", "geotiff", "remote"),
		chunking:  pick("tiny", "huge", "rows", "long", "many"),
		access:    pick("whole", "levels", "point", "box", "tiles"),
		way:       pick("nc", "zarr", "npy", "python", "sweep"),
		shape:     [3]int{about(12), about(180), about(240)},
		variables: 1,
	}
	if pick("small", "large") == "large" {
		c.shape = [3]int{about(24), about(600), about(800)}
	}
	if c.format == "geotiff" { // It has one variable, and no time axis to give it a series.
		c.chunking, c.way = pick("tiny", "huge", "rows", "long"), pick("nc", "python", "sweep")
	}
	levels, rows, columns := c.shape[0], c.shape[1], c.shape[2]
	switch c.chunking {
	case "tiny":
		c.chunks = [3]int{1, about(40), about(40)}
	case "huge":
		c.chunks = c.shape
	case "rows":
		c.chunks = [3]int{1, 1, columns}
	case "long":
		c.chunks = [3]int{levels, about(24), about(24)}
	case "many":
		c.shape, c.variables = [3]int{levels, rows / 8, columns / 8}, about(60)
		c.chunks = [3]int{1, c.shape[1], c.shape[2]}
	}
	if c.way == "sweep" {
		c.access = "max"
	}
	return c
}

func (c drawnCase) fixture() fixture {
	list := func(sizes [3]int) string { return fmt.Sprintf("%dx%dx%d", sizes[0], sizes[1], sizes[2]) }
	args := []string{c.format, list(c.shape), list(c.chunks), strconv.Itoa(c.variables)}
	suffix, isFile := map[string]string{"netcdf": ".nc", "geotiff": ".tif"}[c.format]
	if !isFile {
		suffix = ".zarr"
	}
	return fixture{"cliff-" + strings.Join(args, "-") + suffix, "make_cliff.py", args}
}

func (c drawnCase) workload(name string) workload {
	const peer = "the format's own library"
	w := workload{
		name:  name,
		about: fmt.Sprintf("%s through %s, on %s %v in chunks of %v, variables: %d", c.access, c.way, c.format, c.shape, c.chunks, c.variables),
		data:  []fixture{c.fixture()},
		sides: []side{{name: ours, run: c.on(c.throughHalofs)}, {name: peer, run: c.on(c.reader("peer"))}},
		checks: []check{{about: "time over the peer's, beyond 0.1 s", atMost: cliffRatio, value: func(sides map[string]figures) float64 {
			return max(median(ours, seconds)(sides)-startSeconds, 0) / median(peer, seconds)(sides)
		}}},
	}
	// zarr-python takes far longer over a chunk than netCDF-C, which in turn looks at every variable to measure a record dimension.
	if c.format == "netcdf" && (c.way == "zarr" || c.way == "nc" && c.variables > 1) {
		const floor = "the same reader on a copy of the view"
		w.sides = append(w.sides, side{name: floor, run: c.on(c.onCopy), rounds: 1})
		w.checks = append(w.checks, check{about: "time with no mount in between, over the peer's", value: median(floor, seconds).over(median(peer, seconds))})
	}
	return w
}

func (c drawnCase) onCopy(t *trial, source string) error {
	line, err := t.halofs(t.ctx, "run", source, "--", "cp", "-r", "--no-preserve=mode", "{}/time/series."+c.way, t.folder+"/time")
	if err == nil {
		err = os.Mkdir(t.folder+"/time", 0o755)
	}
	if err == nil {
		_, err = output(exec.CommandContext(t.ctx, line[0], line[1:]...))
	}
	if err != nil {
		return err
	}
	return c.reader(c.way)(t, t.folder)
}

// on gives a side the source's path, or its URL on a loopback server.
func (c drawnCase) on(run func(t *trial, source string) error) func(*trial) error {
	return func(t *trial) error {
		if c.format != "remote" {
			return run(t, t.path(c.fixture()))
		}
		files := http.FileServer(http.Dir(t.path(c.fixture())))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(nearbyLatency)
			files.ServeHTTP(w, r)
		}))
		defer server.Close()
		return run(t, server.URL)
	}
}

func (c drawnCase) reader(way string) func(t *trial, source string) error {
	return func(t *trial, source string) error {
		return t.python("cliff.py", source, way, c.access, strconv.Itoa(c.variables), filepath.Join(t.folder, "out.zarr"))
	}
}

// throughHalofs counts the time that halofs takes to start, as the peer's includes opening the source.
func (c drawnCase) throughHalofs(t *trial, source string) error {
	switch c.way {
	case "python":
		return t.withPackage("cliff.py", source, c.way, c.access, strconv.Itoa(c.variables), "")
	case "sweep":
		out, variable := filepath.Join(t.folder, "out.zarr"), "v0"
		if c.format == "geotiff" {
			variable = "band_data"
		}
		if _, err := t.command("sweep", source, out, "--var", variable, "--name", "max", "--kernel", "max"); err != nil {
			return err
		}
		return t.digestBy("cliff.py", "", "digest", "", "", out)
	}
	mountpoint, err := t.mount(source)
	if err == nil {
		err = c.reader(c.way)(t, mountpoint)
	}
	t.Figures[seconds] += t.Figures[mountSeconds]
	return err
}
