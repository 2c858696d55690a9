package focal

import (
	"context"
	"math"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// Hood is one cell and its neighbours, any of which may be NaN.
type Hood struct {
	Plane  []float64
	Origin int // where Plane starts among all planes
	At     int // the centre is Plane[At]
	// The j-th neighbour is Plane[Base+Neighbors[j]].
	Base      int
	Neighbors []int32
}

// Kernel computes cells.
type Kernel struct {
	Cell func(h *Hood) float64
	// SeesMissing has Cell called for a missing centre too, which otherwise stays missing.
	SeesMissing bool

	total *total
}

// rowBlock is the most cells of a row that are computed at once, so that they stay in the processor's cache.
const rowBlock = 1024

// Apply writes the kernel's result for each owned cell to out, in C order, as float32 or float64.
func (f *Frame) Apply(ctx context.Context, k Kernel, planes []float64, out []byte, dtype array.DType) error {
	outStrides := nd.Strides(f.chunk.Owned.Shape())
	w := &writer{out: out, dtype: dtype, step: outStrides[f.space[len(f.space)-1]]}
	// Where each plane's result starts.
	starts := make([]int, 0, f.planes)
	others := make(nd.Box, len(f.others))
	for i, d := range f.others {
		others[i].Stop = f.shape[d]
	}
	for index := range others.Indices() {
		start := 0
		for i, d := range f.others {
			start += index[i] * outStrides[d]
		}
		starts = append(starts, start)
	}
	if len(f.space) == 1 {
		return f.applyToCells(ctx, k, planes, w, starts)
	}
	y, x := f.space[0], f.space[1]
	rows, columns := f.chunk.Local[y], f.chunk.Local[x]
	block := make([]float64, rowBlock)
	h := &Hood{Neighbors: f.offsets}
	for p, start := range starts {
		h.Origin, h.Plane = p*f.planeLen, planes[p*f.planeLen:(p+1)*f.planeLen]
		for row := range rows.Len() {
			for column := 0; column < columns.Len() && ctx.Err() == nil; column += rowBlock {
				results := block[:min(rowBlock, columns.Len()-column)]
				k.computeRow(results, h, (f.before[y]+rows.Start+row)*f.strides[y]+f.before[x]+columns.Start+column)
				w.write(start+row*outStrides[y]+column*w.step, results)
			}
		}
	}
	return ctx.Err()
}

func (k *Kernel) computeRow(out []float64, h *Hood, first int) {
	shortcut := k.total != nil && len(h.Neighbors) > 0
	if shortcut {
		if keepCentre, divisor := k.total.factors(len(h.Neighbors)); !rowTotals(out, h.Plane, first, h.Neighbors, keepCentre, divisor) {
			return
		}
	}
	for i, value := range out {
		if !shortcut || math.IsNaN(value) {
			h.At, h.Base = first+i, first+i
			out[i] = k.compute(h)
		}
	}
}

// computeBatch is computeRow on a cell axis. degree is the number of neighbours that all the cells have, or 0.
func (k *Kernel) computeBatch(out []float64, h *Hood, batch *planner.Batch, degree int) {
	shortcut := k.total != nil && degree > 0
	if shortcut {
		if keepCentre, divisor := k.total.factors(degree); !tableTotals(out, h.Plane, batch, degree, keepCentre, divisor) {
			return
		}
	}
	for i, value := range out {
		if !shortcut || math.IsNaN(value) {
			h.At, h.Base, h.Neighbors = batch.First+i, batch.Base, batch.Of(i)
			out[i] = k.compute(h)
		}
	}
}

func (k *Kernel) compute(h *Hood) float64 {
	if k.SeesMissing || !math.IsNaN(h.Plane[h.At]) {
		return k.Cell(h)
	}
	return nan
}

// applyToCells finds each batch of neighbourhoods once for all planes.
func (f *Frame) applyToCells(ctx context.Context, k Kernel, planes []float64, w *writer, starts []int) error {
	tile := f.chunk.CellTile()
	batches, err := tile.Neighborhoods(f.stencil)
	if err != nil {
		return err
	}
	var block []float64
	h := &Hood{}
	for batch := range batches {
		if ctx.Err() != nil {
			break
		}
		if batch.Len() > len(block) {
			block = make([]float64, batch.Len())
		}
		results, degree := block[:batch.Len()], 0
		if f.stencil.Outer == 1 && len(batch.Cells) == batch.Len()*tile.Degree() {
			degree = tile.Degree()
		}
		for p, start := range starts {
			h.Origin, h.Plane = p*f.planeLen, planes[p*f.planeLen:(p+1)*f.planeLen]
			k.computeBatch(results, h, batch, degree)
			w.write(start+(batch.First-tile.Local.Start)*w.step, results)
		}
	}
	return ctx.Err()
}

// writer stores results that are consecutive along the last spatial dimension.
type writer struct {
	out   []byte
	dtype array.DType
	step  int
}

func (w *writer) write(first int, results []float64) {
	switch {
	case w.dtype == array.Float32 && w.step == 1:
		narrow(array.As[float32](w.out)[first:], results)
	case w.dtype == array.Float32:
		scatter(array.As[float32](w.out)[first:], results, w.step)
	default:
		scatter(array.As[float64](w.out)[first:], results, w.step)
	}
}

func scatter[T float32 | float64](dst []T, src []float64, step int) {
	for i, value := range src {
		dst[i*step] = T(value)
	}
}
