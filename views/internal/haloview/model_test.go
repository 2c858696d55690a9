package haloview

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/space"
	"github.com/halofs/halofs/views/tree"
)

// model is a raster of numbered cells, whose tiles it works out cell by cell.
type model struct {
	dims         []string
	stored       nd.Grid
	tiles        nd.Grid
	halo, period int
	chunks       map[string]int
}

func randomModel(random *rand.Rand) model {
	m := model{dims: []string{"depth", "member", "lat", "lon"}[random.IntN(3):], halo: random.IntN(4), chunks: map[string]int{}}
	if random.IntN(3) == 0 {
		random.Shuffle(len(m.dims), func(i, j int) { m.dims[i], m.dims[j] = m.dims[j], m.dims[i] })
	}
	if random.IntN(8) == 0 {
		m.halo = 5 + random.IntN(20)
	}
	for _, dim := range m.dims {
		length := 1 + random.IntN(3)
		if dim == "lat" || dim == "lon" {
			length = 4 + random.IntN(9)
		}
		if dim == "lon" && random.IntN(2) == 0 {
			m.period = length
			length += random.IntN(3)
		}
		var lengths []int
		for left := length; left > 0; left -= lengths[len(lengths)-1] {
			lengths = append(lengths, min(left, 1+random.IntN(7)))
		}
		m.stored, m.tiles = append(m.stored, nd.Irregular(lengths)), append(m.tiles, nd.Irregular(lengths))
		if random.IntN(4) == 0 {
			m.chunks[dim] = 2 + random.IntN(6)
			m.tiles[len(m.tiles)-1] = nd.Regular(length, m.chunks[dim])
		}
	}
	return m
}

func (m model) length(dim string) int { return m.stored[slices.Index(m.dims, dim)].Len() }

func (m model) show(t *testing.T, options Options) folder {
	step := 1.0
	if m.period > 0 {
		step = 360 / float64(m.period)
	}
	return show(t, settings{space: space.Options{Chunks: m.chunks}, view: options},
		numbered("v", strings.Join(m.dims, " "), m.stored),
		even("lat", m.length("lat"), 0, 1, "units", "degrees_north"),
		even("lon", m.length("lon"), 0, step, "units", "degrees_east"))
}

// indices lists a tile's source indices along one dimension.
func (m model) indices(d int, owned nd.Range) (indices []int) {
	halo := 0
	if m.dims[d] == "lat" || m.dims[d] == "lon" {
		halo = m.halo
	}
	for i := owned.Start - halo; i < owned.Stop+halo; i++ {
		if 0 <= i && i < m.stored[d].Len() {
			indices = append(indices, i)
		} else if m.dims[d] == "lon" && m.period > 0 {
			indices = append(indices, (i+100*m.period)%m.period)
		}
	}
	return indices
}

// cells lists a tile's cells with its dimensions in the given order.
func (m model) cells(index []int, order []string) (shape []int, cells []int32) {
	var lists [][]int
	for _, dim := range order {
		d := slices.Index(m.dims, dim)
		lists = append(lists, m.indices(d, m.tiles[d].Chunk(index[d])))
		shape = append(shape, len(lists[len(lists)-1]))
	}
	source := make([]int, len(order))
	for local := range nd.Whole(shape).Indices() {
		for k, dim := range order {
			source[slices.Index(m.dims, dim)] = lists[k][local[k]]
		}
		cells = append(cells, int32(nd.Ravel(source, m.stored.Shape())))
	}
	return shape, cells
}

func (m model) path(index []int, format tile.Format) string {
	return fmt.Sprintf("%d/v/%s.%s", m.halo, strings.ReplaceAll(strings.Trim(fmt.Sprint(index), "[]"), " ", "."), format)
}

func TestTilesAndByteRangesMatchTheModel(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 1))
		m := randomModel(random)
		f := m.show(t, Options{})
		var plan struct{ Chunks []struct{ Shape []int } }
		if err := json.Unmarshal(f.read(fmt.Sprint(m.halo, "/v/plan.json")), &plan); err != nil {
			t.Fatal(err)
		}
		bandsFirst := append(slices.DeleteFunc(slices.Clone(m.dims), func(dim string) bool { return len(dim) == 3 }), "lat", "lon")
		for index := range nd.Whole(m.tiles.Counts()).Indices() {
			for _, format := range tile.Formats {
				order := m.dims
				if format == tile.GeoTIFF {
					order = bandsFirst
				}
				shape, cells := m.cells(index, order)
				if got := plan.Chunks[nd.Ravel(index, m.tiles.Counts())].Shape; format == tile.NPY && !slices.Equal(got, shape) {
					t.Fatalf("seed %d: the plan gives %v the shape %v, want %v", seed, index, got, shape)
				}
				// The cells end a file of any format.
				want, handle := array.BytesOf(cells), f.open(m.path(index, format))
				for _, r := range []nd.Range{{Stop: len(want)}, randomRange(random, len(want)), randomRange(random, len(want))} {
					part := tree.Slice(handle, handle.Size()-int64(len(want)-r.Start), int64(r.Len()))
					if got := testenv.Must(tree.ReadAll(t.Context(), part)); !bytes.Equal(got, want[r.Start:r.Stop]) {
						t.Fatalf("seed %d: bytes %v of the cells of %s differ from the model %+v", seed, r, m.path(index, format), m)
					}
				}
				handle.Close()
			}
		}
	}
}

func randomRange(random *rand.Rand, size int) nd.Range {
	start := random.IntN(size)
	return nd.Range{Start: start, Stop: start + 1 + random.IntN(size-start)}
}

func TestAFileIsTheSameHoweverItIsRead(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 2))
		m := randomModel(random)
		f := m.show(t, Options{})
		for _, format := range tile.Formats {
			path := m.path(make([]int, len(m.dims)), format)
			whole, handle := f.read(path), f.open(path)
			pieces := bytes.Repeat([]byte{0xa5}, len(whole))
			for at := 0; at < len(pieces); {
				n := min(1+random.IntN(97+at/20), len(pieces)-at)
				if err := handle.ReadAt(t.Context(), pieces[at:at+n], int64(at)); err != nil {
					t.Fatal(err)
				}
				at += n
			}
			if !bytes.Equal(pieces, whole) {
				t.Fatalf("seed %d: %s differs when it is read in pieces", seed, path)
			}
		}
	}
}

func TestPassesInAnyOrderDecodeEachChunkOnce(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 3))
		m := randomModel(random)
		shuffled := seed%2 == 0
		f := m.show(t, Options{NoPrefetch: shuffled})
		paths := f.tiles(fmt.Sprint(m.halo, "/v"), tile.NPY)
		for range 2 {
			if shuffled {
				random.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
			}
			for _, path := range paths {
				f.read(path)
			}
		}
		if got, want := int(f.stats().Decoded), nd.Cells(m.stored.Counts()); got != want {
			t.Fatalf("seed %d: %d decodes of %d chunks in %+v", seed, got, want, m)
		}
	}
}
