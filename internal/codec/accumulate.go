package codec

import "unsafe"

// Accumulate undoes differences between unsigned integers of 1, 2, 4 or 8 bytes that lie
// stride apart, as TIFF's predictors make them. The sums wrap. dst may be src.
func Accumulate(dst, src []byte, size, stride int) {
	dst, done := dst[:len(src)], 0
	if stride == 1 {
		done = accumulateVector(dst, src, size) / size
	}
	switch size {
	case 1:
		accumulateFrom[uint8](dst, src, stride, done)
	case 2:
		accumulateFrom[uint16](dst, src, stride, done)
	case 4:
		accumulateFrom[uint32](dst, src, stride, done)
	default:
		accumulateFrom[uint64](dst, src, stride, done)
	}
}

func accumulateFrom[T uint8 | uint16 | uint32 | uint64](dst, src []byte, stride, from int) {
	count := len(src) / int(unsafe.Sizeof(T(0)))
	sums, steps := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(dst))), count), unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(src))), count)
	for first := from; first < from+stride; first++ {
		var sum T // A register is several times faster than the sum that was just stored.
		if first >= stride {
			sum = sums[first-stride]
		}
		for i := first; i < count; i += stride {
			sum += steps[i]
			sums[i] = sum
		}
	}
}

// UnshuffleBigEndian is Unshuffle for elements of up to 16 bytes whose most significant plane comes first.
func UnshuffleBigEndian(dst, src []byte, size int) {
	var planes [maxPlanes][]byte
	for j, n := 0, len(src)/size; j < size; j++ {
		planes[size-1-j] = src[j*n:][:n]
	}
	interleave(dst, planes[:size])
}
