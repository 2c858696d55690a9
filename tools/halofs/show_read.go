package main

import (
	"bytes"
	"context"
	"maps"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/nd"
)

// What one picture may decode, so that any source gives one within seconds.
const (
	localBytes, localChunks   = 4 << 30, 1 << 15
	remoteBytes, remoteChunks = 512 << 20, 1 << 10
	leastChunks               = 64
	remoteReaders             = 16
)

// chunkCost is the bytes that reading a chunk decodes.
func chunkCost(v *dataset.Variable) int { return max(v.ChunkBytes(), v.Scratch, 1) }

func (d *drawing) mostChunks() int {
	if d.ds.Remote {
		return min(max(remoteBytes/chunkCost(d.v), leastChunks), remoteChunks)
	}
	return min(max(localBytes/chunkCost(d.v), leastChunks), localChunks)
}

// planeChunks is how many chunks a whole plane has.
func (d *drawing) planeChunks() int {
	count := 1
	for _, dim := range d.v.Space.Dims {
		count *= d.v.Chunks[dim].Count()
	}
	return count
}

// plane is the cells of a variable along some dimensions, at index 0 of the others. They are numbered in C order of those.
type plane struct {
	v      *dataset.Variable
	along  []int // positions among its dimensions
	counts []int // of its chunks
}

func newPlane(v *dataset.Variable, dims []string) plane {
	p := plane{v: v, counts: v.Chunks.Counts()}
	for _, dim := range dims {
		p.along = append(p.along, slices.Index(v.Dims, dim))
	}
	return p
}

// locate writes a cell's place in the variable to index, whose other entries it leaves.
func (p plane) locate(index []int, cell int) {
	for _, d := range slices.Backward(p.along) {
		length := p.v.Chunks[d].Len()
		index[d], cell = cell%length, cell/length
	}
}

// chunksOf gives the number of each cell's chunk.
func (p plane) chunksOf(cells []int) []int {
	chunks, index := slices.Clone(cells), make([]int, len(p.counts))
	for i, cell := range cells {
		if cell == noCell {
			continue
		}
		p.locate(index, cell)
		for _, d := range p.along {
			index[d] = p.v.Chunks[d].Find(index[d])
		}
		chunks[i] = nd.Ravel(index, p.counts)
	}
	return chunks
}

// coarsen gives each square block of pixels one cell, with the smallest blocks that need no more than so many chunks. It returns their side.
func coarsen(l *layout, p plane, most int) (side int) {
	chunks := p.chunksOf(l.cells)
	// speaker is the pixel whose cell a block takes: the middle one, or else any that has a cell.
	blocks := func(visit func(block nd.Box, speaker int)) {
		grid := nd.RegularGrid([]int{l.height, l.width}, []int{side, side})
		for index := range nd.Whole(grid.Counts()).Indices() {
			block := grid.Chunk(index)
			speaker := (block[0].Start+block[0].Stop)/2*l.width + (block[1].Start+block[1].Stop)/2
			for at := 0; l.cells[speaker] == noCell && at < block.Cells(); at++ {
				speaker = (block[0].Start+at/block[1].Len())*l.width + block[1].Start + at%block[1].Len()
			}
			visit(block, speaker)
		}
	}
	needed := map[int]bool{noCell: true}
	for _, chunk := range chunks {
		needed[chunk] = true
	}
	for side = 1; len(needed)-1 > most; {
		side, needed = side+1+side/8, map[int]bool{noCell: true}
		blocks(func(_ nd.Box, speaker int) { needed[chunks[speaker]] = true })
	}
	if side == 1 {
		return side
	}
	blocks(func(block nd.Box, speaker int) {
		for at := range block.Indices() {
			if pixel := at[0]*l.width + at[1]; l.cells[pixel] != noCell {
				l.cells[pixel] = l.cells[speaker]
			}
		}
	})
	return side
}

// read returns the values of some cells, with NaN for those that are missing. It decodes each chunk once, and holds only those at hand.
func (d *drawing) read(ctx context.Context, p plane, cells []int, values dataset.Values) ([]float64, error) {
	wanted := map[int][]int32{}
	for i, chunk := range p.chunksOf(cells) {
		if chunk != noCell {
			wanted[chunk] = append(wanted[chunk], int32(i))
		}
	}
	v, size, readers := p.v, p.v.DType.Size, runtime.GOMAXPROCS(0)
	if d.ds.Remote {
		readers = remoteReaders
	}
	stored := make([]byte, len(cells)*size)
	workers, ctx := errgroup.WithContext(ctx)
	// A reader holds a chunk as it is stored, and as it is decoded.
	workers.SetLimit(max(min(readers, int(d.budget)/(2*chunkCost(v)+v.Scratch)), 1))
	for _, number := range slices.Sorted(maps.Keys(wanted)) {
		workers.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			at := nd.Unravel(number, p.counts)
			box := v.Chunks.Chunk(at)
			chunk, shape := buffers.Get(box.Cells()*size), box.Shape()
			defer buffers.Put(chunk)
			if err := v.ReadChunk(ctx, at, chunk); err != nil {
				return err
			}
			index := make([]int, len(shape))
			for _, i := range wanted[number] {
				p.locate(index, cells[i])
				for _, dim := range p.along {
					index[dim] -= box[dim].Start
				}
				copy(stored[int(i)*size:][:size], chunk[nd.Ravel(index, shape)*size:])
			}
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	shown, dtype := values.Apply(stored, len(cells)), values.DType
	if dtype.Kind == array.Bool {
		dtype = array.Uint8
	}
	numbers := packing.Floats(dtype, shown)
	for i := range numbers {
		if bytes.Equal(shown[i*dtype.Size:][:dtype.Size], values.Missing) {
			numbers[i] = math.NaN()
		}
	}
	return numbers, nil
}
