package main

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/nd"
)

// Chunks and types take turns, so that each kernel and each radius meets all chunks and both types.
func init() {
	chunks, types := []string{"1024", "256", "128", "rows"}, []string{"float32", "int16"}
	for i, kernel := range []string{"mean", "max", "std", "gaussian"} {
		for j, radius := range []int{1, 5, 25, 100} {
			register(statistic{kernel, radius}.workload("terrain", chunks[(i+j)%4], types[(i+j+j/2)%2]))
		}
	}
	register(
		statistic{"median", 1}.workload("hill", "rows", "float32"), statistic{"median", 5}.workload("hill", "128", "int16"),
		terrainKernel("slope", "3", "1024", "float32"), terrainKernel("slope", "3", "256", "int16"), terrainKernel("slope", "3", "rows", "float32"),
		terrainKernel("hillshade", "1", "256", "float32"), terrainKernel("hillshade", "1", "128", "int16"), terrainKernel("hillshade", "1", "rows", "int16"))
}

// kernelRounds is the most rounds of these workloads, as there are many.
const kernelRounds = 3

var reliefSides = map[string]int{"terrain": 8192, "hill": 4096}

// A statistic is a kernel on a square.
type statistic struct {
	kernel string
	radius int
}

func (s statistic) sigma() float64 { return float64(s.radius) / 4 }

// workload has the peer read chunks of 1024, its best, whichever halofs reads.
func (s statistic) workload(kind, chunks, dtype string) workload {
	data, best := relief(kind, chunks, dtype), relief(kind, "1024", dtype)
	swept := func(t *trial) error {
		source, out := filepath.Join(t.path(data), "z.zarr"), filepath.Join(t.folder, "out.zarr")
		line := []string{"sweep", source, out, "--float32", "--kernel", s.kernel, "--disc", fmt.Sprint(s.radius)}
		if s.kernel == "gaussian" {
			line = append(line, "--sigma", fmt.Sprint(s.sigma()))
		}
		if _, err := t.command(line...); err != nil {
			return err
		}
		return s.check(t, source, out)
	}
	overlapped := func(t *trial) error {
		source, out := filepath.Join(t.path(best), "z.zarr"), filepath.Join(t.folder, "out.zarr")
		if err := t.python("kernel.py", source, out, s.kernel, fmt.Sprint(s.radius)); err != nil {
			return err
		}
		return s.check(t, source, out)
	}
	peer := side{name: "dask map_overlap, scipy", run: overlapped, must: 2, aim: 4, rounds: kernelRounds}
	if s.kernel == "median" && s.radius > 1 {
		peer.rounds = 1
	}
	return workload{
		name:  fmt.Sprintf("kernel-%s-%03d", s.kernel, s.radius),
		about: fmt.Sprintf("%s at radius %d over %d² cells of %s in chunks of %s, from Zarr to Zarr", s.kernel, s.radius, reliefSides[kind], dtype, chunks),
		data:  []fixture{data, best},
		sides: []side{{name: ours, run: swept, rounds: kernelRounds}, peer},
	}
}

// check holds a result to the statistic's definition, around a corner where chunks meet. SciPy rounds to
// float32 between its passes and invents cells past the edge, so no digests can be compared.
func (s statistic) check(t *trial, source, result string) error {
	const corner, side = 2048, 8
	around := func(width int) nd.Box {
		return slices.Repeat(nd.Box{{Start: corner - side/2 - width, Stop: corner + side/2 + width}}, 2)
	}
	cells, err := readFloats(t, source, around(s.radius))
	if err != nil {
		return err
	}
	got, err := readFloats(t, result, around(0))
	width := 2*s.radius + 1
	for i, value := range got {
		var window []float64
		for row := range width {
			window = append(window, cells[(i/side+row)*(side+width-1)+i%side:][:width]...)
		}
		if want := s.of(window); !(math.Abs(value-want) < 1e-3) {
			return fmt.Errorf("a cell is %v, but its %s is %v", value, s.kernel, want)
		}
	}
	t.Digest = "as defined"
	return err
}

func (s statistic) of(window []float64) float64 {
	switch s.kernel {
	case "max":
		return slices.Max(window)
	case "median":
		return middle(window)
	}
	var weights, sum, squares float64
	for i, value := range window {
		weight, width := 1.0, 2*s.radius+1
		if s.kernel == "gaussian" {
			weight = math.Exp(-math.Pow(math.Hypot(float64(i/width-s.radius), float64(i%width-s.radius))/s.sigma(), 2) / 2)
		}
		weights, sum, squares = weights+weight, sum+weight*value, squares+weight*value*value
	}
	if s.kernel == "std" {
		return math.Sqrt(max(squares/weights-math.Pow(sum/weights, 2), 0))
	}
	return sum / weights
}

// readFloats reads a part of a source's largest variable.
func readFloats(t *trial, path string, box nd.Box) ([]float64, error) {
	ds, err := dataset.Open(t.ctx, path, dataset.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { _ = ds.Close() }()
	v := slices.MaxFunc(ds.Variables, func(a, b *dataset.Variable) int { return nd.Cells(a.Shape()) - nd.Cells(b.Shape()) })
	return v.ReadFloats(t.ctx, slices.Concat(nd.Whole(v.Shape()[:len(v.Dims)-len(box)]), box))
}

// digestOfMean is for results that agree only to a few digits.
func (t *trial) digestOfMean(result string, box nd.Box) error {
	cells, err := readFloats(t, result, box)
	var sum float64
	for _, cell := range cells {
		sum += cell
	}
	t.Digest = fmt.Sprintf("%.2f", sum/float64(len(cells)))
	return err
}

// terrainKernel gives gdaldem both cores to compress with, and the level and predictor that halofs has for the result's type.
func terrainKernel(kernel, predictor, chunks, dtype string) workload {
	data := relief("terrain", chunks, dtype)
	sample := nd.Box{{Start: 1000, Stop: 1050}, {Start: 1000, Stop: 1050}} // GDAL adds heights in float32.
	return workload{
		name:  fmt.Sprintf("kernel-%s-%s", kernel, chunks),
		about: fmt.Sprintf("%s over 8192² cells of %s in chunks of %s, from a GeoTIFF to one with deflate", kernel, dtype, chunks),
		data:  []fixture{data},
		sides: []side{
			{name: ours, rounds: kernelRounds, run: func(t *trial) error {
				out := filepath.Join(t.folder, "out.tif")
				if _, err := t.command("sweep", filepath.Join(t.path(data), "z.tif"), out, "--float32", "--kernel", kernel); err != nil {
					return err
				}
				return t.digestOfMean(out, sample)
			}},
			{name: "gdaldem", must: 2, aim: 3, rounds: kernelRounds, run: func(t *trial) error {
				out := filepath.Join(t.folder, "out.tif")
				line := []string{"gdaldem", kernel, "-q", filepath.Join(t.path(data), "z.tif"), out}
				for _, option := range []string{"TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "PREDICTOR=" + predictor, "NUM_THREADS=ALL_CPUS"} {
					line = append(line, "-co", option)
				}
				if _, err := t.timed(line); err != nil {
					return err
				}
				return t.digestOfMean(out, sample)
			}},
		},
	}
}
