package icechunk

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/halofs/halofs/internal/codec"
	"github.com/halofs/halofs/internal/testing/testenv"
)

// These tests write their own repositories for what the shared ones lack: size, local files and faults.

// fields is a table by its slots. A value is a uint32, a uint64, a raw struct, a string, a []uint32, spans, fields or []fields.
type (
	fields map[int]any
	raw    []byte
	spans  [][2]uint32
)

var le = binary.LittleEndian

// appendValue writes what a value points to after the value, and gives where it starts.
func appendValue(out []byte, value any) (_ []byte, at int) {
	at = len(out)
	pointers := map[int]any{}
	switch v := value.(type) {
	case string:
		out = append(le.AppendUint32(out, uint32(len(v))), v...)
	case []uint32:
		out = testenv.Must(binary.Append(le.AppendUint32(out, uint32(len(v))), le, v))
	case spans:
		out = testenv.Must(binary.Append(le.AppendUint32(out, uint32(len(v))), le, v))
	case []fields:
		out = le.AppendUint32(out, uint32(len(v)))
		for _, element := range v {
			pointers[len(out)], out = element, le.AppendUint32(out, 0)
		}
	case fields:
		const slots = 10
		vtable := len(out)
		out = append(le.AppendUint16(out, 4+2*slots), make([]byte, 2+2*slots)...)
		at = len(out)
		out = le.AppendUint32(out, uint32(at-vtable))
		for _, slot := range slices.Sorted(maps.Keys(v)) {
			le.PutUint16(out[vtable+4+2*slot:], uint16(len(out)-at))
			switch field := v[slot].(type) {
			case uint32, uint64:
				out = testenv.Must(binary.Append(out, le, field))
			case raw:
				out = append(out, field...)
			default:
				pointers[len(out)], out = field, le.AppendUint32(out, 0)
			}
		}
	}
	for _, pointer := range slices.Sorted(maps.Keys(pointers)) {
		var start int
		out, start = appendValue(out, pointers[pointer])
		le.PutUint32(out[pointer:], uint32(start-pointer))
	}
	return out, at
}

func flatten(root fields) []byte {
	out, at := appendValue([]byte("\x00\x00\x00\x00Ichk"), root)
	le.PutUint32(out, uint32(at))
	return out
}

func header(kind, compression byte) []byte {
	return append(fmt.Appendf(nil, "ICE🧊CHUNK%-24s", "test"), 2, kind, compression)
}

func wrap(kind byte, root fields) []byte { return codec.AppendZstd(header(kind, 1), flatten(root)) }

// A draft is a repository of version 1, whose arrays have one dimension, bytes for cells, and chunks of one cell.
type draft struct {
	t      testing.TB
	folder string
	nodes  []fields
	ids    byte
}

func newDraft(t testing.TB) *draft { return &draft{t: t, folder: t.TempDir()} }

func (d *draft) write(key string, content []byte) {
	testenv.Check(d.t, os.MkdirAll(filepath.Dir(filepath.Join(d.folder, key)), 0o700))
	testenv.Check(d.t, os.WriteFile(filepath.Join(d.folder, key), content, 0o600))
}

func (d *draft) newID() id {
	d.ids++
	return id{d.ids}
}

// array adds one whose chunks have these references in turn, split into manifests. A nil one is absent, and so 255.
func (d *draft) array(name string, split int, refs ...fields) (manifests []id) {
	nodeID := raw{byte(len(d.nodes)), 7: 1}
	var extents []fields
	for first := 0; first < len(refs); first += split {
		var listed []fields
		for i, ref := range refs[first:min(first+split, len(refs))] {
			if ref != nil {
				listed = append(listed, fields{0: []uint32{uint32(first + i)}})
				maps.Copy(listed[len(listed)-1], ref)
			}
		}
		manifest := d.newID()
		d.write("manifests/"+manifest.String(), wrap(2, fields{0: raw(manifest[:]), 1: []fields{{0: nodeID, 1: listed}}}))
		extents, manifests = append(extents, fields{0: raw(manifest[:]), 1: spans{{uint32(first), uint32(first + split)}}}), append(manifests, manifest)
	}
	document := fmt.Sprintf(`{"zarr_format": 3, "node_type": "array", "shape": [%d], "data_type": "uint8", "fill_value": 255, "codecs": [{"name": "bytes"}],
		"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [1]}}, "chunk_key_encoding": {"name": "default"}}`, len(refs))
	d.nodes = append(d.nodes, fields{0: nodeID, 1: "/" + name, 2: document, 3: raw{1}, 4: fields{2: extents}})
	return manifests
}

// commit points a ref, such as "branch.main", at the arrays so far.
func (d *draft) commit(ref string) id {
	snapshot := d.newID()
	d.write("snapshots/"+snapshot.String(), wrap(1, fields{0: raw(snapshot[:]), 2: d.nodes}))
	d.write("refs/"+ref+"/ref.json", fmt.Appendf(nil, `{"snapshot":"%v"}`, snapshot))
	return snapshot
}

func inline(cell byte) fields { return fields{1: string([]byte{cell})} }

func native(file id, offset uint64) fields { return fields{2: offset, 3: uint64(1), 4: raw(file[:])} }

// virtual takes an ETag or a time as its checksum.
func virtual(location string, offset uint64, checksum any) fields {
	ref := fields{2: offset, 3: uint64(1), 5: location}
	switch checksum := checksum.(type) {
	case string:
		ref[6] = checksum
	case int64:
		ref[7] = uint32(checksum)
	}
	return ref
}
