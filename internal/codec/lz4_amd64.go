//go:build !purego

package codec

// A repeat spreads a match whose distance is below 16 over a whole vector.
type repeat struct {
	order [vectorBytes]byte
	step  int // the longest whole number of periods in a vector
}

var repeats = func() (all [16]repeat) {
	for distance := 1; distance < len(all); distance++ {
		for i := range vectorBytes {
			all[distance].order[i] = byte(i % distance)
		}
		all[distance].step = vectorBytes - vectorBytes%distance
	}
	return all
}()

// lz4Vector decodes sequences up to the first that is invalid or near the end of a buffer, and returns how far it came.
func lz4Vector(dst, src []byte) (out, in int) {
	if !hasAVX2 || len(dst) == 0 || len(src) == 0 {
		return 0, 0
	}
	return lz4Sequences(dst, src, &repeats)
}

//go:noescape
func lz4Sequences(dst, src []byte, repeats *[16]repeat) (out, in int)
