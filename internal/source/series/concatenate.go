package series

import (
	"context"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/nd"
)

// concatenation reads one variable from whichever file holds a level.
type concatenation struct {
	*joiner
	grid  nd.Grid
	dtype array.DType
	// timeAt is the position of time in grid. A file's array that lacks that dimension stands for all of its levels.
	timeAt int
	// convert gives the conversion of a file's cells, which may be nil. It is set where the files differ in what their cells
	// stand for. The joined attributes then cannot say which cells each file takes for missing, so it marks those too.
	convert func(packing.Encoding) func(dst, src []byte)
}

// concatenate joins a variable along time. Its other chunks are those of the first file.
func (c *joiner) concatenate(lead *array.Array) (*array.Array, error) {
	cat := &concatenation{joiner: c, dtype: lead.DType, timeAt: max(c.first().timeAt, 0)}
	out := &array.Array{Name: c.name, Dims: lead.Dims, Attrs: lead.Attrs, AttrsFromJSON: lead.AttrsFromJSON, NoData: lead.NoData}
	if c.first().timeAt < 0 {
		out.Dims = append([]string{c.members[0].timeDim}, lead.Dims...)
		cat.grid = append(nd.Grid{nd.Regular(c.levels.Len(), 1)}, lead.Chunks...)
	} else {
		cat.grid = slices.Clone(lead.Chunks)
		cat.grid[cat.timeAt] = c.timeChunks()
	}
	if i := c.differing(func(e, lead *entry) bool {
		return e.packingKey != lead.packingKey && (e.encoding.DType != lead.encoding.DType || e.encoding.DType.IsNumber())
	}); i >= 0 {
		if odd := c.differing(func(e, _ *entry) bool { return !e.encoding.DType.IsNumber() }); odd >= 0 {
			return nil, refuse("%s: its type is %s, but %s in %s", c.members[i].path, c.entries[i].encoding.DType, lead.DType, c.members[0].path)
		}
		for i, e := range c.entries {
			if _, err := packing.WithNumbers(e.encoding.DType, e.encoding.Attrs); err != nil {
				return nil, refuse("%s: %w", c.members[i].path, err)
			}
		}
		cat.dtype = c.physicalType()
		missing := packing.Encoding{DType: cat.dtype, NoData: packing.ImpliedFill(cat.dtype, nil)}.Masked().Missing
		cat.convert = func(e packing.Encoding) func(dst, src []byte) { return e.Masked().Widen(e.DType, cat.dtype, missing) }
		out.NoData = nil
		out.WasInteger = c.differing(func(e, _ *entry) bool { return !e.encoding.IsPlainInteger() }) < 0
		out.Attrs = out.Attrs.Without(packing.EncodingAttrs...).Without(packing.RangeAttrs...)
		switch cat.dtype {
		case array.Float32:
			out.Attrs = out.Attrs.With("_FillValue", float32(math.NaN()))
		case array.Float64:
			out.Attrs = out.Attrs.With("_FillValue", math.NaN())
		default:
			out.NoData = missing
		}
	} else if c.first().encoding.Stored().Missing != nil && c.rangesDiffer() {
		cat.convert = func(e packing.Encoding) func(dst, src []byte) { return e.WithNoData().Convert }
	}
	out.DType, out.Chunks = cat.dtype, cat.grid
	if err := array.CheckSize(out.Shape(), cat.grid.Largest(), cat.dtype.Size); err != nil {
		return nil, refusal{err}
	}
	switch {
	case cat.dtype.Kind != array.Text:
		out.ReadChunk, out.Measure = cat.readChunk, array.MeasureFiles(len(c.members), c.measure)
	case cat.timeAt > 0:
		return nil, refuse("strings are joined only where time is their first dimension")
	default:
		out.ReadText = cat.readText
	}
	return out, nil
}

// measure gives a file that shows only some of its levels their share of its size.
func (c *joiner) measure(ctx context.Context, file, most int) (array.Storage, error) {
	m := c.members[file]
	a, err := m.array(ctx, c.name)
	if err != nil || a.Measure == nil {
		return array.Storage{Bytes: array.UnknownSize}, err
	}
	storage, err := a.Measure(ctx, most)
	if m.times.Len < m.timeLen && storage.Bytes > 0 {
		storage.Bytes, storage.Estimated = storage.Bytes/int64(m.timeLen)*int64(m.times.Len), true
	}
	return storage, err
}

// timeChunks puts the chunks of each file end to end.
func (c *joiner) timeChunks() nd.Axis {
	var lengths []int
	for i, e := range c.entries {
		m, length := c.members[i], 1
		if e.timeAt >= 0 {
			length = e.chunk[e.timeAt]
		}
		shown, chunks := nd.Range{Start: m.skipped, Stop: m.skipped + m.times.Len}, nd.Regular(m.timeLen, length)
		for chunk, cover := 0, chunks.Cover(shown); chunk < cover.Len(); chunk++ {
			lengths = append(lengths, chunks.Chunk(cover.Start+chunk).Intersect(shown).Len())
		}
	}
	return nd.Irregular(lengths)
}

// physicalType is a type that holds what each file unpacks to.
func (c *joiner) physicalType() array.DType {
	dtype := c.first().encoding.Physical().DType
	for _, e := range c.entries {
		dtype = array.Promote(dtype, e.encoding.Physical().DType)
	}
	return dtype
}

func (cat *concatenation) readChunk(ctx context.Context, index []int, dst []byte) error {
	box := cat.grid.Chunk(index)
	levels := box[cat.timeAt]
	i := cat.levels.Find(levels.Start)
	m, e := cat.members[i], cat.entries[i]
	if e.timeAt < 0 {
		box = without(box, cat.timeAt)
	} else {
		start := cat.levels.Chunk(i).Start - m.skipped
		box[cat.timeAt] = nd.Range{Start: levels.Start - start, Stop: levels.Stop - start}
	}
	if err := m.checkStatics(ctx); err != nil {
		return err
	}
	for _, r := range m.repeated {
		if e.role != alongTime {
			break
		}
		if err := r.check(ctx, m, e, box); err != nil {
			return err
		}
	}
	a, err := m.array(ctx, cat.name)
	if err != nil {
		return err
	}
	var convert func(dst, src []byte)
	if cat.convert != nil {
		convert = cat.convert(e.encoding)
	}
	if convert == nil {
		return a.ReadInto(ctx, box, dst)
	}
	stored := buffers.Get(box.Cells() * a.DType.Size)
	defer buffers.Put(stored)
	if err := a.ReadInto(ctx, box, stored); err != nil {
		return err
	}
	convert(dst, stored)
	return nil
}

func (cat *concatenation) readText(ctx context.Context) ([]string, error) {
	var all []string
	for i, m := range cat.members {
		a, err := m.array(ctx, cat.name)
		if err != nil {
			return nil, err
		}
		texts, err := a.ReadText(ctx)
		if err != nil {
			return nil, err
		}
		if cat.entries[i].timeAt < 0 {
			texts = slices.Repeat(texts, m.times.Len)
		} else {
			each := len(texts) / m.timeLen
			texts = texts[m.skipped*each:][:m.times.Len*each]
		}
		all = append(all, texts...)
	}
	return all, nil
}
