package model

import (
	"errors"
	"fmt"
	"math"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/halofs/halofs/nd"
)

// A Fault is something that happens to a chunk's file.
type Fault int

// The faults before Rewritten are damage, which is EIO. The others are changes, which are ESTALE.
const (
	Empty Fault = iota
	Truncated
	Garbage
	DanglingLink
	FIFO
	Rewritten
	Deleted
	faultCount
)

func (f Fault) String() string {
	return [...]string{"empty", "truncated", "garbage", "dangling link", "FIFO", "rewritten", "deleted"}[f]
}

// Errno is what a read that needs the chunk gives.
func (f Fault) Errno() syscall.Errno {
	if f < Rewritten {
		return syscall.EIO
	}
	return syscall.ESTALE
}

// chunk is the history of one chunk's file.
type chunk struct {
	absent bool
	// faultyUntil is the store's clock when the last fault ended, or MaxInt64 while one lasts.
	faultyUntil atomic.Int64
}

// A Chunk is one chunk of one variable.
type Chunk struct {
	store    *Store
	variable *variable
	index    []int
}

// Chunk names a chunk of the nth variable.
func (s *Store) Chunk(n int, index ...int) Chunk { return Chunk{s, s.variables[n], index} }

// Key is the chunk's name in the store.
func (c Chunk) Key() string { return c.variable.encoder.Key(c.index) }

func (c Chunk) history() *chunk {
	return &c.variable.chunks[nd.Ravel(c.index, c.variable.Chunks.Counts())]
}

// bare is the tile that holds this chunk alone.
func (c Chunk) bare() View { return c.store.tile(0, c.index, "npy", c.variable) }

// encode gives the chunk's object, with change added to its first byte.
func (c Chunk) encode(change byte) []byte {
	cells := c.store.stored(c.variable, c.variable.Chunks.Chunk(c.index))
	data := make([]byte, cells.size())
	cells.render(data, 0)
	data[0] += change
	return c.variable.encoder.Encode(c.index, data)
}

// Break does something to the chunk's file, in one step.
func (c Chunk) Break(fault Fault) error {
	c.history().faultyUntil.Store(math.MaxInt64)
	switch sound := c.encode(0); fault {
	case Empty:
		return c.write(nil)
	case Truncated:
		return c.write(sound[:len(sound)/2])
	case Garbage: // One byte longer, or an uncompressed chunk would decode.
		return c.write(append([]byte{0xff}, sound...))
	case DanglingLink:
		return c.replace(func(path string) error { return os.Symlink("nowhere", path) })
	case FIFO:
		return c.replace(func(path string) error { return syscall.Mkfifo(path, 0o600) })
	case Rewritten:
		return c.write(c.encode(1))
	}
	return os.Remove(c.store.path(c.variable, c.index))
}

// Repair gives the chunk its first bytes again.
func (c Chunk) Repair() error {
	err := c.write(c.encode(0))
	c.history().faultyUntil.Store(c.store.clock.Add(1))
	return err
}

func (c Chunk) write(data []byte) error {
	return c.replace(func(path string) error { return os.WriteFile(path, data, 0o600) })
}

func (c Chunk) replace(create func(path string) error) error {
	path := c.store.path(c.variable, c.index)
	if err := create(path + ".new"); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// troubled reports whether a range of a file needs a chunk that has had a fault at or after a time on the store's clock.
func (v View) troubled(fileSize, start, stop, since int64) bool {
	for _, p := range v.place(fileSize) {
		for c := range p.sources(p.under(start, stop)) {
			if c.faultyUntil.Load() >= since {
				return true
			}
		}
	}
	return false
}

// InjectFault breaks a random chunk of the nth variable, lets meanwhile run, and repairs the chunk, which must then read again.
// If the fault is not to be repaired it is a change, which the mount may be the last to learn of.
// One goroutine at a time may call it for each variable.
func (r *Reader) InjectFault(n int, repair bool, meanwhile func()) error {
	v := r.store.variables[n]
	c := Chunk{r.store, v, nd.Unravel(r.random.IntN(len(v.chunks)), v.Chunks.Counts())}
	if c.history().absent || c.history().faultyUntil.Load() == math.MaxInt64 {
		return nil
	}
	r.Counts.Faults.Add(1)
	if !repair {
		return c.Break(pick(r, Rewritten, Deleted))
	}
	// Bytes that come back are known for the same only if they were served, or the damage was seen.
	fault := Fault(r.random.IntN(int(faultCount)))
	if fault.Errno() == syscall.ESTALE {
		if _, err := r.probe(c); err != nil {
			return err
		}
	}
	if err := c.Break(fault); err != nil {
		return err
	}
	failure, err := r.probe(c)
	if err != nil {
		return err
	}
	if failure != nil && !errors.Is(failure, fault.Errno()) {
		return fmt.Errorf("%s is %v, and gives %w", c.Key(), fault, failure)
	}
	meanwhile()
	if err := c.Repair(); err != nil {
		return err
	}
	if _, err := r.probe(c); err != nil {
		return fmt.Errorf("%s was %v and is repaired: %w", c.Key(), fault, err)
	}
	return nil
}

// probe reads the end of a chunk. failure is an error that the model allows.
func (r *Reader) probe(c Chunk) (failure, err error) {
	err = r.with(c.bare(), func(f *open) (err error) {
		failure, err = f.read(f.File.Read, f.Size()-1, 1)
		return err
	})
	return failure, err
}
