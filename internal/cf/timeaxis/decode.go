package timeaxis

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/calendar"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/nd"
)

// Read reads a time axis and checks its order. Without a coordinate, levels count from 0.
// undated says why the axis has no dates, if the source claims some.
func Read(ctx context.Context, g *cf.Group, dim cf.TimeDim) (a *Axis, undated, err error) {
	if dim.Len > cf.MaxCoordinateCells {
		return nil, nil, fmt.Errorf("time axis %s has %d levels, past the limit of %d", dim.Name, dim.Len, cf.MaxCoordinateCells)
	}
	c := dim.Coordinate
	if c == nil {
		a = &Axis{Dim: dim.Name, Len: dim.Len, Offsets: make([]float64, dim.Len)}
		for i := range a.Offsets {
			a.Offsets[i] = float64(i)
		}
		return a, g.RefusedCoordinate(dim.Name), nil
	}
	cells, err := cf.ReadCells(ctx, c, nd.Box{{Stop: dim.Len}})
	if err != nil {
		return nil, nil, err
	}
	units, calendarName := cf.TimeUnits(c, nil)
	a, undated = Decode(packing.Of(c), units, calendarName, cells)
	a.Dim = dim.Name
	a.checkOrder()
	return a, undated, nil
}

// Decode gives the times in some cells, in any order. If they claim to be
// dates and are not, undated says why, and the times are plain numbers.
func Decode(encoding packing.Encoding, units, calendarName string, cells []byte) (a *Axis, undated error) {
	a = &Axis{Len: len(cells) / encoding.DType.Size, precision: 1}
	a.decodeOffsets(encoding, cells)
	switch {
	case encoding.DType.Kind == array.Datetime:
		undated = a.useNumPyUnits(encoding.DType.Unit)
	case !encoding.DType.IsNumber():
	case cf.AbsoluteDays(units) != nil:
		undated = a.useAbsoluteDays(units, calendarName)
	case cf.IsDateUnits(units):
		if undated = a.useUnits(units, calendarName); undated != nil && a.useMonths(units, calendarName) {
			undated = nil
		}
	}
	// Like cftime, round float offsets to microseconds, unless the axis is finer than that suits.
	if a.Units != nil && a.exact == nil && !(a.closestStep()*a.Units.StepSeconds() < 1e-4) {
		a.precision = 1000
	}
	return a, undated
}

func (a *Axis) useUnits(text, calendarName string) error {
	units, err := calendar.ParseUnits(text, calendarName)
	if err == nil {
		a.Units, a.unitsText, a.calendarName = &units, text, calendarName
	}
	return err
}

func (a *Axis) useMonths(text, calendarName string) bool {
	months, ok := calendar.ParseMonths(text, calendarName)
	if !ok {
		return false
	}
	a.restate(months.Seconds, func(level int) (calendar.Instant, float64, bool) {
		t, ok := months.At(a.Offsets[level])
		return t, 0, ok
	})
	a.unitsText, a.calendarName = months.Text, calendarName
	a.Note = fmt.Sprintf("times in %q are counted along the calendar, as CDO does", text)
	return true
}

func (a *Axis) useNumPyUnits(unit string) error {
	units, err := calendar.NumPyUnits(unit)
	if err != nil {
		return err
	}
	if a.Units = &units; units.StepSeconds() == 0 { // Months and years differ in length.
		seconds, _ := calendar.NumPyUnits("s")
		a.restate(seconds, func(level int) (calendar.Instant, float64, bool) {
			t, ok := a.Date(level)
			return t, 0, ok
		})
	}
	return nil
}

func (a *Axis) useAbsoluteDays(units, calendarName string) error {
	if err := a.useUnits("seconds since 1970-01-01", calendarName); err != nil {
		return err
	}
	dateOf := func(offset float64) (calendar.Instant, float64, bool) {
		day, fraction := math.Modf(cf.AbsoluteDays(units)(offset))
		midnight, err := a.Units.Calendar.Parse(fmt.Sprintf("%.0f-%.0f-%.0f", math.Floor(day/1e4), math.Floor(math.Mod(day, 1e4)/100), math.Mod(day, 100)))
		return midnight, math.Round(fraction * 86400), err == nil
	}
	// CDO gives fields with no date the time 0.
	if a.Len > 0 && !slices.ContainsFunc(a.Offsets, func(offset float64) bool { _, _, ok := dateOf(offset); return ok }) {
		a.Units = nil
		return fmt.Errorf("%v is no date of the form %s", a.Offsets[0], units)
	}
	a.restate(*a.Units, func(level int) (calendar.Instant, float64, bool) { return dateOf(a.Offsets[level]) })
	return nil
}

// restate replaces the offsets with seconds. timeOf gives a level's time as so many seconds after an instant.
func (a *Axis) restate(seconds calendar.Units, timeOf func(level int) (t calendar.Instant, after float64, ok bool)) {
	exact := make([]int64, a.Len)
	for level := range exact {
		t, after, ok := timeOf(level)
		if a.Offsets[level] = math.NaN(); ok {
			exact[level] = seconds.Steps(t).Num().Int64() + int64(after)
			a.Offsets[level] = float64(exact[level])
		}
	}
	a.Units, a.exact, a.narrow = &seconds, exact, false
}

func (a *Axis) decodeOffsets(encoding packing.Encoding, cells []byte) {
	if !encoding.DType.IsNumber() {
		encoding = packing.Encoding{DType: array.Int64}
	}
	a.Offsets = encoding.Coordinates(cells)
	if encoding.DType.Kind == array.Float || encoding.Packed() {
		a.narrow = encoding.IsNarrow()
		return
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
}

// closestStep is the least distance between two levels that follow each other and differ.
func (a *Axis) closestStep() float64 {
	closest := math.Inf(1)
	for i := 1; i < a.Len; i++ {
		if size := math.Abs(a.step(i)); size != 0 && size < closest {
			closest = size
		}
	}
	return closest
}

// checkOrder sets Descending and Disorder.
func (a *Axis) checkOrder() {
	if a.Len == 0 {
		return
	}
	a.Descending = a.Len > 1 && a.step(1) < 0
	broken := -1
	for i := 1; i < a.Len && broken < 0; i++ {
		if step := a.step(i); step == 0 || (step < 0) != a.Descending {
			broken = i
		}
	}
	missing := slices.IndexFunc(a.Offsets, func(offset float64) bool { return math.IsNaN(offset) || math.IsInf(offset, 0) })
	extremes := []int{0, a.Len - 1}
	if broken >= 0 {
		extremes = []int{slices.Index(a.Offsets, slices.Min(a.Offsets)), slices.Index(a.Offsets, slices.Max(a.Offsets))}
	}
	for _, level := range extremes {
		if missing < 0 && a.Label(level) == "NaT" {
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
func (a *Axis) step(level int) float64 {
	step := a.Offsets[level] - a.Offsets[level-1]
	if step == 0 && a.exact != nil {
		return float64(a.exact[level] - a.exact[level-1])
	}
	return step
}
