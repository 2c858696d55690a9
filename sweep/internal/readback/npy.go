package readback

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/codec"
)

const maxNPYHeader = 1 << 16

// The header is a Python dictionary, which writers space, quote and order in their own ways.
var (
	npyType  = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>|=]?)(\w)(\d{0,3})([^'"]*)['"]`)
	npyOrder = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,]*)\)`)
)

// NPY reads a .npy file of numbers or booleans that must hold the given number of cells.
func NPY(file *io.SectionReader, cells int) (*Array, error) {
	header, dataOffset, err := npyHeader(file)
	if err != nil {
		return nil, err
	}
	descr, order, shape := npyType.FindStringSubmatch(header), npyOrder.FindStringSubmatch(header), npyShape.FindStringSubmatch(header)
	if order == nil || shape == nil {
		return nil, errors.New("the .npy header lacks fortran_order or shape")
	}
	if descr == nil {
		return nil, errors.New("structured types are not supported")
	}
	size, _ := strconv.Atoi(descr[3])
	a := &Array{DType: array.DType{Kind: array.Kind(descr[2][0]), Size: size, Unit: descr[4]}}
	if !slices.Contains(types, a.DType) {
		return nil, fmt.Errorf("the type %q is not supported: write integers, floats or booleans", strings.Join(descr[1:], ""))
	}
	for _, field := range strings.Fields(strings.ReplaceAll(shape[1], ",", " ")) {
		length, _ := strconv.Atoi(field) // Too many digits give the largest int, which is refused below.
		a.Shape, a.Steps = append(a.Shape, length), append(a.Steps, 0)
	}
	if err := checkShape(a.Shape, cells); err != nil {
		return nil, err
	}
	if a.Cells, err = readBytes(file, dataOffset, uint64(cells*size)); err != nil {
		return nil, err
	}
	if descr[1] == ">" {
		codec.SwapBytes(a.Cells, size)
	}
	if order[1] == "True" {
		slices.Reverse(a.Shape)
		backward := make([]int, len(a.Shape))
		for d := range backward {
			backward[d] = len(backward) - 1 - d
		}
		a.Transpose(backward)
	}
	return a, nil
}

func npyHeader(file *io.SectionReader) (header string, dataOffset uint64, err error) {
	start, err := readBytes(file, 0, 12)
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
	if length > maxNPYHeader {
		return "", 0, fmt.Errorf("a .npy header of %d bytes is past the limit of %d", length, maxNPYHeader)
	}
	text, err := readBytes(file, offset, length)
	return string(text), offset + length, err
}
