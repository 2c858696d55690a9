package codec

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/pierrec/lz4/v4"
)

func TestLZ4BlocksDecodeWithAnotherLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for range 500 {
		raw, kinds, run := make([]byte, 1+rng.IntN(2<<rng.IntN(17))), 1+rng.IntN(5), 1+rng.IntN(1<<rng.IntN(10))
		for i := range raw {
			if raw[i] = raw[max(i-1, 0)]; rng.IntN(run) == 0 {
				raw[i] = byte(rng.IntN(kinds))
			}
		}
		got := make([]byte, len(raw))
		if n, err := lz4.UncompressBlock(appendLZ4Block(nil, raw), got); err != nil || !bytes.Equal(got[:n], raw) {
			t.Fatalf("%d bytes in runs of %d decode to others: %v", len(raw), run, err)
		}
	}
}

func lz4Of(raw []byte) []byte {
	block := make([]byte, lz4.CompressBlockBound(len(raw)))
	n, _ := new(lz4.CompressorHC).CompressBlock(raw, block)
	return block[:n]
}

// checkLZ4 compares with the library alone, in a buffer whose surroundings must stay as they are.
func checkLZ4(t *testing.T, src []byte, size int) {
	t.Helper()
	const guard = 512
	want, padded := make([]byte, size), bytes.Repeat([]byte{0xa5}, guard+size+guard)
	wantLen, wantErr := lz4.UncompressBlock(src, want)
	n, err := lz4Block(padded[guard:][:size], src)
	if (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(padded[guard:][:n], want[:wantLen]) {
		t.Fatalf("got %d bytes and %v, where the library gives %d and %v, or other bytes", n, err, wantLen, wantErr)
	}
	if bytes.Count(padded[:guard], []byte{0xa5})+bytes.Count(padded[guard+size:], []byte{0xa5}) != 2*guard {
		t.Fatal("wrote outside the buffer")
	}
}

func TestLZ4AgreesWithTheLibraryOnSoundAndDamagedBlocks(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	for range 1000 {
		raw := deflatable(rng, 1+rng.IntN(2<<rng.IntN(17)))
		src := lz4Of(raw)
		checkLZ4(t, src, len(raw))
		checkLZ4(t, src, rng.IntN(len(raw)))
		checkLZ4(t, src[:rng.IntN(len(src))], len(raw))
		src[rng.IntN(len(src))] = byte(rng.IntN(2) * rng.IntN(256))
		checkLZ4(t, src, len(raw))
	}
}

func FuzzLZ4(f *testing.F) {
	rng := rand.New(rand.NewPCG(11, 12))
	for _, size := range []int{600, 3000} {
		f.Add(lz4Of(deflatable(rng, size)), uint16(size))
	}
	f.Fuzz(func(t *testing.T, src []byte, size uint16) { checkLZ4(t, src, int(size)) })
}
