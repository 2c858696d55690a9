package subset

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/dataset/internal/names"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/cf/place"
	"github.com/halofs/halofs/internal/cf/timeaxis"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/nd"
)

// splitRange gives both ends, which are equal for a single value, and "" where a range is open.
func splitRange(a names.Assignment) ([2]string, error) {
	low, high, isRange := strings.Cut(a.Value, "..")
	if !isRange {
		high = low
	}
	ends := [2]string{strings.TrimSpace(low), strings.TrimSpace(high)}
	if ends == [2]string{} || strings.Contains(a.Value, "...") {
		return ends, fmt.Errorf("give a value or a range, such as %s=30..50", a.Name)
	}
	return ends, nil
}

// pickValues evaluates one --sel, and gives the dimension that it cuts.
func pickValues(ctx context.Context, g *cf.Group, finder *place.Finder, a names.Assignment, times []cf.TimeDim) (string, *pick, error) {
	ends, err := splitRange(a)
	if err != nil {
		return "", nil, err
	}
	c := g.Array(a.Name)
	if at := slices.IndexFunc(times, func(t cf.TimeDim) bool { return t.Name == a.Name }); at >= 0 {
		c = cmp.Or(times[at].Coordinate, c)
	}
	switch {
	case c == nil || len(c.Dims) == 0:
		return "", nil, option.Errorf("dimension %s has no coordinate; --isel takes indices", a.Name)
	case len(c.Dims) > 1:
		return "", nil, option.Errorf("%s varies along %s, and a range of it is no rectangle; cut those with --isel", a.Name, quote.List(c.Dims))
	case c.Chunks[0].Len() == 0:
		return "", nil, fmt.Errorf("that selects nothing: %s is empty", a.Name)
	}
	p := &pick{coordinate: c.Name}
	finder.FindFlat(ctx, c.Dims...)
	switch {
	case cf.HasDates(c) || c.DType.Kind == array.Timedelta:
		p.runs, err = pickTimes(ctx, g, c, ends)
	case !c.DType.IsNumber():
		p.runs, err = pickTexts(ctx, c, ends)
	case place.IsLongitudeAxis(g, c) && !finder.Flat[c.Name] && ends[0] != "" && ends[1] != "":
		err = pickLongitudes(ctx, g, c, ends, p)
	case c.DType == array.Int64 && !packing.Of(c).Packed():
		p.runs, err = pickIntegers(ctx, c, ends, strconv.ParseInt)
	case c.DType == array.Uint64 && !packing.Of(c).Packed():
		p.runs, err = pickIntegers(ctx, c, ends, strconv.ParseUint)
	default:
		p.runs, err = pickNumbers(ctx, c, ends)
	}
	return c.Dims[0], p, err
}

func nothingIn(c *array.Array, first, last any) error {
	return fmt.Errorf("that selects nothing: %s runs from %v to %v", c.Name, asTyped(c, first), asTyped(c, last))
}

func fallsBetween(c *array.Array, before, after any) error {
	return fmt.Errorf("that selects nothing: the nearest values of %s are %v and %v", c.Name, asTyped(c, before), asTyped(c, after))
}

// asTyped spells a number with just the digits that select it.
func asTyped(c *array.Array, value any) any {
	number, isNumber := value.(float64)
	switch {
	case !isNumber:
		return value
	case packing.Of(c).IsNarrow():
		return strconv.FormatFloat(number, 'f', -1, 32)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'g', 15, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func pickTimes(ctx context.Context, g *cf.Group, c *array.Array, ends [2]string) (nd.Runs, error) {
	axis, _, err := timeaxis.Read(ctx, g, cf.TimeDim{Name: c.Dims[0], Len: c.Chunks[0].Len(), Coordinate: c})
	if err != nil {
		return nil, err
	}
	runs, err := axis.Between(ends)
	if err != nil || runs != nil {
		return runs, err
	}
	if earlier, _ := axis.Between([2]string{"", ends[0]}); axis.Disorder == nil && earlier != nil && earlier.Len() < axis.Len {
		before, after := earlier[0].Stop-1, earlier[0].Stop
		if axis.Descending {
			before, after = earlier[0].Start, earlier[0].Start-1
		}
		return nil, fallsBetween(c, axis.Label(before), axis.Label(after))
	}
	return nil, nothingIn(c, axis.Label(0), axis.Label(axis.Len-1))
}

// pickWithin keeps the indices whose values lie between two ends, in either order. It
// reads a chunk at a time, because a cell axis may be very long.
func pickWithin[T cmp.Ordered](ctx context.Context, c *array.Array, low, high T, decode func(cells []byte) []T) (nd.Runs, error) {
	var runs nd.Runs
	var below, above []T // the least and the greatest on each side
	for chunk := range c.Chunks[0].Count() {
		indices := c.Chunks[0].Chunk(chunk)
		cells, err := cf.ReadCells(ctx, c, nd.Box{indices})
		if err != nil {
			return nil, err
		}
		for i, value := range decode(cells) {
			switch {
			case low <= value && value <= high:
				runs = runs.Append(indices.Start + i)
			case value < low:
				below = including(below, value)
			case value > high:
				above = including(above, value)
			}
		}
	}
	switch all := slices.Concat(below, above); {
	case runs != nil:
		return runs, nil
	case len(all) == 0:
		return nil, fmt.Errorf("that selects nothing: every value of %s is missing", c.Name)
	case len(all) == 2:
		return nil, nothingIn(c, all[0], all[1])
	}
	return nil, fallsBetween(c, below[1], above[0])
}

func including[T cmp.Ordered](extremes []T, value T) []T {
	if extremes == nil {
		return []T{value, value}
	}
	extremes[0], extremes[1] = min(extremes[0], value), max(extremes[1], value)
	return extremes
}

func parseEnds(ends [2]string) (low, high float64, err error) {
	numbers := [2]float64{math.Inf(-1), math.Inf(1)}
	for i, end := range ends {
		if end == "" {
			continue
		}
		if numbers[i], err = strconv.ParseFloat(strings.ReplaceAll(end, "\u2212", "-"), 64); err != nil || math.IsNaN(numbers[i]) || math.IsInf(numbers[i], 0) {
			return 0, 0, fmt.Errorf("%q is not a number; a range is written 30..50", end)
		}
	}
	return numbers[0], numbers[1], nil
}

func pickNumbers(ctx context.Context, c *array.Array, ends [2]string) (nd.Runs, error) {
	low, high, err := parseEnds(ends)
	if err != nil {
		return nil, err
	}
	low, high = min(low, high), max(low, high)
	return pickWithin(ctx, c, low-cf.Rounding(c, low), high+cf.Rounding(c, high), func(cells []byte) []float64 {
		values := packing.Of(c).Coordinates(cells)
		cf.ToDegrees(c, values)
		return values
	})
}

// pickIntegers keeps all 64 bits of ids. Other ends, such as fractions, are compared as floats.
func pickIntegers[T int64 | uint64](ctx context.Context, c *array.Array, ends [2]string, parse func(string, int, int) (T, error)) (nd.Runs, error) {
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
func pickTexts(ctx context.Context, c *array.Array, ends [2]string) (nd.Runs, error) {
	if c.DType.Kind != array.Bytes && c.DType.Kind != array.UTF32 {
		return nil, option.Errorf("%s holds %s; --isel takes indices", c.Name, c.DType)
	}
	ends[1] = cmp.Or(ends[1], "\xff")
	return pickWithin(ctx, c, min(ends[0], ends[1]), max(ends[0], ends[1]), func(cells []byte) []string {
		var texts []string
		for cell := range slices.Chunk(cells, max(c.DType.Size, 1)) {
			texts = append(texts, cf.Label(c.DType, cell))
		}
		return texts
	})
}
