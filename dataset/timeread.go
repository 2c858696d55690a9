package dataset

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/calendar"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/nd"
)

// maxLevels bounds a time axis, whose coordinate is held in memory.
const maxLevels = 1 << 25

// readTimeAxis reads the coordinate, which may be nil.
func (d *Dataset) readTimeAxis(ctx context.Context, dim string, length int, coordinate *Variable) (*TimeAxis, error) {
	if length > maxLevels {
		return nil, fmt.Errorf("time axis %s has %d levels, past the limit of %d", dim, length, maxLevels)
	}
	a := &TimeAxis{Dim: dim, Coordinate: coordinate, Len: length, precision: 1}
	if coordinate == nil {
		if err := d.refusedCoordinate(dim); err != nil {
			d.note("time axis %s has no dates: %v", dim, err)
		}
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
		if err := a.findUnits(); err != nil {
			d.note("time axis %s has no dates, so its times are plain numbers: %v", dim, err)
		}
	}
	a.checkOrder()
	return a, nil
}

// absoluteDays is the units in which CDO and ICON write noon on 1 March 2021 as 20210301.5.
const absoluteDays = "day as %Y%m%d.%f"

func hasDates(v *Variable) bool {
	return v.DType.Kind == array.Datetime || v.DType.IsNumber() && (calendar.IsTimeUnits(unitsOf(v)) || unitsOf(v) == absoluteDays)
}

// findUnits sets Units. Times that do not count equal steps are restated in seconds.
func (a *TimeAxis) findUnits() error {
	c, text := a.Coordinate, unitsOf(a.Coordinate)
	if text == absoluteDays {
		text = "seconds since 1970-01-01"
	}
	units, err := calendar.ParseUnits(text, c.Attrs.Text("calendar"))
	if c.DType.Kind == array.Datetime {
		units, err = calendar.NumPyUnits(c.DType.Unit)
	}
	if err != nil {
		return err
	}
	switch a.Units = &units; {
	case unitsOf(c) == absoluteDays:
		a.restate(units, func(level int) (calendar.Instant, float64, bool) {
			day, fraction := math.Modf(a.Offsets[level])
			midnight, err := units.Calendar.Parse(fmt.Sprintf("%.0f-%.0f-%.0f", math.Floor(day/1e4), math.Floor(math.Mod(day, 1e4)/100), math.Mod(day, 100)))
			return midnight, math.Round(fraction * 86400), err == nil
		})
	case units.StepSeconds() == 0: // a datetime64 of months or years
		seconds, _ := calendar.NumPyUnits("s")
		a.restate(seconds, func(level int) (calendar.Instant, float64, bool) {
			t, ok := a.date(level)
			return t, 0, ok
		})
	}
	return nil
}

// restate replaces the offsets with seconds. timeOf gives a level's time as so many seconds after an instant.
func (a *TimeAxis) restate(seconds calendar.Units, timeOf func(level int) (t calendar.Instant, after float64, ok bool)) {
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
		if size := math.Abs(step); size != 0 && size < closest {
			closest = size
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
func (a *TimeAxis) step(level int) float64 {
	step := a.Offsets[level] - a.Offsets[level-1]
	if step == 0 && a.exact != nil {
		return float64(a.exact[level] - a.exact[level-1])
	}
	return step
}
