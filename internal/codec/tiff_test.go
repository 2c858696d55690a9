package codec

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	"golang.org/x/image/tiff/lzw"
)

func TestAccumulateAddsBytewiseWithCarries(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		size, stride := 1<<rng.IntN(4), max(1, rng.IntN(6)-2)
		src := make([]byte, size*stride*rng.IntN(100))
		for i := range src {
			src[i] = byte(rng.Uint32())
		}
		want, carry := bytes.Clone(src), 0
		for i := size * stride; i < len(want); i++ {
			sum := int(want[i]) + int(want[i-size*stride]) + carry
			if want[i], carry = byte(sum), sum>>8; i%size == size-1 {
				carry = 0
			}
		}
		apart := make([]byte, len(src))
		Accumulate(apart, src, size, stride)
		if Accumulate(src, src, size, stride); !bytes.Equal(src, want) || !bytes.Equal(apart, want) {
			t.Fatalf("%d bytes of size %d and stride %d differ", len(src), size, stride)
		}
	}
}

func FuzzLZW(f *testing.F) {
	f.Add([]byte{0x80, 0x01, 0xe0, 0x40, 0x80, 0x44, 0x08, 0x0c, 0x06, 0x80, 0x80}, uint16(9)) // from TIFF 6.0
	f.Add(append([]byte{0x80}, make([]byte, 6000)...), uint16(4200))
	f.Fuzz(func(t *testing.T, src []byte, size uint16) {
		got, want := make([]byte, size), make([]byte, size)
		_, _ = PackBits(got, src)
		n, err := LZW(got, src)
		if m, _ := io.ReadFull(lzw.NewReader(bytes.NewReader(src), lzw.MSB, 8), want); err == nil && !bytes.HasPrefix(got[:n], want[:m]) {
			t.Errorf("got %d bytes, which differ from the library's %d", n, m)
		}
	})
}
