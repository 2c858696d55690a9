// Package timeaxis turns the cells of a time coordinate into times that can be spelled, parsed and compared exactly.
package timeaxis

import (
	"fmt"
	"math"
	"math/big"
	"sort"
	"strconv"
	"strings"

	"github.com/halofs/halofs/internal/cf/calendar"
	"github.com/halofs/halofs/nd"
)

// Axis is the times along one dimension.
type Axis struct {
	Dim string
	Len int
	// Offsets is each level's time in Units, NaN if missing. It
	// rounds large integers, which Compare and Weight do not.
	Offsets []float64
	// Units is nil on an axis with no dates, whose times are plain numbers.
	Units      *calendar.Units
	Descending bool
	// Disorder names the first time that is missing, repeated or out of order.
	Disorder error
	// Note is what a user should know about how the dates were found.
	Note string

	unitsText, calendarName string // what Units was read from, if not from a datetime64

	exact     []int64 // the offsets, where a float64 may not hold them
	narrow    bool    // the coordinate is float32
	precision int64   // the nanoseconds that dates are rounded to
}

// Instant is a time on one axis, as Parse gives it.
type Instant struct{ offset *big.Rat }

// Label spells a level's time: "2021-03-01T05:00:00", a number on an axis with
// no dates, or "NaT". Parse reads it back as an exact hit.
func (a *Axis) Label(level int) string {
	if t, ok := a.Date(level); ok {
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
func (a *Axis) Parse(text string) (Instant, error) {
	first, _, err := a.parsePeriod(text)
	return first, err
}

func (a *Axis) parsePeriod(text string) (first, last Instant, err error) {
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
func (a *Axis) Compare(level int, t Instant) int {
	if date, dated := a.Date(level); a.exact == nil && (!dated || !date.WholeSecond()) {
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
func (a *Axis) Weight(before, after int, t Instant) float64 {
	start, stop := a.position(before), a.position(after)
	if stop.Sub(stop, start).Sign() == 0 {
		return 0
	}
	weight, _ := start.Sub(t.offset, start).Quo(start, stop).Float64()
	return weight
}

// Offset is t in Units.
func (a *Axis) Offset(t Instant) *big.Rat { return new(big.Rat).Set(t.offset) }

// stored is a level's offset, or nil if it is missing.
func (a *Axis) stored(level int) *big.Rat {
	if a.exact != nil && !math.IsNaN(a.Offsets[level]) {
		return new(big.Rat).SetInt64(a.exact[level])
	}
	return new(big.Rat).SetFloat64(a.Offsets[level])
}

// Date is a level's date. There is none if the time is missing or out of range, or the axis has no dates.
func (a *Axis) Date(level int) (calendar.Instant, bool) {
	offset := a.stored(level)
	if a.Units == nil || offset == nil {
		return calendar.Instant{}, false
	}
	t, err := a.Units.At(offset, a.precision)
	return t, err == nil
}

// position is the offset of a level's label, which leaves out a float's rounding error.
func (a *Axis) position(level int) *big.Rat {
	if t, ok := a.Date(level); ok {
		return a.Units.Steps(t)
	}
	if offset := a.stored(level); offset != nil {
		return offset
	}
	return new(big.Rat)
}

// Between lists the levels between two times, given in either order. An end may be "", and
// else stands for the whole period that it names, so that 2021-03 is all of March.
func (a *Axis) Between(ends [2]string) (nd.Runs, error) {
	var firsts, lasts [2]Instant
	for i, end := range ends {
		var err error
		if firsts[i], lasts[i], err = a.parsePeriod(end); end == "" {
			firsts[i], lasts[i] = Instant{}, Instant{}
		} else if err != nil {
			return nil, err
		}
	}
	low, high := firsts[0], lasts[1]
	if low.offset != nil && high.offset != nil && low.offset.Cmp(high.offset) > 0 {
		low, high = firsts[1], lasts[0]
	}
	early := func(level int) bool { return low.offset != nil && a.Compare(level, low) < 0 }
	late := func(level int) bool { return high.offset != nil && a.Compare(level, high) > 0 }
	var runs nd.Runs
	if a.Disorder != nil {
		for level, offset := range a.Offsets {
			if !math.IsNaN(offset) && !early(level) && !late(level) {
				runs = runs.Append(level)
			}
		}
	} else {
		if a.Descending {
			early, late = late, early
		}
		kept := nd.Range{Start: sort.Search(a.Len, func(level int) bool { return !early(level) }), Stop: sort.Search(a.Len, late)}
		if kept.Len() > 0 {
			runs = nd.Runs{kept}
		}
	}
	return runs, nil
}
