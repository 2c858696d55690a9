package fs

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/halofs/halofs/views/tree"
)

const (
	// maxInodes is how many inodes may be live before the idle ones are pruned. Left
	// alone, the kernel forgets none until the whole machine is short of memory.
	maxInodes = 4096
	// keptInodes is how many idle files, and how many idle folders, survive a pruning.
	keptInodes = maxInodes / 4
	// prunePause lets the kernel's answers arrive, and bounds the cost when nothing can be pruned.
	prunePause = 5 * time.Millisecond
)

// pruneWhenCrowded runs apart from requests, because the kernel may need their locks to forget an entry.
func (f *FileSystem) pruneWhenCrowded() {
	for {
		select {
		case <-f.ctx.Done():
			return
		case <-f.inodes.crowded:
		}
		if f.inodes.len() > maxInodes {
			f.prune()
			time.Sleep(prunePause)
		}
	}
}

// prune asks the kernel to forget the least recently used inodes. Its refusals
// mean that one is already gone.
func (f *FileSystem) prune() {
	files, folders := f.inodes.idle()
	files, folders = oldest(files), oldest(folders)
	if f.prunesInBatch {
		ids := make([]uint64, len(files))
		for i, file := range files {
			ids[i] = file.id
		}
		f.server.PruneNotify(ids)
		files = nil
	}
	// A batch would pass over a folder in which the kernel remembers an absent name.
	for _, entry := range append(files, folders...) {
		f.server.EntryNotify(entry.parent, path.Base(entry.path))
	}
}

// idle returns the inodes that are not open. Links count as files.
func (t *inodeTable) idle() (files, folders []inode) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	files = make([]inode, 0, len(t.byPath))
	for _, known := range t.byPath {
		switch {
		case known.opens > 0:
		case tree.KindOf(known.node) == tree.KindDir:
			folders = append(folders, *known)
		default:
			files = append(files, *known)
		}
	}
	return files, folders
}

// oldest leaves out the keptInodes that were used last.
func oldest(inodes []inode) []inode {
	slices.SortFunc(inodes, func(a, b inode) int { return cmp.Compare(a.lastUse, b.lastUse) })
	return inodes[:max(len(inodes)-keptInodes, 0)]
}
