package space

import (
	"cmp"
	"context"
	"encoding/json"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/internal/contain"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/tree"
)

// JSON returns plan.json. Each chunk has one line, padded with spaces to one
// width, so the file's size and the place of any chunk in it are arithmetic: a
// read plans only the chunks under it. Any pieces must be those of plan.Split.
func JSON(plan *planner.Plan, pieces ...*planner.Plan) tree.Content {
	return SweptJSON(plan, pieces, nil)
}

// SweptJSON is JSON with the parts of a sweep whose chunks are not the plan's.
func SweptJSON(plan *planner.Plan, pieces, parts []*planner.Plan) tree.Content {
	head := jsonHead(plan, pieces, parts)
	width := len(appendRecord(nil, widestSummary(plan))) + len(",\n")
	records := tree.Cells(plan.Len(), width, func(ctx context.Context, dst []byte, first int) error {
		group, ctx := errgroup.WithContext(ctx)
		share := 1 + len(dst)/width/runtime.GOMAXPROCS(0)
		for start := 0; start*width < len(dst); start += share {
			lines := dst[start*width : min((start+share)*width, len(dst))]
			group.Go(contain.Panics(func() error { return writeRecords(ctx, lines, width, plan, first+start) }))
		}
		return group.Wait()
	})
	return tree.Parts{
		{Content: head},
		{Offset: head.Size(), Content: records},
		{Offset: head.Size() + records.Size(), Content: tree.Bytes("]}\n")},
	}
}

// writeRecords fills lines of one width with the chunks from the i-th on.
func writeRecords(ctx context.Context, lines []byte, width int, plan *planner.Plan, i int) error {
	for line := range slices.Chunk(lines, width) {
		if err := ctx.Err(); err != nil {
			return err
		}
		summary, err := plan.Summary(i)
		if err != nil {
			return err
		}
		record := appendRecord(line[:0], summary)
		if i++; i < plan.Len() {
			record = append(record, ',')
		}
		nd.Fill(line[len(record):], []byte{' '})
		line[width-1] = '\n'
	}
	return nil
}

// jsonHead is the document up to its first chunk.
func jsonHead(plan *planner.Plan, pieces, parts []*planner.Plan) tree.Bytes {
	spec := plan.Spec()
	head := struct {
		Variable     string         `json:"variable"`
		Dimensions   []string       `json:"dimensions"`
		Shape        []int          `json:"shape"`
		Halo         int            `json:"halo"`
		Connectivity string         `json:"connectivity"`
		Along        map[string]int `json:"halo_along,omitempty"`
		Pad          string         `json:"pad,omitempty"`
		Grid         string         `json:"grid,omitempty"`
		CellDim      string         `json:"cell_dimension,omitempty"`
		Pieces       [][2]int       `json:"pieces,omitempty"`
		SweepChunks  []int          `json:"sweep_chunks,omitempty"`
		SweepPieces  [][2]int       `json:"sweep_pieces,omitempty"`
	}{
		Variable: spec.Variable, Dimensions: append([]string{}, spec.Dims...), Shape: spec.Stored.Shape(),
		Halo: spec.Halo, Connectivity: spec.Connectivity.String(), Along: map[string]int{},
		Pieces: spans(pieces), SweepPieces: spans(parts),
	}
	for d, width := range spec.Along {
		if width > 0 && spec.Dims != nil {
			head.Along[spec.Dims[d]] = width
		}
	}
	if spec.Pad != planner.Clip {
		head.Pad = spec.Pad.String()
	}
	if len(parts) > 0 {
		head.SweepChunks = parts[0].Spec().Tiles.Largest()
	}
	if axis, dim := plan.CellAxis(); axis != nil && spec.Dims != nil {
		head.Grid, head.CellDim = axis.Name(), spec.Dims[dim]
	}
	text, _ := json.Marshal(head) // strings and integers always marshal
	return append(text[:len(text)-len("}")], `,"chunks":[`+"\n"...)
}

func spans(pieces []*planner.Plan) (spans [][2]int) {
	start := 0
	for _, piece := range pieces {
		spans = append(spans, [2]int{start, start + piece.Len()})
		start += piece.Len()
	}
	return spans
}

// widestSummary has, in every field, a number that no chunk of the plan exceeds.
func widestSummary(plan *planner.Plan) planner.Summary {
	spec := plan.Spec()
	s := planner.Summary{Shape: spec.Tiles.Largest()}
	for d := range s.Shape {
		s.Shape[d] += 2 * spec.Width(d)
	}
	if axis, dim := plan.CellAxis(); axis != nil && spec.Halo > 0 {
		s.Shape[dim] = axis.Len()
	}
	var last []string // the last chunk's index
	cells, sources := 1.0, 1.0
	for d, axis := range spec.Tiles {
		last = append(last, strconv.Itoa(max(axis.Count()-1, 0)))
		s.Owned = append(s.Owned, nd.Range{Start: axis.Len(), Stop: axis.Len()})
		s.Local = append(s.Local, nd.Range{Start: s.Shape[d], Stop: s.Shape[d]})
		cells *= float64(s.Shape[d])
		sources *= float64(min(s.Shape[d], spec.Stored[d].Count()))
	}
	s.Key = cmp.Or(strings.Join(last, "."), "0")
	s.HaloCells, s.SourceChunks = int(min(cells, planner.MaxTileCells)), int(min(sources, planner.MaxTileCells))
	return s
}

func appendRecord(dst []byte, s planner.Summary) []byte {
	dst = append(append(dst, `{"key":"`...), s.Key...)
	dst = appendList(append(dst, `","shape":`...), s.Shape, appendInt)
	dst = appendList(append(dst, `,"owned":`...), s.Owned, appendRange)
	dst = appendList(append(dst, `,"local":`...), s.Local, appendRange)
	dst = appendInt(append(dst, `,"halo_cells":`...), s.HaloCells)
	dst = appendInt(append(dst, `,"source_chunks":`...), s.SourceChunks)
	return append(dst, '}')
}

func appendInt(dst []byte, n int) []byte { return strconv.AppendInt(dst, int64(n), 10) }

func appendRange(dst []byte, r nd.Range) []byte {
	return appendList(dst, []int{r.Start, r.Stop}, appendInt)
}

func appendList[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(dst, item)
	}
	return append(dst, ']')
}
