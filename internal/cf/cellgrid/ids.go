package cellgrid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/nd"
)

const (
	// computedIDChunk is the chunk length of ids that are computed from ranks.
	computedIDChunk = 1 << 16
	// maxListing bounds the bounds of ranges, or the compacted ids, which are read while a source opens.
	maxListing = 1 << 25
)

// listCells sets how the axis's ids are read.
func (r *recogniser) listCells(ctx context.Context, d *Description, c claim) error {
	if c.ids == "" {
		if count := numberingOf(d.Name, d.Level).count(); count != d.Len {
			return fmt.Errorf("it has %d cells and no ids, but %s has %d", d.Len, d, count)
		}
		d.setRanks(nd.Runs{{Stop: d.Len}})
		return nil
	}
	ids := r.group.Array(c.ids)
	switch {
	case ids == nil:
		return r.missing(c.ids)
	case !isInteger(ids):
		return fmt.Errorf("%s holds %s, and ids must be integers", ids.Name, ids.DType)
	case c.compression == "" && !slices.Equal(ids.Dims, []string{d.Dim}):
		return fmt.Errorf("%s has dimensions %v, not one id for each cell", ids.Name, ids.Dims)
	case c.compression == "":
		d.IDChunks = ids.Chunks[0]
		d.ReadIDs = func(ctx context.Context, cells nd.Range) ([]uint64, error) { return readIDs(ctx, ids, nd.Box{cells}) }
		return nil
	case c.compression != "ranges" && c.compression != "compacted":
		return fmt.Errorf("compression %q is not supported; known: none, ranges, compacted", c.compression)
	case c.compression == "ranges" && (len(ids.Dims) != 2 || ids.Chunks[1].Len() != 2):
		return fmt.Errorf("%s has shape %v, not two bounds for each range", ids.Name, ids.Shape())
	case len(ids.Dims) == 0 || ids.Chunks[0].Len() > d.Len:
		return fmt.Errorf("%s has shape %v, which does not suit %d cells", ids.Name, ids.Shape(), d.Len)
	case nd.Cells(ids.Shape()) > maxListing:
		return fmt.Errorf("%s has shape %v, past the limit of %d entries for ranges or compacted ids", ids.Name, ids.Shape(), maxListing)
	}
	list, err := readIDs(ctx, ids, nd.Whole(ids.Shape()))
	if err != nil {
		return err
	}
	var ranks nd.Runs
	if c.compression == "ranges" {
		ranks, err = d.expandRanges(list, c.levelIsOpen())
	} else {
		ranks, err = d.expandCompacted(list)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", ids.Name, err)
	}
	sorted := slices.SortedFunc(slices.Values(ranks), func(a, b nd.Range) int { return cmp.Compare(a.Start, b.Start) })
	for i := 1; i < len(sorted); i++ {
		if sorted[i].Start < sorted[i-1].Stop {
			return fmt.Errorf("%s repeats cell %d", ids.Name, numberingOf(d.Name, d.Level).id(sorted[i].Start))
		}
	}
	d.setRanks(ranks)
	return nil
}

// readIDs keeps the bits of signed ids: those with the top bit set are stored as negative.
func readIDs(ctx context.Context, ids *array.Array, box nd.Box) ([]uint64, error) {
	cells, err := ids.Read(ctx, box)
	if err != nil {
		return nil, fmt.Errorf("cannot read cell ids: %w", err)
	}
	if ids.DType.Size < 8 {
		cells = array.BytesOf(packing.Ints(ids.DType, cells))
	}
	return array.As[uint64](cells), nil
}

// covers reports whether runs hold exactly length cells, without overflowing on the way.
func covers(ranks nd.Runs, length int) bool {
	for _, run := range ranks {
		if length -= run.Len(); length < 0 {
			return false
		}
	}
	return length == 0
}

// expandRanges keeps the reading of ranges that gives the axis's length: inclusive
// ids of the data's level, or half-open nested HEALPix ids of the finest level.
func (d *Description) expandRanges(bounds []uint64, levelIsOpen bool) (nd.Runs, error) {
	if ranks := inclusiveRanges(numberingOf(d.Name, d.Level), bounds); ranks != nil && covers(ranks, d.Len) {
		return ranks, nil
	}
	for level := 0; d.Scheme == Nested && level <= d.Level; level++ {
		if level != d.Level && !levelIsOpen {
			continue
		}
		if ranks := finestRanges(level, bounds); ranks != nil && covers(ranks, d.Len) {
			d.Level = level
			return ranks, nil
		}
	}
	return nil, fmt.Errorf("under no reading are these ranges %d valid cells of %s", d.Len, d)
}

func inclusiveRanges(n numbering, bounds []uint64) nd.Runs {
	ranks := nd.Runs{}
	for pair := range slices.Chunk(bounds, 2) {
		first, firstOK := rankOf(n, pair[0])
		last, lastOK := rankOf(n, pair[1])
		if !firstOK || !lastOK || last < first {
			return nil
		}
		ranks = append(ranks, nd.Range{Start: first, Stop: last + 1})
	}
	return ranks
}

func finestRanges(level int, bounds []uint64) nd.Runs {
	finest := maxLevels[HEALPix]
	shift, ranks := 2*(finest-level), nd.Runs{}
	for pair := range slices.Chunk(bounds, 2) {
		if (pair[0]|pair[1])&(1<<shift-1) != 0 || pair[1] <= pair[0] || pair[1] > 12<<(2*finest) {
			return nil
		}
		ranks = append(ranks, nd.Range{Start: int(pair[0] >> shift), Stop: int(pair[1] >> shift)})
	}
	return ranks
}

// expandCompacted replaces each id with its descendants.
func (d *Description) expandCompacted(ids []uint64) (nd.Runs, error) {
	if d.Scheme == Ring {
		return nil, errors.New("ids in ring order cannot be compacted")
	}
	n, ranks := numberingOf(d.Name, d.Level), make(nd.Runs, len(ids))
	for i, id := range ids {
		if ranks[i] = n.subtree(id); ranks[i].Len() == 0 {
			return nil, fmt.Errorf("%#x is no cell of %s, nor an ancestor of one", id, d)
		}
	}
	if !covers(ranks, d.Len) {
		return nil, fmt.Errorf("the compacted ids do not stand for the axis's %d cells", d.Len)
	}
	return ranks, nil
}

// setRanks makes the ids follow from ranks.
func (d *Description) setRanks(ranks nd.Runs) {
	n, index := numberingOf(d.Name, d.Level), indexRuns(ranks)
	d.Ranks, d.IDChunks = ranks, nd.Regular(d.Len, computedIDChunk)
	d.ReadIDs = func(_ context.Context, cells nd.Range) ([]uint64, error) {
		ids := make([]uint64, 0, cells.Len())
		for _, run := range index.pick(cells) {
			for rank := run.Start; rank < run.Stop; rank++ {
				ids = append(ids, n.id(rank))
			}
		}
		return ids, nil
	}
}

// runIndex finds positions along runs that are laid end to end.
type runIndex struct {
	runs nd.Runs
	axis nd.Axis
}

func indexRuns(runs nd.Runs) runIndex {
	lengths := make([]int, len(runs))
	for i, run := range runs {
		lengths[i] = run.Len()
	}
	return runIndex{runs, nd.Irregular(lengths)}
}

func (x runIndex) pick(positions nd.Range) nd.Runs {
	var picked nd.Runs
	cover := x.axis.Cover(positions)
	for i := cover.Start; i < cover.Stop; i++ {
		part, shift := x.axis.Chunk(i).Intersect(positions), x.runs[i].Start-x.axis.Chunk(i).Start
		picked = append(picked, nd.Range{Start: part.Start + shift, Stop: part.Stop + shift})
	}
	return picked
}
