package mount

import (
	"encoding/binary"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// GDAL and zarr-python 2 take a chunk for absent if they cannot open it, whatever the error,
// and netCDF-C reads garbage from an empty one. The only failure that all readers report is
// that of a read. So a reader that cannot have its values gets a stand-in for series.zarr,
// in which every array and chunk exists and opens, and every read fails.

// A depth is how far a node lies on the way from the mount's root to a chunk.
type depth uint64

const (
	atRoot depth = iota
	atTime
	atSeries
	atArray
	atChunk
)

const (
	timeName   = "time"
	seriesName = "series.zarr"
	seriesPath = "/" + timeName + "/" + seriesName

	// standInBit marks the stand-in's node ids, whose low bits are their depth. It is also its one file handle.
	standInBit = 1 << 63
	depthBits  = 7
)

func isStandIn(id uint64) bool { return id&standInBit != 0 }

func isMetadata(name string) bool { return strings.HasPrefix(name, ".z") || name == "zarr.json" }

// leadsToChunk reports whether a name in a folder may be on the way to a chunk.
func (d depth) leadsToChunk(name string) bool {
	switch d {
	case atRoot:
		return name == timeName
	case atTime:
		return name == seriesName
	}
	return !isMetadata(name)
}

// standInEntry describes a name in a folder. The kernel may not remember the name, which another process may not find.
func standInEntry(folder uint64, at depth, name string) fuse.EntryOut {
	id := (xxhash.Sum64String(name)+31*folder)&^depthBits | standInBit | uint64(at+1)
	out := fuse.EntryOut{NodeId: id, Attr: standInAttr(id, at+1).Attr}
	out.SetAttrTimeout(time.Hour)
	return out
}

func standInAttr(id uint64, at depth) fuse.AttrOut {
	out := fuse.AttrOut{Attr: fuse.Attr{Ino: id, Mode: fuse.S_IFDIR | 0o555, Nlink: 1}}
	out.Owner = fuse.Owner{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid())}
	if at == atChunk {
		out.Mode, out.Size = fuse.S_IFREG|0o444, 4096
	}
	out.SetTimeout(time.Hour)
	return out
}

// standInFile is an open file whose reads do not come from the page cache.
var standInFile = fuse.OpenOut{Fh: standInBit, OpenFlags: fuse.FOPEN_DIRECT_IO | fuse.FOPEN_KEEP_CACHE}

// standInForServer answers the requests of a connection whose server has gone, until
// the connection ends. The kernel may still know the server's folders, by their ids.
func standInForServer(device int, folders map[uint64]depth) {
	buffer := make([]byte, 2*largestRead)
	for {
		n, err := unix.Read(device, buffer)
		if err == unix.EINTR || err == unix.ENOENT {
			continue
		} else if err != nil {
			return
		}
		var in fuse.InHeader
		size, _ := binary.Decode(buffer[:n], binary.NativeEndian, &in)
		at, known := folders[in.NodeId]
		if isStandIn(in.NodeId) {
			at, known = depth(in.NodeId&depthBits), true
		}
		name, _, _ := strings.Cut(string(buffer[size:n]), "\x00")

		const lookup, getAttr, open, flush = 1, 3, 14, 25 // From linux/fuse.h.
		switch {
		case in.Opcode == lookup && known && at.leadsToChunk(name):
			send(device, in.Unique, 0, standInEntry(in.NodeId, at, name))
		case in.Opcode == getAttr && known:
			send(device, in.Unique, 0, standInAttr(in.NodeId, at))
		case in.Opcode == open:
			send(device, in.Unique, 0, standInFile)
		case in.Opcode == flush:
			send(device, in.Unique, 0, struct{}{})
		default:
			send(device, in.Unique, -int32(syscall.ENOTCONN), struct{}{})
		}
	}
}

// send writes an answer or a notice. The kernel refuses an answer to a request that needs none.
func send(device int, unique uint64, status int32, body any) {
	header := fuse.OutHeader{Status: status, Unique: unique}
	header.Length = uint32(binary.Size(header) + binary.Size(body))
	message, _ := binary.Append(nil, binary.NativeEndian, header)
	message, _ = binary.Append(message, binary.NativeEndian, body)
	_, _ = unix.Write(device, message)
}
