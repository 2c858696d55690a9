package haloview

import (
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/views/tree"
)

// maxFolderName is the longest name that FUSE passes on.
const maxFolderName = 1024

// names finds the variables that a folder's name stands for.
type names struct {
	variable map[string]*dataset.Variable
	refused  map[string]error
}

func newNames(ds *dataset.Dataset) names {
	n := names{variable: map[string]*dataset.Variable{}, refused: map[string]error{}}
	// An accent may be typed either composed or not, but an exact match wins.
	for _, v := range ds.Variables {
		n.variable[norm.NFC.String(tree.EntryName(v.Name))] = v
	}
	for _, v := range ds.Variables {
		n.variable[tree.EntryName(v.Name)] = v
	}
	for _, refusal := range ds.Refused {
		_, n.refused[tree.EntryName(refusal.Name)] = ds.Variable(refusal.Name)
	}
	return n
}

func (n names) find(name string) *dataset.Variable {
	if v := n.variable[name]; v != nil {
		return v
	}
	return n.variable[norm.NFC.String(name)]
}

// parse reads a folder's name as variables with commas between them. Where names
// hold commas themselves, the longest that leaves a readable rest comes first.
func (n names) parse(folder string) ([]*dataset.Variable, error) {
	if len(folder) > maxFolderName {
		return nil, tree.ErrNoEntry
	}
	// from[i] is the variables of folder[i:], if that can be read.
	from := map[int][]*dataset.Variable{len(folder) + 1: {}}
	starts := []int{len(folder) + 1} // of those rests, descending
	for start := len(folder) - 1; start >= 0; start-- {
		if start > 0 && folder[start-1] != ',' {
			continue
		}
		for _, rest := range starts {
			if v := n.find(folder[start : rest-1]); v != nil {
				from[start] = slices.Concat([]*dataset.Variable{v}, from[rest])
				starts = append(starts, start)
				break
			}
		}
	}
	switch {
	case from[0] != nil:
		return from[0], nil
	case n.refused[folder] != nil:
		return nil, refused(n.refused[folder])
	}
	return nil, tree.ErrNoEntry
}
