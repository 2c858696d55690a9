// Package netcdf4 shows variables as a NetCDF-4 file: a computed HDF5 header,
// then each variable's cells in one contiguous run. Building a file reads no cell.
//
// The structures are those of the HDF5 File Format Specification, version 3.
package netcdf4

import (
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/views/tree"
)

const (
	// ReadAheadGap is a Spec.Gap that the kernel's read-ahead does not cross. After
	// large reads it runs two windows ahead, each of up to one request of 1 MiB.
	ReadAheadGap = 2 << 20
	// QuietOpen is a Spec.DataOffset at which opening a file decodes nothing:
	// netCDF-C 4.10 reads the first 4 MiB of every file.
	QuietOpen = 4<<20 + ReadAheadGap

	pageSize = 4096
	// omittedAttr is the global attribute that says why variables are left out.
	omittedAttr = "halofs_omitted"
)

// Spec is what a file holds.
type Spec struct {
	Attrs     array.Attrs
	Variables []render.Variable
	// Unlimited names the record dimension, if any. It may have any length.
	Unlimited string
	// DataOffset is the least offset of a Costly variable. Those follow all the
	// others, in their order, and each starts on a page boundary.
	DataOffset int64
	// Gap is the least number of zeros before each Costly variable.
	Gap int64
}

// File is a NetCDF-4 file. It leaves out the variables that it cannot hold, and says why in omittedAttr.
type File struct {
	tree.Content
	extents []extent
}

type extent struct {
	name         string
	offset, size int64
}

// Extent says where the cells of the variable with that name in the Spec lie.
// The size is 0 if the file has no such variable. It is the size after widening.
func (f *File) Extent(name string) (offset, size int64) {
	for _, e := range f.extents {
		if e.name == name {
			return e.offset, e.size
		}
	}
	return 0, 0
}

// New computes a file's header. It fails only if the file would be too large.
func New(spec Spec) (*File, error) {
	root := newGroup(spec)
	header := encode(root)

	file := &File{}
	parts := append(make(tree.Parts, 0, 1+len(root.variables)), tree.Part{Content: tree.Bytes(header.bytes)})
	end := int64(len(header.bytes))
	for _, costly := range []bool{false, true} {
		for _, v := range root.variables {
			size := v.Cells.Size()
			if v.Costly != costly || size == 0 {
				continue
			}
			offset := render.Align(end, 8)
			if costly {
				offset = render.Align(max(end+spec.Gap, spec.DataOffset), pageSize)
			}
			if size > math.MaxInt64/2-offset {
				return nil, fmt.Errorf("with %s, the variables are past the limit of 4 EiB for one NetCDF-4 file", v.source)
			}
			v.data, end = address(offset), offset+size
			parts = append(parts, tree.Part{Offset: offset, Content: v.Cells})
			file.extents = append(file.extents, extent{v.source, offset, size})
		}
	}
	header.finish(address(end))
	file.Content = slices.Clip(parts)
	return file, nil
}
