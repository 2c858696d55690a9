package codec

import "io"

// PackBits decodes TIFF's runs. It stops once dst is full.
func PackBits(dst, src []byte) (int, error) {
	out := 0
	for out < len(dst) && len(src) > 0 {
		switch control := int(int8(src[0])); {
		case control == -128:
			src = src[1:]
		case len(src) < max(control, 0)+2:
			return 0, named("packbits", io.ErrUnexpectedEOF)
		case control < 0:
			for stop := min(out+1-control, len(dst)); out < stop; out++ {
				dst[out] = src[1]
			}
			src = src[2:]
		default:
			out += copy(dst[out:], src[1:control+2])
			src = src[control+2:]
		}
	}
	return out, nil
}
