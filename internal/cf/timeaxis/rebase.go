package timeaxis

import (
	"errors"
	"math"
	"strings"

	"github.com/halofs/halofs/internal/cf/calendar"
)

// Rebase counts the times of several dated axes from the origin of the first, with NaN where they are missing. It
// keeps that one's step if a float64 then holds every time exactly, and else takes a finer one.
func Rebase(axes []*Axis) (unitsText string, offsets [][]float64, err error) {
	lead := axes[0]
	own := strings.Fields(lead.unitsText)
	if len(own) == 0 {
		return "", nil, errors.New("its datetime64 unit differs from file to file")
	}
	// Seconds come last too, as the nearest that a float64 can give.
	for _, step := range []string{own[0], "seconds", "microseconds", "nanoseconds", "seconds"} {
		unitsText, offsets = step+" "+strings.Join(own[1:], " "), make([][]float64, len(axes))
		units, err := calendar.ParseUnits(unitsText, lead.calendarName)
		if err != nil {
			return "", nil, err
		}
		allExact := true
		for i, a := range axes {
			for level := range a.Len {
				offset, exact := math.NaN(), true
				if date, ok := a.Date(level); ok {
					offset, exact = units.Steps(date).Float64()
				}
				offsets[i], allExact = append(offsets[i], offset), allExact && exact
			}
		}
		if allExact {
			break
		}
	}
	return unitsText, offsets, nil
}
