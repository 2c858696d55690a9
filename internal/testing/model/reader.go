package model

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"syscall"
)

// FileSystem is a real mount, or a tree of views behind an imitation of the kernel.
type FileSystem interface {
	Open(View) (File, error)
	List(path string) ([]string, error)
}

// File is an open file. Its errors hold a syscall.Errno.
type File interface {
	Size() int64
	Read(dst []byte, offset int64) error
	// ReadMapped reads through a memory map. A bus error is EIO.
	ReadMapped(dst []byte, offset int64) error
	// Evict empties the kernel's cache of the file.
	Evict()
	Close() error
}

// Counts is what readers have done.
type Counts struct {
	Reads, Bytes, FailedReads, Listings, Faults atomic.Int64
}

// A Reader is one goroutine's random use of a file system.
type Reader struct {
	Counts *Counts
	// Pace is called before each step: a level, a tile or a jump.
	Pace func()

	store  *Store
	files  FileSystem
	random *rand.Rand
}

// NewReader returns a reader that adds to counts.
func (s *Store) NewReader(files FileSystem, random *rand.Rand, counts *Counts) *Reader {
	return &Reader{Counts: counts, Pace: func() {}, store: s, files: files, random: random}
}

func pick[T any](r *Reader, choices ...T) T { return choices[r.random.IntN(len(choices))] }

type open struct {
	File
	reader *Reader
	view   View
}

func (r *Reader) with(view View, use func(*open) error) error {
	r.Pace()
	file, err := r.files.Open(view)
	if err != nil {
		return fmt.Errorf("opening %s: %w", view.Path, err)
	}
	return errors.Join(use(&open{file, r, view}), file.Close())
}

// read holds one read to the model. It gives the right bytes, or else it fails with EIO
// or ESTALE, and a chunk under its pages had a fault while it ran: that is failure.
func (f *open) read(how func([]byte, int64) error, offset, length int64) (failure, err error) {
	r := f.reader
	got, began := make([]byte, min(length, f.Size()-offset)), r.store.clock.Add(1)
	r.Counts.Reads.Add(1)
	if failure = how(got, offset); failure == nil {
		r.Counts.Bytes.Add(int64(len(got)))
		return nil, f.view.Check(f.Size(), got, offset)
	}
	r.Counts.FailedReads.Add(1)
	start, stop := offset/PageSize*PageSize, (offset+int64(len(got))+PageSize-1)/PageSize*PageSize
	if !errors.Is(failure, syscall.EIO) && !errors.Is(failure, syscall.ESTALE) || !f.view.troubled(f.Size(), start, stop, began) {
		return nil, fmt.Errorf("%s: %d bytes at %d, over sound chunks: %w", f.view.Path, len(got), offset, failure)
	}
	return failure, nil
}

func (r *Reader) list(want listing) error {
	r.Counts.Listings.Add(1)
	got, err := r.files.List(want.path)
	slices.Sort(got)
	slices.Sort(want.names)
	if err == nil && !slices.Equal(got, want.names) {
		err = fmt.Errorf("%s lists %d names %.200q, not %d", want.path, len(got), fmt.Sprint(got), len(want.names))
	}
	return err
}

// Survey reads every page of every kind of file that shows a chunk, by read and by
// mmap. Those that overlap a faulty chunk must fail, with want where there is an errno, and no other may.
func (r *Reader) Survey(c Chunk, want syscall.Errno) error {
	s, v := r.store, c.variable
	level := v.Chunks[s.timeDim].Chunk(c.index[s.timeDim]).Start
	beside := slices.Clone(c.index)
	beside[len(beside)-1] ^= 1
	for _, view := range []View{
		s.seriesNumPy(v), s.seriesNetCDF(), s.level(level), s.zarrChunk(v, v.Chunks.Chunk(c.index).Start()), s.halfPast(level),
		s.tile(1, c.index, "npy", v), s.tile(1, beside, "tif", v), s.tile(2, beside, "nc", s.variables...),
	} {
		if err := r.with(view, func(f *open) error { return f.survey(want) }); err != nil {
			return err
		}
	}
	return nil
}

func (f *open) survey(want syscall.Errno) error {
	for _, way := range []struct {
		read  func([]byte, int64) error
		errno syscall.Errno
	}{{f.Read, want}, {f.ReadMapped, syscall.EIO}} {
		for _, p := range f.view.place(f.Size()) {
			for page := p.offset / PageSize * PageSize; page < p.offset+p.size(); page += PageSize {
				failure, err := f.read(way.read, page, PageSize)
				if err != nil {
					return err
				}
				if f.view.troubled(f.Size(), page, page+PageSize, f.reader.store.clock.Add(1)) && !errors.Is(failure, way.errno) {
					return fmt.Errorf("%s: the page at %d gives %v, not %v", f.view.Path, page, failure, way.errno)
				}
			}
		}
	}
	return nil
}
