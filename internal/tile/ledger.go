package tile

import (
	"cmp"
	"slices"

	"github.com/halofs/halofs/internal/bytelru"
)

// Past these limits the ledger forgets a bundle, which then stays until the cache needs its room.
const (
	maxUsers       = 1 << 15 // tiles that need one bundle
	maxLedgerBytes = 8 << 20
	bytesPerEntry  = 256
)

// A ledger knows, for each bundle of source chunks that a pass has met, which tiles still need it.
// So tiles may be read in any order, and more than once. It is not safe for concurrent use.
type ledger struct {
	entries *bytelru.Cache[bundleID, entry]
}

type bundleID struct {
	pass     string
	variable int // its place among the pass's
	number   int
}

// An entry learns a bundle's users piecemeal: each tile that owns some of its cells names those that need them.
type entry struct {
	unnamed int    // cells whose users have not been named yet
	users   []user // by ascending tile
	waiting int    // users that have not finished
}

type user struct {
	tile     int // its number
	finished bool
}

func newLedger() *ledger {
	return &ledger{entries: bytelru.New[bundleID](maxLedgerBytes, func(e entry) int { return bytesPerEntry + 16*cap(e.users) })}
}

// crossOff records that a tile has finished with a bundle of size cells, and
// reports whether no other tile needs the bundle. The tile owns some of the cells,
// perhaps none, and users are the tiles that need those.
func (l *ledger) crossOff(id bundleID, size, tile, owned int, users []int) bool {
	e := entry{unnamed: size}
	// The entry is taken out and put back, since it may grow.
	l.entries.RemoveIf(id, func(known entry) bool {
		e = known
		return true
	})
	if u := e.add(tile); !u.finished {
		u.finished = true
		e.waiting--
		e.unnamed -= owned
		for _, other := range users {
			e.add(other)
		}
	}
	done := e.unnamed == 0 && e.waiting == 0
	if !done && len(e.users) <= maxUsers {
		l.entries.Add(id, e)
	}
	return done
}

// add makes a tile one of the users, unless it is already.
func (e *entry) add(tile int) *user {
	i, known := slices.BinarySearchFunc(e.users, tile, func(u user, tile int) int { return cmp.Compare(u.tile, tile) })
	if !known {
		e.users = slices.Insert(e.users, i, user{tile: tile})
		e.waiting++
	}
	return &e.users[i]
}
