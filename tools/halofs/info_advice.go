package main

import (
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/nd"
)

// Where chunks start to suit a job badly.
const (
	noticeable  = 64 << 20 // bytes, below which any layout will do
	thickWindow = 4        // times the bytes of the window's own levels
	tinyChunk   = 16 << 10
	manyChunks  = 1 << 12
	thinTile    = 1.25 // cells with one ring, for each that is owned
	fewTiles    = 4
	goodSide    = 1024 // of a tile
)

// advice says where a variable's chunks suit a job badly, and what to do.
type advice struct {
	Problem string `json:"problem"`
	Cure    string `json:"cure"`
}

func (f *facts) adviceOn(v *dataset.Variable) []advice {
	if decodedBytes(v) == 0 {
		return nil
	}
	return slices.DeleteFunc([]advice{f.onWindows(v), f.onTiles(v), onTinyChunks(v)}, func(a advice) bool { return a == advice{} })
}

func (f *facts) onWindows(v *dataset.Variable) advice {
	level, held := window(v, f.windowLevels)
	if held <= thickWindow*f.windowLevels*level || int64(held) <= min(noticeable, f.budget) {
		return advice{}
	}
	a := advice{
		fmt.Sprintf("chunks are %d levels thick, so a window of whole levels takes %s where %s would do",
			v.Chunks[v.TimeDim].Longest(), sizeText(held), sizeText(f.windowLevels*level)),
		fmt.Sprintf("keep a region with --sel, or rewrite it one level thick (nccopy -c %s, or xarray's chunk)", quote.Shell(v.Dims[v.TimeDim]+"/1")),
	}
	if int64(held) > f.budget {
		a.Problem += ", and past the budget chunks are decoded again at each level"
		a.Cure = fmt.Sprintf("give --memory %s, %s", memoryFor(held), a.Cure)
	}
	return a
}

func (f *facts) onTiles(v *dataset.Variable) advice {
	count, bytes, length := nd.Cells(v.Chunks.Counts()), v.ChunkBytes(), goodSide
	if !v.Space.IsRaster() {
		length *= goodSide
	}
	hasHalos := len(v.Space.Dims) > 0 && v.Space.Why == ""
	switch canCut, memory := hasHalos && spatialCells(v) > goodSide*goodSide, "give --memory "+memoryFor(fewTiles*bytes); {
	case int64(bytes) > f.budget/fewTiles && canCut:
		return advice{"a chunk of " + sizeText(bytes) + " is a large share of the budget", fmt.Sprintf("%s, and --chunks %d for smaller tiles", memory, length)}
	case int64(bytes) > f.budget/fewTiles:
		return advice{"a chunk of " + sizeText(bytes) + " is a large share of the budget", memory}
	case canCut && count < fewTiles && bytes > noticeable:
		return advice{"a sweep has only " + counted(count, "tile") + " for its workers and parts to share", fmt.Sprint("give --chunks ", length)}
	case hasHalos && v.Space.IsRaster() && withRing(v) > thinTile && decodedBytes(v) > noticeable:
		return advice{
			fmt.Sprintf("one ring adds %.0f%% to the tiles under halo/", 100*(withRing(v)-1)),
			fmt.Sprintf("mount with --chunks %d; a sweep merges such chunks by itself", length),
		}
	}
	return advice{}
}

func onTinyChunks(v *dataset.Variable) advice {
	count := nd.Cells(v.Chunks.Counts())
	if v.ChunkBytes() >= tinyChunk || count <= manyChunks {
		return advice{}
	}
	return advice{
		fmt.Sprintf("each of %s of %s costs a read of its own", counted(count, "chunk"), sizeText(v.ChunkBytes())),
		"if it is read often, rewrite it in chunks of about 1 MiB",
	}
}

// spatialCells is the cells of one plane of the largest chunk.
func spatialCells(v *dataset.Variable) int {
	cells := 1
	for _, d := range v.Space.Dims {
		cells *= v.Chunks[d].Longest()
	}
	return cells
}

// withRing is the size of a raster's tile with one ring, as a multiple of its chunk's.
func withRing(v *dataset.Variable) float64 {
	ratio := 1.0
	for _, d := range v.Space.Dims {
		if v.Chunks[d].Count() > 1 {
			ratio *= 1 + 2/float64(v.Chunks[d].Longest())
		}
	}
	return ratio
}

// memoryFor is a value of --memory that holds so many bytes.
func memoryFor(bytes int) string {
	if bytes >= 4<<30 {
		return fmt.Sprintf("%dGiB", bytes>>30+1)
	}
	return fmt.Sprintf("%dMiB", bytes>>20+1)
}
