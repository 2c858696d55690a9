package geotiff

import (
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
)

// Item is one GDAL metadata item.
type Item struct{ Name, Value string }

// gdalTags holds what TIFF has no tags of its own for.
func gdalTags(spec Spec, bands int) []tag {
	var items strings.Builder
	add := func(name, extra, value string) {
		if value != "" {
			// GDAL unescapes a value twice, and ends a name at "=".
			fmt.Fprintf(&items, `<Item name="%s"%s>%s</Item>`, escape(strings.ReplaceAll(name, "=", "_")), extra, escape(escape(value)))
		}
	}
	for _, item := range spec.Metadata {
		add(item.Name, "", item.Value)
	}
	encoding := packing.Encoding{Attrs: spec.Raster.Attrs}
	for band := range bands {
		property := func(role, value string) {
			add(strings.ToUpper(role), fmt.Sprintf(` sample="%d" role="%s"`, band, role), value)
		}
		if scale, ok := encoding.Scale(); ok {
			property("scale", formatFloat(scale))
		}
		if offset, ok := encoding.Offset(); ok {
			property("offset", formatFloat(offset))
		}
		property("unittype", cf.Units(spec.Raster.Attrs))
		if spec.BandName != nil {
			property("description", spec.BandName(band))
		}
	}

	var tags []tag
	if items.Len() > 0 {
		tags = append(tags, text(metadataTag, "<GDALMetadata>"+items.String()+"</GDALMetadata>"))
	}
	if spec.Missing != nil {
		tags = append(tags, text(noDataTag, formatCell(spec.Raster.DType, spec.Missing)))
	}
	return tags
}

func escape(s string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(s)) // a Builder never fails
	return escaped.String()
}

func formatCell(dtype array.DType, cell []byte) string {
	switch dtype.Kind {
	case array.Float:
		return formatFloat(packing.Floats(dtype, cell)[0])
	case array.Int:
		return strconv.FormatInt(packing.Ints(dtype, cell)[0], 10)
	}
	return strconv.FormatUint(uint64(packing.Ints(array.DType{Kind: array.Uint, Size: dtype.Size}, cell)[0]), 10)
}

// formatFloat gives every digit, and GDAL's "nan", "inf" and "-inf".
func formatFloat(x float64) string {
	return strings.TrimPrefix(strings.ToLower(strconv.FormatFloat(x, 'g', -1, 64)), "+")
}
