package zarr

import (
	"encoding/base64"
	"math"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
)

// Document is one object of metadata.
type Document struct {
	Key  string
	Data []byte
}

// Documents returns the metadata of a group of arrays that were prepared with
// the same options, consolidated as well. The last is the one that makes a folder a store.
func Documents(options Options, attrs array.Attrs, arrays []*Encoder) []Document {
	var all array.Attrs
	if options.withDefaults().Format == 3 {
		var consolidated array.Attrs
		for _, e := range arrays {
			fields := e.describe3()
			all = append(all, array.Attr{Name: e.array.Name + "/" + nodeDocument, Value: fields})
			consolidated = append(consolidated, array.Attr{Name: e.array.Name, Value: fields})
		}
		all = append(all, array.Attr{Name: nodeDocument, Value: object("zarr_format", 3, "node_type", "group", "attributes", attrs,
			"consolidated_metadata", object("kind", "inline", "must_understand", false, "metadata", consolidated))})
	} else {
		for _, e := range arrays {
			fields, attrs := e.describe2()
			all = append(all, object(e.array.Name+"/"+attrsDocument, attrs, e.array.Name+"/"+arrayDocument, fields)...)
		}
		group := object(attrsDocument, attrs, groupDocument, object("zarr_format", 2))
		consolidated := object("zarr_consolidated_format", 1, "metadata", append(group[:2:2], all...))
		all = append(all, group[0], array.Attr{Name: consolidatedDocument, Value: consolidated}, group[1])
	}
	documents := make([]Document, len(all))
	for i, entry := range all {
		documents[i] = Document{entry.Name, append(array.AppendJSON(nil, entry.Value), '\n')}
	}
	return documents
}

// object makes a JSON object of names and values in turn.
func object(pairs ...any) array.Attrs {
	fields := make(array.Attrs, len(pairs)/2)
	for i := range fields {
		fields[i] = array.Attr{Name: pairs[2*i].(string), Value: pairs[2*i+1]}
	}
	return fields
}

func configured(name string, config ...any) array.Attrs {
	return object("name", name, "configuration", object(config...))
}

// spellFill writes a number as both formats want it in fill_value.
func spellFill(value any) any {
	if f, ok := value.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return string(array.AppendJSON(nil, f))
	}
	return value
}

func (e *Encoder) describe2() (fields, attrs array.Attrs) {
	a := e.array
	var compressor any
	switch e.options.Compression {
	case Blosc:
		compressor = object("id", "blosc", "cname", "lz4", "clevel", 5, "shuffle", 1, "blocksize", 0)
	case Zstd:
		compressor = object("id", "zstd", "level", 1)
	}
	// Here fill_value is the marker of missing cells, so it is null where there is none.
	fields = object("zarr_format", 2, "shape", a.Shape(), "chunks", e.grid.last, "dtype", a.DType.String(), "order", "C",
		"fill_value", spellFill(e.marker), "filters", nil, "compressor", compressor, "dimension_separator", e.keys.separator)
	return fields, a.Attrs.Without(fillAttr).With(dimensionsAttr, a.Dims)
}

func (e *Encoder) describe3() array.Attrs {
	a := e.array
	codecs := []any{configured("bytes", "endian", "little")}
	switch e.options.Compression {
	case Blosc:
		codecs = append(codecs, configured("blosc", "cname", "lz4", "clevel", 5, "shuffle", "shuffle", "typesize", a.DType.Size, "blocksize", 0))
	case Zstd:
		codecs = append(codecs, configured("zstd", "level", 1, "checksum", true))
	}
	dataType, fill := describeType3(a.DType)
	attrs := a.Attrs.Without(fillAttr)
	if e.marker != nil {
		fill, attrs = spellFill(e.marker), a.Attrs.With(fillAttr, e.marker)
		if a.DType.Kind == array.Float {
			// xarray takes the marker of floats only as a float64 in base64.
			cell, _ := floatCell(e.marker, array.Float64.Size)
			attrs = attrs.With(fillAttr, base64.StdEncoding.EncodeToString(cell))
		}
	}
	dims := make([]any, len(a.Chunks))
	for d, name := range a.Dims {
		if name != "" {
			dims[d] = name
		}
	}
	return object("zarr_format", 3, "node_type", "array", "shape", a.Shape(), "data_type", dataType, "chunk_grid", e.describeGrid3(),
		"chunk_key_encoding", configured("default", "separator", e.keys.separator), "fill_value", fill, "codecs", codecs,
		"dimension_names", dims, "attributes", attrs)
}

// describeType3 also gives the type's zero, as a fill_value.
func describeType3(dtype array.DType) (dataType, zero any) {
	switch dtype.Kind {
	case array.Bool:
		return typeName(dtype), false
	case array.Bytes:
		return configured("null_terminated_bytes", "length_bytes", dtype.Size), ""
	case array.UTF32:
		return configured("fixed_length_utf32", "length_bytes", dtype.Size), ""
	case array.Datetime, array.Timedelta:
		name := "numpy.datetime64"
		if dtype.Kind == array.Timedelta {
			name = "numpy.timedelta64"
		}
		unit := strings.TrimLeft(dtype.Unit, "0123456789")
		scale, _ := strconv.Atoi(strings.TrimSuffix(dtype.Unit, unit))
		return configured(name, "unit", unit, "scale_factor", max(scale, 1)), 0
	}
	return typeName(dtype), 0
}

func (e *Encoder) describeGrid3() array.Attrs {
	if e.isRegular() {
		return configured("regular", "chunk_shape", e.grid.last)
	}
	axes := make([]any, len(e.grid.cells))
	for d, axis := range e.grid.cells {
		if axes[d] = e.grid.last[d]; !axis.IsRegular() {
			edges := make([]int, axis.Count())
			for i := range edges {
				edges[i] = axis.Chunk(i).Len()
			}
			axes[d] = edges
		}
	}
	return configured("rectilinear", "kind", "inline", "chunk_shapes", axes)
}
