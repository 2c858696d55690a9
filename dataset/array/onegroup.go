package array

import (
	"context"
	"fmt"
)

// OneGroup is a source with only a root group, for arrays that a program computes or holds in memory.
func OneGroup(attrs Attrs, arrays ...*Array) Source {
	return oneGroup{Group{Attrs: attrs, Arrays: arrays}}
}

type oneGroup struct{ root Group }

func (s oneGroup) Group(_ context.Context, path string) (*Group, error) {
	if path != "" {
		return nil, fmt.Errorf("there is no group %q, only the root", path)
	}
	return &s.root, nil
}

func (oneGroup) Close() error { return nil }
