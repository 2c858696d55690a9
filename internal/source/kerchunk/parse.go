package kerchunk

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// maxNameBytes limits a key or a URL. Signed URLs reach a few thousand bytes.
const maxNameBytes = 16 << 10

// limits bound what a small file can expand to.
type limits struct {
	generated     int // references that "gen" makes
	renderedBytes int // of all keys and URLs that come from templates
}

var defaultLimits = limits{generated: 2_000_000, renderedBytes: 256 << 20}

// wholeFile is the length of an entry that takes all of its target.
const wholeFile = -1

// An entry says where the bytes of one key are.
type entry struct {
	target         *target // nil for references.inline
	offset, length int64
}

type references struct {
	entries map[string]entry
	targets []*target
	inline  []byte // the content that the file holds itself
}

type parser struct {
	references
	room      limits // what is left of them
	decoder   *json.Decoder
	byText    map[string]*target // by the URL as the file spells it, so that each is unescaped once
	templates map[string]string
}

// parse reads a reference file as a stream, since it may list millions of keys.
func parse(text []byte, room limits) (*references, error) {
	p := &parser{room: room, byText: map[string]*target{}}
	p.entries = map[string]entry{}
	p.decoder = json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))))
	err := p.document()
	if _, syntax := errors.AsType[*json.SyntaxError](err); syntax || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("not valid JSON after byte %d: %w", p.decoder.InputOffset(), err)
	}
	if err != nil {
		return nil, err
	}
	result := p.references // Lets go of the decoder and the file.
	return &result, nil
}

// document reads either version. No Zarr key at the root has the name of a field of version 1.
func (p *parser) document() error {
	var (
		version    json.RawMessage
		generators []generator
		flat       error // matters only if this turns out to be version 0
	)
	err := p.members(func(key string) error {
		switch key {
		case "version":
			return p.decoder.Decode(&version)
		case "templates":
			return describeField(key, p.decoder.Decode(&p.templates))
		case "gen":
			return describeField(key, p.decoder.Decode(&generators))
		case "refs":
			return p.members(func(key string) error { return p.decoder.Decode(&member{p, key}) })
		}
		err := p.decoder.Decode(&member{p, key})
		if _, ok := errors.AsType[*entryError](err); ok {
			flat, err = cmp.Or(flat, err), nil
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case version == nil && flat != nil:
		return fmt.Errorf("not Kerchunk references: %w", flat)
	case version != nil && string(version) != "1":
		return fmt.Errorf("references of version %.20s are not supported; 0 and 1 are", bytes.Join(bytes.Fields(version), nil))
	}
	if _, err := p.decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("not valid JSON: more follows the first object")
	}
	return p.expand(generators)
}

func describeField(name string, err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q has a misplaced %s", name, wrong.Value)
	}
	return err
}

// members calls read for each key of the next object. It must consume the key's value.
func (p *parser) members(read func(key string) error) error {
	token, err := p.decoder.Token()
	if err != nil {
		return err
	}
	if token != json.Delim('{') {
		return errors.New("not Kerchunk references, which are a JSON object")
	}
	for p.decoder.More() {
		if token, err = p.decoder.Token(); err != nil {
			return err
		}
		key, _ := token.(string)
		if len(key) > maxNameBytes {
			return errLongName
		}
		if err := read(key); err != nil {
			return err
		}
	}
	_, err = p.decoder.Token()
	return err
}

var errLongName = fmt.Errorf("a key or URL is past the limit of %d bytes", maxNameBytes)

// An entryError names a key whose value is no reference. It does not quote the value, which may hold a signature.
type entryError struct{ key string }

func (e *entryError) Error() string {
	return fmt.Sprintf("the value of %.200q is not text, valid base64, [url] or [url, offset, length]", e.key)
}

// A member stores the value that is decoded into it.
type member struct {
	*parser
	key string
}

func (m *member) UnmarshalJSON(value []byte) error {
	var e entry
	ok := false
	switch value[0] {
	case '[':
		e, ok = m.pointer(value[1 : len(value)-1])
	case '"':
		e, ok = m.content(value)
	case '{':
		e, ok = m.keep(value), true
	}
	if !ok {
		return &entryError{m.key}
	}
	m.entries[m.key] = e
	return nil
}

func (p *parser) keep(content []byte) entry {
	p.inline = append(p.inline, content...)
	return entry{offset: int64(len(p.inline) - len(content)), length: int64(len(content))}
}

func (p *parser) content(value []byte) (e entry, ok bool) {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return e, false
	}
	encoded, isBinary := strings.CutPrefix(text, "base64:")
	if !isBinary {
		return p.keep([]byte(text)), true
	}
	content, err := base64.StdEncoding.DecodeString(encoded)
	return p.keep(content), err == nil
}

// pointer reads the items of [url] or [url, offset, length], which are known to be valid JSON.
func (p *parser) pointer(items []byte) (e entry, ok bool) {
	urlEnd := bytes.LastIndexByte(items, '"') + 1
	e.length = wholeFile
	if numbers := bytes.TrimSpace(items[urlEnd:]); len(numbers) > 0 {
		offset, length, _ := bytes.Cut(numbers[1:], []byte(","))
		if e.offset, e.length, ok = parseRange(string(offset), string(length)); !ok {
			return e, false
		}
	}
	if e.target = p.byText[string(items[:urlEnd])]; e.target == nil {
		var url string
		if json.Unmarshal(items[:urlEnd], &url) != nil || url == "" {
			return e, false
		}
		e.target = p.addTarget(url)
		p.byText[string(items[:urlEnd])] = e.target
	}
	return e, true
}

func parseRange(offsetText, lengthText string) (offset, length int64, ok bool) {
	offset, offsetErr := strconv.ParseInt(strings.TrimSpace(offsetText), 10, 64)
	length, lengthErr := strconv.ParseInt(strings.TrimSpace(lengthText), 10, 64)
	return offset, length, offsetErr == nil && lengthErr == nil && offset >= 0 && length >= 0 && offset <= math.MaxInt64-length
}

func (p *parser) addTarget(location string) *target {
	t := &target{location: location}
	p.targets = append(p.targets, t)
	return t
}
