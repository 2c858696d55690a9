package codec

import (
	"encoding/binary"
	"math/bits"
	"sync"
)

// A match is bytes that repeat those some distance before.
type match struct{ start, stop, distance int32 }

const (
	hashBits = 12
	// The search steps by one byte more for each 1<<patience misses in a row.
	patience = 2
)

// A matcher finds matches of 8 bytes or more for the LZ4 and deflate encoders. In measured floats, shorter
// ones save little and take most of a general encoder's time. It also gives up on noise much sooner.
type matcher struct {
	seen    [1 << hashBits]uint16 // the low bits of the latest place with each hash
	matches []match
}

func wordAt(src []byte, at int) uint64 { return binary.LittleEndian.Uint64(src[at : at+8]) }

// find returns the matches in src[from:], in order and until the next call. reach is under 64 KiB.
func (m *matcher) find(src []byte, from, reach int) []match {
	m.matches = m.matches[:0]
	for {
		start, distance := m.search(src, from, reach)
		if distance == 0 {
			return m.matches
		}
		stop := start + 8
		for ; stop+8 <= len(src); stop += 8 {
			if differ := wordAt(src, stop) ^ wordAt(src, stop-distance); differ != 0 {
				stop += bits.TrailingZeros64(differ) / 8
				break
			}
		}
		for start > from && start > distance && src[start-1] == src[start-1-distance] {
			start--
		}
		m.matches, from = append(m.matches, match{int32(start), int32(stop), int32(distance)}), stop
	}
}

// search returns the next word that it has seen before, or a distance of 0.
func (m *matcher) search(src []byte, from, reach int) (at, distance int) {
	for at, pace := from, 1<<patience; at+8 <= len(src); at, pace = at+pace>>patience, pace+1 {
		word := wordAt(src, at)
		slot := &m.seen[word*0x9e3779b97f4a7c15>>(64-hashBits)]
		distance := int(uint16(at) - *slot)
		if *slot = uint16(at); wordAt(src, at-distance) == word && distance > 0 && distance <= reach {
			return at, distance
		}
	}
	return 0, 0
}

var matchers = sync.Pool{New: func() any { return new(matcher) }}

// newMatcher returns one that has seen nothing, for matchers.Put when done.
func newMatcher() *matcher {
	m := matchers.Get().(*matcher)
	clear(m.seen[:])
	return m
}
