package icechunk

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/halofs/halofs/dataset/array"
)

const (
	maxNodes   = 1_000_000
	maxExtents = 4_000_000
	// A file may point at one string many times, so the paths have a limit in all.
	maxAllPathBytes = 64 << 20
)

// The slots of the tables Snapshot, Node, ArrayNode and ManifestRef.
const (
	snapshotNodes                                      = 2
	nodeID, nodePath, nodeDocument, nodeKind, nodeData = 0, 1, 2, 3, 4
	arrayManifests                                     = 2
	extentManifest, extentRanges                       = 0, 1
)

// A node is a group or an array.
type node struct {
	id       [8]byte
	document []byte // its zarr.json
	isArray  bool
	extents  []extent
}

// An extent is the box of an array's chunks that one manifest covers.
type extent struct {
	manifest id
	ranges   []byte // for each dimension two uint32: the first index, and one past the last
}

func (e extent) rank() int { return len(e.ranges) / 8 }

func (e extent) holds(index []uint32) bool {
	for d, i := range index {
		if i < binary.LittleEndian.Uint32(e.ranges[8*d:]) || i >= binary.LittleEndian.Uint32(e.ranges[8*d+4:]) {
			return false
		}
	}
	return true
}

var impliedGroup = &node{document: []byte(`{"zarr_format": 3, "node_type": "group"}`)}

// parseSnapshot gives the nodes by their paths, in which the root is ".". Icechunk lets a node lack its parent, so each gets one.
func parseSnapshot(body []byte) (map[string]*node, error) {
	const kindArray = 1
	listed := (&buffer{data: body}).root().tables(snapshotNodes)
	nodes := map[string]*node{".": impliedGroup}
	extents, pathBytes := 0, 0
	for i := range listed.count {
		t := listed.get(i)
		n := &node{document: t.vector(nodeDocument, 1), isArray: t.scalar(nodeKind, 1) == kindArray}
		copy(n.id[:], t.fixed(nodeID, len(n.id)))
		absolute, manifests := t.vector(nodePath, 1), t.child(nodeData).tables(arrayManifests)
		extents, pathBytes = extents+manifests.count, pathBytes+len(absolute)
		switch {
		case t.err != nil:
			return nil, t.err
		case extents > maxExtents:
			return nil, fmt.Errorf("the arrays' manifests are past the limit of %d", maxExtents)
		case len(absolute) > maxTextBytes || pathBytes > maxAllPathBytes:
			return nil, fmt.Errorf("the paths are past the limit of %d KiB for one, or %d MiB in all", maxTextBytes>>10, maxAllPathBytes>>20)
		}
		n.extents = make([]extent, manifests.count)
		for j := range n.extents {
			m := manifests.get(j)
			n.extents[j] = extent{m.id(extentManifest), m.vector(extentRanges, 8)}
		}
		if err := addNode(nodes, string(absolute), n); err != nil {
			return nil, err
		}
	}
	return nodes, listed.err
}

func addNode(nodes map[string]*node, absolute string, n *node) error {
	name, isAbsolute := strings.CutPrefix(absolute, "/")
	if name == "" {
		name = "."
	}
	switch {
	case !isAbsolute || !fs.ValidPath(name):
		return fmt.Errorf("the path %.200q is not valid", absolute)
	case strings.Count(absolute, "/") > array.MaxNesting:
		return fmt.Errorf("groups are nested past the limit of %d levels", array.MaxNesting)
	case nodes[name] != nil && nodes[name] != impliedGroup:
		return fmt.Errorf("two nodes have the path %.200q", absolute)
	}
	nodes[name] = n
	for parent := path.Dir(name); nodes[parent] == nil; parent = path.Dir(parent) {
		nodes[parent] = impliedGroup
	}
	if len(nodes) > maxNodes {
		return fmt.Errorf("the arrays and groups are past the limit of %d", maxNodes)
	}
	return nil
}
