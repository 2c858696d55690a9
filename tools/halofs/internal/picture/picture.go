// Package picture draws a plane of values in colour, with its axes and a scale, for a terminal or as a PNG.
package picture

import (
	"cmp"
	"math"
	"slices"
	"strconv"
)

// Picture is a plane with what explains it. Its texts may hold anything.
type Picture struct {
	Title string
	Notes []string // lines under the title
	X, Y  Axis

	Width, Height int
	// Values has a pixel's value, or NaN if its cell is missing, in rows from the top.
	Values []float64
	// Outside marks the pixels that no cell covers.
	Outside []bool
	// Range is the ends of the scale. The zero Range fits it to the values.
	Range [2]float64
}

// Axis is what runs along a side, from the left or the bottom edge to the other.
type Axis struct {
	Label    string
	From, To float64
	Degrees  bool
}

func (p *Picture) isMissing(pixel int) bool { return !p.Outside[pixel] && math.IsNaN(p.Values[pixel]) }

func (p *Picture) hasMissing() bool {
	for pixel := range p.Values {
		if p.isMissing(pixel) {
			return true
		}
	}
	return false
}

// tick is a round value, and how far along its axis it lies, from 0 to 1.
type tick struct {
	at   float64
	text string
}

// ticks returns about so many, in order along the axis.
func (a Axis) ticks(most int) (ticks []tick) {
	low, high := min(a.From, a.To), max(a.From, a.To)
	least := (high/2 - low/2) / float64(max(most, 2)) * 2 // Halves cannot overflow.
	if least <= max(-low, high)*1e-14 || least < 1e-300 || !(least < 1e306) {
		return []tick{{0.5, strconv.FormatFloat(low, 'g', 7, 64)}}
	}
	power := math.Pow(10, math.Floor(math.Log10(least)))
	steps := []float64{power, 2 * power, 5 * power, 10 * power}
	if a.Degrees && least > 10 && least <= 180 {
		steps = []float64{15, 30, 60, 90, 180}
	}
	step := steps[max(slices.IndexFunc(steps, func(step float64) bool { return step >= least }), 0)]
	for n := math.Ceil(low/step - 1e-9); n <= high/step+1e-9; n++ {
		ticks = append(ticks, tick{a.fraction(n * step), tickText(n*step, step)})
	}
	if len(ticks) < 2 { // One says nothing of the scale.
		return a.ticks(max(most, 2) + 1)
	}
	slices.SortFunc(ticks, func(a, b tick) int { return cmp.Compare(a.at, b.at) })
	return ticks
}

// fraction is how far along the axis a value lies, from 0 to 1.
func (a Axis) fraction(value float64) float64 {
	fraction := (value/2 - a.From/2) / (a.To/2 - a.From/2)
	if math.IsNaN(fraction) { // The axis has one value.
		return 0.5
	}
	return min(max(fraction, 0), 1)
}

// tickText has just the digits that tell neighbouring ticks apart.
func tickText(value, step float64) string {
	decimals := -int(math.Floor(math.Log10(step) + 1e-9))
	switch {
	case value == 0:
		return "0"
	case math.Abs(value) >= 1e9 || math.Abs(value) < 1e-4:
		return strconv.FormatFloat(value, 'g', int(math.Floor(math.Log10(math.Abs(value))+1e-9))+decimals+1, 64)
	}
	return strconv.FormatFloat(value, 'f', max(decimals, 0), 64)
}
