package cache

import (
	"slices"
	"time"
)

// This file adds up what the readers of all sources need at once.

// A source is dormant once it has not been read for dormantAfter, during which other sources' readers kept moving.
const dormantAfter = time.Second

type demands struct {
	active  []*Source // those that are being read
	moves   int       // of any reader along time
	columns int       // in all footprints
	lastRun run       // of the clock that moved last, if loads are distant
}

// demand is one source's share of the demands.
type demand struct {
	active    bool
	read      time.Time
	move      int   // the cache's, when it was last read
	earliest  int   // level read since it was dormant
	finished  bool  // its reader has come to the last level
	footprint int64 // the bytes in one slab of all its clocks' footprints
	parts
}

// noteRead records a read, whose last chunk is given, and reports whether its source was dormant.
func (c *Cache) noteRead(last Key) (woke bool) {
	s := last.Source
	d := &s.demand
	levels := last.levels()
	woke = !d.active
	if woke {
		d.active, d.earliest = true, levels.Start
		c.active = append(c.active, s)
	}
	d.read, d.move, d.earliest = time.Now(), c.moves, min(d.earliest, levels.Start)
	d.finished = levels.Stop == s.Time.Len() && d.earliest < levels.Stop-2
	if woke {
		c.noteMove(s)
	}
	return woke
}

// noteMove counts a move of a reader of one source. The chunks of
// sources that their readers have finished with, or left, become spare.
func (c *Cache) noteMove(moved *Source) {
	c.moves++
	idle := idleTicks + 4*len(c.active)
	c.active = slices.DeleteFunc(c.active, func(s *Source) bool {
		d := &s.demand
		left := c.moves-d.move > idle && time.Since(d.read) > dormantAfter
		finished := d.finished && moved.demand.earliest < moved.Time.Len()-2 && !moved.demand.finished
		if s == moved || !left && !finished {
			return false
		}
		d.active, d.fit = false, 0
		c.eachOf(s, c.makeSpare)
		return true
	})
}

// footprints is the bytes in one slab of the footprints of all clocks that are in use.
func (c *Cache) footprints() int64 {
	total := int64(1)
	for _, s := range c.active {
		total += s.demand.footprint
	}
	return total
}

// mayNoteColumn keeps tiny chunks from filling the memory with the names of more columns than could be held.
func (c *Cache) mayNoteColumn() bool { return int64(c.columns) < max(c.Budget/entryOverhead, 1<<10) }

// columnBytes takes the second slab as typical, since a subset crops the first.
func (s *Source) columnBytes(column int) int64 {
	return int64(max(s.Size(0, column), s.Size(min(1, s.Time.Count()-1), column))) + entryOverhead
}

// A footprint is the columns that a reader touches, each with the move at which it last did. The cache's lock guards changes.
type footprint struct {
	columns map[int]int
	bytes   int64 // of those columns in one slab
}

func (f *footprint) has(column int) bool {
	_, ok := f.columns[column]
	return ok
}

func (f *footprint) overlaps(other *footprint) bool {
	for column := range f.columns {
		if other.has(column) {
			return true
		}
	}
	return false
}

// touchColumn reports whether the column is new to the footprint.
func (c *Cache) touchColumn(f *footprint, s *Source, column, move int) bool {
	known := f.has(column)
	if !known && !c.mayNoteColumn() {
		return false
	}
	if f.columns == nil {
		f.columns = map[int]int{}
	}
	f.columns[column] = move
	if !known {
		f.bytes += s.columnBytes(column)
		c.columns++
	}
	return !known
}

func (c *Cache) forgetColumn(f *footprint, s *Source, column int) {
	delete(f.columns, column)
	f.bytes -= s.columnBytes(column)
	c.columns--
}

// trim forgets the columns that were last touched before a move.
func (c *Cache) trim(f *footprint, s *Source, move int) {
	for column, touched := range f.columns {
		if touched < move {
			c.forgetColumn(f, s, column)
		}
	}
}

func (c *Cache) forgetAll(f *footprint) {
	c.columns -= len(f.columns)
	*f = footprint{}
}

// noteShortage records that a chunk is decoded again, where a budget that holds the given bytes would have kept it.
func (c *Cache) noteShortage(bytes int64) {
	needed := (bytes + c.scratchOfParts()) * roomShare / (roomShare - 1)
	if needed <= c.Budget {
		return
	}
	if c.stats.Needed == 0 && c.Warn != nil {
		go c.Warn(needed)
	}
	c.stats.Needed = max(c.stats.Needed, needed)
}
