package array

import "math"

// ToHalf rounds to the nearest float16, ties to even.
func ToHalf(f float64) uint16 {
	sign := uint16(math.Float64bits(f)>>48) & 0x8000
	switch f = math.Abs(f); {
	case math.IsNaN(f):
		return sign | 0x7e00
	case f >= 65520:
		return sign | 0x7c00
	case f < 0x1p-14:
		return sign | uint16(math.RoundToEven(f*0x1p24))
	}
	fraction, exponent := math.Frexp(f)
	return sign | uint16((exponent+13)<<10+int(math.RoundToEven(fraction*2048)))
}

// FromHalf widens a float16, which is exact.
func FromHalf(half uint16) float32 {
	sign, rest := uint32(half&0x8000)<<16, uint32(half&0x7fff)<<13
	if half&0x7c00 == 0x7c00 {
		return math.Float32frombits(sign | 0x7f800000 | rest)
	}
	return math.Float32frombits(sign|rest) * 0x1p112
}
