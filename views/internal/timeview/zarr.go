package timeview

import (
	"context"
	"path"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/internal/chunked"
	"github.com/halofs/halofs/views/tree"
)

// Format 2 is the one that every Zarr reader takes.
var zarrOptions = zarr.Options{Format: 2, Compression: zarr.None}

// seriesZarr is series.zarr/. It leaves out a variable that Zarr cannot name or hold.
func (view *View) seriesZarr() tree.Folder {
	root := tree.Folder{}
	var encoders []*zarr.Encoder
	for _, v := range view.dataset.Variables {
		name, values := tree.EntryName(v.Name), v.Values(dataset.Stored)
		chunks := nd.RegularGrid(v.Shape(), chunked.Describe(v, values).ForZarr())
		encoder, err := zarr.NewEncoder(&array.Array{Name: name, Dims: v.Dims, DType: values.DType, Chunks: chunks, Attrs: values.Attrs}, zarrOptions)
		if err == nil {
			encoders = append(encoders, encoder)
			root[name] = &zarrArray{view: view, variable: v, values: values, chunks: chunks, encoder: encoder, documents: tree.Folder{}}
		}
	}
	for _, document := range zarr.Documents(zarrOptions, view.dataset.Attrs, encoders) {
		folder := root
		name, key, inArray := strings.Cut(document.Key, "/")
		if inArray {
			folder, name = root[name].(*zarrArray).documents, key
		}
		folder[name] = tree.NewFile(tree.Bytes(document.Data))
	}
	return root
}

// zarrArray is one variable's folder in series.zarr.
type zarrArray struct {
	view      *View
	variable  *dataset.Variable
	values    dataset.Values
	chunks    nd.Grid
	encoder   *zarr.Encoder
	documents tree.Folder
}

func (a *zarrArray) name(index []int) string { return path.Base(a.encoder.Key(index)) }

func (a *zarrArray) List() tree.Listing {
	documents, counts := a.documents.List(), a.chunks.Counts()
	return tree.Listing{Len: documents.Len + nd.Cells(counts), At: func(i int) (string, tree.Kind) {
		if i < documents.Len {
			return documents.At(i)
		}
		return a.name(nd.Unravel(i-documents.Len, counts)), tree.KindFile
	}}
}

func (a *zarrArray) Lookup(ctx context.Context, name string) (tree.Node, error) {
	fields := strings.Split(name, ".")
	if len(fields) < len(a.chunks) {
		return a.documents.Lookup(ctx, name)
	}
	index := make([]int, len(a.chunks))
	for d, axis := range a.chunks {
		if index[d], _ = strconv.Atoi(fields[d]); index[d] < 0 || index[d] >= axis.Count() {
			return a.documents.Lookup(ctx, name)
		}
	}
	if name != a.name(index) {
		return a.documents.Lookup(ctx, name)
	}
	chunk := chunked.Show(a.view.cells, a.variable, a.chunks.Chunk(index), a.chunks.Largest(), a.values)
	return zarrChunk{chunked.File{Content: chunk.Cells, Reader: a.view.cells}}, nil
}

// A zarrChunk is read whole, so read-ahead costs it nothing, and some readers map it.
type zarrChunk struct{ chunked.File }

func (zarrChunk) Caching() tree.Caching { return tree.Streamed }
