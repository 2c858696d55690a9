package hdf5

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

// Attribute is a small named value. Those of types that have no Datatype here are left out.
type Attribute struct {
	Name       string
	Type       Datatype
	Cells      []byte    // as stored, for numbers and fixed-length strings
	Strings    []string  // for variable-length strings
	References []Address // for lists of references: the last of each, or an address that no object has
	order      int
}

func (p *Parser) attributes(h *header) ([]Attribute, error) {
	var attrs []Attribute
	add := func(m message) error {
		c, err := p.body(&m)
		if err != nil {
			return err
		}
		attr, err := p.attribute(c, h.at)
		if attr != nil {
			attr.order = m.order
			attrs = append(attrs, *attr)
		}
		return err
	}
	for _, m := range h.messages {
		var err error
		switch m.kind {
		case msgAttribute:
			err = add(m)
		case msgAttributeInfo:
			c := p.file.cursor(m.body)
			c.skip(1)
			c.skip(2 * (c.int(1) & 1)) // the highest order of creation
			err = p.eachDense(c, attributeRecords, func(record *cursor, heap *fractalHeap) error {
				id := record.take(8)
				dense := message{kind: msgAttribute, flags: record.int(1), order: record.int(4)}
				if dense.flags&flagShared != 0 {
					return unsupported("table of shared messages")
				}
				var err error
				if dense.body, err = heap.object(id); err != nil {
					return err
				}
				return add(dense)
			})
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(attrs, func(a, b Attribute) int { return cmp.Compare(a.order, b.order) })
	return attrs, nil
}

// attribute returns nil for a value of a type that is not read.
func (p *Parser) attribute(c *cursor, owner Address) (*Attribute, error) {
	version, flags := c.int(1), c.int(1)
	sizes := [3]int{c.int(2), c.int(2), c.int(2)}
	if version == 3 {
		c.skip(1) // character set
	}
	var fields [3][]byte // name, datatype, dataspace
	for i, size := range sizes {
		fields[i] = c.take(size)
		if version == 1 {
			c.skip(padded(size) - size)
			flags = 0
		}
	}
	if c.short || version < 1 || version > 3 {
		return nil, damaged("attribute of the object", owner)
	}
	typeFields, err := p.body(&message{kind: msgDatatype, flags: flags & 1 * flagShared, body: fields[1]})
	if err != nil {
		return nil, err
	}
	spaceFields, err := p.body(&message{kind: msgDataspace, flags: flags & flagShared, body: fields[2]})
	if err != nil {
		return nil, err
	}
	attr := &Attribute{Name: cString(fields[0])}
	var readable error
	attr.Type, readable = parseDatatype(typeFields)
	space, ok := parseDataspace(spaceFields)
	switch {
	case typeFields.short || !ok:
		return nil, damaged("attribute of the object", owner)
	case readable != nil:
		return nil, nil
	case space.null:
		return attr, nil
	case array.CheckSize(space.shape, nil, attr.Type.StoredSize) != nil || nd.Cells(space.shape)*attr.Type.StoredSize > array.MaxAttrBytes:
		return nil, attrLimit(attr.Name)
	}
	if attr.Cells = c.take(nd.Cells(space.shape) * attr.Type.StoredSize); c.short {
		return nil, damaged("attribute of the object", owner)
	}
	return attr, p.resolve(attr)
}

// resolve fetches the values of an attribute whose cells point into the global heap.
func (p *Parser) resolve(attr *Attribute) (err error) {
	switch {
	case attr.Type.references:
		attr.References, err = p.references(attr.Cells)
	case attr.Type.Kind == array.Text:
		attr.Strings, err = p.Strings(attr.Cells)
		size := 0
		for _, text := range attr.Strings {
			size += len(text)
		}
		if size > array.MaxAttrBytes {
			return attrLimit(attr.Name)
		}
	}
	return err
}

func attrLimit(name string) error {
	return fmt.Errorf("attribute %q is past the limit of %d MiB", name, array.MaxAttrBytes>>20)
}
