// Package netcdf4 shows variables as a NetCDF-4 file: a computed HDF5 header, the
// computed indexes of those that are chunked, and the cells. Building a file reads no cell.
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
	// QuietOpen is a Spec.DataOffset at which opening a file decodes nothing:
	// netCDF-C 4.10 reads the first 4 MiB of every file.
	QuietOpen = 4 << 20

	maxFileSize = math.MaxInt64 / 2
	// omittedAttr is the global attribute that says why variables are left out.
	omittedAttr = "halofs_omitted"
)

// Spec is what a file holds.
type Spec struct {
	Attrs     array.Attrs
	Variables []render.Variable
	// Unlimited names the record dimension, if any. It may have any length.
	Unlimited string
	// DataOffset is the least offset of a Costly variable. Those follow all the others, in their order.
	DataOffset int64
}

// New computes a file's header. It leaves out the variables that the file cannot hold,
// and says why in omittedAttr. It fails only if the file would be too large.
func New(spec Spec) (tree.Content, error) {
	root := newGroup(spec)
	header := encode(root)
	stored := slices.DeleteFunc(slices.Clone(root.variables), func(v *variable) bool { return v.Cells.Size() == 0 })

	parts := append(make(tree.Parts, 0, 1+2*len(stored)), tree.Part{Content: tree.Bytes(header.bytes)})
	place := func(content tree.Content, least int64) address {
		offset := render.Align(max(parts.Size(), least), 8)
		parts = append(parts, tree.Part{Offset: offset, Content: content})
		return address(offset)
	}
	for _, v := range stored {
		if v.Chunk == nil {
			continue
		}
		index := newBtree(v)
		if int64(index.nodes) > (maxFileSize-parts.Size())/int64(index.nodeSize()) {
			return nil, tooLarge(v)
		}
		v.index = place(index.content(), 0)
	}
	for _, costly := range []bool{false, true} {
		for _, v := range stored {
			if v.Costly != costly {
				continue
			}
			if v.Cells.Size() > maxFileSize-parts.Size() {
				return nil, tooLarge(v)
			}
			var least int64
			if costly {
				least = spec.DataOffset
			}
			v.data = place(v.Cells, least)
		}
	}
	header.finish(address(parts.Size()))
	return parts, nil
}

func tooLarge(v *variable) error {
	return fmt.Errorf("with %s, the variables are past the limit of 4 EiB for one NetCDF-4 file", v.source)
}
