package series

import (
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/crs"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/nd"
)

// How much of a static variable is compared: in every file as it is opened; and at
// once, or where it is a dimension.
const (
	comparedInEveryFile = 256 << 10
	comparedAtMost      = 32 << 20
)

var seed = maphash.MakeSeed()

// bytesOf counts every number as a float64, so that what is compared does not depend on its type.
func bytesOf(a *array.Array) int {
	return min(nd.Cells(a.Shape()), array.MaxWholeBytes) * max(a.DType.Size, 8)
}

// fingerprint hashes an array's physical values, or as many around its centre as fit in limit bytes.
func fingerprint(ctx context.Context, a *array.Array, limit int) (uint64, error) {
	box := nd.Whole(a.Shape())
	for !fitsIn(limit, a, box) {
		shape := box.Shape()
		r := &box[slices.Index(shape, slices.Max(shape))]
		start := r.Start + r.Len()/4
		*r = nd.Range{Start: start, Stop: start + r.Len()/2}
	}
	return fingerprintOf(ctx, a, box)
}

// fitsIn is true of any text, which is only read whole.
func fitsIn(limit int, a *array.Array, box nd.Box) bool {
	return a.DType.Kind == array.Text || box.Cells() <= max(1, limit/max(a.DType.Size, 8))
}

func fingerprintOf(ctx context.Context, a *array.Array, box nd.Box) (hash uint64, err error) {
	if cf.IsGridMapping(a) {
		hash = maphash.String(seed, crs.Definition(a.Attrs))
		if len(a.Dims) == 0 { // Its cell means nothing.
			return hash, nil
		}
	}
	if a.DType.Kind == array.Text {
		texts, err := a.ReadText(ctx)
		return hash + maphash.String(seed, strings.Join(texts, "\x00")), err
	}
	cells, err := a.Read(ctx, box)
	if err != nil {
		return 0, err
	}
	physical := encodingOf(a).Physical()
	cells = physical.Apply(cells, box.Cells())
	// Equal numbers of different types are one grid. A float64 may not tell 64-bit ids apart.
	if dtype := physical.DType; dtype.IsNumber() && (dtype.Kind == array.Float || dtype.Size < 8) {
		values := packing.Floats(dtype, cells)
		for i, x := range values {
			if math.IsNaN(x) {
				values[i] = math.NaN()
			} else if x == 0 {
				values[i] = 0 // and not -0
			}
		}
		cells = array.BytesOf(values)
	}
	hash += maphash.Bytes(seed, cells)
	if cf.HasDates(a) {
		hash += maphash.String(seed, cf.Units(a.Attrs)+a.DType.Unit)
	}
	return hash, nil
}

// sameCells compares two static arrays.
func sameCells(ctx context.Context, a, b *array.Array) (bool, error) {
	if !slices.Equal(a.Dims, b.Dims) || !slices.Equal(a.Shape(), b.Shape()) {
		return false, nil
	}
	first, err := wholeFingerprint(ctx, a)
	if err != nil {
		return false, err
	}
	second, err := wholeFingerprint(ctx, b)
	return first == second, err
}

// wholeFingerprint hashes all of a static array, a piece at a time.
func wholeFingerprint(ctx context.Context, a *array.Array) (uint64, error) {
	if bytesOf(a) > array.MaxWholeBytes {
		return 0, fmt.Errorf("%s is past the limit of %d cells for a variable without time that several files hold", a.Name, array.MaxWholeBytes/8)
	}
	return fingerprintInPieces(ctx, a, nd.Whole(a.Shape()))
}

func fingerprintInPieces(ctx context.Context, a *array.Array, box nd.Box) (uint64, error) {
	if fitsIn(comparedAtMost, a, box) {
		return fingerprintOf(ctx, a, box)
	}
	d := slices.IndexFunc(box, func(side nd.Range) bool { return side.Len() > 1 })
	near, far := slices.Clone(box), slices.Clone(box)
	near[d].Stop -= box[d].Len() / 2
	far[d].Start = near[d].Stop
	first, err := fingerprintInPieces(ctx, a, near)
	if err != nil {
		return 0, err
	}
	second, err := fingerprintInPieces(ctx, a, far)
	return maphash.Comparable(seed, [2]uint64{first, second}), err
}
