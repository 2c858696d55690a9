package timeview

import (
	"context"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/internal/chunked"
	"github.com/halofs/halofs/views/tree"
)

// interpolated is the content of interpolated.nc. Each variable is bracketed on
// its own time axis, and left out if that does not reach the time.
func (view *View) interpolated(time string) (chunked.File, error) {
	brackets := map[*dataset.TimeAxis]bracket{}
	for _, axis := range view.dataset.Times {
		if b, err := findBracket(axis, time); err == nil {
			brackets[axis] = b
		}
	}
	var intervals []string // what a level stands for, which an instant does not have
	for _, v := range view.dataset.Variables {
		if v.Time != nil && len(v.Dims) == 1 {
			intervals = append(intervals, cf.IntervalNames(v.Attrs)...)
		}
	}

	var variables []render.Variable
	for _, v := range view.inFileOrder() {
		b, reached := brackets[v.Time]
		var s render.Variable
		switch {
		case v.Time == nil && v.IsData:
			s = chunked.Whole(view.cells, v, v.Values(dataset.Masked))
		case v.Time == nil:
			s = chunked.Whole(view.cells, v, v.Values(dataset.Stored))
		case !reached || slices.Contains(intervals, v.Name):
			continue
		case v == v.Time.Coordinate:
			var err error
			if s, err = instant(v, b); err != nil {
				return chunked.File{}, err
			}
		default:
			s = view.blended(v, b)
		}
		if v.Time != nil && len(v.Dims) == 1 {
			s.Attrs = s.Attrs.Without(cf.IntervalAttrs...)
		}
		variables = append(variables, s)
	}
	return chunked.NetCDF(view.dataset, view.cells, variables)
}

// instant is a time coordinate that holds one time. A date counts from itself, since the
// source's units would round it. It is a float on a level too, or ncrcat would round the files after it.
func instant(v *dataset.Variable, b bracket) (render.Variable, error) {
	attrs := v.Physical().Attrs.Without(packing.RangeAttrs...).Without("_FillValue", "time_origin")
	offset, _ := v.Time.Offset(b.time).Float64()
	if units := v.Time.Units; units != nil {
		date, err := units.At(v.Time.Offset(b.time), 1)
		if err != nil {
			return render.Variable{}, err
		}
		origin := strings.Replace(units.Calendar.Format(date), "T", " ", 1)
		attrs, offset = attrs.With("units", "seconds since "+origin).With("calendar", units.Calendar.String()), 0
	}
	content := tree.Bytes(array.BytesOf([]float64{offset}))
	return render.Variable{Name: v.Name, Dims: v.Dims, Shape: []int{1}, DType: array.Float64, Attrs: attrs, Cells: content}, nil
}

func (view *View) blended(v *dataset.Variable, b bracket) render.Variable {
	physical := v.Masked()
	at := func(level int) render.Variable { return chunked.Level(view.cells, v, level, physical) }
	var s render.Variable
	switch {
	case b.Before != b.After && physical.DType.Kind == array.Float:
		s = blend(at(b.Before), at(b.After), b.Weight, v.IsDiscrete())
	case b.Weight >= 0.5:
		s = at(b.After)
	default:
		s = at(b.Before)
	}
	return region.Shown(s, v.Computed(s.DType))
}

func blend(before, after render.Variable, weight float64, discrete bool) render.Variable {
	before, after = before.WithoutFloat16(), after.WithoutFloat16()
	blended, size := before, before.DType.Size
	blended.Cells = tree.Cells(nd.Cells(before.StoredShape()), size, func(ctx context.Context, dst []byte, first int) error {
		later := buffers.Get(len(dst))
		defer buffers.Put(later)
		if err := before.Cells.ReadAt(ctx, dst, int64(first*size)); err != nil {
			return err
		}
		if err := after.Cells.ReadAt(ctx, later, int64(first*size)); err != nil {
			return err
		}
		if size == 4 {
			mix(array.As[float32](dst), array.As[float32](later), weight, discrete)
		} else {
			mix(array.As[float64](dst), array.As[float64](later), weight, discrete)
		}
		return nil
	})
	return blended
}

// mix moves each cell towards its later value. NaN on either side gives NaN.
func mix[T float32 | float64](cells, later []T, weight float64, discrete bool) {
	for i, a := range cells {
		switch b := later[i]; {
		case a == b, a != a:
		case !discrete:
			// The conversions forbid a fused multiply-add, so every machine gives the same bits.
			cells[i] = T(float64(float64(a)*(1-weight)) + float64(float64(b)*weight))
		case b != b, weight >= 0.5:
			cells[i] = b
		}
	}
}
