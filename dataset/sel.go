package dataset

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
)

// pickValues evaluates one --sel, and gives the dimension that it cuts.
func (d *Dataset) pickValues(ctx context.Context, a assignment, clocks []clock) (string, *pick, error) {
	low, high, isRange := strings.Cut(a.value, "..")
	if !isRange {
		high = low
	}
	ends := [2]string{strings.TrimSpace(low), strings.TrimSpace(high)}
	if ends == [2]string{} || strings.Contains(a.value, "...") {
		return "", nil, fmt.Errorf("give a value or a range, such as %s=30..50", a.name)
	}
	c := d.byName[a.name]
	if at := slices.IndexFunc(clocks, func(k clock) bool { return k.dim == a.name }); at >= 0 && clocks[at].coordinate != nil {
		c = clocks[at].coordinate
	}
	switch {
	case c == nil || len(c.Dims) == 0:
		return "", nil, option.Errorf("dimension %s has no coordinate; --isel takes indices", a.name)
	case len(c.Dims) > 1:
		return "", nil, option.Errorf("%s varies along %s, and a range of it is no rectangle; cut those with --isel", a.name, listNames(c.Dims))
	case c.Chunks[0].Len() == 0:
		return "", nil, fmt.Errorf("that selects nothing: %s is empty", a.name)
	}
	p := &pick{coordinate: c.Name}
	var err error
	switch {
	case hasDates(c) || c.DType.Kind == array.Timedelta:
		p.runs, err = d.pickTimes(ctx, c, ends)
	case !c.DType.IsNumber():
		p.runs, err = pickTexts(ctx, c, ends)
	case d.isLongitudeAxis(c) && ends[0] != "" && ends[1] != "":
		err = d.pickLongitudes(ctx, c, ends, p)
	case c.DType == array.Int64 && !c.Packed():
		p.runs, err = pickIntegers(ctx, c, ends, strconv.ParseInt)
	case c.DType == array.Uint64 && !c.Packed():
		p.runs, err = pickIntegers(ctx, c, ends, strconv.ParseUint)
	default:
		p.runs, err = pickNumbers(ctx, c, ends)
	}
	return c.Dims[0], p, err
}

func nothingIn(c *Variable, first, last any) error {
	return fmt.Errorf("that selects nothing: %s runs from %v to %v", c.Name, first, last)
}

// pickTimes takes each end for the whole period that it names, so that 2021-03 is all of March.
func (d *Dataset) pickTimes(ctx context.Context, c *Variable, ends [2]string) (nd.Runs, error) {
	axis, err := d.readTimeAxis(ctx, c.Dims[0], c.Chunks[0].Len(), c)
	if err != nil {
		return nil, err
	}
	var firsts, lasts []Instant
	for _, end := range ends {
		var first, last Instant
		if end != "" {
			if first, last, err = axis.parsePeriod(end); err != nil {
				return nil, err
			}
		}
		firsts, lasts = append(firsts, first), append(lasts, last)
	}
	low, high := firsts[0], lasts[1]
	if low.offset != nil && high.offset != nil && low.offset.Cmp(high.offset) > 0 {
		low, high = firsts[1], lasts[0]
	}
	early := func(level int) bool { return low.offset != nil && axis.Compare(level, low) < 0 }
	late := func(level int) bool { return high.offset != nil && axis.Compare(level, high) > 0 }
	var runs nd.Runs
	if axis.Disorder != nil {
		for level, offset := range axis.Offsets {
			if !math.IsNaN(offset) && !early(level) && !late(level) {
				runs = runs.Append(level)
			}
		}
	} else {
		if axis.Descending {
			early, late = late, early
		}
		kept := nd.Range{Start: sort.Search(axis.Len, func(level int) bool { return !early(level) }), Stop: sort.Search(axis.Len, late)}
		if kept.Len() > 0 {
			runs = nd.Runs{kept}
		}
	}
	if runs == nil {
		return nil, nothingIn(c, axis.Label(0), axis.Label(axis.Len-1))
	}
	return runs, nil
}

// pickWithin keeps the indices whose values lie between two ends, in either order. It
// reads a chunk at a time, because a cell axis may be very long.
func pickWithin[T cmp.Ordered](ctx context.Context, c *Variable, low, high T, decode func(cells []byte) []T) (nd.Runs, error) {
	var runs nd.Runs
	var extremes []T
	for chunk := range c.Chunks[0].Count() {
		indices := c.Chunks[0].Chunk(chunk)
		cells, err := c.readCoordinate(ctx, nd.Box{indices})
		if err != nil {
			return nil, err
		}
		for i, value := range decode(cells) {
			switch {
			case low <= value && value <= high:
				runs = runs.Append(indices.Start + i)
			case !(value < low || value > high): // NaN
			case extremes == nil:
				extremes = []T{value, value}
			default:
				extremes[0], extremes[1] = min(extremes[0], value), max(extremes[1], value)
			}
		}
	}
	switch {
	case runs != nil:
		return runs, nil
	case extremes == nil:
		return nil, fmt.Errorf("that selects nothing: every value of %s is missing", c.Name)
	}
	return nil, nothingIn(c, extremes[0], extremes[1])
}

func parseEnds(ends [2]string) (low, high float64, err error) {
	numbers := [2]float64{math.Inf(-1), math.Inf(1)}
	for i, end := range ends {
		if end == "" {
			continue
		}
		number, err := parseNumber(end)
		if err != nil {
			return 0, 0, fmt.Errorf("%w; a range is written 30..50", err)
		}
		numbers[i], _ = number.Float64()
	}
	return numbers[0], numbers[1], nil
}

func pickNumbers(ctx context.Context, c *Variable, ends [2]string) (nd.Runs, error) {
	low, high, err := parseEnds(ends)
	if err != nil {
		return nil, err
	}
	low, high = min(low, high), max(low, high)
	return pickWithin(ctx, c, low-c.rounding(low), high+c.rounding(high), func(cells []byte) []float64 {
		values := c.encoding().Coordinates(cells)
		toDegrees(c, values)
		return values
	})
}

// pickIntegers keeps all 64 bits of ids. Other ends, such as fractions, are compared as floats.
func pickIntegers[T int64 | uint64](ctx context.Context, c *Variable, ends [2]string, parse func(string, int, int) (T, error)) (nd.Runs, error) {
	numbers := [2]T{0, ^T(0)}
	if numbers[1] < 0 {
		numbers[0] = numbers[1] << 63
		numbers[1] = ^numbers[0]
	}
	for i, end := range ends {
		if number, err := parse(end, 10, 64); err == nil {
			numbers[i] = number
		} else if end != "" {
			return pickNumbers(ctx, c, ends)
		}
	}
	return pickWithin(ctx, c, min(numbers[0], numbers[1]), max(numbers[0], numbers[1]), array.As[T])
}

// pickTexts picks names, such as those of stations.
func pickTexts(ctx context.Context, c *Variable, ends [2]string) (nd.Runs, error) {
	if c.DType.Kind != array.Bytes && c.DType.Kind != array.UTF32 {
		return nil, option.Errorf("%s holds %s; --isel takes indices", c.Name, c.DType)
	}
	ends[1] = cmp.Or(ends[1], "\xff")
	return pickWithin(ctx, c, min(ends[0], ends[1]), max(ends[0], ends[1]), func(cells []byte) []string {
		var texts []string
		for cell := range slices.Chunk(cells, max(c.DType.Size, 1)) {
			text := string(cell)
			if c.DType.Kind == array.UTF32 {
				text = string(array.As[int32](cell))
			}
			texts = append(texts, strings.TrimRight(text, "\x00 "))
		}
		return texts
	})
}
