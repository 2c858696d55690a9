package model

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/halofs/halofs/internal/render/chunking"
	"github.com/halofs/halofs/nd"
)

// PageSize is the unit in which the kernel reads.
const PageSize = 4096

var epoch = time.Date(2021, 3, 1, 0, 0, 0, 0, time.UTC)

// A View is one file of the mount, and the cells that it must hold.
type View struct {
	Path  string
	parts []cells
}

// placed is cells at an offset in a file.
type placed struct {
	cells
	offset int64
}

// place relies on every format ending with its cells, and on NetCDF starting each variable at the next multiple of 8.
func (v View) place(fileSize int64) []placed {
	parts := make([]placed, len(v.parts))
	for i, c := range slices.Backward(v.parts) {
		parts[i] = placed{c, fileSize - c.size()}
		if i+1 < len(parts) {
			parts[i].offset = (parts[i+1].offset - c.size()) / 8 * 8
		}
	}
	return parts
}

// under is the cells that a range of the file overlaps.
func (p placed) under(start, stop int64) (first, count int) {
	start, stop = max(start-p.offset, 0), min(stop-p.offset, p.size())
	if start >= stop {
		return 0, 0
	}
	first = int(start) / p.dtype.Size
	return first, int(stop-1)/p.dtype.Size + 1 - first
}

// Check compares bytes from an offset in a file of the given size with the model.
func (v View) Check(fileSize int64, got []byte, offset int64) error {
	for _, p := range v.place(fileSize) {
		first, count := p.under(offset, offset+int64(len(got)))
		if count == 0 {
			continue
		}
		want, at := make([]byte, count*p.dtype.Size), p.offset+int64(first*p.dtype.Size)
		p.render(want, first)
		start, stop := max(offset, at), min(offset+int64(len(got)), at+int64(len(want)))
		if !bytes.Equal(got[start-offset:stop-offset], want[start-at:stop-at]) {
			return fmt.Errorf("%s: wrong bytes of %s from %d to %d", v.Path, p.Name, start, stop)
		}
	}
	return nil
}

func (s *Store) view(path string, show func(*variable, nd.Box) cells, box nd.Box, variables ...*variable) View {
	view := View{Path: path}
	for _, v := range variables {
		view.parts = append(view.parts, show(v, box))
	}
	return view
}

// described is for asking which chunks a file has: that is halofs's choice, and only what they hold is checked.
func (s *Store) described(c cells) chunking.Array {
	return chunking.Array{
		Source: c.Chunks, SourceBytes: nd.Cells(c.Chunks.Largest()) * c.DType.Size, CellSize: c.dtype.Size, Time: s.timeDim, Outer: len(s.Dims) - 2,
	}
}

// netCDF is a file of every variable, at all levels or at one.
func (s *Store) netCDF(path string, show func(*variable, nd.Box) cells, box nd.Box) View {
	view := s.view(path, show, box, s.variables...)
	for i, c := range view.parts {
		a := s.described(c)
		if box[s.timeDim].Len() == 1 {
			a = a.Level()
		}
		view.parts[i].chunk = a.ForNetCDF()
	}
	return view
}

func (s *Store) seriesNumPy(v *variable) View {
	return s.view("time/"+v.Name+".npy", s.physical, nd.Whole(s.Shape), v)
}

func (s *Store) seriesNetCDF() View {
	return s.netCDF("time/series.nc", s.stored, nd.Whole(s.Shape))
}

func (s *Store) levelBox(level int) nd.Box {
	box := nd.Whole(s.Shape)
	box[s.timeDim] = nd.Range{Start: level, Stop: level + 1}
	return box
}

func levelName(level int) string { return fmt.Sprintf("%06d.nc", level) }

func (s *Store) level(level int) View {
	return s.netCDF("time/levels/"+levelName(level), s.stored, s.levelBox(level))
}

// zarrChunk is the chunk of series.zarr that holds a cell.
func (s *Store) zarrChunk(v *variable, cell []int) View {
	grid := nd.RegularGrid(s.Shape, s.described(s.stored(v, nil)).ForZarr())
	index := make([]int, len(cell))
	for d, axis := range grid {
		index[d] = axis.Find(cell[d])
	}
	view := s.view("time/series.zarr/"+v.Name+"/"+key(index), s.stored, grid.Chunk(index), v)
	view.parts[0].chunk = grid.Largest()
	return view
}

// ZarrChunk is the chunk of series.zarr that holds the first cell of a level of the nth variable.
func (s *Store) ZarrChunk(n, level int) View {
	return s.zarrChunk(s.variables[n], s.levelBox(level).Start())
}

// halfPast is the interpolation half an hour after a level that is not the last.
func (s *Store) halfPast(level int) View {
	at := epoch.Add(time.Duration(level)*time.Hour + 30*time.Minute).Format("2006-01-02T15:04")
	return s.netCDF("time/at/"+at+"/interpolated.nc", s.midway, s.levelBox(level))
}

// tile is a chunk of the first variable with its halo, in a format. Only NetCDF takes several variables.
func (s *Store) tile(halo int, index []int, format string, variables ...*variable) View {
	box := variables[0].Chunks.Chunk(index)
	for d := len(box) - 2; d < len(box); d++ {
		box[d] = nd.Range{Start: max(box[d].Start-halo, 0), Stop: min(box[d].Stop+halo, s.Shape[d])}
	}
	var names []string
	for _, v := range variables {
		names = append(names, v.Name)
	}
	show := s.physical
	if format == "nc" {
		show = s.stored
	}
	return s.view(fmt.Sprintf("halo/%d/%s/%s.%s", halo, strings.Join(names, ","), key(index), format), show, box, variables...)
}

func key(index []int) string {
	fields := make([]string, len(index))
	for d, i := range index {
		fields[d] = strconv.Itoa(i)
	}
	return strings.Join(fields, ".")
}

// A listing is a folder and the names that it must have.
type listing struct {
	path  string
	names []string
}

func (s *Store) levelNames() listing {
	l := listing{path: "time/levels"}
	for level := range s.levels() {
		l.names = append(l.names, levelName(level))
	}
	return l
}

func (s *Store) tileNames(v *variable, halo int) listing {
	l := listing{fmt.Sprintf("halo/%d/%s", halo, v.Name), []string{"plan.json"}}
	for index := range nd.Whole(v.Chunks.Counts()).Indices() {
		l.names = append(l.names, key(index)+".npy", key(index)+".nc", key(index)+".tif")
	}
	return l
}
