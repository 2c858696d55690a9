package hdf5

import (
	"errors"
	"fmt"

	"github.com/halofs/halofs/dataset/array"
)

// The header messages that are read.
const (
	msgDataspace     = 0x01
	msgLinkInfo      = 0x02
	msgDatatype      = 0x03
	msgOldFill       = 0x04
	msgFill          = 0x05
	msgLink          = 0x06
	msgExternalFiles = 0x07
	msgLayout        = 0x08
	msgFilters       = 0x0b
	msgAttribute     = 0x0c
	msgContinuation  = 0x10
	msgSymbolTable   = 0x11
	msgAttributeInfo = 0x15
	lastKnownMessage = 0x18
)

// Flags of a header message.
const (
	flagShared        = 0x02
	flagMustBeHandled = 0x80
)

// Object is a group, a dataset or a named datatype.
type Object struct {
	Attrs   []Attribute // in order of creation, where the file records it
	IsGroup bool
	Links   []Link   // in order of creation, or else by name
	Dataset *Dataset // nil for other objects
}

// Parser reads objects and strings. Its work and memory are bounded, however the
// file's structures point at each other. It is for one goroutine.
type Parser struct {
	file        *File
	budget      int64 // bytes left to read or to build
	exhausted   error
	collections map[Address]map[int][]byte
}

// Parser returns a parser for the file's metadata.
func (f *File) Parser() *Parser { return f.parser(array.MaxMetadataBytes, errMetadataLimit) }

func (f *File) parser(limit int64, exhausted error) *Parser {
	// A sound file holds each structure once, so its size bounds the work too.
	if bound := 16*f.size + 1<<20; bound < limit {
		limit, exhausted = bound, errors.New("damaged HDF5 metadata: its structures overlap or form a cycle")
	}
	return &Parser{file: f, budget: limit, exhausted: exhausted, collections: map[Address]map[int][]byte{}}
}

// Err reports whether the parser has used up its budget, after which every call fails.
func (p *Parser) Err() error {
	if p.budget < 0 {
		return p.exhausted
	}
	return nil
}

func (p *Parser) spend(bytes uint64) error {
	const perItem = 64
	p.budget -= int64(min(bytes, 1<<40)) + perItem
	return p.Err()
}

func (p *Parser) fetch(s structure, at Address, size uint64) (*cursor, error) {
	if err := p.file.holds(at, size); err != nil {
		return nil, fmt.Errorf("HDF5 %s: %w", s.name, err)
	}
	if err := p.spend(size); err != nil {
		return nil, err
	}
	return p.file.fetch(s, at, size)
}

// Object reads the object whose header is at the given address.
func (p *Parser) Object(at Address) (*Object, error) {
	h, err := p.header(at)
	if err != nil {
		return nil, err
	}
	object := &Object{IsGroup: h.find(msgLinkInfo) != nil || h.find(msgSymbolTable) != nil}
	if object.Attrs, err = p.attributes(h); err != nil {
		return nil, err
	}
	switch {
	case object.IsGroup:
		object.Links, err = p.links(h)
	case h.find(msgLayout) != nil:
		object.Dataset, err = p.dataset(h)
	case h.find(msgDatatype) == nil || h.find(msgDataspace) != nil:
		err = damaged("object header", at)
	}
	return object, err
}

type message struct {
	kind, flags, order int
	body               []byte
}

type header struct {
	at       Address
	messages []message
	version  int
	ordered  bool // whether each message has an order of creation
}

func (h *header) find(kind int) *message {
	for i := range h.messages {
		if h.messages[i].kind == kind {
			return &h.messages[i]
		}
	}
	return nil
}

func (p *Parser) header(at Address) (*header, error) {
	h := &header{at: at}
	block, err := p.firstBlock(h)
	if err != nil {
		return nil, err
	}
	if err := p.addMessages(h, block); err != nil {
		return nil, err
	}
	continuation := structure{name: "object header"}
	if h.version == 2 {
		continuation.magic, continuation.summed = "OCHK", true
	}
	seen := map[Address]bool{}
	for i := 0; i < len(h.messages); i++ {
		if h.messages[i].kind != msgContinuation {
			continue
		}
		c := p.file.cursor(h.messages[i].body)
		next, size := c.address(), c.length()
		if c.short || seen[next] {
			return nil, damaged("object header", at)
		}
		seen[next] = true
		if block, err = p.fetch(continuation, next, size); err != nil {
			return nil, err
		}
		if err := p.addMessages(h, block); err != nil {
			return nil, err
		}
	}
	return h, nil
}

// firstBlock reads a header's prefix and returns a cursor at its first message.
func (p *Parser) firstBlock(h *header) (*cursor, error) {
	const longestPrefix, v1Prefix = 34, 16
	plain := structure{name: "object header"}
	c, err := p.fetch(plain, h.at, min(longestPrefix, uint64(p.file.size)-uint64(h.at)))
	if err != nil {
		return nil, err
	}
	available := len(c.rest)
	switch start := string(c.take(5)); {
	case start == "OHDR\x02":
		flags := c.int(1)
		if flags&0x20 != 0 {
			c.skip(16) // times
		}
		if flags&0x10 != 0 {
			c.skip(4) // when attributes go dense
		}
		size := c.uint(1 << (flags & 3))
		if c.short || size > uint64(p.file.size) {
			break
		}
		h.version, h.ordered = 2, flags&4 != 0
		prefix := available - len(c.rest)
		if c, err = p.fetch(structure{name: plain.name, summed: true}, h.at, uint64(prefix)+size+checksumSize); err == nil {
			c.skip(prefix)
		}
		return c, err
	case !c.short && start[0] == 1:
		h.version = 1
		c.skip(3)
		return p.fetch(plain, h.at+v1Prefix, c.uint(4))
	}
	return nil, damaged("object header", h.at)
}

func (p *Parser) addMessages(h *header, c *cursor) error {
	kindSize, orderSize, reserved := 1, 0, 0
	if h.version == 1 {
		kindSize, reserved = 2, 3
	} else if h.ordered {
		orderSize = 2
	}
	// A block may end with a gap that is too short for a message.
	for len(c.rest) >= kindSize+3+orderSize+reserved {
		kind, size := c.int(kindSize), c.int(2)
		m := message{kind: kind, flags: c.int(1), order: c.int(orderSize)}
		c.skip(reserved)
		m.body = c.take(size)
		switch {
		case c.short:
			return damaged("object header", h.at)
		case kind > lastKnownMessage && m.flags&flagMustBeHandled != 0:
			return unsupported("header message %#x", kind)
		case kind == 0: // filler
			continue
		}
		if err := p.spend(0); err != nil {
			return err
		}
		h.messages = append(h.messages, m)
	}
	return nil
}

// body returns a message's fields, from wherever they are kept.
func (p *Parser) body(m *message) (*cursor, error) {
	if m.flags&flagShared == 0 {
		return p.file.cursor(m.body), nil
	}
	c := p.file.cursor(m.body)
	const inSharedTable = 1
	switch version, place := c.int(1), c.int(1); {
	case version == 1:
		c.skip(6 + p.file.lengthSize)
	case version == 3 && place == inSharedTable:
		return nil, unsupported("table of shared messages")
	}
	h, err := p.header(c.address())
	if err != nil {
		return nil, err
	}
	if m = h.find(m.kind); m == nil || m.flags&flagShared != 0 {
		return nil, damaged("named datatype", h.at)
	}
	return p.file.cursor(m.body), nil
}
