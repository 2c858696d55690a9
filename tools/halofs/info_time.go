package main

import (
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset"
)

func printTimes(t *infoTable, ds *dataset.Dataset) {
	if len(ds.Times) == 0 {
		t.row("none was recognised, so there is no time/; --time-dim names one")
	}
	for _, axis := range ds.Times {
		text := counted(axis.Len, "level")
		if axis.Len > 0 {
			text += fmt.Sprintf(" from %s to %s", axis.Label(0), axis.Label(axis.Len-1))
		}
		if axis.Len > 1 && axis.Disorder == nil {
			text += ", " + describeStep(axis)
		}
		if axis.Units != nil {
			text += fmt.Sprintf(", %s calendar", axis.Units.Calendar)
		} else {
			text += ", with no dates"
		}
		if axis.Coordinate != nil && axis.Coordinate.Name != axis.Dim {
			text += ", from " + axis.Coordinate.Name
		}
		t.row(axis.Dim, text)
		if axis.Disorder != nil {
			t.row("", axis.Disorder.Error()+"; at/ gives no brackets")
		}
	}
}

func describeStep(axis *dataset.TimeAxis) string {
	steps := make([]float64, axis.Len-1)
	for i := range steps {
		steps[i] = max(axis.Offsets[i+1]-axis.Offsets[i], axis.Offsets[i]-axis.Offsets[i+1])
	}
	least, most, scale, unit := slices.Min(steps), slices.Max(steps), 1.0, ""
	if axis.Units != nil {
		scale, unit = axis.Units.StepSeconds(), " s"
		for _, larger := range []struct {
			name  string
			ratio float64
		}{{" min", 60}, {" h", 60}, {" d", 24}} {
			if least*scale < 0.999*larger.ratio {
				break
			}
			scale, unit = scale/larger.ratio, larger.name
		}
	}
	if shortest, longest := fmt.Sprintf("%.4g", least*scale), fmt.Sprintf("%.4g", most*scale); shortest != longest {
		return fmt.Sprintf("%s to %s%s apart", shortest, longest, unit)
	}
	return fmt.Sprintf("every %.4g%s", least*scale, unit)
}

// window is the bytes of one level, and those that a clock holds if it reads every cell of so many levels.
func window(v *dataset.Variable, levels int) (level, held int) {
	if v.Time == nil || v.Time.Len == 0 {
		return 0, 0
	}
	perChunk, level := v.Chunks[v.TimeDim].Longest(), decodedBytes(v)/v.Time.Len
	// At worst the window's first level is the last of a chunk.
	return level, level * min(v.Time.Len, perChunk*(1+(levels-1+perChunk-1)/perChunk))
}

func printWindows(t *infoTable, f *facts) {
	total, budget := 0.0, f.budget
	for _, group := range alike(f.data, func(v *dataset.Variable) []string {
		level, held := window(v, f.windowLevels)
		if held == 0 {
			return nil
		}
		text := sizeText(level) + " a level"
		if perChunk := v.Chunks[v.TimeDim].Longest(); perChunk > 1 {
			text += fmt.Sprintf(", %d levels to a chunk", perChunk)
		}
		total += float64(held)
		return []string{sizeText(held), text}
	}) {
		each := ""
		if len(group.names) > 1 {
			each = " each"
		}
		t.row(group.label(), group.lines[0]+each, group.lines[1])
	}
	switch {
	case total > float64(budget):
		t.row("all", sizeText(total), fmt.Sprintf("more than the budget of %s: a clock that reads all of it needs a larger --memory", sizeText(budget)))
	case total > 0:
		t.row("all", sizeText(total), "within the budget of "+sizeText(budget))
	}
}
