package dataset

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/dataset/calendar"
	"github.com/halofs/halofs/dataset/packing"
	"github.com/halofs/halofs/nd"
)

// maxLevels bounds a time axis, whose coordinate is held in memory.
const maxLevels = 1 << 25

// TimeAxis is one dimension that a clock runs along.
type TimeAxis struct {
	Dim        string
	Coordinate *Variable // nil if the dimension has none; then levels count from 0
	Len        int
	// Offsets is each level's time in Units, NaN if missing. It
	// rounds large integers, which Compare and Weight do not.
	Offsets []float64
	// Units is nil on an axis with no dates, whose times are plain numbers.
	Units      *calendar.Units
	Descending bool
	// Disorder names the first time that is missing, repeated or out of order.
	Disorder error

	exact     []int64 // the offsets, where a float64 may not hold them
	narrow    bool    // the coordinate is float32
	precision int64   // the nanoseconds that dates are rounded to
}

// Instant is a time on one axis, as Parse gives it.
type Instant struct{ offset *big.Rat }

// Label spells a level's time: "2021-03-01T05:00:00", a number on an axis with
// no dates, or "NaT". Parse reads it back as an exact hit.
func (a *TimeAxis) Label(level int) string {
	if t, ok := a.date(level); ok {
		return a.Units.Calendar.Format(t)
	}
	switch {
	case a.Units != nil || a.stored(level) == nil:
		return "NaT"
	case a.exact != nil:
		return strconv.FormatInt(a.exact[level], 10)
	case a.narrow:
		return strconv.FormatFloat(a.Offsets[level], 'f', -1, 32)
	}
	return strconv.FormatFloat(a.Offsets[level], 'f', -1, 64)
}

// Parse reads a time in the axis's calendar, or a number on an axis with no dates.
func (a *TimeAxis) Parse(text string) (Instant, error) {
	first, _, err := a.parsePeriod(text)
	return first, err
}

func (a *TimeAxis) parsePeriod(text string) (first, last Instant, err error) {
	if a.Units != nil {
		from, to, err := a.Units.Calendar.ParsePeriod(text)
		return Instant{a.Units.Steps(from)}, Instant{a.Units.Steps(to)}, err
	}
	number, err := parseNumber(text)
	if err != nil {
		return first, last, fmt.Errorf("%w, and axis %s has no dates", err, a.Dim)
	}
	return Instant{number}, Instant{number}, nil
}

// parseNumber keeps every digit of a decimal number.
func parseNumber(text string) (*big.Rat, error) {
	text = strings.TrimSpace(text)
	// ParseFloat goes first because it bounds the exponent.
	rounded, err := strconv.ParseFloat(text, 64)
	if err == nil && rounded == 0 {
		return new(big.Rat), nil
	}
	if err == nil {
		if number, ok := new(big.Rat).SetString(text); ok {
			return number, nil
		}
	}
	return nil, fmt.Errorf("%q is not a number", text)
}

// Compare returns -1, 0 or 1 as the level is before, at or after t. A float
// that cannot hold a time exactly is at every time that rounds to it. The axis must have no Disorder.
func (a *TimeAxis) Compare(level int, t Instant) int {
	if date, dated := a.date(level); a.exact == nil && (!dated || !date.WholeSecond()) {
		rounded, _ := t.offset.Float64()
		if a.narrow {
			rounded = float64(float32(rounded))
		}
		if rounded == a.Offsets[level] {
			return 0
		}
	}
	return a.position(level).Cmp(t.offset)
}

// Weight is how far t lies from level before towards level after, from 0 to 1.
func (a *TimeAxis) Weight(before, after int, t Instant) float64 {
	start, stop := a.position(before), a.position(after)
	if stop.Sub(stop, start).Sign() == 0 {
		return 0
	}
	weight, _ := start.Sub(t.offset, start).Quo(start, stop).Float64()
	return weight
}

// Offset is t in Units.
func (a *TimeAxis) Offset(t Instant) *big.Rat { return new(big.Rat).Set(t.offset) }

// stored is a level's offset, or nil if it is missing.
func (a *TimeAxis) stored(level int) *big.Rat {
	if a.exact != nil && !math.IsNaN(a.Offsets[level]) {
		return new(big.Rat).SetInt64(a.exact[level])
	}
	return new(big.Rat).SetFloat64(a.Offsets[level])
}

func (a *TimeAxis) date(level int) (calendar.Instant, bool) {
	offset := a.stored(level)
	if a.Units == nil || offset == nil {
		return calendar.Instant{}, false
	}
	t, err := a.Units.At(offset, a.precision)
	return t, err == nil
}

// position is the offset of a level's label, which leaves out a float's rounding error.
func (a *TimeAxis) position(level int) *big.Rat {
	if t, ok := a.date(level); ok {
		return a.Units.Steps(t)
	}
	if offset := a.stored(level); offset != nil {
		return offset
	}
	return new(big.Rat)
}

// readTimeAxis reads the coordinate, which may be nil.
func (d *Dataset) readTimeAxis(ctx context.Context, dim string, length int, coordinate *Variable) (*TimeAxis, error) {
	if length > maxLevels {
		return nil, fmt.Errorf("time axis %s has %d levels, past the limit of %d", dim, length, maxLevels)
	}
	a := &TimeAxis{Dim: dim, Coordinate: coordinate, Len: length, precision: 1}
	if coordinate == nil {
		a.Offsets = make([]float64, length)
		for i := range a.Offsets {
			a.Offsets[i] = float64(i)
		}
		return a, nil
	}
	if err := a.readOffsets(ctx); err != nil {
		return nil, err
	}
	if hasDates(coordinate) {
		units, err := timeUnits(coordinate)
		if err != nil {
			d.note("time axis %s has no dates, so its times are plain numbers: %v", dim, err)
		} else {
			a.Units = &units
		}
	}
	if a.Units != nil && a.Units.StepSeconds() == 0 {
		a.countDays()
	}
	a.checkOrder()
	return a, nil
}

// countDays restates a datetime64 of months or years, between whose steps no fraction is defined.
func (a *TimeAxis) countDays() {
	days, _ := calendar.NumPyUnits("D")
	for level := range a.Len {
		if t, ok := a.date(level); ok {
			a.exact[level] = days.Steps(t).Num().Int64()
			a.Offsets[level] = float64(a.exact[level])
		} else {
			a.Offsets[level] = math.NaN()
		}
	}
	a.Units = &days
}

func hasDates(v *Variable) bool {
	return v.DType.Kind == array.Datetime || v.DType.IsNumber() && calendar.IsTimeUnits(unitsOf(v))
}

func timeUnits(v *Variable) (calendar.Units, error) {
	if v.DType.Kind == array.Datetime {
		return calendar.NumPyUnits(v.DType.Unit)
	}
	return calendar.ParseUnits(unitsOf(v), v.Attrs.Text("calendar"))
}

func (a *TimeAxis) readOffsets(ctx context.Context) error {
	cells, err := a.Coordinate.readCoordinate(ctx, nd.Box{{Stop: a.Len}})
	if err != nil {
		return err
	}
	encoding := a.Coordinate.encoding()
	if !encoding.DType.IsNumber() {
		encoding = packing.Encoding{DType: array.Int64}
	}
	a.Offsets = encoding.Coordinates(cells)
	if encoding.DType.Kind == array.Float || encoding.Packed() {
		a.narrow = encoding.Physical().DType.Size <= 4
		return nil
	}
	if encoding.DType.Size == 8 {
		a.exact = array.As[int64](cells)
	} else {
		a.exact = make([]int64, a.Len)
	}
	for i, offset := range a.Offsets {
		switch {
		case encoding.DType.Size < 8:
			a.exact[i] = int64(offset)
		case a.exact[i] == math.MinInt64 || (a.exact[i] < 0) != (offset < 0):
			a.Offsets[i] = math.NaN()
		}
	}
	return nil
}

// checkOrder sets Descending, Disorder and the precision of dates.
func (a *TimeAxis) checkOrder() {
	if a.Len == 0 {
		return
	}
	a.Descending = a.Len > 1 && a.step(1) < 0
	closest, broken := math.Inf(1), -1
	for i := 1; i < a.Len; i++ {
		step := a.step(i)
		if step != 0 {
			closest = min(closest, math.Abs(step))
		}
		if broken < 0 && (step == 0 || (step < 0) != a.Descending) {
			broken = i
		}
	}
	// Like cftime, round float offsets to microseconds, unless the axis is finer than that suits.
	if a.Units != nil && a.exact == nil && !(closest*a.Units.StepSeconds() < 1e-4) {
		a.precision = 1000
	}
	missing := slices.IndexFunc(a.Offsets, func(offset float64) bool { return math.IsNaN(offset) || math.IsInf(offset, 0) })
	for _, extreme := range []float64{slices.Min(a.Offsets), slices.Max(a.Offsets)} {
		if level := slices.Index(a.Offsets, extreme); missing < 0 && a.Label(level) == "NaT" {
			missing = level
		}
	}
	switch {
	case missing >= 0:
		a.Disorder = fmt.Errorf("time axis %s has no valid time at level %d", a.Dim, missing)
	case broken >= 0 && a.step(broken) == 0:
		a.Disorder = fmt.Errorf("time axis %s repeats %s at levels %d and %d", a.Dim, a.Label(broken), broken-1, broken)
	case broken >= 0:
		a.Disorder = fmt.Errorf("time axis %s is unsorted: level %d is %s and level %d is %s", a.Dim, broken-1, a.Label(broken-1), broken, a.Label(broken))
	}
}

// step is the difference between a level's offset and the one before, with the right sign always.
func (a *TimeAxis) step(level int) float64 {
	step := a.Offsets[level] - a.Offsets[level-1]
	if step == 0 && a.exact != nil {
		return float64(a.exact[level] - a.exact[level-1])
	}
	return step
}
