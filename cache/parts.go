package cache

import (
	"maps"
	"slices"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/nd"
)

// This file deals with chunks that span many levels and do not all fit. Evicting whole
// ones would decode every chunk again at every level. So the cache keeps a part of
// each: the levels that come next, as many as let all the columns in use fit.

const (
	maxPlaces = 8
	// One in roomShare of the budget is left for coordinates and other small chunks.
	roomShare = 32
)

// parts is what decides the levels kept of one source's chunks.
type parts struct {
	places []*place // the one read last comes first
	fit    int      // levels of a column that each place may hold, or 0 for any number
	last   Key      // the first of the last reads, which were all of one column
	alone  nd.Range // their levels
}

// A place is where along time a source is being read. A clock tells that only to the slab.
type place struct {
	front     nd.Range // the furthest read
	origin    int
	direction int  // a guess, unless it is sure
	sure      bool // of the direction
	back      int  // how many levels behind the front the reads have fallen
	thickness int  // the levels that its reads come in multiples of, as a program's library reads whole chunks
	moves     int
	returned  bool // to, after another place was read
	active    int  // the cache's move when it was last read
	footprint
}

// distance is 1 for levels next to the front.
func (p *place) distance(levels nd.Range) int {
	return max(levels.Start-p.front.Stop+1, p.front.Start-levels.Stop+1, 0)
}

// moveTo reports whether a read moves the front.
func (p *place) moveTo(levels nd.Range) bool {
	if away := levels.Start - p.origin; !p.sure && abs(away) > 1 {
		if p.sure = true; away*p.direction < 0 {
			p.direction, p.back = -p.direction, 0
		}
	}
	p.thickness = gcd(p.thickness, abs(levels.Start-p.origin))
	step := (levels.Start - p.front.Start) * p.direction
	p.back = max(p.back, -step)
	if !p.sure {
		p.back = min(p.back, 1)
	}
	if step > 0 {
		p.front = levels
		p.moves++
	}
	return step > 0
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// part is the fit levels to hold for a reader of some levels, who goes as the place's does.
func (p *place) part(s *Source, levels nd.Range, fit int) nd.Range {
	back := min(p.back, fit/2)
	start := levels.Start - back
	if p.direction < 0 {
		start = levels.Stop + back - fit
	}
	start = max(min(start, s.Time.Len()-fit), 0)
	return nd.Range{Start: start, Stop: start + fit}.Hull(levels)
}

// counts reports whether the place at an index needs room. A reader that leaps never returns to the places that it left.
func (c *Cache) counts(i int, p *place) bool {
	return i == 0 || p.returned && c.moves-p.active <= idleTicks+4*len(c.active)
}

// visit follows a read of a source whose chunks span levels. It returns the chunks to prefetch, which are the
// next parts of the columns in use, and the entries that the caller must crop once it has unlocked the cache.
func (c *Cache) visit(chunks []Key, woke bool) (next []Key, tooLarge []*entry) {
	first, last := chunks[0], chunks[len(chunks)-1]
	s, levels := first.Source, first.levels().Hull(last.levels())
	c.noteColumn(first, last)
	p, changed := c.placeFor(s, levels)
	slab, back, known := s.Time.Find(p.front.Start), p.back, p.has(first.Column)
	moved := p.moveTo(levels)
	if moved {
		c.noteMove(s)
		c.trim(&p.footprint, s, p.moves-2)
	}
	p.active = c.moves
	for _, key := range chunks {
		changed = c.notePart(p, key) || changed
	}
	if woke || changed || moved || back != p.back {
		tooLarge = c.refit()
	}
	if !moved || s.demand.fit == 0 {
		return nil, tooLarge
	}
	if s.Time.Find(levels.Start) != slab {
		return nil, c.findTooLarge(s, tooLarge) // The window prefetches in a new slab.
	}
	if known && c.find(first) == nil {
		c.noteShortage(c.needs().enough)
		for _, column := range slices.Sorted(maps.Keys(p.columns)) {
			next = append(next, Key{s, first.Slab, column, first.Levels})
		}
	}
	return next, tooLarge
}

// noteColumn forgets all places when a reader goes on to another column after
// many levels of one. It reads one point's series after another, and needs each chunk once.
func (c *Cache) noteColumn(first, last Key) {
	d, levels := &first.Source.demand, first.levels().Hull(last.levels())
	if d.last.Source != nil && first.Column == d.last.Column && last.Column == first.Column {
		d.alone = d.alone.Hull(levels)
		return
	}
	if d.last.Source != nil && d.alone.Len() > d.last.Levels.Len()+1 {
		for _, p := range d.places {
			c.forgetAll(&p.footprint)
		}
		d.places = nil
	}
	d.last, d.alone = last, levels
	d.last.Levels = levels
}

// notePart reports whether a chunk's column is new to a place. A column needs no room once it has been read to its end.
func (c *Cache) notePart(p *place, key Key) bool {
	s, levels := key.Source, key.levels()
	whole := levels == s.levels(key.Slab) && levels.Len() > 1
	if !whole && (levels.Stop < s.Time.Len() || !p.sure || p.direction < 0) {
		return c.touchColumn(&p.footprint, s, key.Column, p.moves)
	}
	for _, p := range s.demand.places {
		if p.has(key.Column) {
			c.forgetColumn(&p.footprint, s, key.Column)
		}
	}
	return false
}

// placeFor returns the place of a read, and whether that is another than the last read's.
func (c *Cache) placeFor(s *Source, levels nd.Range) (p *place, changed bool) {
	d := &s.demand
	reach := s.Time.Longest()
	if d.fit > 0 {
		reach = min(reach, d.fit)
	}
	reach = max(reach/2, 2)
	nearest := -1
	for i, p := range d.places {
		if distance := p.distance(levels); distance <= reach && (nearest < 0 || distance < d.places[nearest].distance(levels)) {
			nearest = i
		}
	}
	switch {
	case nearest == 0:
		return d.places[0], false
	case nearest > 0:
		p = d.places[nearest]
		p.returned = true
		d.places = slices.Delete(d.places, nearest, nearest+1)
	default:
		p = &place{front: levels, origin: levels.Start, direction: 1, thickness: levels.Len()}
		if levels.Stop == s.Time.Len() || len(d.places) > 0 && levels.Start < d.places[0].front.Start {
			p.direction = -1
		}
		if len(d.places) == maxPlaces {
			c.forgetAll(&d.places[maxPlaces-1].footprint)
			d.places = d.places[:maxPlaces-1]
		}
	}
	d.places = slices.Insert(d.places, 0, p)
	return p, true
}

// needs is the bytes that the sources in use need, in several ways.
type needs struct {
	fixed  int64 // for what cannot be cut: brackets of single levels, and bookkeeping
	slab   int64 // for one slab of whole chunks at each place
	enough int64 // in all, for no chunk to be decoded twice
}

func (c *Cache) needs() (n needs) {
	for _, s := range c.active {
		length := int64(s.Time.Longest())
		if length == 1 {
			n.fixed += 2 * s.demand.footprint
		}
		for i, p := range s.demand.places {
			if c.counts(i, p) {
				overhead := entryOverhead * int64(len(p.columns))
				n.fixed += 2 * overhead
				n.slab += p.bytes - overhead
				n.enough += (p.bytes - overhead + length - 1) / length * (length + int64(p.back))
			}
		}
	}
	n.enough += n.fixed
	return n
}

// scratchOfParts is what loading a part takes of the budget besides the part.
func (c *Cache) scratchOfParts() (most int64) {
	for _, s := range c.active {
		most = max(most, scratch(s.weight(int(s.columnBytes(0)), s.Time.Longest() > 1)))
	}
	return most
}

// refit shares the budget out, so that each source keeps the same fraction of its chunks. It returns the entries to crop.
func (c *Cache) refit() (tooLarge []*entry) {
	n := c.needs()
	room := c.Budget - c.Budget/roomShare
	if 2*n.slab+n.fixed > room/2 {
		room -= c.scratchOfParts()
	}
	room -= min(n.fixed, room/2)
	for _, s := range c.active {
		d := &s.demand
		if len(d.places) == 0 {
			continue
		}
		before := d.fit
		d.fit = 0
		if n.slab*int64(min(s.Time.Count(), 2)) > room {
			length := s.Time.Longest()
			d.fit = d.places[0].evenFit(length, int(float64(length)*float64(room)/float64(n.slab)))
		}
		if d.fit > 0 && (before == 0 || d.fit < before) {
			tooLarge = c.findTooLarge(s, tooLarge)
		}
	}
	return tooLarge
}

// evenFit is the fewest levels that get through a chunk in as few parts as most would. Each part
// repeats back levels of the one before. While a footprint grows, that crops its chunks only a few times.
func (p *place) evenFit(length, most int) int {
	unit := 1
	if p.thickness <= most {
		unit = p.thickness // Levels short of a whole read would be of no use.
	}
	length, most = (length-1)/unit+1, max(most/unit, 1)
	back := min(p.back/unit, most/2)
	parts := (length-1)/(most-back) + 1
	return ((length-1)/parts + 1 + back) * unit
}

// wantedOf is the levels of an entry that some place is about to read.
func (c *Cache) wantedOf(e *entry) (wanted nd.Range) {
	s := e.key.Source
	if s.demand.fit == 0 {
		return e.key.Levels
	}
	for i, p := range s.demand.places {
		levels := p.part(s, p.front, s.demand.fit).Intersect(e.key.Levels)
		switch {
		case !c.counts(i, p), levels.Len() == 0:
		case wanted.Len() == 0:
			wanted = levels
		default:
			wanted = wanted.Hull(levels)
		}
	}
	return wanted
}

// findTooLarge adds to a list the entries that hold levels beside those wanted. Those that hold none of them become spare.
func (c *Cache) findTooLarge(s *Source, list []*entry) []*entry {
	c.eachOf(s, func(e *entry) {
		wanted := c.wantedOf(e)
		switch {
		case wanted.Len() == 0:
			c.makeSpare(e)
		case wanted == e.key.Levels, s.demand.holdsWhole(e.key):
		case e.state == ready:
			list = append(list, e)
		default:
			e.load.tooLarge = true
		}
	})
	return list
}

// stillGrowing reports whether chunks are being cut for a reader that may not have shown all its columns yet.
func (d *demand) stillGrowing() bool { return d.fit > 0 && d.places[0].moves < 2 }

// holdsWhole reports whether a chunk is of the slab in use, and that slab's chunks fit whole.
func (d *demand) holdsWhole(key Key) bool {
	p, s := d.places[0], key.Source
	return d.fit >= s.Time.Longest()+p.back && s.Time.Find(p.front.Start) == key.Slab
}

// partFor is the levels to keep of a chunk that is about to be loaded.
func (c *Cache) partFor(key Key) nd.Range {
	s, wanted := key.Source, key.levels()
	d, all := &s.demand, s.levels(key.Slab)
	if d.fit == 0 || d.holdsWhole(key) {
		return all
	}
	for _, p := range d.places {
		if part := p.part(s, p.front, d.fit); part.Covers(wanted) {
			return part.Intersect(all)
		}
	}
	return d.places[0].part(s, wanted, d.fit).Intersect(all)
}

// dropPassedParts evicts the parts of a chunk that a new one makes needless.
func (c *Cache) dropPassedParts(part Key) {
	for e := c.slabs[slabKey{part.Source, part.Slab}][part.Column]; e != nil; e = e.other {
		if wanted := c.wantedOf(e); e.state == ready && (wanted.Len() == 0 || part.Levels.Covers(wanted)) {
			c.remove(e)
		}
	}
}

// crop replaces a ready entry with one of just the levels wanted.
func (c *Cache) crop(e *entry) {
	c.cropping.Lock()
	defer c.cropping.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	key := e.key
	key.Levels = c.wantedOf(e)
	if e.removed || key.Levels.Len() == 0 || key.Levels == e.key.Levels {
		return
	}
	e.users++
	c.mu.Unlock()
	part := Chunk{buffers.Get(e.size / e.key.Levels.Len() * key.Levels.Len()), key.Levels}
	key.Source.copyLevels(part, Chunk{e.data, e.key.Levels}, key.Column)
	c.mu.Lock()
	c.remove(e)
	e.users--
	c.freeIfUnused(e)
	c.offer(key, part.Data)
	c.dispatch()
}

// copyLevels fills a part of a column's chunk from a larger one.
func (s *Source) copyLevels(to, from Chunk, column int) {
	runs := nd.Range{Stop: 1}
	if s.Runs != nil {
		runs.Stop = s.Runs(column)
	}
	nd.Copy(to.Data, nd.Box{runs, to.Levels}, from.Data, nd.Box{runs, from.Levels}, len(to.Data)/runs.Len()/to.Levels.Len())
}
