package netcdf

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/netcdf/hdf5"
)

// How NetCDF-4 spells its data model in HDF5.
const (
	// bareDimension starts the NAME of a dataset that defines a dimension and is no variable.
	bareDimension = "This is a netCDF dimension but not a netCDF variable"
	// namesakePrefix marks a variable that has a dimension's name and is not its coordinate.
	namesakePrefix = "_nc4_non_coord_"
)

var bookkeeping = []string{
	"CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST", "_Netcdf4Dimid", "_Netcdf4Coordinates", "_NCProperties", "_nc3_strict",
}

type dimension struct {
	name      string
	unlimited int // its index in contents.lengths, or fixed
}

// member is a dataset whose dimensions are yet to be found.
type member struct {
	group  *group
	name   string
	object *hdf5.Object
	attrs  array.Attrs // with the bookkeeping
	scale  *dimension  // the dimension that it defines, if any
}

// netcdf4Reader reads all groups at once, because an unlimited dimension is as long
// as the longest variable that has it, in whichever group.
type netcdf4Reader struct {
	contents
	parser  *hdf5.Parser
	expect  func(offset int64) // nil unless the file is on a server
	members []member
	scales  map[hdf5.Address]*dimension
	byID    map[int]*dimension
	visited map[hdf5.Address]bool
}

func netcdf4Contents(file *hdf5.File, expect func(offset int64)) (*contents, error) {
	r := &netcdf4Reader{
		contents: contents{groups: map[string]*group{}}, parser: file.Parser(), expect: expect,
		scales: map[hdf5.Address]*dimension{}, byID: map[int]*dimension{}, visited: map[hdf5.Address]bool{},
	}
	root, err := r.parser.Object(file.Root)
	if err != nil {
		return nil, err
	}
	if !root.IsGroup {
		return nil, errors.New("damaged: its HDF5 root is not a group")
	}
	r.readGroup("", file.Root, root)
	if err := r.parser.Err(); err != nil {
		return nil, err
	}
	variables := make([]*variable, len(r.members))
	failures := make([]error, len(r.members))
	for i, m := range r.members {
		variables[i], failures[i] = r.variable(m)
	}
	for i, m := range r.members {
		v, err := variables[i], failures[i]
		if err == nil {
			err = array.CheckSize(v.shapeAt(r.lengths), nil, m.object.Dataset.Type.StoredSize)
		}
		if err != nil {
			m.group.refuse(m.name, err)
		} else {
			r.add(m.group, v)
		}
	}
	c := r.contents // a copy, so that the parser can be freed
	c.chooseChunks()
	return &c, nil
}

func (r *netcdf4Reader) readGroup(groupPath string, at hdf5.Address, object *hdf5.Object) {
	g := &group{attrs: hdf5Attrs(object.Attrs).Without(bookkeeping...)}
	r.groups[groupPath] = g
	switch {
	case r.visited[at]:
		g.err = errors.New("it is a second link to another group")
		return
	case strings.Count(groupPath, "/") >= array.MaxNesting:
		g.err = fmt.Errorf("it is nested past the limit of %d", array.MaxNesting)
		return
	}
	r.visited[at] = true
	for i, link := range object.Links {
		r.expectHeaders(object.Links, i)
		name := validText(link.Name)
		var child *hdf5.Object
		err := link.Err
		if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
			err = errors.New("its name is not valid in NetCDF")
		} else if err == nil {
			child, err = r.parser.Object(link.Target)
		}
		switch {
		case err != nil:
			g.refuse(name, err)
			r.scales[link.Target] = &dimension{name, fixed} // other variables may still name it
		case child.IsGroup:
			g.groups = append(g.groups, name)
			r.readGroup(path.Join(groupPath, name), link.Target, child)
		case child.Dataset != nil:
			r.addDataset(link.Target, member{group: g, name: name, object: child, attrs: hdf5Attrs(child.Attrs)})
		}
	}
}

// expectHeaders keeps the requests for some links ahead of the one that is being read.
// Writers such as xarray put each variable's header before its cells, far from the others.
func (r *netcdf4Reader) expectHeaders(links []hdf5.Link, reading int) {
	const ahead, usualBytes = 16, 6 << 10
	for i := reading; r.expect != nil && i < min(reading+ahead, len(links)); i++ {
		if reading == 0 || i == reading+ahead-1 {
			r.expect(int64(links[i].Target))
			r.expect(int64(links[i].Target) + usualBytes)
		}
	}
}

func (r *netcdf4Reader) addDataset(at hdf5.Address, m member) {
	if m.attrs.Text("CLASS") == "DIMENSION_SCALE" && len(m.object.Dataset.Shape) > 0 {
		m.scale = &dimension{m.name, fixed}
		if m.object.Dataset.IsUnlimited(0) {
			m.scale.unlimited, r.lengths = len(r.lengths), append(r.lengths, 0)
		}
		r.scales[at] = m.scale
		if id, ok := m.attrs.Float("_Netcdf4Dimid"); ok {
			r.byID[int(id)] = m.scale
		}
		if strings.HasPrefix(m.attrs.Text("NAME"), bareDimension) {
			return
		}
	}
	m.name = strings.TrimPrefix(m.name, namesakePrefix)
	r.members = append(r.members, m)
}

// dimensions has nil for each dimension that has no name, as in plain HDF5.
func (r *netcdf4Reader) dimensions(m member) []*dimension {
	dims := make([]*dimension, len(m.object.Dataset.Shape))
	if ids := m.attrs.Floats("_Netcdf4Coordinates"); len(ids) == len(dims) {
		for d, id := range ids {
			dims[d] = r.byID[int(id)]
		}
	}
	// The references prevail: they stay right when a tool copies a variable between files.
	for _, attr := range m.object.Attrs {
		if attr.Name != "DIMENSION_LIST" || len(attr.References) != len(dims) {
			continue
		}
		for d, at := range attr.References {
			if dim, ok := r.scales[at]; ok {
				dims[d] = dim
			}
		}
	}
	if m.scale != nil {
		dims[0] = m.scale
	}
	return dims
}

// variable describes a member, and lengthens the unlimited dimensions to hold it.
func (r *netcdf4Reader) variable(m member) (*variable, error) {
	stored := m.object.Dataset
	v := &variable{name: m.name, shape: stored.Shape, chunk: stored.ChunkShape, dtype: stored.Type.DType}
	for d, dim := range r.dimensions(m) {
		if dim == nil {
			dim = &dimension{unlimited: fixed}
		}
		v.dims, v.unlimited = append(v.dims, dim.name), append(v.unlimited, dim.unlimited)
		if dim.unlimited != fixed {
			r.lengths[dim.unlimited] = max(r.lengths[dim.unlimited], stored.Shape[d])
		}
	}
	if stored.Err != nil {
		return nil, stored.Err
	}
	v.attrs = withTypedFill(m.attrs.Without(bookkeeping...), v.dtype)
	cells := newDatasetCells(stored, r.expect != nil)
	v.read, v.readText, v.measure = cells.read, cells.readText, cells.measure
	return v, nil
}

func hdf5Attrs(stored []hdf5.Attribute) array.Attrs {
	var attrs array.Attrs
	for _, attr := range stored {
		var value any
		switch dtype := attr.Type.DType; {
		case dtype.IsNumber():
			value = attrNumbers(attr.Cells, dtype, attr.Type.BigEndian)
		case dtype.Kind == array.Bytes && len(attr.Cells) == 0:
			value = ""
		case dtype.Kind == array.Bytes || dtype.Kind == array.Text:
			texts := slices.Clone(attr.Strings)
			for at := 0; dtype.Kind == array.Bytes && at < len(attr.Cells); at += dtype.Size {
				texts = append(texts, string(attr.Cells[at:at+dtype.Size]))
			}
			for i, text := range texts {
				texts[i] = attrText(text)
			}
			value = oneOrAll(texts)
		default:
			continue
		}
		attrs = append(attrs, array.Attr{Name: validText(attr.Name), Value: value})
	}
	return attrs
}
