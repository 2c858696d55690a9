package timeaxis

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/calendar"
	"github.com/halofs/halofs/nd"
)

const textUnits = "seconds since 1970-01-01"

// wholeDate keeps labels such as "1" and "2020" from passing for times.
var wholeDate = regexp.MustCompile(`^\s*(\d{4,}[-/]\d\d?[-/]\d\d?|\d{8})`)

// WithTextTimes gives a group whose times are only text, as WRF's and MPAS's are, a dated coordinate. It
// returns the group itself if there is nothing to add. chosen is a dimension that the user says is time, or "".
func WithTextTimes(ctx context.Context, group *array.Group, chosen string) (*array.Group, error) {
	for _, a := range cf.TextTimes(group, chosen) {
		texts, err := readTexts(ctx, a)
		if err != nil {
			return nil, err
		}
		_, own := cf.TimeUnits(a, nil)
		calendarName := cmp.Or(own, group.Attrs.Text("config_calendar_type"), "proleptic_gregorian")
		offsets, units := parseTexts(texts, calendarName)
		if offsets == nil {
			continue
		}
		name := a.Dims[0]
		for slices.ContainsFunc(group.Arrays, func(other *array.Array) bool { return other.Name == name }) {
			name += "_dates"
		}
		attrs := array.Attrs{}.With("standard_name", "time").With("units", textUnits).With("calendar", units.Calendar.String())
		dated := *group
		dated.Arrays = append(slices.Clip(group.Arrays),
			array.FromCells(name, a.Dims[:1], array.Float64, nd.Grid{nd.Regular(len(offsets), 1<<13)}, attrs, array.BytesOf(offsets)))
		dated.Notes = append(slices.Clip(group.Notes), fmt.Sprintf("the dates in %s are read from the text in %s", name, a.Name))
		return &dated, nil
	}
	return group, nil
}

// readTexts gives one text for each level. It may be stored as characters along a second dimension.
func readTexts(ctx context.Context, a *array.Array) ([]string, error) {
	if a.DType.Kind == array.Text {
		return a.ReadText(ctx)
	}
	cells, err := cf.ReadCells(ctx, a, nd.Whole(a.Shape()))
	if len(cells) == 0 {
		return nil, err
	}
	var texts []string
	for cell := range slices.Chunk(cells, len(cells)/a.Chunks[0].Len()) {
		texts = append(texts, cf.Label(a.DType, cell))
	}
	return texts, nil
}

// parseTexts gives nil unless each text is a date, or blank as a record is that was never written.
func parseTexts(texts []string, calendarName string) ([]float64, calendar.Units) {
	units, err := calendar.ParseUnits(textUnits, calendarName)
	if err != nil || texts != nil && !slices.ContainsFunc(texts, wholeDate.MatchString) {
		return nil, units
	}
	offsets := make([]float64, len(texts))
	for i, text := range texts {
		if t, err := units.Calendar.Parse(text); text == "" {
			offsets[i] = math.NaN()
		} else if err != nil || !wholeDate.MatchString(text) {
			return nil, units
		} else {
			offsets[i], _ = units.Steps(t).Float64()
		}
	}
	return offsets, units
}
