package codec

// bloscLZ decodes Blosc's own compressor: runs of literals and matches, each led by a control byte.
func bloscLZ(dst, src []byte) (int, error) {
	const (
		longMatch   = 7
		farDistance = 8192
	)
	in, out := 0, 0
	// next gives 0 past the end, which the check after each match catches.
	next := func() int {
		if in++; in > len(src) {
			return 0
		}
		return int(src[in-1])
	}
	for control := next() & 31; in <= len(src); control = next() {
		if control < 32 {
			n := control + 1
			if n > len(src)-in || n > len(dst)-out {
				return 0, errCorrupt
			}
			copy(dst[out:], src[in:in+n])
			in, out = in+n, out+n
			continue
		}
		n := control>>5 + 2
		for more := control>>5 == longMatch; more; {
			extra := next()
			n, more = n+extra, extra == 255
		}
		distance := (control&31)<<8 + next() + 1
		if distance == farDistance {
			distance += next() << 8
			distance += next()
		}
		if in > len(src) || distance > out || n > len(dst)-out {
			return 0, errCorrupt
		}
		// A match may overlap its own output, so each copy doubles what the next may take.
		for from, end := out-distance, out+n; out < end; {
			out += copy(dst[out:end], dst[from:out])
		}
	}
	return out, nil
}
