package mosaic

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/raster"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

func TestChunksFollowTheBlocksOfTilesOnALattice(t *testing.T) {
	for _, c := range []struct {
		side, pitch, block int
		want               string
	}{
		{3600, 3600, 1024, "[1024 1024 1024 528 1024 1024 1024 528]"},
		{1201, 1200, 512, "[512 512 176 512 512 177]"}, // neighbours share an edge
		{1000, 2500, 1024, "[1000 1000 500 1000]"},
	} {
		var pieces []piece
		for i := range 2 {
			box := nd.Box{{Stop: 1}, {Stop: c.side}, {Start: i * c.pitch, Stop: i*c.pitch + c.side}}
			pieces = append(pieces, piece{box: box, shift: [3]int{2: -i * c.pitch}, chunks: nd.RegularGrid(box.Shape(), []int{1, c.block, c.block})})
		}
		var lengths []int
		for axis, i := chunksOver([]int{1, c.side, c.pitch + c.side}, pieces, 4)[2], 0; i < axis.Count(); i++ {
			lengths = append(lengths, axis.Chunk(i).Len())
		}
		if got := fmt.Sprint(lengths); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

// FuzzVRT opens no file: every source stands for the same one, which checks what it is asked for.
func FuzzVRT(f *testing.F) {
	for _, path := range testenv.Must(filepath.Glob(testenv.Shared(f, "geotiff", "generated") + "/*/*.vrt")) {
		f.Add(testenv.Must(os.ReadFile(path)))
	}
	f.Add([]byte(`<PAMDataset><SRS>EPSG:4326</SRS><PAMRasterBand band="1"><NoDataValue>1</NoDataValue><Scale>2</Scale></PAMRasterBand></PAMDataset>`))
	f.Fuzz(func(t *testing.T, text []byte) {
		document, err := raster.ParseXML(text)
		if err != nil {
			return
		}
		_ = describe(&raster.Raster{DType: array.Float32, Bands: raster.NewBands(2)}, document)
		v, err := parseVRT(document)
		if err != nil {
			return
		}
		file := &raster.Raster{DType: v.raster.DType, Chunks: nd.RegularGrid([]int{3, 42, 42}, []int{1, 16, 16})}
		var pieces []piece
		for _, s := range v.sources {
			if p := s.piece(v.shape, file.Chunks); s.from+len(s.clear) <= 3 && p.box.Cells() > 0 {
				p.read = func(_ context.Context, box nd.Box, _ []byte) error {
					if box.Cells() == 0 || box.Intersect(nd.Whole(file.Shape())).Cells() != box.Cells() {
						t.Errorf("%v is not in the file", box)
					}
					return nil
				}
				pieces = append(pieces, p)
			}
		}
		paint(v.raster, v.shape, pieces)
		if group, _ := (&raster.Source{Root: v.raster}).Group(t.Context(), ""); nd.Cells(v.shape) < 1<<20 {
			testenv.Must(group.Arrays[0].ReadAll(t.Context()))
		}
	})
}
