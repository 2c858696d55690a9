package sweep

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sort"
	"strconv"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/sweep/internal/outdir"
	"github.com/halofs/halofs/views/tree"
)

// The chunks of a GeoTIFF or NetCDF result are compressed as they are computed, in the form that the
// file stores them. So that work is spread over all workers and parts, and finishing only joins them.

// A fileFormat is one whose result is a single file.
type fileFormat interface {
	// recordIn returns the record of the sweep that wrote a file, or "".
	recordIn(ctx context.Context, path string) string
}

// staged is what the encoders of both formats share.
type staged struct {
	folder  string
	grid    nd.Grid
	from    array.DType
	dtype   array.DType // in the file
	missing []byte      // the same
	convert func(dst, src []byte)
}

func newStaged(result int, a *array.Array, storable func(array.DType) (array.DType, func(dst, src []byte))) staged {
	s := staged{folder: strconv.Itoa(result), grid: a.Chunks, from: a.DType}
	s.dtype, s.convert = storable(a.DType)
	if marker, ok := a.Attrs.Get("_FillValue"); ok {
		s.missing = packing.Marker(s.dtype, marker)
	}
	return s
}

func (s staged) Key(index []int) string {
	return fmt.Sprint(s.folder, "/", nd.Ravel(index, s.grid.Counts()))
}

// converted returns cells in the file's type, and what to call when done with them.
func (s staged) converted(cells []byte) (_ []byte, done func()) {
	if s.convert == nil {
		return cells, func() {}
	}
	wide := buffers.Get(len(cells) / s.from.Size * s.dtype.Size)
	s.convert(wide, cells)
	return wide, func() { buffers.Put(wide) }
}

// emptyBuffer holds some bytes even if they do not compress.
func emptyBuffer(bytes int) []byte { return buffers.Get(bytes + bytes/64 + 1024)[:0] }

// joined is the start of each of some files in a sweep's folder, one after another.
type joined struct {
	folder  *outdir.Folder
	keys    []string
	offsets []int64 // of each, and then their end
}

func newJoined(folder *outdir.Folder) *joined { return &joined{folder: folder, offsets: []int64{0}} }

// add appends a file but for its last bytes, which it reads into tail.
func (j *joined) add(key string, tail []byte) error {
	file, err := j.folder.Open(key)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	size, err := file.Seek(-int64(len(tail)), io.SeekEnd)
	if err == nil {
		_, err = file.ReadAt(tail, size)
	}
	j.keys, j.offsets = append(j.keys, key), append(j.offsets, j.Size()+size)
	return err
}

func (j *joined) Size() int64 { return j.offsets[len(j.keys)] }

func (j *joined) ReadAt(ctx context.Context, dst []byte, offset int64) error {
	for i := sort.Search(len(j.keys), func(i int) bool { return j.offsets[i+1] > offset }); len(dst) > 0; i++ {
		file, err := j.folder.Open(j.keys[i])
		if err != nil {
			return err
		}
		n, err := file.ReadAt(dst[:min(int64(len(dst)), j.offsets[i+1]-offset)], offset-j.offsets[i])
		if err := cmp.Or(err, file.Close()); err != nil {
			return err
		}
		dst, offset = dst[n:], offset+int64(n)
	}
	return ctx.Err()
}

func (w *writer) publish(ctx context.Context, file tree.Content) error {
	return w.folder.Publish(ctx, func(out io.Writer) error { return render.Write(ctx, out, file) })
}
