package sweep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/source/npy"
	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/focal"
	"github.com/halofs/halofs/sweep/internal/matrix"
	"github.com/halofs/halofs/sweep/internal/outdir"
)

// mostWeightBytes leaves room for the most weights as numpy.savetxt spells them.
const mostWeightBytes = 32 << 20

// WeightsOf makes weights of rows of numbers.
func WeightsOf(rows ...[]float64) Block {
	shape := []int{len(rows), 0}
	for _, row := range rows {
		shape[1] = max(shape[1], len(row))
	}
	return Block{Shape: shape, DType: array.Float64, Cells: array.BytesOf(slices.Concat(rows...))}
}

// ReadWeights reads convolve's weights from a .npy file, or from text with a row on each line.
func ReadWeights(ctx context.Context, path string) (Block, error) {
	file, err := os.Open(path)
	if err != nil {
		return Block{}, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, mostWeightBytes+1))
	if err != nil {
		return Block{}, err
	}
	weights, err := parseWeights(ctx, data)
	if err == nil {
		err = checkWeights(weights)
	}
	if err != nil {
		return Block{}, fmt.Errorf("%s: %w", path, err)
	}
	return weights, nil
}

func parseWeights(ctx context.Context, data []byte) (Block, error) {
	if len(data) > mostWeightBytes {
		return Block{}, fmt.Errorf("it is past the limit of %d MiB for weights", mostWeightBytes>>20)
	}
	if !bytes.HasPrefix(data, []byte("\x93NUMPY")) {
		rows, err := matrix.Parse(data)
		return WeightsOf(rows...), err
	}
	source, err := npy.Open(ctx, ranged.Section{SectionReader: io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))})
	if err != nil {
		return Block{}, err
	}
	group, err := source.Group(ctx, "")
	if err != nil {
		return Block{}, err
	}
	a := group.Arrays[0]
	if nd.Cells(a.Shape()) > len(data) {
		return Block{}, errors.New("the file is cut short")
	}
	cells, err := a.ReadAll(ctx)
	return Block{Shape: a.Shape(), DType: a.DType, Cells: cells}, err
}

func checkWeights(weights Block) error {
	switch count := nd.Cells(weights.Shape); {
	case !weights.DType.IsNumber() && weights.DType.Kind != array.Bool:
		return fmt.Errorf("weights must be real numbers, not %s", weights.DType)
	case count*weights.DType.Size != len(weights.Cells) || len(weights.Shape) == 0 || slices.Min(weights.Shape) < 1:
		return fmt.Errorf("%d weights do not make an array of shape %v", len(weights.Cells)/weights.DType.Size, weights.Shape)
	case count > focal.MaxListed:
		return fmt.Errorf("%d weights are past the limit of %d", count, focal.MaxListed)
	}
	numbers := weights.Floats()
	if i := slices.IndexFunc(numbers, func(weight float64) bool { return math.IsNaN(weight - weight) }); i >= 0 {
		return fmt.Errorf("the weight at %v is %v: give 0 for a cell that does not count", nd.Unravel(i, weights.Shape), numbers[i])
	}
	if !slices.ContainsFunc(numbers, func(weight float64) bool { return weight != 0 }) {
		return errors.New("all weights are 0")
	}
	return nil
}

// weightShape returns the length of some weights along each of the variable's dimensions.
func (s *Sweep) weightShape(lengths []int) ([]int, error) {
	var along, space []int
	for typed, width := range s.options.Space.HaloAlong {
		if name, _ := s.ds.Dimension(typed); width > 0 {
			along = append(along, slices.Index(s.variable.Dims, name))
		}
	}
	if s.variable.Space.IsRaster() {
		space = s.variable.Space.Dims
	}
	dims := slices.Sorted(slices.Values(slices.Concat(along, space)))
	switch count := nd.Cells(lengths); {
	case len(along) == 1 && len(lengths) <= 2 && slices.Max(lengths) == count:
		dims, lengths = along, []int{count}
	case along == nil && space != nil && len(lengths) == 1:
		lengths = []int{1, count}
	case dims == nil:
		return nil, option.Errorf("%s has no rows and columns, so convolve needs --halo-along, and weights along that dimension", s.variable.Name)
	case len(lengths) != len(dims):
		var names []string
		for _, d := range dims {
			names = append(names, s.variable.Dims[d])
		}
		return nil, option.Errorf("the weights have shape %v, but need one dimension for each of %v: those in space, and those of --halo-along", lengths, names)
	}
	shape := slices.Repeat([]int{1}, len(s.variable.Dims))
	for k, d := range dims {
		shape[d] = lengths[k]
	}
	return shape, nil
}

func (s *Sweep) makeConvolution(j *focalJob, weights Block) error {
	shape, err := s.weightShape(weights.Shape)
	if err != nil {
		return err
	}
	// A convolution turns its weights round. Of an even number, scipy.ndimage takes the later of the middle two for the centre.
	reach, radius := make(nd.Box, len(shape)), 0
	for d, length := range shape {
		if reach[d] = (nd.Range{Start: -(length - 1) / 2, Stop: length/2 + 1}); slices.Contains(s.variable.Space.Dims, d) {
			radius = max(radius, length/2)
		}
	}
	if radius > focal.MaxRadius {
		return fmt.Errorf("weights of shape %v reach past the limit of %d rings for a kernel", weights.Shape, focal.MaxRadius)
	}
	numbers := weights.Floats()
	j.stencil = Disc(radius)
	j.settings["weights"] = fmt.Sprintf("shape %v, digest %s", shape, outdir.Digest(string(array.BytesOf(numbers))))
	j.units = unitsAfter(kindOfSum(numbers), j.units)

	slices.Reverse(numbers)
	j.kernel = func(w *focal.Window, _ *focalTile) focal.Kernel { return focal.Weighted(w, numbers) }
	j.window = func(spec planner.Spec) (*focal.Window, error) {
		for d, length := range shape {
			if width := spec.Width(d); width < length/2 {
				return nil, option.Errorf("%d weights along %s need --halo-along %[2]s=%d, not %d", length, s.variable.Dims[d], length/2, width)
			}
		}
		return focal.NewBox(spec, reach), nil
	}
	return nil
}

// kindOfSum is the statistic whose units a weighted sum has.
func kindOfSum(weights []float64) string {
	var sum float64
	for _, weight := range weights {
		sum += weight
	}
	const typed = 1e-3 // as nine times 0.1111 is 1
	switch {
	case math.Abs(sum-1) < typed:
		return "mean"
	case math.Abs(sum) < typed:
		return "maxdiff"
	}
	return "sum"
}
