// Package arraytest spells the parts of an array briefly, for tests.
package arraytest

import "github.com/halofs/halofs/dataset/array"

// Attrs takes names and values in turn.
func Attrs(pairs ...any) array.Attrs {
	var attrs array.Attrs
	for i := 0; i < len(pairs); i += 2 {
		attrs = attrs.With(pairs[i].(string), pairs[i+1])
	}
	return attrs
}
