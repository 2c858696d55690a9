package zarr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
)

var knownFields3 = []string{
	"zarr_format", "node_type", "attributes", "consolidated_metadata", "shape", "data_type", "chunk_grid",
	"chunk_key_encoding", "fill_value", "codecs", "dimension_names", "storage_transformers",
}

// checkFields3 refuses an extension that may change what a node means.
func checkFields3(n *node) error {
	for _, entry := range n.fields {
		extension, _ := entry.Value.(array.Attrs)
		if !slices.Contains(knownFields3, entry.Name) && field(extension, "must_understand") != false {
			return fmt.Errorf("%s: the field %.80q is not supported", n.key, entry.Name)
		}
	}
	return nil
}

// extension reads a bare name, or an object with a name and perhaps a configuration.
func extension(value any) (name string, config array.Attrs) {
	if object, ok := value.(array.Attrs); ok {
		return object.Text("name"), object.Object("configuration")
	}
	name, _ = value.(string)
	return name, nil
}

// parseLayout3 reads an array's zarr.json.
func parseLayout3(fields, attrs array.Attrs) (*layout, error) {
	if transformers := list(field(fields, "storage_transformers")); len(transformers) > 0 {
		name, _ := extension(transformers[0])
		return nil, fmt.Errorf("the storage transformer %.80q is not supported", name)
	}
	shape, err := lengths(fields, "shape", 0)
	if err != nil {
		return nil, err
	}
	l := &layout{dims: dimensionNames(len(shape), field(fields, "dimension_names"), field(attrs, dimensionsAttr))}
	if l.dtype, err = parseType3(field(fields, "data_type")); err != nil {
		return nil, err
	}
	if l.grid, err = parseGrid3(fields, shape); err != nil {
		return nil, err
	}
	if l.keys, err = parseKeys3(fields); err != nil {
		return nil, err
	}
	// GDAL writes null for integers with no nodata, though the format forbids it.
	if fill, given := fields.Get("fill_value"); given && fill == nil && l.dtype.IsNumber() {
		l.fill = make([]byte, l.dtype.Size)
	} else if l.fill, err = parseFill(fill, l.dtype); err != nil {
		return nil, err
	} else if isNoData(l, fields, attrs) {
		l.noData = l.fill
	}
	if l.chain, err = parseChain3(field(fields, "codecs"), l.dtype, l.fill, len(shape)); err != nil {
		return nil, err
	}
	l.attrs = withMarker(withoutBookkeeping(attrs), field(attrs, fillAttr), l.dtype)
	return l, l.checkShards()
}

func parseGrid3(fields array.Attrs, shape []int) (storedGrid, error) {
	switch name, config := extension(field(fields, "chunk_grid")); {
	case name == "regular":
		chunk, err := lengths(config, "chunk_shape", 0)
		if err != nil {
			return storedGrid{}, err
		}
		return regularGrid(shape, chunk)
	case name != "rectilinear":
		return storedGrid{}, fmt.Errorf("the chunk grid %.80q is not supported", name)
	case config.Text("kind") != "inline":
		return storedGrid{}, fmt.Errorf("the rectilinear kind %.80q is not supported", config.Text("kind"))
	default:
		return rectilinearGrid(shape, list(field(config, "chunk_shapes")))
	}
}

func parseKeys3(fields array.Attrs) (keys keyStyle, err error) {
	switch name, config := extension(field(fields, "chunk_key_encoding")); name {
	case "default":
		keys.prefix = "c"
		keys.separator, err = separator(config, "separator", "/")
	case "v2":
		keys.separator, err = separator(config, "separator", ".")
	default:
		err = fmt.Errorf("the chunk key encoding %.80q is not supported", name)
	}
	return keys, err
}

// parseChain3 reads codecs that turn an array into an array, then one that makes bytes of it, then codecs of bytes.
func parseChain3(value any, dtype array.DType, fill []byte, rank int) (*chain, error) {
	codecs := list(value)
	if len(codecs) > maxCodecs {
		return nil, errTooManyCodecs
	}
	c, stored := &chain{dtype: dtype}, storedType{DType: dtype}
	isBytes, summed := false, false
	for _, entry := range codecs {
		name, config := extension(entry)
		name = strings.TrimPrefix(name, "numcodecs.")
		var err error
		switch isText := dtype.Kind == array.Text; {
		case isBytes:
			err = c.addByteCodec(name, config)
		case name == "transpose" && summed:
			err = errors.New("the codec transpose after delta is not supported")
		case name == "transpose":
			err = c.addTranspose(config, rank)
		case isFilter(name):
			stored, err = c.addFilter(name, config, stored)
			summed = summed || name == "delta"
		case name == "sharding_indexed":
			isBytes, err = true, c.addSharding(config, stored.DType, fill, rank)
		case name == textCodec && isText:
			isBytes = true
		case name == "bytes" && !isText:
			isBytes, err = true, c.addBytes(config, stored.DType)
		default:
			err = unsupportedCodec(name)
		}
		if err != nil {
			return nil, err
		}
	}
	if !isBytes {
		return nil, errors.New("no codec turns the array into bytes")
	}
	if c.shard != nil && dtype.Kind == array.Text && (!c.hasRanges() || c.shard.chain.shard != nil) {
		return nil, errors.New("text in nested or compressed shards is not supported")
	}
	return c, nil
}

func (c *chain) addTranspose(config array.Attrs, rank int) error {
	order, err := lengths(config, "order", 0)
	if err != nil {
		return fmt.Errorf("transpose: %w", err)
	}
	if len(order) != rank || !isIdentity(slices.Sorted(slices.Values(order))) {
		return fmt.Errorf("transpose: %v is not an order of %d dimensions", order, rank)
	}
	c.transpose(order)
	return nil
}

func (c *chain) addBytes(config array.Attrs, dtype array.DType) error {
	endian := field(config, "endian")
	if endian != nil && endian != "little" && endian != "big" {
		return fmt.Errorf("the byte order %s is not supported", spell(endian))
	}
	c.swap(storedType{dtype, endian == "big"})
	return nil
}
