package hdf5

import (
	"fmt"

	"github.com/halofs/halofs/dataset/array"
)

// TextParser returns a parser with room for the strings of one dataset.
func (d *Dataset) TextParser() *Parser {
	return d.file.parser(array.MaxWholeBytes, fmt.Errorf("text is past the limit of %d MiB", array.MaxWholeBytes>>20))
}

// Strings returns the variable-length strings that stored cells point at.
func (p *Parser) Strings(cells []byte) ([]string, error) {
	var texts []string
	for c := p.file.cursor(cells); len(c.rest) > 0; {
		data, err := p.sequence(c, 1)
		if err != nil {
			return nil, err
		}
		texts = append(texts, cString(data))
	}
	return texts, nil
}

func (p *Parser) references(cells []byte) ([]Address, error) {
	var targets []Address
	for c := p.file.cursor(cells); len(c.rest) > 0; {
		data, err := p.sequence(c, p.file.offsetSize)
		if err != nil {
			return nil, err
		}
		target := undefined
		for list := p.file.cursor(data); len(list.rest) > 0; {
			target = list.address()
		}
		targets = append(targets, target)
	}
	return targets, nil
}

// sequence follows one variable-length cell to its items.
func (p *Parser) sequence(cell *cursor, itemSize int) ([]byte, error) {
	size, at, index := cell.int(4)*itemSize, cell.address(), cell.int(4)
	if size == 0 {
		return nil, nil
	}
	objects, err := p.collection(at)
	if err != nil {
		return nil, err
	}
	if size > len(objects[index]) {
		return nil, damaged("global heap", at)
	}
	return objects[index][:size], p.spend(uint64(size))
}

// collection returns the objects of one global heap by their index.
func (p *Parser) collection(at Address) (map[int][]byte, error) {
	if objects, ok := p.collections[at]; ok {
		return objects, nil
	}
	heap := structure{name: "global heap", magic: "GCOL\x01\x00\x00\x00"}
	prefix := 8 + p.file.lengthSize
	c, err := p.fetch(heap, at, uint64(prefix))
	if err != nil {
		return nil, err
	}
	if c, err = p.fetch(heap, at, c.length()); err != nil {
		return nil, err
	}
	c.skip(padded(prefix) - len(heap.magic))
	objects := map[int][]byte{}
	for len(c.rest) >= padded(prefix) {
		index := c.int(2)
		if index == 0 { // the free space that ends the collection
			break
		}
		c.skip(6)
		size := int(c.length())
		c.skip(padded(prefix) - prefix)
		if objects[index] = c.take(size); c.short {
			return nil, damaged(heap.name, at)
		}
		c.skip(min(padded(size)-size, len(c.rest)))
	}
	p.collections[at] = objects
	return objects, nil
}
