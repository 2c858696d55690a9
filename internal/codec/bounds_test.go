package codec

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/internal/testing/testenv"
)

// fenced is memory between two pages that end the process if they are touched.
type fenced []byte

func newFenced(t *testing.T, size int) fenced {
	page := os.Getpagesize()
	all := testenv.Must(unix.Mmap(-1, 0, page+size+page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON))
	t.Cleanup(func() { unix.Munmap(all) })
	inner := all[page:][:size:size]
	testenv.Check(t, unix.Mprotect(inner, unix.PROT_READ|unix.PROT_WRITE))
	return inner
}

// atFence returns n bytes that lie against one of the two fences.
func (f fenced) atFence(rng *rand.Rand, n int) []byte {
	if rng.IntN(4) == 0 {
		return f[:n:n]
	}
	return f[len(f)-n:]
}

// The assembly reads and writes more than it needs. Comparing results would never show a read too far.
func TestDecodersStayWithinTheirBuffers(t *testing.T) {
	for name, codec := range map[string]struct {
		encode func(raw []byte) []byte
		decode Decompressor
	}{
		"lz4":  {lz4Of, lz4Block},
		"zlib": {func(raw []byte) []byte { return zlibOf(raw, 6) }, Zlib},
		"zstd": {func(raw []byte) []byte { return AppendZstd(nil, raw) }, Zstd},
	} {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(13, 14))
			inputs, outputs := newFenced(t, 128<<10), newFenced(t, 128<<10)
			decode := func(src []byte, size int) ([]byte, error) {
				dst := outputs.atFence(rng, size)
				return dst, Exactly(codec.decode, dst, append(inputs.atFence(rng, len(src))[:0], src...))
			}
			for range 200 {
				raw := deflatable(rng, 1+rng.IntN(2<<(8+rng.IntN(8))))
				sound := codec.encode(raw)
				if got, err := decode(sound, len(raw)); err != nil || !bytes.Equal(got, raw) {
					t.Fatalf("%d bytes decode to others: %v", len(raw), err)
				}
				for range 30 {
					if _, err := decode(sound, rng.IntN(len(raw))); err == nil {
						t.Fatal("too short a buffer passes")
					}
					decode(sound[:rng.IntN(len(sound))], len(raw))
					// Bytes of 255 make lengths run on.
					damaged, at := bytes.Clone(sound), rng.IntN(len(sound))
					copy(damaged[at:], bytes.Repeat([]byte{byte(max(rng.IntN(2)*255, rng.IntN(256)))}, 1<<rng.IntN(7)))
					decode(damaged, len(raw))
				}
			}
		})
	}
}
