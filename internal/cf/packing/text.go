package packing

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
)

// WithNumbers turns a scale, offset or missing value that was typed as text, such as "0.01",
// into its number. It fails for a scale or offset that is no number, since the cells then mean nothing.
func WithNumbers(dtype array.DType, attrs array.Attrs) (array.Attrs, error) {
	if !dtype.IsNumber() {
		return attrs, nil
	}
	for _, name := range markerNames {
		if marker, ok := numberIn(attrs, name); ok && dtype == array.Float32 {
			attrs = attrs.With(name, float32(marker))
		} else if ok {
			attrs = attrs.With(name, marker)
		}
	}
	for _, name := range []string{"scale_factor", "add_offset"} {
		if number, ok := numberIn(attrs, name); ok {
			attrs = attrs.With(name, number)
		}
		value, _ := attrs.Get(name)
		if _, ok := attrs.Float(name); !ok && value != nil {
			return attrs, fmt.Errorf("its %s is %.40s, and not one number", name, array.AppendJSON(nil, value))
		}
	}
	return attrs, nil
}

func numberIn(attrs array.Attrs, name string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(attrs.Text(name)), 64)
	return number, err == nil
}
