package dataset

import "github.com/halofs/halofs/dataset/internal/names"

// SplitNames cuts a list of variables at its commas, except those inside a variable's name.
func (d *Dataset) SplitNames(list string) []string {
	return names.Split([]string{list}, d.variableNames())
}
