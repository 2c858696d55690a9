// Package series shows NetCDF files that follow each other in time as one source.
//
// Each file is summarised as a member. Members that hold the same variables form a set,
// which is ordered by time and joined along it. The sets are then merged side by side.
package series

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/netcdf"
	"github.com/halofs/halofs/internal/store"
)

// maxOpenFiles is how many files keep their descriptor and metadata while nothing reads them.
const maxOpenFiles = 64

// Options adjusts New.
type Options struct {
	Traffic *store.Traffic
	// Progress is called after each file is read, never by two goroutines at once.
	Progress func(done, total int)
	// TimeDim is the dimension to join along. By default it is recognised from CF metadata.
	TimeDim string
}

type source struct {
	paths   []string
	options Options
	pool    *netcdf.Pool

	mu    sync.Mutex
	files []*netcdf.File // nil until a group is first read
}

// New returns one or more files, in any order, as one source. Its Group reads every file's metadata and times.
func New(paths []string, options Options) array.Source {
	pool := netcdf.NewPool(maxOpenFiles, options.Traffic)
	return &source{paths: paths, options: options, pool: pool, files: make([]*netcdf.File, len(paths))}
}

func (s *source) Group(ctx context.Context, path string) (*array.Group, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	members, err := s.scan(ctx, path)
	if err != nil {
		return nil, err
	}
	sets, err := arrange(members)
	if err != nil {
		return nil, err
	}
	return merge(ctx, sets)
}

func (s *source) scan(ctx context.Context, groupPath string) ([]*member, error) {
	members := make([]*member, len(s.paths))
	scanner := &scanner{groupPath: groupPath, timeDim: s.options.TimeDim}
	var progress sync.Mutex
	done := 0
	workers, ctx := errgroup.WithContext(ctx)
	// More than one for each core hides the latency of a network filesystem.
	workers.SetLimit(min(4*runtime.GOMAXPROCS(0), maxOpenFiles/2))
	for i, path := range s.paths {
		workers.Go(func() (err error) {
			if s.files[i] == nil {
				if s.files[i], err = s.pool.Open(ctx, path); err != nil {
					return err
				}
			}
			if members[i], err = scanner.scan(ctx, path, s.files[i]); err != nil || s.options.Progress == nil {
				return err
			}
			progress.Lock()
			defer progress.Unlock()
			done++
			s.options.Progress(done, len(s.paths))
			return nil
		})
	}
	return members, workers.Wait()
}

func (s *source) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	for _, file := range s.files {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	return err
}
