package npy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/views/tree"
)

func TestNumPyLoadsEveryKindOfArray(t *testing.T) {
	cases := []struct {
		dtype             array.DType
		shape             []int
		cells             []byte
		alignment, offset int
		want              string
	}{
		{array.Float32, []int{2, 2}, array.BytesOf([]float32{1, 2, 3, 4.5}), 0, 128, "float32 [[1.0, 2.0], [3.0, 4.5]]"},
		{array.Float16, nil, []byte{0, 0x3e}, 4096, 4096, "float16 1.5"},
		{array.Int8, []int{2}, []byte{0xff, 1}, 1 << 20, 8192, "int8 [-1, 1]"},
		{array.Uint64, []int{2, 0}, nil, 64, 128, "uint64 [[], []]"},
		{array.Uint8, slices.Repeat([]int{1}, 32), []byte{7}, 64, 192, "uint8 " + strings.Repeat("[", 32) + "7" + strings.Repeat("]", 32)},
		{array.DType{Kind: array.Bool, Size: 1}, []int{2}, []byte{1, 0}, 64, 128, "bool [True, False]"},
		{array.DType{Kind: array.Bytes, Size: 2}, []int{1}, []byte("a\x00"), 64, 128, "|S2 [b'a']"},
		{array.DType{Kind: array.UTF32, Size: 8}, []int{1}, array.BytesOf([]int32{'o', 'k'}), 64, 128, "<U2 ['ok']"},
		{array.DType{Kind: array.Datetime, Size: 8, Unit: "D"}, nil, array.BytesOf([]int64{31}), 64, 128, "datetime64[D] 1970-02-01"},
	}
	folder, args := t.TempDir(), []string{"testdata/show.py"}
	var want strings.Builder
	for i, c := range cases {
		content, offset := New(render.Variable{DType: c.dtype, Shape: c.shape, Cells: tree.Bytes(c.cells)}, c.alignment)
		data, err := tree.ReadAll(t.Context(), content)
		if err != nil || offset != int64(c.offset) || len(data) != c.offset+len(c.cells) {
			t.Fatalf("%s: cells at %d of %d bytes, want %d: %v", c.want, offset, len(data), c.offset, err)
		}
		args = append(args, filepath.Join(folder, fmt.Sprint(i, ".npy")))
		if err := os.WriteFile(args[i+1], data, 0o600); err != nil {
			t.Fatal(err)
		}
		fmt.Fprintln(&want, c.want)
	}
	if got := testenv.Run(t, testenv.Python(t, "numpy"), args...); got != want.String() {
		t.Errorf("got\n%swant\n%s", got, &want)
	}
}
