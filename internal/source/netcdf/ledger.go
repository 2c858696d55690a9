package netcdf

import (
	"context"
	"hash/maphash"
	"sync"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/nd"
)

// maxRecheckBytes is the most that is decoded again to prove that a change to a file has spared
// what was read from it. Once more has been read, every change counts as a rewrite.
const maxRecheckBytes = 4 << 30

// smallestEntry is what a chunk counts for at least, which bounds the ledger's own memory.
const smallestEntry = 16 << 10

type chunkID struct{ variable, position int }

func (id chunkID) hash(cells []byte) uint64 {
	return maphash.Comparable(seed, struct {
		chunkID
		cells uint64
	}{id, maphash.Bytes(seed, cells)})
}

// word is the chunk's place in a bitmap.
func (id chunkID) word() (key chunkID, bit uint64) {
	return chunkID{id.variable, id.position &^ 63}, 1 << (id.position & 63)
}

// ledger knows which chunks of a file were served, in a bit for each, and the sum of their hashes.
// If another version of the file gives the same sum, readers have seen nothing that it lacks.
type ledger struct {
	mu    sync.Mutex
	words map[chunkID]uint64
	sum   uint64
	bytes int64
}

func (l *ledger) isFull() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bytes > maxRecheckBytes
}

// lacks reports whether add would need the chunk's hash.
func (l *ledger) lacks(id chunkID) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	key, bit := id.word()
	return l.bytes <= maxRecheckBytes && l.words[key]&bit == 0
}

func (l *ledger) add(id chunkID, hash uint64, size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key, bit := id.word()
	if l.bytes > maxRecheckBytes || l.words[key]&bit != 0 {
		return
	}
	if l.words == nil {
		l.words = map[chunkID]uint64{}
	}
	l.words[key] |= bit
	l.sum += hash
	if l.bytes += int64(max(size, smallestEntry)); l.bytes > maxRecheckBytes {
		l.words = nil
	}
}

// matches reads the served chunks from another version, cut to the lengths that were served.
func (l *ledger) matches(ctx context.Context, other *contents, lengths []int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	var sum uint64
	for key, word := range l.words {
		v := other.variables[key.variable]
		grid := v.grid(lengths)
		for id := key; word != 0; id.position, word = id.position+1, word>>1 {
			if word&1 == 0 {
				continue
			}
			box := grid.Chunk(nd.Unravel(id.position, grid.Counts()))
			cells := buffers.Get(box.Cells() * v.dtype.Size)
			err := v.read(box, cells)
			sum += id.hash(cells)
			buffers.Put(cells)
			if err != nil || ctx.Err() != nil {
				return false
			}
		}
	}
	return l.bytes <= maxRecheckBytes && sum == l.sum
}
