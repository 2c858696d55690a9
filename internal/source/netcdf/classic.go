package netcdf

import (
	"io"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/netcdf/classic"
	"github.com/halofs/halofs/nd"
)

func classicContents(header *classic.Header, distant bool) *contents {
	root := &group{attrs: classicAttrs(header.Attrs)}
	c := &contents{groups: map[string]*group{"": root}, lengths: []int{header.Records}}
	for _, stored := range header.Variables {
		v := &variable{
			name: validText(stored.Name), shape: stored.Shape, dtype: stored.Type,
			unlimited: slices.Repeat([]int{fixed}, len(stored.Shape)),
			attrs:     withTypedFill(classicAttrs(stored.Attrs), stored.Type),
		}
		for _, dim := range stored.Dims {
			v.dims = append(v.dims, validText(dim))
		}
		cells := newContiguous(stored.Offset, stored.Shape, stored.Type.Size, distant)
		if stored.IsRecord {
			v.unlimited[0], cells.strides[0] = 0, header.RecordSize
		}
		v.read = func(file io.ReaderAt, box nd.Box, dst []byte) error {
			err := cells.read(file, box, dst)
			toLittleEndian(dst, stored.Type, true)
			return err
		}
		c.add(root, v)
	}
	c.chooseChunks()
	return c
}

func classicAttrs(stored []classic.Attribute) array.Attrs {
	attrs := make(array.Attrs, len(stored))
	for i, attr := range stored {
		attrs[i].Name = validText(attr.Name)
		if attr.Type.Kind == array.Bytes {
			attrs[i].Value = attrText(string(attr.Cells))
		} else {
			attrs[i].Value = attrNumbers(attr.Cells, attr.Type, true)
		}
	}
	return attrs
}
