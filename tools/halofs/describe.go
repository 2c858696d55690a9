package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/cellgrid"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/nd"
)

// These put a variable into words, for info and plan.

func typeName(dtype array.DType) string {
	name := map[array.Kind]string{array.Int: "int", array.Uint: "uint", array.Float: "float", array.Datetime: "datetime", array.Timedelta: "timedelta"}[dtype.Kind]
	switch {
	case dtype.Kind == array.Bool:
		return "bool"
	case name == "":
		return "text"
	case dtype.Unit != "":
		return fmt.Sprintf("%s64[%s]", name, dtype.Unit)
	}
	return name + strconv.Itoa(8*dtype.Size)
}

func describeDims(v *dataset.Variable) string {
	dims := make([]string, len(v.Dims))
	for i, dim := range v.Dims {
		dims[i] = fmt.Sprintf("%s %d", dim, v.Chunks[i].Len())
	}
	return "(" + strings.Join(dims, ", ") + ")"
}

func describeChunks(chunks nd.Grid) string {
	count := nd.Cells(chunks.Counts())
	if count <= 1 {
		return counted(count, "chunk")
	}
	lengths, bound := make([]string, len(chunks)), ""
	for i, axis := range chunks {
		if lengths[i] = strconv.Itoa(axis.Longest()); !axis.IsRegular() {
			bound = "up to "
		}
	}
	return fmt.Sprintf("%s of %s%s", counted(count, "chunk"), bound, strings.Join(lengths, "×"))
}

func describeSpace(v *dataset.Variable) []string {
	var lines []string
	s := v.Space
	switch {
	case s.IsRaster():
		lines = describeRaster(v)
	case s.Cells != nil && s.Cells.OnNodes:
		lines = []string{fmt.Sprintf("%s of %s along %s", s.Cells, counted(s.Cells.Len, "node"), s.Cells.Dim)}
	case s.Cells != nil && s.Cells.Name == cellgrid.Mesh:
		lines = []string{fmt.Sprintf("%s of %s along %s", s.Cells, counted(s.Cells.Len, "cell"), s.Cells.Dim)}
	case s.Cells != nil:
		lines = []string{fmt.Sprintf("%s: %s along %s, from %s metadata", s.Cells, counted(s.Cells.Len, "cell"), s.Cells.Dim, s.Cells.Convention)}
	}
	if s.Why != "" {
		lines = append(lines, "only halo/0: "+s.Why)
	}
	return lines
}

func describeRaster(v *dataset.Variable) []string {
	s := v.Space
	y, x := s.Dims[0], s.Dims[1]
	lines := []string{fmt.Sprintf("raster of %d × %d along %s and %s", v.Chunks[y].Len(), v.Chunks[x].Len(), v.Dims[y], v.Dims[x])}
	for i, wrap := range s.Wraps {
		if wrap.Period == 0 {
			continue
		}
		line := v.Dims[s.Dims[i]] + " wraps round"
		if repeated := v.Chunks[s.Dims[i]].Len() - wrap.Period; repeated > 0 {
			line += fmt.Sprintf(", with %d repeated at the seam", repeated)
		}
		lines = append(lines, line)
	}
	if t := s.Transform; t != nil {
		lines = append(lines, fmt.Sprintf("cells of %.6g by %.6g from the corner (%.9g, %.9g), %s", t[1], t[5], t[0], t[3], s.CRS))
	} else if s.Unplaced != "" && s.Unplaced != s.Why {
		lines = append(lines, "no .tif tiles: "+s.Unplaced)
	}
	return lines
}

// shortened keeps a source's text to part of a line.
func shortened(text string) string {
	const most = 80
	if letters := []rune(strings.Join(strings.Fields(text), " ")); len(letters) > most {
		return string(letters[:most-1]) + "…"
	}
	return strings.Join(strings.Fields(text), " ")
}

// coordinateText spells a value of a coordinate without the digits that come from rounding.
func coordinateText(c *dataset.Variable, value float64) string {
	digits := 10
	if packing.Of(c.Array).IsNarrow() {
		digits = 7
	}
	if value == math.Trunc(value) && math.Abs(value) < 1e15 {
		digits = 15
	}
	return strconv.FormatFloat(value, 'g', digits, 64)
}
