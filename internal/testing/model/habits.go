package model

import (
	"math"

	"github.com/halofs/halofs/nd"
)

// Act behaves like one random program, for at most about steps levels or tiles.
func (r *Reader) Act(steps int) error {
	return pick(r, r.drift, r.drift, r.drift, r.stepThroughFiles, r.passOverTiles, r.jumpAbout, r.browse)(1 + r.random.IntN(steps))
}

// course is the places that a clock visits among count: forward or backward, by a stride, and round the end.
func (r *Reader) course(steps, count int) []int {
	at, stride := pick(r, 0, count-1, r.random.IntN(count)), pick(r, 1, 1, 1, 1, -1, -1, 2, 5)
	places := make([]int, steps)
	for i := range places {
		places[i] = at
		if r.random.IntN(32) == 0 {
			stride = -stride
		}
		at = (at + stride + 5*count) % count
	}
	return places
}

func (r *Reader) series() View {
	return pick(r, r.store.seriesNetCDF(), r.store.seriesNumPy(pick(r, r.store.variables...)))
}

// length is a size for a read, with every magnitude up to most as likely as any other.
func (r *Reader) length(most int64) int64 {
	return int64(math.Pow(float64(min(most, 2<<20))+1, r.random.Float64()))
}

func (f *open) eitherWay() func([]byte, int64) error { return pick(f.reader, f.Read, f.ReadMapped) }

// drift samples the same few places in level after level of a series file, as particles do.
func (r *Reader) drift(steps int) error {
	places := make([]float64, pick(r, 1, 2, 5, 30))
	for i := range places {
		if places[i] = r.random.Float64(); r.random.IntN(4) == 0 {
			places[i] = pick(r, 0, 0.9999) // Neighbouring levels share a page there.
		}
	}
	return r.with(r.series(), func(f *open) error {
		how, parts := f.eitherWay(), f.view.place(f.Size())
		length := r.length(parts[0].size() / int64(r.store.levels()*len(places)))
		for _, level := range r.course(steps, r.store.levels()) {
			r.Pace()
			for _, p := range parts {
				levelBytes := p.size() / int64(r.store.levels())
				for _, place := range places {
					offset := p.offset + int64(level)*levelBytes + int64(place*float64(levelBytes))
					if _, err := f.read(how, offset, length); err != nil {
						return err
					}
				}
			}
			if r.random.IntN(32) == 0 {
				f.Evict()
			}
		}
		return nil
	})
}

func (r *Reader) stepThroughFiles(steps int) error {
	s, v, kind := r.store, pick(r, r.store.variables...), r.random.IntN(3)
	cell := nd.Unravel(r.random.IntN(nd.Cells(s.Shape)), s.Shape)
	for _, level := range r.course(steps, s.levels()) {
		cell[s.timeDim] = level
		view := s.level(level)
		if kind == 1 {
			view = s.zarrChunk(v, cell)
		} else if kind == 2 && level+1 < s.levels() {
			view = s.halfPast(level)
		}
		if err := r.with(view, pick(r, (*open).readWhole, (*open).readSome)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) passOverTiles(steps int) error {
	s, halo, format := r.store, pick(r, 0, 1, 1, 2, 1+r.random.IntN(40)), pick(r, "npy", "nc", "tif")
	variables := []*variable{pick(r, s.variables...)}
	if format == "nc" && r.random.IntN(2) == 0 {
		variables = s.variables
	}
	counts := variables[0].Chunks.Counts()
	for _, tile := range r.course(steps, nd.Cells(counts)) {
		view := s.tile(halo, nd.Unravel(tile, counts), format, variables...)
		if err := r.with(view, pick(r, (*open).readWhole, (*open).readWhole, (*open).readSome)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) jumpAbout(steps int) error {
	return r.with(r.series(), func(f *open) error {
		for range steps {
			r.Pace()
			if err := f.readSome(); err != nil {
				return err
			}
		}
		f.Evict()
		return nil
	})
}

// browse lists folders, some of which change as it does so.
func (r *Reader) browse(int) error {
	if _, err := r.files.List("time/window"); err != nil {
		return err
	}
	if r.random.IntN(2) == 0 {
		return r.list(r.store.levelNames())
	}
	return r.list(r.store.tileNames(pick(r, r.store.variables...), r.random.IntN(3)))
}

func (f *open) readWhole() error {
	how, piece := f.eitherWay(), pick[int64](f.reader, 128<<10, 1<<20, 16<<20)
	for _, p := range f.view.place(f.Size()) {
		for at := int64(0); at < p.size(); at += piece {
			if _, err := f.read(how, p.offset+at, min(piece, p.size()-at)); err != nil {
				return err
			}
		}
	}
	return nil
}

// readSome reads any range that starts in a variable's cells or just before them.
func (f *open) readSome() error {
	r := f.reader
	p := pick(r, f.view.place(f.Size())...)
	_, err := f.read(f.eitherWay(), max(p.offset-64+r.random.Int64N(p.size()+64), 0), r.length(p.size()))
	return err
}
