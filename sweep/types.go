package sweep

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/sweep/internal/readback"
)

// cellType is what all chunks of a result must agree on.
type cellType struct {
	DType   array.DType
	Missing []byte // the cell that marks missing data, or nil
}

// floatType is a float type in which NaN is missing.
func floatType(dtype array.DType) cellType {
	return cellType{dtype, packing.Encoding{DType: dtype}.Physical().Missing}
}

// isValid is true of numbers and booleans, with no missing value or a number of their type.
func (t cellType) isValid() bool {
	_, known := readback.ParseType(t.DType.String())
	return known && (t.Missing == nil || len(t.Missing) == t.DType.Size && t.DType.IsNumber())
}

// marker is Missing as a number.
func (t cellType) marker() any {
	switch t.DType.Kind {
	case array.Int:
		return packing.Ints(t.DType, t.Missing)[0]
	case array.Uint:
		return uint64(packing.Ints(t.DType, t.Missing)[0])
	}
	return packing.Floats(t.DType, t.Missing)[0]
}

func (t cellType) String() string {
	if t.Missing == nil {
		return t.DType.String() + " with no missing value"
	}
	return fmt.Sprintf("%s with the missing value %v", t.DType, t.marker())
}

func (t cellType) equals(other cellType) bool {
	return t.DType == other.DType && bytes.Equal(t.Missing, other.Missing)
}

func (r Result) kind() cellType { return cellType{r.DType, bytes.Clone(r.Missing)} }

// resultType is a result less its cells.
type resultType struct {
	name, units string
	cellType
}

func typesOf(results []Result) (types []resultType) {
	for _, r := range results {
		types = append(types, resultType{r.Name, r.Units, r.kind()})
	}
	return types
}

func namesOf(types []resultType) (names []string) {
	for _, t := range types {
		names = append(names, t.name)
	}
	return names
}

// match holds a tile's results to the types that the first tile's had, and puts them in that order.
func match(results []Result, types []resultType) error {
	got, want := namesOf(typesOf(results)), namesOf(types)
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		return fmt.Errorf("the results are %s, but other tiles' are %s", quote.List(got), quote.List(want))
	}
	slices.SortFunc(results, func(a, b Result) int { return slices.Index(want, a.Name) - slices.Index(want, b.Name) })
	for i, r := range results {
		if kind := r.kind(); !kind.equals(types[i].cellType) {
			return fmt.Errorf("the result is %s, but other tiles' is %s", kind, types[i].cellType)
		}
	}
	return nil
}

// storedType is an entry of results.json in the state of an unfinished sweep.
type storedType struct {
	Name    string `json:"name,omitempty"`
	Units   string `json:"units,omitempty"`
	Type    string `json:"type"`
	Missing []byte `json:"missing"`
}

func encodeTypes(types []resultType) []byte {
	var stored []storedType
	for _, t := range types {
		stored = append(stored, storedType{t.name, t.units, t.DType.String(), t.Missing})
	}
	data, _ := json.Marshal(stored) // Strings always encode.
	return data
}

func decodeTypes(data []byte) (types []resultType, ok bool) {
	var stored []storedType
	if json.Unmarshal(data, &stored) != nil {
		return nil, false
	}
	for _, t := range stored {
		dtype, known := readback.ParseType(t.Type)
		kind := cellType{dtype, t.Missing}
		if !known || !kind.isValid() {
			return nil, false
		}
		types = append(types, resultType{t.Name, t.Units, kind})
	}
	return types, types != nil
}
