package pagecache

import (
	"context"
	"sync/atomic"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/render/npy"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// npyFile is all of one variable, for programs that map it.
type npyFile struct {
	tree.Content
	budget *Budget
	feeder *feeder // nil where no part of the file is a level
	// header is bytes to put in the page cache at the first open, so that
	// reading them starts no read-ahead into the cells right behind.
	header int64
	opened atomic.Bool
}

// NumPy is a variable's physical values as a .npy file. If time is its first dimension, reads of the file drive its window.
func (b *Budget) NumPy(reader *region.Reader, v *dataset.Variable) tree.File {
	file, whole := &npyFile{budget: b}, reader.Whole(v)
	shown := whole.Show(dataset.Physical)
	if reader.Window(v) == nil || nd.Cells(v.Shape()[:v.TimeDim]) > 1 {
		file.Content, file.header = npy.New(shown, 2*pageSize)
		return file
	}
	f := newFeeder(b, reader, v)
	shown.DType, shown.Cells = v.DType, f.edges.content()
	file.Content, file.header = npy.New(region.Shown(shown, v.Values(dataset.Physical)), 2*pageSize)
	f.file, f.offset, f.cellSize = file.Content, file.header, (file.Size()-file.header)/int64(nd.Cells(v.Shape()))
	if f.cellSize > 0 {
		file.feeder = f
	}
	return file
}

func (*npyFile) Caching() tree.Caching { return tree.Cached }

func (f *npyFile) Open(ctx context.Context, by tree.Opener) (tree.Handle, error) {
	if by.Pages != nil && !f.opened.Swap(true) {
		if header, err := tree.ReadAll(ctx, tree.Slice(f.Content, 0, f.header)); err == nil {
			f.budget.store(by.Pages, 0, header) // An open holds nothing that a read needs.
		}
	}
	if f.feeder == nil {
		return tree.NewHandle(f.Content, nil), nil
	}
	h := npyHandle{f, by.Who()}
	return tree.NewHandle(h, f.feeder.open(by.Pages, h.reader)), nil
}

type npyHandle struct {
	*npyFile
	reader cache.Reader
}

func (h npyHandle) ReadAt(ctx context.Context, dst []byte, offset int64) error {
	if read := h.feeder.under(offset, len(dst)); read.Len() > 0 {
		h.feeder.follow(h.reader, read)
	}
	return h.Content.ReadAt(ctx, dst, offset)
}
