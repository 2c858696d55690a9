package dataset

import (
	"cmp"
	"time"

	"github.com/halofs/halofs/dataset/internal/names"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/source/series"
	"github.com/halofs/halofs/internal/store/remote"
)

// Kind is one of the ways to show values.
type Kind int

// The zero Kind leaves the choice to each format.
const (
	Stored   Kind = iota + 1 // as in the source, with the attributes that explain them
	Physical                 // as xarray gives them: unpacked, and NaN where an attribute marks them as missing
	// Masked is what to compute on. It is Physical, in which default fills, nodata and cells outside the valid range are
	// missing too. Integers that xarray leaves as integers keep their type, and have the cell Values.Missing there.
	Masked
)

// The file that starts first wins, or the one that starts last.
const (
	FirstWins = series.FirstWins
	LastWins  = series.LastWins
)

// Options choose, subset and interpret a source. Each is the flag of the same
// name, and each string of a list may hold several items, separated by commas.
type Options struct {
	Ref       string // an Icechunk branch, tag or snapshot
	Group     string
	TimeDim   string
	SpaceDims []string // y and x, or one cell axis
	Periodic  []string // the dimensions that wrap, or "none"
	GridFile  string

	// Overlap says which file of a series wins where times overlap. By default equal levels merge, and others are refused.
	Overlap Overlap
	// OrderByName is --order name: a series' files are joined in the order of their names, and need no times.
	OrderByName bool

	Vars    []string
	Sel     []string // "lat=30..50", ends included
	Isel    []string // "depth=0:5", half-open
	AddDims []string

	Values      Kind
	FillMissing *float64
	Float32     bool
	// IgnoreValidRange is --valid-range ignore: Masked values keep default fills and cells outside the valid range.
	IgnoreValidRange bool

	// Appending vouches that the source's NetCDF files only grow, so that they read on when they change.
	Appending bool

	Remote RemoteOptions
	// RemoteProtocol, "s3" or "gs", is the scheme of the files that Kerchunk references name as bucket/key.
	RemoteProtocol string
	// Progress is called while a series of files is opened.
	Progress func(done, total int)
}

// Patience is how long a read of a chunk may hang. A shard takes two requests, each of which may use up the timeout.
func (d *Dataset) Patience() time.Duration {
	patience := 2 * cmp.Or(d.options.Remote.Timeout, remote.DefaultTimeout)
	if d.Remote {
		return max(patience, 2*remote.DefaultTimeout) // A server's own errors say more, and come sooner.
	}
	return patience
}

func (o Options) series() series.Options {
	s := series.Options{Progress: o.Progress, TimeDim: o.TimeDim, IgnoreValidRange: o.IgnoreValidRange, Overlap: o.Overlap, ByName: o.OrderByName}
	if len(o.Vars) > 0 {
		s.Choose = func(known []string) []string {
			chosen := names.Split(o.Vars, known)
			for i, typed := range chosen {
				chosen[i], _ = names.Find(known, typed)
			}
			return chosen
		}
	}
	return s
}

func (o Options) check() error {
	if o.Remote.CacheSize != 0 && o.Remote.Cache == "" {
		return option.Errorf("--cache-size needs a folder in --cache")
	}
	if o.Values == Stored && o.FillMissing != nil {
		return option.Errorf("--fill-missing gives physical values, so it cannot go with --values stored")
	}
	return nil
}
