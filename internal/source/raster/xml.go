package raster

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/halofs/halofs/dataset/array"
)

// Limits on an XML document. A VRT of 26,000 tiles has 13 MB and 260,000 tags.
const (
	MaxXMLBytes = 128 << 20
	maxXMLTags  = 4 << 20
	// maxMetadata is how many items are kept as attributes. The rest are left out.
	maxMetadata = 1000
)

// Element is a node of one of GDAL's XML documents, in which names have no case. A nil Element is empty.
type Element struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Content  string     `xml:",chardata"`
	Children []*Element `xml:",any"`
}

// ParseXML reads a document. Bytes that are not UTF-8, which GDAL passes through, become U+FFFD.
func ParseXML(text []byte) (*Element, error) {
	if bytes.Count(text, []byte("<")) > maxXMLTags || bytes.Count(text, []byte("=")) > 2*maxXMLTags {
		return nil, fmt.Errorf("the XML is past the limit of %d tags", maxXMLTags)
	}
	decoder := xml.NewDecoder(bytes.NewReader(bytes.ToValidUTF8(text, []byte("\ufffd"))))
	decoder.Strict = false // GDAL takes a bare & in a URL.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	root := new(Element)
	if err := decoder.Decode(root); err != nil {
		return nil, fmt.Errorf("invalid XML: %v", err)
	}
	return root, nil
}

// Is reports whether the element has a name.
func (e *Element) Is(name string) bool { return strings.EqualFold(e.XMLName.Local, name) }

// All lists the children with a name.
func (e *Element) All(name string) (children []*Element) {
	if e == nil {
		return nil
	}
	for _, child := range e.Children {
		if child.Is(name) {
			children = append(children, child)
		}
	}
	return children
}

// Child is the first child with a name, or nil.
func (e *Element) Child(name string) *Element {
	if children := e.All(name); children != nil {
		return children[0]
	}
	return nil
}

// ChildText is the content of the first child with a name, or "".
func (e *Element) ChildText(name string) string {
	if child := e.Child(name); child != nil {
		return strings.TrimSpace(child.Content)
	}
	return ""
}

// Attr is an attribute's value, or "".
func (e *Element) Attr(name string) string {
	if e == nil {
		return ""
	}
	for _, attr := range e.Attrs {
		if strings.EqualFold(attr.Name.Local, name) {
			return strings.TrimSpace(attr.Value)
		}
	}
	return ""
}

// Describe takes over the place and the metadata that a VRT or an .aux.xml file states.
func (r *Raster) Describe(dataset *Element) error {
	if crs := ParseCRS(dataset.ChildText("SRS")); crs != (CRS{}) {
		r.CRS = crs
	}
	if text := dataset.ChildText("GeoTransform"); text != "" {
		numbers, err := ParseSix(strings.Split(text, ","))
		if err != nil {
			return fmt.Errorf("GeoTransform: %w", err)
		}
		r.Transform, r.ControlPoints = numbers, false
	} else if dataset.Child("GCPList") != nil {
		r.Transform, r.ControlPoints = nil, true
	}
	for _, metadata := range dataset.All("Metadata") {
		if strings.EqualFold(metadata.Attr("domain"), "xml:ESRI") && metadata.Child("GeodataXform") != nil {
			return Unsupported("Esri's GeodataXform")
		}
	}
	return r.addItems(dataset)
}

// DescribeBand takes over what a VRT or an .aux.xml file states of a band, which counts from 0.
func (r *Raster) DescribeBand(i int, band *Element) (err error) {
	b := &r.Bands[i]
	if band.Child("NoDataValue") != nil {
		if b.NoData, err = ParseNoData(band.ChildText("NoDataValue"), r.DType); err != nil {
			return err
		}
	}
	if band.Child("Scale") != nil || band.Child("Offset") != nil {
		b.Scale, b.Offset = 1, 0 // As in GDAL, either one replaces both.
	}
	for _, property := range [][2]string{{"Scale", "scale"}, {"Offset", "offset"}, {"UnitType", "unittype"}, {"Description", "description"}, {"ColorInterp", "colorinterp"}} {
		if err := b.Set(property[1], band.ChildText(property[0])); err != nil {
			return err
		}
	}
	if len(r.Bands) > 1 {
		return nil
	}
	return r.addItems(band)
}

// Set takes one property, by the name of its role in a TIFF's metadata. It ignores other roles, and empty text.
func (b *Band) Set(role, text string) (err error) {
	switch role = strings.ToLower(role); {
	case text == "":
	case role == "scale":
		b.Scale, err = parseFinite(text)
	case role == "offset":
		b.Offset, err = parseFinite(text)
	case role == "unittype":
		b.Units = text
	case role == "description":
		b.Name = text
	case role == "colorinterp":
		b.Alpha = strings.EqualFold(text, "Alpha")
	}
	if err != nil {
		return fmt.Errorf("the %s %w", role, err)
	}
	return nil
}

func (r *Raster) addItems(owner *Element) error {
	for _, metadata := range owner.All("Metadata") {
		if metadata.Attr("domain") != "" {
			continue
		}
		for _, item := range metadata.All("MDI") {
			if err := r.AddMetadata(item.Attr("key"), item.Content); err != nil {
				return err
			}
		}
	}
	return nil
}

// AddMetadata keeps an item of GDAL's default domain.
func (r *Raster) AddMetadata(name, text string) error {
	switch {
	case name == "NODATA_VALUES" && text != "":
		return errors.New("a nodata colour (NODATA_VALUES) is not supported: make it a mask with `gdal_translate -mask mask -mo NODATA_VALUES= IN OUT.tif`")
	case name != "" && len(r.Metadata) < maxMetadata && len(text) <= array.MaxAttrBytes:
		r.Metadata = r.Metadata.With(name, text)
	}
	return nil
}

// ParseSix reads the numbers of a transform.
func ParseSix(fields []string) (numbers *[6]float64, err error) {
	if numbers = new([6]float64); len(fields) != len(numbers) {
		return nil, fmt.Errorf("it has %d numbers, not 6", len(fields))
	}
	for i, field := range fields {
		if numbers[i], err = parseFinite(field); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

func parseFinite(text string) (float64, error) {
	number, err := ParseNumber(text)
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, fmt.Errorf("%.40q is not a finite number", text)
	}
	return number, err
}
