package planner

// discSearch is a breadth-first search around one centre after another. Once
// warm it allocates nothing, and it asks the tiling about most cells only once.
type discSearch struct {
	tiling       Tiling
	connectivity Connectivity
	degree       int

	// Rows of neighbours used lately, each in the slot that its cell hashes to.
	rowBits  uint
	rowCells []int // a cell plus 1
	rows     []int

	// found is the cells that this search has met, in order, and seen is an open hash table of them.
	found    []int
	seen     []sighting
	seenBits uint
	search   int
}

// sighting counts only while its search is the current one, so the table is never cleared.
type sighting struct{ cell, search int }

const rowCacheEntries = 1 << 15

func newDiscSearch(t Tiling, c Connectivity) *discSearch {
	s := &discSearch{tiling: t, connectivity: c, degree: t.Degree(c), rowBits: 1, seenBits: 8}
	for s.degree<<s.rowBits < rowCacheEntries {
		s.rowBits++
	}
	s.rowCells, s.rows = make([]int, 1<<s.rowBits), make([]int, s.degree<<s.rowBits)
	s.seen = make([]sighting, 1<<s.seenBits)
	return s
}

// around returns the stencil's cells, in a slice that the next call reuses.
func (s *discSearch) around(centre int, stencil Stencil) []int {
	s.search++
	s.found = append(s.found[:0], centre)
	s.mark(centre)
	ringStart, wanted := 0, 1
	for step := 1; step <= stencil.Outer; step++ {
		ringStop := len(s.found)
		if step <= stencil.Inner {
			wanted = ringStop
		}
		for _, from := range s.found[ringStart:ringStop] {
			s.reserve(len(s.found) + s.degree)
			for _, cell := range s.row(from) {
				if cell != None && s.mark(cell) {
					s.found = append(s.found, cell)
				}
			}
		}
		ringStart = ringStop
	}
	if stencil.Inner > stencil.Outer {
		return nil
	}
	return s.found[wanted:]
}

func (s *discSearch) row(cell int) []int {
	slot := scatter(cell, s.rowBits)
	row := s.rows[slot*s.degree : (slot+1)*s.degree]
	if s.rowCells[slot] != cell+1 {
		s.rowCells[slot] = cell + 1
		s.tiling.Neighbors(row, cell, s.connectivity)
	}
	return row
}

// mark records a cell and reports whether it is new to this search.
func (s *discSearch) mark(cell int) bool {
	for slot := scatter(cell, s.seenBits); ; slot = (slot + 1) & (len(s.seen) - 1) {
		switch seen := &s.seen[slot]; {
		case seen.search != s.search:
			*seen = sighting{cell, s.search}
			return true
		case seen.cell == cell:
			return false
		}
	}
}

// reserve keeps the hash table at most a quarter full with count cells in it.
func (s *discSearch) reserve(count int) {
	if 4*count <= len(s.seen) {
		return
	}
	for 4*count > 1<<s.seenBits {
		s.seenBits++
	}
	s.seen = make([]sighting, 1<<s.seenBits)
	for _, cell := range s.found {
		s.mark(cell)
	}
}
