package netcdf

import (
	"slices"
	"testing"
)

func TestVirtualChunks(t *testing.T) {
	for name, c := range map[string]struct {
		shape, want []int
		levels      bool
	}{
		"a time coordinate":    {[]int{100000}, []int{16384}, true},
		"one level each":       {[]int{132, 73, 144}, []int{1, 73, 144}, true},
		"tiny levels together": {[]int{9000, 4, 4}, []int{1024, 4, 4}, true},
		"bands of large ones":  {[]int{49, 1200, 1500}, []int{1, 600, 1500}, true},
		"one depth each":       {[]int{12, 75, 1021, 1442}, []int{1, 1, 511, 1442}, true},
		"thin depths together": {[]int{12, 20, 90, 180}, []int{1, 7, 90, 180}, true},
		"a relief":             {[]int{2161, 4320}, []int{241, 4320}, false},
		"tiles of a wide one":  {[]int{43200, 86400}, []int{1005, 1024}, false},
		"a cell axis":          {[]int{24, 12 << 20}, []int{1, 1 << 20}, true},
		"a scalar":             {nil, nil, false},
	} {
		if got := virtualChunk(c.shape, 4, c.levels); !slices.Equal(got, c.want) {
			t.Errorf("%s: %v is cut into %v, want %v", name, c.shape, got, c.want)
		}
	}
}
