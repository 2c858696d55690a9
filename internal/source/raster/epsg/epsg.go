// Package epsg spells EPSG's coordinate reference systems as WKT. A GeoTIFF names its system
// by a code alone, and readers of NetCDF and Zarr need the text.
//
// The table is from the EPSG Geodetic Parameter Dataset, by IOGP (https://epsg.org/terms-of-use.html),
// through testdata/systems.py. An unfinished sweep's digest covers its spelling.
package epsg

import (
	"bufio"
	"bytes"
	_ "embed"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

//go:embed systems.zst
var systems []byte

// found has the answer to each search, of which there are only so many: a code has 15 bits.
var found sync.Map

const largestCode = 32766

// WKT is the geographic, projected or vertical system with a code, or "".
func WKT(code int) string {
	prefix := fmt.Appendf(nil, "%d ", code)
	return search(code, "system", func(line []byte) []byte {
		if wkt, ok := bytes.CutPrefix(line, prefix); ok {
			return wkt
		}
		return nil
	})
}

// Node is the part of a system's WKT that has a keyword and a code, such as the SPHEROID 7030. It is "" if no system uses it.
func Node(keyword string, code int) string {
	start, end := []byte(","+keyword+"["), fmt.Appendf(nil, `AUTHORITY["EPSG","%d"]]`, code)
	return search(code, keyword, func(line []byte) []byte {
		before, _, ok := bytes.Cut(line, end)
		from := bytes.LastIndex(before, start) + 1
		if !ok || from == 0 || bytes.Count(before[from:], []byte("[")) != bytes.Count(before[from:], []byte("]"))+1 {
			return nil
		}
		return line[from : len(before)+len(end)]
	})
}

func search(code int, kind string, match func(line []byte) []byte) string {
	if code < 1 || code > largestCode {
		return ""
	}
	answer, _ := found.LoadOrStore(fmt.Sprint(kind, code), sync.OnceValue(func() string {
		table, _ := zstd.NewReader(bytes.NewReader(systems), zstd.WithDecoderConcurrency(1)) // Only a bad option fails.
		defer table.Close()
		for lines := bufio.NewScanner(table); lines.Scan(); {
			if text := match(lines.Bytes()); text != nil {
				return string(text)
			}
		}
		return ""
	}))
	return answer.(func() string)()
}
