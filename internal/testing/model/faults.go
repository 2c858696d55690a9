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
	Backdated // rewritten in place, with its time put back
	Repointed // the link behind its link leads to an older file; if it is no link, Rewritten
	faultCount
)

func (f Fault) String() string {
	return [...]string{"empty", "truncated", "garbage", "dangling link", "FIFO", "rewritten", "deleted", "backdated", "repointed"}[f]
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
	absent, linked, hasNewMode bool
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
	case Deleted:
		return os.Remove(c.path())
	case Backdated:
		was, err := os.Stat(c.path())
		if err != nil {
			return err
		}
		return errors.Join(os.WriteFile(c.path(), c.encode(1), 0o600), os.Chtimes(c.path(), was.ModTime(), was.ModTime()))
	}
	if !c.history().linked {
		return c.Break(Rewritten)
	}
	return os.Rename(c.path()+".other-link", c.path()+".link")
}

func (c Chunk) path() string { return c.store.path(c.variable, c.index) }

// link puts the chunk's file behind two links, beside one with other bytes.
func (c Chunk) link() error {
	path := c.path()
	c.history().linked = true
	return errors.Join(os.Rename(path, path+".file"), os.Symlink(path+".file", path+".link"), os.Symlink(path+".link", path),
		os.WriteFile(path+".other", c.encode(1), 0o600), os.Symlink(path+".other", path+".other-link"))
}

// Abandon says that any chunk may fail from now on, since the whole source is about to change.
func (s *Store) Abandon() {
	for _, v := range s.variables {
		for i := range v.chunks {
			v.chunks[i].faultyUntil.Store(math.MaxInt64)
		}
	}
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
	path := c.path()
	c.history().linked = false
	if err := create(path + ".new"); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// troubled reports whether a range of a file needs a chunk that has had a fault at or after a time on the store's clock.
func (v View) troubled(fileSize, start, stop, since int64) bool {
	for _, p := range v.place(fileSize) {
		if first, count := p.under(start, stop); p.troubled(first, count, since) {
			return true
		}
	}
	return false
}

func (c cells) troubled(first, count int, since int64) bool {
	for source := range c.sources(first, count) {
		if source.faultyUntil.Load() >= since {
			return true
		}
	}
	return false
}

// InjectFault breaks a random chunk of the nth variable, lets meanwhile run, and repairs the chunk, which must then read again.
// If the fault is not to be repaired it ends in a change, which the mount may be the last to learn of.
// One goroutine at a time may call it for each variable.
func (r *Reader) InjectFault(n int, repair bool, meanwhile func()) error {
	v := r.store.variables[n]
	c := Chunk{r.store, v, nd.Unravel(r.random.IntN(len(v.chunks)), v.Chunks.Counts())}
	if c.history().absent || c.history().faultyUntil.Load() == math.MaxInt64 {
		return nil
	}
	r.Counts.Faults.Add(1)
	fault := Fault(r.random.IntN(int(faultCount)))
	if !repair && fault >= Rewritten {
		return c.Break(fault)
	}
	// Bytes that come back are known for the same only if they were served.
	if repair {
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
	// A read that was under way may have found a file that is rewritten in place empty.
	if failure != nil && !errors.Is(failure, fault.Errno()) && fault != Backdated {
		return fmt.Errorf("%s is %v, and gives %w", c.Key(), fault, failure)
	}
	meanwhile()
	if !repair {
		return c.Break(Rewritten) // a "repair" with other values
	}
	if err := c.Repair(); err != nil {
		return err
	}
	if _, err := r.probe(c); err != nil {
		return fmt.Errorf("%s was %v and is repaired: %w", c.Key(), fault, err)
	}
	return nil
}

// ChangeMode gives a random chunk of the nth variable another mode, which is no fault. It has InjectFault's rule for goroutines.
func (r *Reader) ChangeMode(n int) error {
	v := r.store.variables[n]
	c := Chunk{r.store, v, nd.Unravel(r.random.IntN(len(v.chunks)), v.Chunks.Counts())}
	if h := c.history(); h.absent || h.hasNewMode || h.faultyUntil.Load() != 0 {
		return nil
	}
	c.history().hasNewMode = true
	return os.Chmod(c.path(), 0o750)
}

// probe reads the end of a chunk. failure is an error that the model allows.
func (r *Reader) probe(c Chunk) (failure, err error) {
	err = r.with(c.bare(), func(f *open) (err error) {
		failure, err = f.read(f.File.Read, f.Size()-1, 1)
		return err
	})
	return failure, err
}
