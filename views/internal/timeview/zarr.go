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
	"github.com/halofs/halofs/views/tree"
)

// Readers load a chunk whole, so a level or a static variable past these sizes is cut further.
const (
	maxLevelChunk  = 1 << 30
	maxStaticChunk = 32 << 20
)

// Format 2 is the one that every Zarr reader takes.
var zarrOptions = zarr.Options{Format: 2, Compression: zarr.None}

// seriesZarr is series.zarr/. It leaves out a variable that Zarr cannot name or hold.
func (view *View) seriesZarr() tree.Folder {
	root := tree.Folder{}
	var encoders []*zarr.Encoder
	for _, v := range view.dataset.Variables {
		name, values := tree.EntryName(v.Name), v.Values(dataset.Stored)
		chunks := view.zarrChunks(v, values.DType.Size)
		encoder, err := zarr.NewEncoder(&array.Array{Name: name, Dims: v.Dims, DType: values.DType, Chunks: chunks, Attrs: values.Attrs}, zarrOptions)
		if err == nil {
			encoders = append(encoders, encoder)
			root[name] = &zarrArray{view: view, variable: v, chunks: chunks, encoder: encoder, documents: tree.Folder{}}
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

// zarrChunks cuts only one dimension besides time unevenly, with length 1 along
// those before it, so that an edge chunk's padding all comes after its cells.
func (view *View) zarrChunks(v *dataset.Variable, cellSize int) nd.Grid {
	chunk, limit := v.Shape(), maxStaticChunk
	if view.tracks[v] != nil {
		chunk[v.TimeDim], limit = 1, maxLevelChunk
	}
	for d := range chunk {
		if nd.Cells(chunk)*cellSize > limit {
			chunk[d] = max(limit/(nd.Cells(chunk[d+1:])*cellSize), 1)
		}
	}
	return nd.RegularGrid(v.Shape(), chunk)
}

// zarrArray is one variable's folder in series.zarr.
type zarrArray struct {
	view      *View
	variable  *dataset.Variable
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
	return momentFile{a.chunk(index)}, nil
}

func (a *zarrArray) chunk(index []int) *moment {
	box := a.chunks.Chunk(index)
	region := a.view.cells.Region(a.variable, nd.Select(box))
	shown := region.Show(dataset.Stored)
	padded := int64(nd.Cells(a.chunks.Largest()) * shown.DType.Size)
	m := &moment{Content: tree.Parts{{Content: shown.Cells}, {Offset: padded, Content: tree.Bytes(nil)}}, view: a.view}
	if t := a.view.tracks[a.variable]; t != nil {
		level := levelRegion{region, box[a.variable.TimeDim].Start}
		m.parts = []momentPart{{newExtent(0, shown.Cells.Size(), box.Cells()), t, []levelRegion{level}}}
	}
	return m
}
