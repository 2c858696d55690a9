package netcdf4

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/nd"
)

// maxRank is HDF5's own limit.
const maxRank = 32

// group is a Spec in netCDF's terms: legal names, its types, and shared dimensions.
type group struct {
	attrs      array.Attrs
	dimensions []*dimension
	variables  []*variable
}

// variable is an HDF5 dataset: a netCDF variable, or a dimension without one.
type variable struct {
	render.Variable
	source string // the name in the Spec
	axes   []*dimension
	scale  *dimension // the dimension that it stands for, if any

	header, index, data address
}

type dimension struct {
	name      string
	id        int
	length    int
	unlimited bool
	dataset   *variable
	uses      []use
}

// use is one axis of a variable that is not itself a dimension's coordinate.
type use struct {
	variable *variable
	axis     int
}

func newGroup(spec Spec) *group {
	g := &group{attrs: spec.Attrs}
	byName := map[string]*dimension{}
	var omitted []string
	seen := make(map[string]bool, len(spec.Variables))
	for _, source := range spec.Variables {
		if err := check(source, byName, seen); err != nil {
			omitted = append(omitted, fmt.Sprintf("%s: %v", source.Name, err))
			continue
		}
		seen[source.Name] = true
		g.add(source, byName)
	}
	if record := byName[spec.Unlimited]; record != nil {
		// The coordinate is one chunk, and HDF5 counts a chunk's bytes in 32 bits.
		record.unlimited = record.length < math.MaxUint32/8
	}
	g.addStringDimensions(byName)
	g.rename()
	g.linkDimensions()

	if omitted != nil {
		g.attrs = g.attrs.With(omittedAttr, omitted)
	}
	return g
}

// check says why a variable cannot join those before it.
func check(v render.Variable, dimensions map[string]*dimension, seen map[string]bool) error {
	rank := len(v.Shape)
	if isString(v) {
		rank++
	}
	switch {
	case seen[v.Name]:
		return errors.New("another variable has the same name")
	case v.DType.Size == 0:
		return fmt.Errorf("cells of type %s have no fixed size", v.DType)
	case rank > maxRank:
		return fmt.Errorf("%d dimensions are past NetCDF-4's limit of %d", rank, maxRank)
	case len(v.Dims) != len(v.Shape) || v.Deflated == nil && v.Cells.Size() != int64(nd.Cells(v.StoredShape())*v.DType.Size):
		return fmt.Errorf("its dimensions %v and its %d bytes do not match the shape %v", v.Dims, v.Cells.Size(), v.Shape)
	}
	for d, name := range v.Dims {
		length := v.Shape[slices.Index(v.Dims, name)]
		if known := dimensions[name]; known != nil {
			length = known.length
		}
		if v.Shape[d] != length {
			return fmt.Errorf("its dimension %s has length %d, but %d elsewhere", name, v.Shape[d], length)
		}
	}
	return nil
}

func (g *group) add(source render.Variable, byName map[string]*dimension) {
	v := &variable{Variable: widen(source), source: source.Name, index: undefined, data: undefined}
	v.axes = make([]*dimension, len(v.Dims), len(v.Dims)+1)
	for d, name := range v.Dims {
		v.axes[d] = g.dimension(name, v.Shape[d], byName)
	}
	g.variables = append(g.variables, v)
}

func (g *group) dimension(name string, length int, byName map[string]*dimension) *dimension {
	if byName[name] == nil {
		byName[name] = &dimension{name: name, id: len(g.dimensions), length: length}
		g.dimensions = append(g.dimensions, byName[name])
	}
	return byName[name]
}

// addStringDimensions turns strings into characters along one more dimension,
// as xarray does. HDF5's own fixed-length strings crash netCDF-C 4.9.
func (g *group) addStringDimensions(byName map[string]*dimension) {
	for _, v := range g.variables {
		if !isString(v.Variable) {
			continue
		}
		width := v.DType.Size
		name := fmt.Sprintf("string%d", width)
		for byName[name] != nil && byName[name].length != width {
			name += "_"
		}
		v.axes = append(v.axes, g.dimension(name, width, byName))
		v.DType = char
		if v.Chunk != nil {
			v.Chunk = append(slices.Clip(v.Chunk), width)
		}
	}
}

// linkDimensions finds or makes the dataset that stands for each dimension.
func (g *group) linkDimensions() {
	for _, v := range g.variables {
		if len(v.axes) == 1 && v.axes[0].name == v.Name {
			v.scale, v.axes[0].dataset = v.axes[0], v
			continue
		}
		for axis, dim := range v.axes {
			dim.uses = append(dim.uses, use{v, axis})
		}
	}
	for _, dim := range g.dimensions {
		if dim.dataset == nil {
			placeholder := render.Variable{Name: dim.name, DType: array.Float32}
			dim.dataset = &variable{Variable: placeholder, axes: []*dimension{dim}, scale: dim, index: undefined, data: undefined}
		}
		if dim.unlimited && dim.dataset.Chunk == nil {
			dim.dataset.Chunk = []int{max(dim.length, 1)} // Only a chunked dataset can grow.
		}
	}
}

// isPlaceholder reports whether the dataset only stands for a dimension.
func (v *variable) isPlaceholder() bool { return v.Cells == nil }

// linkName is the dataset's name in HDF5, where dimensions and variables share one name space.
func (g *group) linkName(v *variable) string {
	if v.scale == nil && slices.ContainsFunc(g.dimensions, func(dim *dimension) bool { return dim.name == v.Name }) {
		return nonCoordinatePrefix + v.Name
	}
	return v.Name
}
