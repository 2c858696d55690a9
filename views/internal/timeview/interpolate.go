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
	"github.com/halofs/halofs/views/tree"
)

// interpolated is the content of interpolated.nc. Each variable is bracketed on
// its own time axis, and left out if that does not reach the time.
func (view *View) interpolated(time string) (*moment, error) {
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

	var variables []shown
	for _, v := range view.inFileOrder() {
		b, reached := brackets[v.Time]
		var s shown
		switch {
		case v.Time == nil && v.IsData:
			s.Variable = view.cells.Whole(v).Show(dataset.Physical)
		case v.Time == nil:
			s.Variable = view.cells.Whole(v).Show(dataset.Stored)
		case !reached || slices.Contains(intervals, v.Name):
			continue
		case v == v.Time.Coordinate:
			var err error
			if s.Variable, err = instant(v, b); err != nil {
				return nil, err
			}
		default:
			s = view.blended(v, b)
		}
		if v.Time != nil && len(v.Dims) == 1 {
			s.Attrs = s.Attrs.Without(cf.IntervalAttrs...)
		}
		variables = append(variables, s)
	}
	return view.netCDFMoment(variables)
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

func (view *View) blended(v *dataset.Variable, b bracket) shown {
	before, after := view.level(v, b.Before), view.level(v, b.After)
	physical := v.Physical()
	cellsOf := func(of levelRegion) render.Variable {
		level := of.Show(dataset.Stored)
		level.DType, level.Cells = v.DType, of
		return region.Shown(level, physical)
	}
	s := shown{cellsOf(before), view.tracks[v], []levelRegion{before}}
	switch {
	case b.Before == b.After:
	case physical.DType.Kind != array.Float:
		if b.Weight >= 0.5 {
			s.Variable = cellsOf(after)
		}
		s.levels = append(s.levels, after)
	default:
		s.Variable = blend(s.Variable, cellsOf(after), b.Weight, v.IsDiscrete())
		s.levels = append(s.levels, after)
	}
	s.Variable = region.Shown(s.Variable, v.Computed(s.DType))
	return s
}

func blend(before, after render.Variable, weight float64, discrete bool) render.Variable {
	before, after = before.WithoutFloat16(), after.WithoutFloat16()
	blended, size := before, before.DType.Size
	blended.Cells = tree.Cells(nd.Cells(before.Shape), size, func(ctx context.Context, dst []byte, first int) error {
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
