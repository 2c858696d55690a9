package zarr

import (
	"errors"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
)

// parseLayout2 reads a .zarray and its attributes.
func parseLayout2(fields, attrs array.Attrs) (*layout, error) {
	shape, err := lengths(fields, "shape", 0)
	if err != nil {
		return nil, err
	}
	chunk, err := lengths(fields, "chunks", 0)
	if err != nil {
		return nil, err
	}
	stored, err := parseNumpyType(field(fields, "dtype"))
	if err != nil {
		return nil, err
	}
	l := &layout{dtype: stored.DType, dims: dimensionNames(len(shape), field(attrs, dimensionsAttr), ncZarrDims(fields, attrs))}
	if l.grid, err = regularGrid(shape, chunk); err != nil {
		return nil, err
	}
	if l.keys.separator, err = separator(fields, "dimension_separator", "."); err != nil {
		return nil, err
	}
	if l.chain, err = parseChain2(fields, stored, len(shape)); err != nil {
		return nil, err
	}
	attrs, l.typed = withNCZarrTypes(attrs)
	if isNCZarr(fields, attrs) {
		l.noData = packing.ImpliedFill(l.dtype, attrs) // fill_value has too few digits of it.
	}
	// In this format the fill value marks missing cells too.
	marker := field(attrs, fillAttr)
	if fill := field(fields, "fill_value"); fill != nil {
		if l.fill, err = parseFill(fill, l.dtype); err != nil {
			return nil, err
		}
		// Zero is zarr-python's default, and a value to every reader of an array that xarray cannot open.
		named := slices.ContainsFunc(l.dims, func(dim string) bool { return dim != "" }) || attrs.Has(dimensionsAttr)
		if named || slices.ContainsFunc(l.fill, func(b byte) bool { return b != 0 }) {
			marker = fill
		}
	}
	l.attrs = withMarker(withoutBookkeeping(attrs), marker, l.dtype)
	return l, nil
}

func parseChain2(fields array.Attrs, stored storedType, rank int) (*chain, error) {
	c := &chain{dtype: stored.DType}
	switch order := field(fields, "order"); order {
	case "C":
	case "F":
		reversed := make([]int, rank)
		for d := range reversed {
			reversed[d] = rank - 1 - d
		}
		c.transpose(reversed)
	default:
		return nil, fmt.Errorf("the order %s is neither C nor F", spell(order))
	}
	filters := field(fields, "filters")
	codecs := list(filters)
	if codecs == nil && filters != nil {
		return nil, fmt.Errorf("filters is %s, not a list", spell(filters))
	}
	if compressor := field(fields, "compressor"); compressor != nil {
		codecs = append(codecs, compressor)
	}
	if len(codecs) > maxCodecs {
		return nil, errTooManyCodecs
	}
	c.swap(stored)
	for i, entry := range codecs {
		config, _ := entry.(array.Attrs)
		var err error
		switch name := config.Text("id"); {
		case stored.Kind == array.Text && i == 0:
			if name != textCodec {
				err = unsupportedCodec(name)
			}
		case isFilter(name):
			stored, err = c.addFilter(name, config, stored)
		default:
			err = c.addByteCodec(name, withElementSize(name, config, stored.Size))
		}
		if err != nil {
			return nil, err
		}
	}
	if stored.Kind == array.Text && len(codecs) == 0 {
		return nil, errors.New("the type |O needs the filter " + textCodec)
	}
	return c, nil
}
