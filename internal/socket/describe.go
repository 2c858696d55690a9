package socket

import (
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
)

type description struct {
	Origin    Origin     `json:"origin"`
	Name      string     `json:"name"`
	Attrs     attributes `json:"attrs"`
	Variables []variable `json:"variables"`
	// Unpacks says that the values which are not asked for as stored are physical ones.
	Unpacks bool `json:"unpacks"`
}

type variable struct {
	Name   string   `json:"name"`
	Dims   []string `json:"dims"`
	Shape  []int    `json:"shape"`
	Chunks [][]int  `json:"chunks"` // along each dimension, the chunks' lengths, or one for all but the last
	IsData bool     `json:"is_data"`
	Stored shown    `json:"stored"`
	Values shown    `json:"values"`
}

type shown struct {
	DType string     `json:"dtype"`
	Attrs attributes `json:"attrs"`
}

// attributes are text, since they may hold NaN. Types names the type of each number that has one.
type attributes struct {
	JSON  string            `json:"json"`
	Types map[string]string `json:"types,omitempty"`
}

func describe(options Options) description {
	ds := options.Dataset
	fromJSON := slices.ContainsFunc(ds.Variables, func(v *dataset.Variable) bool { return v.AttrsFromJSON })
	d := description{
		Origin: options.Origin, Name: ds.Name, Attrs: attributesOf(ds.Attrs, fromJSON),
		Variables: []variable{}, Unpacks: ds.Options().Values != dataset.Stored,
	}
	for _, v := range ds.Variables {
		show := func(kind dataset.Kind) shown {
			values := v.Values(kind)
			return shown{values.DType.String(), attributesOf(values.Attrs, v.AttrsFromJSON)}
		}
		d.Variables = append(d.Variables, variable{
			Name: v.Name, Dims: append([]string{}, v.Dims...), Shape: append([]int{}, v.Shape()...), Chunks: chunkLengths(v),
			IsData: v.IsData, Stored: show(dataset.Stored), Values: show(dataset.Physical),
		})
	}
	return d
}

func chunkLengths(v *dataset.Variable) [][]int {
	lengths := make([][]int, len(v.Chunks))
	for d, axis := range v.Chunks {
		if axis.IsRegular() {
			lengths[d] = []int{max(axis.Longest(), 1)}
			continue
		}
		for i := range axis.Count() {
			lengths[d] = append(lengths[d], axis.Chunk(i).Len())
		}
	}
	return lengths
}

func attributesOf(attrs array.Attrs, fromJSON bool) attributes {
	described := attributes{JSON: string(attrs.JSON()), Types: map[string]string{}}
	for _, attr := range attrs {
		dtype, _, ok := packing.CellsOf(attr.Value)
		if untyped := fromJSON && dtype.Size == 8; ok && !untyped && attrs.Numbers(attr.Name) != nil {
			described.Types[attr.Name] = dtype.String()
		}
	}
	return described
}
