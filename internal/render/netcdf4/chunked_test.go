package netcdf4

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/render/chunking"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// inChunks is a variable with its cells in chunks of a shape.
func inChunks(v render.Variable, chunk ...int) render.Variable {
	grid, rows, size := nd.RegularGrid(v.Shape, chunk), v.Cells, v.DType.Size
	v.Chunk = chunk
	v.Cells = chunking.Layout{Shape: v.Shape, Chunk: chunk, CellSize: size, Open: func(index []int) tree.Content {
		box := grid.Chunk(index)
		return tree.Cells(box.Cells(), size, func(ctx context.Context, dst []byte, first int) (err error) {
			for i := 0; i < len(dst)/size && err == nil; i++ {
				cell := nd.Unravel(first+i, box.Shape())
				for d := range cell {
					cell[d] += box[d].Start
				}
				err = rows.ReadAt(ctx, dst[i*size:][:size], int64(nd.Ravel(cell, v.Shape)*size))
			}
			return err
		})
	}}.Cells()
	return v
}

func TestReadersFindEveryChunk(t *testing.T) {
	t.Parallel()
	spec := Spec{Unlimited: "time", Variables: []render.Variable{
		inChunks(ramp("edges", []string{"time", "y", "x"}, []int{5, 7, 9}, 0), 2, 3, 4),
		inChunks(ramp("time_last", []string{"y", "x", "time"}, []int{7, 9, 5}, 0), 7, 2, 3),
		inChunks(vector("text", "time", array.DType{Kind: array.UTF32, Size: 8}, []int32{'a', 0, 'é', 'b', 0, 0, '🌊', 0, 'c', 'd'}), 2),
	}}
	// The index has one node up to 64 chunks, and two rows of nodes up to 4096.
	for _, chunks := range []int{1, 64, 65, 4096, 4097} {
		name := fmt.Sprint("n", chunks)
		spec.Variables = append(spec.Variables, inChunks(ramp(name, []string{"along_" + name}, []int{2*chunks - 1}, 0), min(chunks, 2)))
	}
	path := save(t, t.TempDir(), "chunked.nc", spec)
	run(t, "nccopy", path, path+".copy")
	testenv.Run(t, testenv.Python(t, "xarray", "netCDF4", "h5netcdf", "h5py"), "testdata/chunked.py", path, path+".copy")
}

func TestAChunkedCopyCanBeEditedAndAppendedTo(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	hours := make([]float64, 100)
	for i := range hours {
		hours[i] = float64(i)
	}
	chunked := func(hours []float64) Spec {
		spec := levels(hours...)
		spec.Variables[0] = inChunks(spec.Variables[0], 1, 1, 2)
		return spec
	}
	path, rest := save(t, folder, "copy.nc", chunked(hours[:32])), save(t, folder, "rest.nc", chunked(hours[32:]))
	run(t, "ncrcat", "--rec_apn", "--no_tmp_fl", rest, path)
	run(t, "ncatted", "-a", "note,temp,c,c,edited", path)
	run(t, "ncrename", "-d", "lat,y", "-v", "temp,sst", path)
	run(t, "ncks", "-A", "--no_tmp_fl", "-C", "-v", "added", save(t, folder, "added.nc", Spec{Variables: []render.Variable{ramp("added", []string{"lon"}, []int{3}, 7)}}), path)
	wantWords(t, run(t, "ncdump", "-v", "added", path), "added = 7, 8, 9")
	got := strings.Fields(run(t, "ncks", "-H", "-C", "-s", "%g ", "-v", "sst", path))
	if len(got) != 6*len(hours) {
		t.Fatalf("the copy has %d cells: %.80s", len(got), strings.Join(got, " "))
	}
	for i := range got {
		if got[i] != fmt.Sprint(i) {
			t.Fatalf("cell %d is %s", i, got[i])
		}
	}
	wantWords(t, run(t, "ncdump", "-h", path), `sst:note = "edited"`)
}

func TestARecordVariableMayPass4GiB(t *testing.T) {
	t.Parallel()
	const side = 30000
	v := ramp("v", []string{"time", "y", "x"}, []int{2, side, side}, 0)
	for _, v := range []render.Variable{v, inChunks(v, 1, 100, 500)} {
		file := build(t, Spec{Unlimited: "time", Variables: []render.Variable{vector("time", "time", array.Int32, []int32{0, 1}), v}})
		path := filepath.Join(t.TempDir(), "sparse.nc")
		sparse := testenv.Must(os.Create(path))
		for offset, size := range map[int64]int64{0: file.Size() - v.Cells.Size(), file.Size() - 4: 4} {
			testenv.Must(sparse.WriteAt(testenv.Must(tree.ReadAll(t.Context(), tree.Slice(file, offset, size))), offset))
		}
		sparse.Close()
		last := run(t, "ncks", "-H", "-C", "-s", "%.0f", "-v", "v", "-d", "time,1", "-d", "y,-1", "-d", "x,-1", path)
		wantWords(t, last, fmt.Sprint((2*side*side-1)%(1<<24)))
	}
}
