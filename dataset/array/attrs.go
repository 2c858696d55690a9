package array

import (
	"reflect"
	"slices"
)

// Attr is one attribute. Its value is one of:
//
//   - a string, a bool, nil, or a Number, where the source holds a single value;
//   - a []string, or a slice of one Number type;
//   - an Attrs for a JSON object, or a []any of such values for any other JSON list.
//
// A number from JSON is an int64, a uint64 beyond that, or else a float64.
type Attr struct {
	Name  string
	Value any
}

// Attrs is attributes in the source's order. Methods never change their receiver.
type Attrs []Attr

// Get returns an attribute's value.
func (attrs Attrs) Get(name string) (any, bool) {
	for _, attr := range attrs {
		if attr.Name == name {
			return attr.Value, true
		}
	}
	return nil, false
}

// Has reports whether the attribute exists.
func (attrs Attrs) Has(name string) bool {
	_, ok := attrs.Get(name)
	return ok
}

// Text returns a string attribute, or "" if there is none.
func (attrs Attrs) Text(name string) string {
	value, _ := attrs.Get(name)
	text, _ := value.(string)
	return text
}

// Object returns an attribute that is a JSON object, or nil.
func (attrs Attrs) Object(name string) Attrs {
	value, _ := attrs.Get(name)
	object, _ := value.(Attrs)
	return object
}

// Numbers returns an attribute's number or numbers in their own types, or nil if it holds anything else.
func (attrs Attrs) Numbers(name string) []reflect.Value {
	value, _ := attrs.Get(name)
	items := []reflect.Value{reflect.ValueOf(value)}
	if list := items[0]; list.Kind() == reflect.Slice {
		items = make([]reflect.Value, list.Len())
		for i := range items {
			items[i] = reflect.ValueOf(list.Index(i).Interface())
		}
	}
	if slices.ContainsFunc(items, func(n reflect.Value) bool { return !n.CanFloat() && !n.CanInt() && !n.CanUint() }) {
		return nil
	}
	return items
}

// Floats is Numbers as float64.
func (attrs Attrs) Floats(name string) []float64 {
	var floats []float64
	for _, item := range attrs.Numbers(name) {
		floats = append(floats, item.Convert(reflect.TypeFor[float64]()).Float())
	}
	return floats
}

// Float returns an attribute that holds exactly one number.
func (attrs Attrs) Float(name string) (float64, bool) {
	if floats := attrs.Floats(name); len(floats) == 1 {
		return floats[0], true
	}
	return 0, false
}

// With returns the attributes with one replaced, or added at the end.
func (attrs Attrs) With(name string, value any) Attrs {
	out := slices.Clone(attrs)
	for i := range out {
		if out[i].Name == name {
			out[i].Value = value
			return out
		}
	}
	return append(out, Attr{name, value})
}

// WithDefault adds an attribute unless it exists.
func (attrs Attrs) WithDefault(name string, value any) Attrs {
	if attrs.Has(name) {
		return attrs
	}
	return attrs.With(name, value)
}

// Without returns the attributes less the named ones.
func (attrs Attrs) Without(names ...string) Attrs {
	return slices.DeleteFunc(slices.Clone(attrs), func(attr Attr) bool { return slices.Contains(names, attr.Name) })
}
