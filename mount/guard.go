package mount

import (
	"context"
	"path"
	"strings"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/halofs/halofs/fs"
	"github.com/halofs/halofs/views/tree"
)

// guard wraps the file system to protect the readers of series.zarr. It tells the watchdog who opens
// a file there, and gives the stand-in to a process that the watchdog does not admit.
type guard struct {
	*fs.FileSystem
	watchdog *watchdog

	mu      sync.Mutex
	open    int           // Files and folders.
	allShut chan struct{} // If not nil, it is closed when none is open.
}

// depthOf says how deep a folder lies, and whether the path to a chunk of series.zarr leads through it.
func depthOf(folder string) (at depth, onTheWay bool) {
	return depth(strings.Count(folder, "/")), strings.HasPrefix(seriesPath+"/", folder+"/") || path.Dir(folder) == seriesPath
}

// seriesFolders returns the ids of the folders on the way to the chunks.
func seriesFolders(root tree.Dir, files *fs.FileSystem) map[uint64]depth {
	folders := map[uint64]depth{fuse.FUSE_ROOT_ID: atRoot}
	series, err := tree.Walk(context.Background(), root, seriesPath[1:])
	if err != nil {
		return folders
	}
	folders[files.Number(path.Dir(seriesPath))], folders[files.Number(seriesPath)] = atTime, atSeries
	arrays := series.(tree.Dir).List()
	for i := range arrays.Len {
		if name, kind := arrays.At(i); kind == tree.KindDir {
			folders[files.Number(seriesPath+"/"+name)] = atArray
		}
	}
	return folders
}

// Lookup implements fuse.RawFileSystem. An earlier mount on this folder may have had chunks that this one lacks.
func (g *guard) Lookup(interrupt <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	if isStandIn(in.NodeId) {
		at := depth(in.NodeId & depthBits)
		if !at.leadsToChunk(name) {
			return fuse.ENOENT
		}
		*out = standInEntry(in.NodeId, at, name)
		return fuse.OK
	}
	status := g.FileSystem.Lookup(interrupt, in, name, out)
	if !status.Ok() || out.NodeId != 0 || !g.watchdog.inherits {
		return status
	}
	if at, onTheWay := depthOf(g.Path(in.NodeId)); onTheWay && at.leadsToChunk(name) {
		out.SetEntryTimeout(0)
		if g.watchdog.isOutdated(in.Pid) {
			*out = standInEntry(in.NodeId, at, name)
		}
	}
	return fuse.OK
}

// GetAttr implements fuse.RawFileSystem.
func (g *guard) GetAttr(interrupt <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	if isStandIn(in.NodeId) {
		*out = standInAttr(in.NodeId, depth(in.NodeId&depthBits))
		return fuse.OK
	}
	return g.FileSystem.GetAttr(interrupt, in, out)
}

// Open implements fuse.RawFileSystem.
func (g *guard) Open(interrupt <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if isStandIn(in.NodeId) || !g.admits(in) {
		*out = standInFile
		return fuse.OK
	}
	return g.opened(g.FileSystem.Open(interrupt, in, out))
}

func (g *guard) admits(in *fuse.OpenIn) bool {
	file := g.Path(in.NodeId)
	return !strings.HasPrefix(file, seriesPath+"/") || g.watchdog.admits(in.Pid, isMetadata(path.Base(file)))
}

// Read implements fuse.RawFileSystem.
func (g *guard) Read(interrupt <-chan struct{}, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	if isStandIn(in.Fh) {
		return nil, fuse.Status(syscall.ESTALE)
	}
	return g.FileSystem.Read(interrupt, in, buffer)
}

// Release implements fuse.RawFileSystem.
func (g *guard) Release(interrupt <-chan struct{}, in *fuse.ReleaseIn) {
	if !isStandIn(in.Fh) {
		g.FileSystem.Release(interrupt, in)
		g.countOpen(-1)
	}
}

// OpenDir implements fuse.RawFileSystem.
func (g *guard) OpenDir(interrupt <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if isStandIn(in.NodeId) {
		return fuse.Status(syscall.ESTALE)
	}
	return g.opened(g.FileSystem.OpenDir(interrupt, in, out))
}

// ReleaseDir implements fuse.RawFileSystem.
func (g *guard) ReleaseDir(in *fuse.ReleaseIn) {
	g.FileSystem.ReleaseDir(in)
	g.countOpen(-1)
}

func (g *guard) opened(status fuse.Status) fuse.Status {
	if status.Ok() {
		g.countOpen(1)
	}
	return status
}

func (g *guard) countOpen(change int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.open += change
	if g.open == 0 && g.allShut != nil {
		close(g.allShut)
		g.allShut = nil
	}
}

// closeWhenShut closes a channel as soon as no file or folder is open.
func (g *guard) closeWhenShut(allShut chan struct{}) {
	g.mu.Lock()
	g.allShut = allShut
	g.mu.Unlock()
	g.countOpen(0)
}
