package planner

// discSearch is a breadth-first search around one centre after another. It
// numbers the cells that it meets as nodes of a small graph, so that nearby
// centres share all the work of finding neighbours and their local indices.
type discSearch struct {
	tile  *CellTile
	nodes []node
	edges []int32 // nodes
	// slots is an open hash table from a cell to its node plus 1. A map is several times slower.
	slots    []int32
	slotBits uint

	search int32
	queue  []int32 // nodes
	row    []int
}

type node struct {
	cell  int
	local int32
	// met is the last search that met the node.
	met int32
	// Its neighbours are edges[from:to], once from is not None.
	from, to int32
}

// graphNodes is the size at which the graph is dropped, to keep it in the processor's cache.
const graphNodes = 1 << 13

func newDiscSearch(t *CellTile) *discSearch {
	const slotBits = 10
	return &discSearch{tile: t, slotBits: slotBits, slots: make([]int32, 1<<slotBits), row: make([]int, t.Degree())}
}

// appendAround appends the local indices of a stencil's cells.
func (s *discSearch) appendAround(locals []int32, centre int, stencil Stencil) []int32 {
	if stencil.Outer == 0 {
		return locals
	}
	if len(s.nodes) > max(graphNodes, 4*len(s.queue)) {
		s.nodes, s.edges, s.search = s.nodes[:0], s.edges[:0], 0
		clear(s.slots)
	}
	s.search++
	s.queue = append(s.queue[:0], s.nodeOf(centre))
	s.nodes[s.queue[0]].met = s.search
	ringStart := 0
	for step := 1; step <= stencil.Outer; step++ {
		ring := s.queue[ringStart:]
		ringStart = len(s.queue)
		for _, from := range ring {
			s.enqueue(s.neighbors(from))
		}
		if step < stencil.Inner {
			continue
		}
		for _, n := range s.queue[ringStart:] {
			if local := s.nodes[n].local; local != None {
				locals = append(locals, local)
			}
		}
	}
	return locals
}

// enqueue adds the nodes that this search has not met. Which those are is hard
// to predict, so it writes each and only counts the new ones, with no branch.
func (s *discSearch) enqueue(candidates []int32) {
	count := len(s.queue)
	queue, nodes, search := append(s.queue, candidates...), s.nodes, s.search
	for _, n := range candidates {
		queue[count] = n
		count += int(uint32(nodes[n].met-search) >> 31)
		nodes[n].met = search
	}
	s.queue = queue[:count]
}

func (s *discSearch) neighbors(n int32) []int32 {
	if s.nodes[n].from == None {
		from := len(s.edges)
		s.tile.axis.tiling.Neighbors(s.row, s.nodes[n].cell, s.tile.connectivity)
		for _, cell := range s.row {
			if cell != None {
				s.edges = append(s.edges, s.nodeOf(cell))
			}
		}
		s.nodes[n].from, s.nodes[n].to = int32(from), int32(len(s.edges))
	}
	return s.edges[s.nodes[n].from:s.nodes[n].to]
}

// nodeOf finds a cell's node, or makes it.
func (s *discSearch) nodeOf(cell int) int32 {
	slot := s.slotOf(cell)
	if *slot != 0 {
		return *slot - 1
	}
	s.nodes = append(s.nodes, node{cell: cell, local: int32(s.tile.localOf(cell)), from: None})
	*slot = int32(len(s.nodes))
	if 4*len(s.nodes) > len(s.slots) {
		s.slotBits++
		s.slots = make([]int32, 1<<s.slotBits)
		for n, node := range s.nodes {
			*s.slotOf(node.cell) = int32(n + 1)
		}
	}
	return int32(len(s.nodes) - 1)
}

// slotOf returns the slot that holds a cell, or the empty one where it belongs.
func (s *discSearch) slotOf(cell int) *int32 {
	for i := scatter(cell, s.slotBits); ; i = (i + 1) & (len(s.slots) - 1) {
		if n := s.slots[i]; n == 0 || s.nodes[n-1].cell == cell {
			return &s.slots[i]
		}
	}
}
