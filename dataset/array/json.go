package array

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"unicode/utf8"
)

// maxJSONValues bounds the memory of a parsed document, which its length alone does not.
const maxJSONValues = 8 << 20

// ParseJSON reads a JSON object, keeping its order and the exact value of its
// integers. It accepts the bare NaN, Infinity and -Infinity that Python writes,
// which encoding/json cannot. Of two equal names the last counts.
//
// A list of strings becomes a []string. A list of numbers becomes an []int64,
// []uint64 or []float64, the first that holds them all. Any other list is an []any.
func ParseJSON(text []byte) (Attrs, error) {
	if len(text) > MaxMetadataBytes {
		return nil, fmt.Errorf("%d bytes of JSON are past the limit of %d MiB", len(text), MaxMetadataBytes>>20)
	}
	p := jsonParser{text: bytes.TrimPrefix(text, []byte("\ufeff"))}
	if p.peek() != '{' {
		return nil, errors.New("not a JSON object")
	}
	object, err := p.object(1)
	if p.peek(); err == nil && p.at < len(p.text) {
		return nil, p.invalid()
	}
	return object, err
}

type jsonParser struct {
	text   []byte
	at     int
	values int
}

func (p *jsonParser) invalid() error {
	if p.at >= len(p.text) {
		return errors.New("the JSON ends too soon")
	}
	return fmt.Errorf("invalid JSON at byte %d", p.at)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *jsonParser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (p *jsonParser) accept(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

func (p *jsonParser) value(depth int) (any, error) {
	if p.values++; p.values > maxJSONValues {
		return nil, fmt.Errorf("the JSON is past the limit of %d values", maxJSONValues)
	}
	switch p.peek() {
	case '{':
		return p.object(depth + 1)
	case '[':
		return p.list(depth + 1)
	case '"':
		return p.string()
	}
	return p.word()
}

// items calls item for each element between the bracket at hand and its closing one.
func (p *jsonParser) items(depth int, closing byte, item func() error) error {
	if depth > MaxNesting {
		return fmt.Errorf("the JSON is nested past the limit of %d levels", MaxNesting)
	}
	p.at++
	for first := true; !p.accept(closing); first = false {
		if !first && !p.accept(',') {
			return p.invalid()
		}
		if err := item(); err != nil {
			return err
		}
	}
	return nil
}

func (p *jsonParser) object(depth int) (Attrs, error) {
	object, places := Attrs{}, map[string]int{}
	err := p.items(depth, '}', func() error {
		name, err := p.string()
		if err != nil {
			return err
		}
		if !p.accept(':') {
			return p.invalid()
		}
		value, err := p.value(depth)
		if place, repeated := places[name]; repeated {
			object[place].Value = value
		} else {
			places[name], object = len(object), append(object, Attr{name, value})
		}
		return err
	})
	return object, err
}

func (p *jsonParser) list(depth int) (any, error) {
	list := []any{}
	err := p.items(depth, ']', func() error {
		value, err := p.value(depth)
		list = append(list, value)
		return err
	})
	if err != nil || len(list) == 0 {
		return list, err
	}
	if texts, ok := listOf(list, func(item any) (string, bool) { s, ok := item.(string); return s, ok }); ok {
		return texts, nil
	}
	if ints, ok := listOf(list, func(item any) (int64, bool) { i, ok := item.(int64); return i, ok }); ok {
		return ints, nil
	}
	if uints, ok := listOf(list, asUint); ok {
		return uints, nil
	}
	if floats, ok := listOf(list, asFloat); ok {
		return floats, nil
	}
	return list, nil
}

func listOf[T any](list []any, convert func(any) (T, bool)) (typed []T, ok bool) {
	for _, item := range list {
		value, ok := convert(item)
		if !ok {
			return nil, false
		}
		typed = append(typed, value)
	}
	return typed, true
}

func asUint(item any) (uint64, bool) {
	if i, ok := item.(int64); ok {
		return uint64(i), i >= 0
	}
	u, ok := item.(uint64)
	return u, ok
}

func asFloat(item any) (float64, bool) {
	if i, ok := item.(int64); ok {
		return float64(i), int64(float64(i)) == i
	}
	f, ok := item.(float64)
	return f, ok
}

func (p *jsonParser) string() (string, error) {
	if !p.accept('"') {
		return "", p.invalid()
	}
	start, escaped := p.at, false
	for ; p.at < len(p.text) && p.text[p.at] != '"'; p.at++ {
		if p.text[p.at] == '\\' {
			p.at, escaped = p.at+1, true
		}
	}
	if p.at >= len(p.text) {
		return "", p.invalid()
	}
	content := p.text[start:p.at]
	p.at++
	if !escaped && utf8.Valid(content) {
		return string(content), nil
	}
	var text string
	if json.Unmarshal(p.text[start-1:p.at], &text) != nil {
		p.at = start
		return "", p.invalid()
	}
	return text, nil
}

// quietNaN is the NaN that Python means; math.NaN has other bits.
var quietNaN = math.Float64frombits(0x7ff8000000000000)

var jsonWords = map[string]any{
	"true": true, "false": false, "null": nil, "NaN": quietNaN, "Infinity": math.Inf(1), "-Infinity": math.Inf(-1),
}

// word reads a number or a literal.
func (p *jsonParser) word() (any, error) {
	word := p.text[p.at:]
	if end := bytes.IndexAny(word, ",]} \n\r\t"); end >= 0 {
		word = word[:end]
	}
	value, known := jsonWords[string(word)]
	if !known {
		if !json.Valid(word) {
			return nil, p.invalid()
		}
		value = parseNumber(string(word))
	}
	p.at += len(word)
	return value, nil
}

func parseNumber(text string) any {
	if i, err := strconv.ParseInt(text, 10, 64); err == nil {
		return i
	}
	if u, err := strconv.ParseUint(text, 10, 64); err == nil {
		return u
	}
	f, _ := strconv.ParseFloat(text, 64) // Out of range gives an infinity, as in Python.
	return f
}

// JSON writes the attributes as an object that Python reads back with the same
// types: a float always has a point or an exponent, and may be a bare NaN or Infinity.
func (attrs Attrs) JSON() []byte { return AppendJSON(nil, attrs) }

// AppendJSON appends an attribute's value, or an int or a slice of any of these, as JSON does.
func AppendJSON(dst []byte, value any) []byte {
	switch v := reflect.ValueOf(value); {
	case !v.IsValid():
		return append(dst, "null"...)
	case v.Type() == reflect.TypeFor[Attrs]():
		dst = append(dst, '{')
		for i, attr := range value.(Attrs) {
			dst = append(AppendJSON(separate(dst, i), attr.Name), ": "...)
			dst = AppendJSON(dst, attr.Value)
		}
		return append(dst, '}')
	case v.Kind() == reflect.Slice:
		dst = append(dst, '[')
		for i := range v.Len() {
			dst = AppendJSON(separate(dst, i), v.Index(i).Interface())
		}
		return append(dst, ']')
	case v.CanFloat():
		return appendFloat(dst, v.Float())
	}
	// What remains is a string, a bool or an integer, none of which can fail.
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

func separate(dst []byte, position int) []byte {
	if position == 0 {
		return dst
	}
	return append(dst, ", "...)
}

// appendFloat writes a float32 with all the digits of its float64, so a scale factor keeps its exact value.
func appendFloat(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'g', -1, 64)
	if !bytes.ContainsAny(dst[start:], ".e") {
		dst = append(dst, ".0"...)
	}
	return dst
}
