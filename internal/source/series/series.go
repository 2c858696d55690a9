// Package series shows sources that follow each other in time as one. It calls them files,
// but knows no format: any array.Source will do.
//
// Each file is summarised as a member. Members that hold the same variables form a set,
// which is ordered by time and joined along it. The sets are then merged side by side.
package series

import (
	"context"
	"errors"
	"runtime"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/dataset/array"
)

// ActiveFiles is how many files a series keeps the metadata of. DistantFiles is the most that it opens at once.
const ActiveFiles, DistantFiles = 64, 128

// File is one of the sources that a series joins.
type File struct {
	Name string // for messages, and to order files that start at the same time
	// Open is called when a group is first read. The series closes the source, which
	// stays open until then, and so must itself bound the descriptors that it holds.
	Open func(context.Context) (array.Source, error)
}

// Options adjusts New.
type Options struct {
	// Progress is called after each file is read, never by two goroutines at once.
	Progress func(done, total int)
	// TimeDim is the dimension to join along. By default it is recognised from CF metadata.
	TimeDim string
	// IgnoreValidRange keeps the cells that are missing by one file's own valid range or default fill.
	IgnoreValidRange bool
	// Distant says that the files are on a server, so that more are opened at once.
	Distant bool
	Overlap Overlap
	// ByName puts the files in the order of their names, and counts their levels if they have no times.
	ByName bool
	// Choose, if set, picks the variables that are wanted. The others then refuse nothing.
	Choose func(known []string) []string
}

type source struct {
	files   []File
	options Options
	groups  *lru.Cache[*member, *array.Group]

	mu     sync.Mutex
	opened []array.Source // by file; nil until a group is first read
}

// New returns one or more files, in any order, as one source. Its Group reads every file's metadata and times.
func New(files []File, options Options) array.Source {
	groups, _ := lru.New[*member, *array.Group](ActiveFiles) // fails only for a size below 1
	return &source{files: files, options: options, groups: groups, opened: make([]array.Source, len(files))}
}

func (s *source) Group(ctx context.Context, path string) (*array.Group, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	members, err := s.scan(ctx, path)
	if err != nil {
		return nil, err
	}
	group, err := s.assemble(ctx, members)
	if err == nil || s.options.Choose == nil {
		return group, err
	}
	// The whole is tried first, so that names do not depend on what is chosen.
	if members, _ = narrow(ctx, members, s.options.Choose); members == nil {
		return nil, err
	}
	return s.assemble(ctx, members)
}

func (s *source) assemble(ctx context.Context, members []*member) (*array.Group, error) {
	sets, err := arrange(members, s.options)
	if err != nil {
		return nil, err
	}
	return merge(ctx, sets)
}

func (s *source) scan(ctx context.Context, groupPath string) ([]*member, error) {
	members := make([]*member, len(s.files))
	scanner := &scanner{Options: s.options}
	var progress sync.Mutex
	done := 0
	err := s.inParallel(ctx, len(members), func(ctx context.Context, i int) error {
		file := s.files[i]
		if s.opened[i] == nil {
			opened, err := file.Open(ctx)
			if err != nil {
				return err
			}
			s.opened[i] = opened
		}
		m := &member{path: file.Name, source: s.opened[i], groupPath: groupPath, groups: s.groups, statics: new(statics), chosenTime: s.options.TimeDim}
		if members[i] = m; s.options.ByName {
			m.nameKey = nameKey(m.path)
		}
		if err := scanner.scan(ctx, m); err != nil || s.options.Progress == nil {
			return err
		}
		progress.Lock()
		defer progress.Unlock()
		done++
		s.options.Progress(done, len(s.files))
		return nil
	})
	again := func(adapted []*member) error {
		return s.inParallel(ctx, len(adapted), func(ctx context.Context, i int) error {
			s.groups.Remove(adapted[i])
			return scanner.scan(ctx, adapted[i])
		})
	}
	if err == nil && s.options.ByName {
		err = again(numberByName(members, s.options.TimeDim))
	}
	if err == nil {
		err = again(dropDummyTimes(members))
	}
	return members, err
}

func (s *source) inParallel(ctx context.Context, count int, work func(ctx context.Context, i int) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	// More than one for each core hides the latency of a network filesystem.
	workers.SetLimit(min(4*runtime.GOMAXPROCS(0), ActiveFiles/2))
	if s.options.Distant {
		workers.SetLimit(DistantFiles)
	}
	for i := range count {
		workers.Go(func() error { return work(ctx, i) })
	}
	return workers.Wait()
}

func (s *source) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	for _, opened := range s.opened {
		if opened != nil {
			err = errors.Join(err, opened.Close())
		}
	}
	return err
}
