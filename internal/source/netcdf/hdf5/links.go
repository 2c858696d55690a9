package hdf5

import (
	"cmp"
	"slices"
)

// Link names an object in a group.
type Link struct {
	Name   string
	Target Address
	Err    error // set for a link that is not followed
	order  uint64
}

var errIndirectLink = unsupported("soft or external link")

func (p *Parser) links(h *header) ([]Link, error) {
	var links []Link
	add := func(body []byte) error {
		link, ok := parseLink(p.file.cursor(body))
		if !ok {
			return damaged("link of the group", h.at)
		}
		links = append(links, link)
		return nil
	}
	for _, m := range h.messages {
		var err error
		switch c := p.file.cursor(m.body); m.kind {
		case msgLink:
			err = add(m.body)
		case msgLinkInfo:
			c.skip(1)
			c.skip(8 * (c.int(1) & 1)) // the highest order of creation
			err = p.eachDense(c, linkRecords, func(record *cursor, heap *fractalHeap) error {
				record.skip(4) // the name's hash
				body, err := heap.object(record.rest)
				if err != nil {
					return err
				}
				return add(body)
			})
		case msgSymbolTable:
			links, err = p.symbolTable(c)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(links, func(a, b Link) int { return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.Name, b.Name)) })
	return links, nil
}

func parseLink(c *cursor) (link Link, ok bool) {
	version, flags := c.int(1), c.int(1)
	if flags&0x08 != 0 && c.int(1) != 0 {
		link.Err = errIndirectLink
	}
	if flags&0x04 != 0 {
		link.order = c.uint(8)
	}
	if flags&0x10 != 0 {
		c.skip(1) // character set
	}
	link.Name = string(c.take(c.int(1 << (flags & 3))))
	if link.Err == nil {
		link.Target = c.address()
	}
	return link, version == 1 && !c.short
}

// eachDense visits the index of links or attributes that live in a fractal heap.
// The cursor is at the addresses of the heap and of the index.
func (p *Parser) eachDense(info *cursor, kind byte, visit func(record *cursor, heap *fractalHeap) error) error {
	heapAt, indexAt := info.address(), info.address()
	if heapAt == undefined {
		return nil
	}
	heap, err := p.fractalHeap(heapAt)
	if err != nil {
		return err
	}
	index, err := p.file.btree(p.fetch, indexAt, kind)
	if err != nil {
		return err
	}
	return index.each(index.root, func(record *cursor) error { return visit(record, heap) })
}

// symbolTable lists a group in the format from before HDF5 1.8.
func (p *Parser) symbolTable(c *cursor) ([]Link, error) {
	f := p.file
	treeAt, heapAt := c.address(), c.address()
	heap, err := p.fetch(structure{name: "local heap", magic: "HEAP\x00"}, heapAt, uint64(8+2*f.lengthSize+f.offsetSize))
	if err != nil {
		return nil, err
	}
	heap.skip(3)
	size := heap.length()
	heap.length() // free list
	names, err := p.fetch(structure{name: "local heap"}, heap.address(), size)
	if err != nil {
		return nil, err
	}
	var links []Link
	var walk func(at Address, level int) error
	walk = func(at Address, level int) error {
		node, err := f.oldNode(p.fetch, at, groupNode, f.lengthSize, level)
		for i := 0; err == nil && i < node.count; i++ {
			if node.level > 0 {
				err = walk(node.child(i), node.level-1)
			} else {
				links, err = p.appendSymbols(links, node.child(i), names.rest)
			}
		}
		return err
	}
	err = walk(treeAt, anyLevel)
	return links, err
}

func (p *Parser) appendSymbols(links []Link, at Address, names []byte) ([]Link, error) {
	const name, prefix, softLink = "symbol table", 8, 2
	c, err := p.fetch(structure{name: name, magic: "SNOD\x01\x00"}, at, prefix)
	if err != nil {
		return nil, err
	}
	count := c.int(2)
	if c, err = p.fetch(structure{name: name}, at+prefix, uint64(count*(p.file.lengthSize+p.file.offsetSize+24))); err != nil {
		return nil, err
	}
	for range count {
		offset := c.length()
		if offset >= uint64(len(names)) {
			return nil, damaged(name, at)
		}
		link := Link{Name: cString(names[offset:]), Target: c.address()}
		if c.int(4) == softLink {
			link.Err = errIndirectLink
		}
		c.skip(20)
		if err := p.spend(uint64(len(link.Name))); err != nil {
			return nil, err
		}
		links = append(links, link)
	}
	return links, nil
}
