package integration

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/halofs/halofs/internal/testing/model"
	"github.com/halofs/halofs/views"
	"github.com/halofs/halofs/views/tree"
)

// kernel stands between the model's readers and a tree. It has a page cache with
// read-around, and checks every page that enters it, whether asked for or pushed.
type kernel struct {
	root            tree.Dir
	onCached        func(file tree.Pages, offset, length int64)
	pushed, dropped *atomic.Int64 // pages of data

	mu     sync.Mutex // guards the rest, and every pageCache
	caches map[string]*pageCache
	wrong  error
}

// verdict is what was wrong with the pages so far.
func (k *kernel) verdict() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.wrong
}

func (k *kernel) newProcess() model.FileSystem { return &process{k} }

type process struct{ kernel *kernel }

func (*process) Alive() bool { return true }

// CPUTime shows a process that is always at work.
func (*process) CPUTime() time.Duration { return time.Duration(time.Now().UnixNano()) }

func (p *process) List(path string) (names []string, err error) {
	node, err := tree.Walk(context.Background(), p.kernel.root, path)
	if err != nil {
		return nil, err
	}
	listing := node.(tree.Dir).List()
	for i := range listing.Len {
		name, _ := listing.At(i)
		names = append(names, name)
	}
	return names, nil
}

func (p *process) Open(view model.View) (model.File, error) {
	k := p.kernel
	node, err := tree.Walk(context.Background(), k.root, view.Path)
	if err != nil {
		return nil, err
	}
	file := node.(tree.File)
	k.mu.Lock()
	if k.caches == nil {
		k.caches = map[string]*pageCache{}
	}
	if k.caches[view.Path] == nil {
		k.caches[view.Path] = &pageCache{k, view, file.Size(), map[int64][]byte{}}
	}
	pages := k.caches[view.Path]
	k.mu.Unlock()
	handle, err := file.Open(context.Background(), tree.Opener{Process: func() tree.Process { return p }, Pages: pages})
	return &treeFile{handle, pages}, err
}

type pageCache struct {
	kernel *kernel
	view   model.View
	size   int64
	pages  map[int64][]byte // by offset
}

func (c *pageCache) Drop(offset, length int64) {
	c.kernel.mu.Lock()
	defer c.kernel.mu.Unlock()
	for at := range c.pages {
		if at < offset+length && offset < at+model.PageSize {
			delete(c.pages, at)
			c.kernel.dropped.Add(1)
		}
	}
}

func (c *pageCache) Store(offset int64, data []byte) {
	if offset > 0 {
		c.kernel.pushed.Add(int64(len(data) / model.PageSize))
	}
	c.add(offset, append([]byte(nil), data...))
}

func (c *pageCache) add(offset int64, data []byte) {
	err, end := c.view.Check(c.size, data, offset), offset+int64(len(data))
	if offset%model.PageSize != 0 || end%model.PageSize != 0 && end != c.size || end > c.size {
		err = fmt.Errorf("%s: %d bytes at %d are not whole pages of the file", c.view.Path, len(data), offset)
	}
	c.kernel.mu.Lock()
	defer c.kernel.mu.Unlock()
	c.kernel.wrong = errors.Join(c.kernel.wrong, err)
	for at := 0; at < len(data); at += model.PageSize {
		c.pages[offset+int64(at)] = data[at:min(at+model.PageSize, len(data))]
	}
}

func (c *pageCache) page(offset int64) []byte {
	c.kernel.mu.Lock()
	defer c.kernel.mu.Unlock()
	return c.pages[offset]
}

type treeFile struct {
	tree.Handle
	cache *pageCache
}

// Read is direct, and cut into requests as the kernel would.
func (f *treeFile) Read(dst []byte, offset int64) error {
	for len(dst) > 0 {
		request := dst[:min(len(dst), 1<<20)]
		for i := 0; i < len(request); i += 61 {
			request[i] = 0xa5 // The kernel's buffers are not clean.
		}
		switch err := f.ReadAt(context.Background(), request, offset); {
		case errors.Is(err, views.ErrChanged):
			return fmt.Errorf("%w: %w", syscall.ESTALE, err)
		case err != nil:
			return fmt.Errorf("%w: %w", syscall.EIO, err)
		}
		dst, offset = dst[len(request):], offset+int64(len(request))
	}
	return nil
}

func (f *treeFile) ReadMapped(dst []byte, offset int64) error {
	for len(dst) > 0 {
		page, err := f.fault(offset - offset%model.PageSize)
		if err != nil {
			return err
		}
		n := copy(dst, page[offset%model.PageSize:])
		dst, offset = dst[n:], offset+int64(n)
	}
	return nil
}

// fault fetches the missing pages among the 32 around one, and then that page alone if need be.
func (f *treeFile) fault(offset int64) ([]byte, error) {
	if page := f.cache.page(offset); page != nil {
		return page, nil
	}
	start := max(offset-16*model.PageSize, 0)
	for end := min(start+32*model.PageSize, f.Size()); start < end; start += model.PageSize {
		stop := start
		for stop < end && f.cache.page(stop) == nil {
			stop += model.PageSize
		}
		if stop > start {
			f.fetch(start, stop)
		}
		start = stop
	}
	if page := f.cache.page(offset); page != nil {
		return page, nil
	}
	return f.fetch(offset, offset+model.PageSize)
}

func (f *treeFile) fetch(start, stop int64) ([]byte, error) {
	data := make([]byte, min(stop, f.Size())-start)
	if err := f.Read(data, start); err != nil {
		return nil, err
	}
	f.cache.add(start, data)
	f.cache.kernel.onCached(f.cache, start, int64(len(data)))
	return data, nil
}

func (f *treeFile) Evict() {
	f.cache.kernel.mu.Lock()
	defer f.cache.kernel.mu.Unlock()
	clear(f.cache.pages)
}
