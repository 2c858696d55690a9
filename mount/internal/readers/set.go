package readers

import (
	"maps"
	"slices"
)

// Reader is a process that has opened series.zarr, or was forked from one.
type Reader struct {
	Process
	// Near says that the reader can follow a link through /proc to a descriptor of the process that noted it.
	Near bool
	// Outdated says that what it knows of series.zarr is from an earlier mount on the same folder.
	Outdated bool
}

// Set is the readers of one mount. The zero Set is empty.
type Set struct {
	byPID  map[int]Reader
	listed map[int]bool // The processes that Refresh has looked at.
}

// List returns the readers by rising id.
func (s *Set) List() []Reader {
	return slices.SortedFunc(maps.Values(s.byPID), func(a, b Reader) int { return a.PID - b.PID })
}

// Inherit adds the readers of another mount, but for those that would never be seen to end.
func (s *Set) Inherit(earlier []Reader) {
	for _, reader := range earlier {
		if reader.PID != 0 && s.byPID[reader.PID].Started <= reader.Started {
			s.add(reader.Process, true)
		}
	}
	s.listed = nil // They may have forked at any time.
	s.Refresh()
}

// Opened notes that a process opens a file of series.zarr, and returns it as a reader.
func (s *Set) Opened(p Process, metadata bool) Reader {
	if len(s.byPID) == 0 {
		s.listed = All() // A process that was forked before now has not inherited the open store.
	}
	return s.add(p, !metadata && s.IsOutdated(p))
}

func (s *Set) add(p Process, outdated bool) Reader {
	if s.byPID == nil {
		s.byPID = map[int]Reader{}
	}
	s.byPID[p.PID] = Reader{Process: p, Near: p.isNear(), Outdated: outdated}
	return s.byPID[p.PID]
}

// IsOutdated reports whether a process goes by the metadata of an earlier mount. Workers
// read no metadata, but are sent it, so a process is as well informed as its ancestors.
func (s *Set) IsOutdated(p Process) (outdated bool) {
	if !slices.ContainsFunc(s.List(), func(r Reader) bool { return r.Outdated }) {
		return false
	}
	s.addForks(s.List())
	for pid := p.PID; ; {
		ancestor, parent, _ := look(pid)
		if reader, known := s.byPID[pid]; known && reader.Started == ancestor.Started {
			if !reader.Outdated {
				return false
			}
			outdated = true
		}
		if pid = parent; pid == 0 {
			return outdated
		}
	}
}

// Refresh forgets the readers that have ended, and adds the processes that any has forked.
func (s *Set) Refresh() {
	before := s.List()
	if len(before) == 0 {
		return
	}
	maps.DeleteFunc(s.byPID, func(_ int, r Reader) bool { return !r.Alive() })
	s.addForks(before)
}

// addForks goes by the address of the stack, since a process whose parent has ended no longer names it.
func (s *Set) addForks(parents []Reader) {
	// A process that ends between the listing and the look may have forked first, as a daemon does.
	for tries, again := 0, true; again && tries < 4; tries++ {
		listed := s.listed
		s.listed, again = All(), false
		for pid := range s.listed {
			if listed[pid] {
				continue
			}
			p, _, running := look(pid)
			again = again || !running || p.Stack == 0
			i := slices.IndexFunc(parents, func(r Reader) bool { return r.Stack == p.Stack && r.Started <= p.Started })
			if running && p.Stack != 0 && i >= 0 && s.byPID[pid].Process != p {
				s.add(p, parents[i].Outdated)
			}
		}
	}
}
