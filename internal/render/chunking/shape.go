// Package chunking cuts an array into the equal chunks that NetCDF-4 and Zarr need, along
// the lines of the source's own chunks. A reader's library fetches whole chunks, so it then
// asks for nothing that would decode a source chunk in vain.
package chunking

import (
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

// Array is what the choice of a shape depends on.
type Array struct {
	Source nd.Grid
	// SourceBytes is what one source chunk decodes to, which in a subset is more than the array's part of it.
	SourceBytes int
	CellSize    int // in the file
	Time        int // the dimension, or -1
	// Outer is the number of leading dimensions that readers step along, such as time and depth. The rest make a plane.
	Outer int
}

// Level is the array at one time.
func (a Array) Level() Array {
	a.Source = slices.Clone(a.Source)
	a.Source[a.Time] = nd.Regular(1, 1)
	return a
}

// ForNetCDF is the shape of the array's chunks in a NetCDF-4 file. It is
// nil where a contiguous variable would do, which HDF5 reads with a copy less.
func (a Array) ForNetCDF() []int {
	if nd.Cells(a.Source.Counts()) <= 1 {
		return nil
	}
	// HDF5 takes microseconds for each chunk. netCDF-C caches 16 MiB of each variable or more, and h5py 1 MiB.
	chunk := a.choose(sizes{merged: 32 << 10, mergedLevels: 16 << 10, least: 64 << 10, stacked: 64 << 10, most: 1 << 20, cache: 16 << 20, padding: 0.125})
	if slices.Equal(chunk, a.Source.Shape()) {
		return nil
	}
	return chunk
}

// ForZarr is the shape of the array's chunks in a Zarr store.
func (a Array) ForZarr() []int {
	// zarr-python takes as long to find a chunk as to read a MiB of it.
	return a.choose(sizes{merged: 128 << 10, mergedLevels: 64 << 10, least: 256 << 10, stacked: 1 << 20, most: 8 << 20, padding: math.Inf(1)})
}

// sizes are the chunks, in bytes, that suit the readers of one format.
type sizes struct {
	merged  int // smaller source chunks are merged, towards this size
	least   int // chunks are not cut below this size in order to fit irregular lines
	stacked int // a chunk that spans several planes is cut towards this size
	most    int // any larger chunk is cut towards this size
	// mergedLevels is merged for time, and less: levels that share a chunk are held together, and fail together.
	mergedLevels int
	// cache is what a reader keeps of the chunks that it has read, or 0. One that goes plane by
	// plane fetches each chunk once only if those under one plane fit.
	cache int
	// padding is the share by which whole chunks may outgrow the array along one dimension.
	padding float64
}

const (
	// maxCovered is the most source chunks under one chunk, unless the array is cheap.
	maxCovered = 4
	// An array with levels of up to tinyLevel bytes is cheap: a series of a few numbers, of which readers take many levels.
	tinyLevel = 256
	// minRun is the bytes below which a shorter read is no faster.
	minRun = 4 << 10
	// maxMiss is the factor by which a chunk may miss its size in order to stay on the source's lines.
	maxMiss = 16
)

func (a Array) choose(sizes sizes) []int {
	c := choice{Array: a, sizes: sizes, shape: make([]int, len(a.Source)), periods: make([]int, len(a.Source))}
	c.cheap = a.Time >= 0 && nd.Cells(a.Level().Source.Shape())*a.CellSize <= tinyLevel
	for d, axis := range a.Source {
		c.shape[d], c.periods[d] = typicalLength(axis), period(axis)
	}
	if nd.Cells(a.Source.Shape()) == 0 {
		return c.shape
	}
	c.thin()
	c.cutHuge()
	c.straighten()
	c.trimPadding()
	c.merge()
	for d := range c.shape {
		if c.paddedBytes() > 2*array.MaxArrayBytes { // Offsets could overflow.
			c.shape[d] = 1
		}
	}
	return c.shape
}

type choice struct {
	Array
	sizes
	cheap   bool
	shape   []int
	periods []int
}

// typicalLength leaves out the chunks at the ends, which a subset crops.
func typicalLength(axis nd.Axis) int {
	n := axis.Count()
	if axis.IsRegular() || n < 3 {
		return max(axis.Longest(), 1)
	}
	return divideUp(axis.Chunk(n-1).Start-axis.Chunk(1).Start, n-2)
}

// period is the greatest length of which every line between two chunks is a multiple. It is 0 if there is no line.
func period(axis nd.Axis) int {
	if axis.IsRegular() && axis.Count() > 1 {
		return axis.Longest()
	}
	p := 0
	for i := 1; i < axis.Count() && p != 1; i++ {
		for line := axis.Chunk(i).Start; line != 0; {
			p, line = line, p%line
		}
	}
	return p
}

func (c *choice) bytes() int { return nd.Cells(c.shape) * c.CellSize }

func (c *choice) paddedBytes() float64 {
	bytes := float64(c.CellSize)
	for d := range c.shape {
		bytes *= float64(c.paddedLength(d))
	}
	return bytes
}

func (c *choice) paddedLength(d int) int { return divideUp(c.Source[d].Len(), c.shape[d]) * c.shape[d] }

// straddles reports whether some chunks lie across one of the source's lines along d.
func (c *choice) straddles(d int) bool { return c.periods[d]%c.shape[d] != 0 }

// thin cuts a chunk that spans many planes, or a reader of one would fetch them all.
func (c *choice) thin() {
	piece := nd.Cells(c.shape[c.Outer:]) * c.CellSize
	planes := c.stacked / piece
	if c.cache > 0 {
		plane := nd.Cells(c.Source[c.Outer:].Shape()) * c.CellSize
		planes = min(planes, max(c.cache/plane, minRun/piece))
	}
	for d := c.Outer - 1; d >= 0; d-- {
		c.cut(d, planes)
		planes /= c.shape[d]
	}
}

// cutHuge cuts the first dimensions first, which keeps a chunk's cells together in the source's chunk.
func (c *choice) cutHuge() {
	for d := 0; d < len(c.shape) && c.bytes() > c.most; d++ {
		c.cut(d, c.most/(c.bytes()/c.shape[d]))
	}
}

// cut shortens the chunk along d to about want, or to 1.
func (c *choice) cut(d, want int) {
	if want = max(want, 1); want >= c.shape[d] {
		return
	}
	miss := func(length int) float64 { return float64(max(length, want)) / float64(min(length, want)) }
	best := 0
	for _, length := range divisors(c.periods[d]) {
		if length <= c.shape[d] && miss(length) <= maxMiss && (best == 0 || miss(length) < miss(best)) {
			best = length
		}
	}
	if best == 0 {
		best = evened(c.Source[d].Len(), want)
	}
	c.shape[d] = best
}

// straighten deals with irregular source chunks, as a subset leaves them. Shorter chunks may
// fit their lines. If those would be too small, it makes fewer of the chunks lie across one.
func (c *choice) straighten() {
	var crooked []int
	for d := range c.shape {
		// Along two dimensions at most, a chunk may cover twice what its reader needs.
		if c.straddles(d) && !c.shorten(d, c.least) {
			crooked = append(crooked, d)
		}
	}
	for ; 1<<len(crooked) > maxCovered && !c.cheap; crooked = crooked[1:] {
		c.shorten(crooked[0], 0)
	}
	for range 2 {
		for _, d := range crooked {
			if c.bytes() >= 4*c.least {
				c.shape[d] = evened(c.Source[d].Len(), divideUp(c.shape[d], 2))
			}
		}
	}
}

// trimPadding shortens chunks that reach far past the array's edge, since they are stored whole.
func (c *choice) trimPadding() {
	for d, axis := range c.Source {
		if c.periods[d] == 0 || c.straddles(d) {
			c.shape[d] = evened(axis.Len(), c.shape[d])
			continue
		}
		for float64(c.paddedLength(d)-axis.Len()) > c.padding*float64(axis.Len()) {
			if !c.shorten(d, c.merged) {
				break
			}
		}
	}
}

// shorten takes the next shorter length along d that fits the source's lines, if the chunk keeps at least so many bytes.
func (c *choice) shorten(d, least int) bool {
	best := 0
	for _, length := range divisors(c.periods[d]) {
		if length < c.shape[d] {
			best = max(best, length)
		}
	}
	if best == 0 || c.bytes()/c.shape[d]*best < least {
		return false
	}
	c.shape[d] = best
	return true
}

// merge joins tiny source chunks: the last dimensions first.
func (c *choice) merge() {
	if c.SourceBytes >= c.merged && !c.cheap {
		return
	}
	allowed := maxCovered
	for d := range c.shape {
		if c.straddles(d) {
			allowed /= 2
		}
	}
	if c.cheap {
		allowed = math.MaxInt
	}
	for d := range slices.Backward(c.shape) {
		want := c.merged
		if d == c.Time && !c.cheap {
			want = c.mergedLevels
		}
		if c.straddles(d) && !c.cheap {
			continue
		}
		length := c.Source[d].Len()
		factor := evened(divideUp(length, c.shape[d]), min(allowed, divideUp(want, c.bytes())))
		c.shape[d], allowed = min(c.shape[d]*factor, length), allowed/factor
	}
}

// evened is the shortest length that cuts total into as few parts as most does.
func evened(total, most int) int { return divideUp(total, divideUp(total, most)) }

func divideUp(n, by int) int { return (n-1)/by + 1 }

// divisors lists those of n, in no order. For 0 there are none.
func divisors(n int) []int {
	var all []int
	for i := 1; i*i <= n; i++ {
		if n%i == 0 {
			all = append(all, i, n/i)
		}
	}
	return all
}
