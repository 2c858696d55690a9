// Package npy reads a NumPy .npy file of numbers or booleans as one array. Each chunk takes one read of the file.
package npy

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/codec"
	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/nd"
)

// Variable is the name of the array, which has none in the file.
const Variable = "data"

const (
	maxHeaderBytes = 1 << 16
	chunkBytes     = 1 << 20 // at most
)

// The header is a Python dictionary, which writers space, quote and order in their own ways.
var (
	typeEntry  = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>|=]?)(\w)(\d{0,3})([^'"]*)['"]`)
	orderEntry = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeEntry = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,]*)\)`)
)

// Open reads the file's header, and none of its cells. The file stays the caller's to close.
func Open(ctx context.Context, file ranged.File) (array.Source, error) {
	header, dataOffset, err := readHeader(ctx, file)
	if err != nil {
		return nil, err
	}
	descr, order, shape := typeEntry.FindStringSubmatch(header), orderEntry.FindStringSubmatch(header), shapeEntry.FindStringSubmatch(header)
	if order == nil || shape == nil {
		return nil, errors.New("the .npy header lacks fortran_order or shape")
	}
	if descr == nil {
		return nil, errors.New("structured types are not supported")
	}
	size, _ := strconv.Atoi(descr[3])
	dtype := array.DType{Kind: array.Kind(descr[2][0]), Size: size, Unit: descr[4]}
	if !slices.Contains(array.Numbers, dtype) && dtype != (array.DType{Kind: array.Bool, Size: 1}) {
		return nil, fmt.Errorf("the type %q is not supported: write integers, floats or booleans", strings.Join(descr[1:], ""))
	}
	s := stored{file: file, offset: dataOffset, cellSize: size, bigEndian: descr[1] == ">", fortran: order[1] == "True"}
	for _, field := range strings.Fields(strings.ReplaceAll(shape[1], ",", " ")) {
		length, _ := strconv.Atoi(field) // Too many digits give the largest int, which is refused below.
		s.shape = append(s.shape, length)
	}
	if err := array.CheckSize(s.shape, nil, size); err != nil {
		return nil, err
	}
	if int64(nd.Cells(s.shape)*size) > file.Size()-dataOffset {
		return nil, ranged.ErrTruncated
	}
	s.cut()
	return array.OneGroup(nil, &array.Array{
		Name: Variable, Dims: make([]string, len(s.shape)), DType: dtype, Chunks: s.grid, ReadChunk: s.read,
	}), nil
}

// stored is the cells as they lie in the file.
type stored struct {
	file               ranged.File
	offset             int64
	shape              []int
	cellSize           int
	bigEndian, fortran bool

	grid    nd.Grid
	strides []int
}

// cut chooses chunks that are each one range of the file.
func (s *stored) cut() {
	chunk, stride, room := make([]int, len(s.shape)), 1, chunkBytes/s.cellSize
	s.strides = make([]int, len(s.shape))
	for d := range s.shape {
		if !s.fortran {
			d = len(s.shape) - 1 - d
		}
		s.strides[d], chunk[d] = stride, max(1, min(s.shape[d], room))
		stride, room = stride*s.shape[d], room/max(1, s.shape[d])
	}
	s.grid = nd.RegularGrid(s.shape, chunk)
}

// read is the array's ReadChunk.
func (s *stored) read(ctx context.Context, index []int, dst []byte) error {
	box, offset, cells := s.grid.Chunk(index), s.offset, dst
	for d, r := range box {
		offset += int64(r.Start * s.strides[d] * s.cellSize)
	}
	if s.fortran {
		cells = buffers.Get(len(dst))
		defer buffers.Put(cells)
	}
	if err := s.file.ReadAt(ctx, cells, offset); err != nil {
		return fmt.Errorf(".npy cells at byte %d: %w", offset, err)
	}
	if s.bigEndian {
		codec.SwapBytes(cells, s.cellSize)
	}
	if s.fortran {
		nd.Gather(dst, box.Shape(), cells, s.strides, s.cellSize)
	}
	return nil
}

func readHeader(ctx context.Context, file ranged.File) (header string, dataOffset int64, err error) {
	start, err := ranged.Read(ctx, file, 0, 12)
	if err != nil {
		return "", 0, err
	}
	if string(start[:6]) != "\x93NUMPY" {
		return "", 0, errors.New("not a .npy file")
	}
	offset, length := uint64(12), uint64(binary.LittleEndian.Uint32(start[8:]))
	switch start[6] {
	case 1:
		offset, length = 10, length&0xffff
	case 2, 3:
	default:
		return "", 0, fmt.Errorf(".npy version %d is not supported", start[6])
	}
	if length > maxHeaderBytes {
		return "", 0, fmt.Errorf("a .npy header of %d bytes is past the limit of %d", length, maxHeaderBytes)
	}
	text, err := ranged.Read(ctx, file, offset, length)
	return string(text), int64(offset + length), err
}
