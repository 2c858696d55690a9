package noisyzstd

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// noisy is bytes of a skewed distribution, with some copies, runs and stretches of pure noise.
func noisy(rng *rand.Rand, n int) []byte {
	spread, gap := 1+rng.Float64()*60, 300+rng.IntN(30_000)
	data := make([]byte, 0, n)
	for len(data) < n {
		for range rng.IntN(gap) {
			data = append(data, byte(int(rng.NormFloat64()*spread)))
		}
		switch length := 4 + rng.IntN(1<<rng.IntN(14)); rng.IntN(4) {
		case 0:
			data = append(data, bytes.Repeat([]byte{7}, length)...)
		case 1:
			for range length {
				data = append(data, byte(rng.Uint32()))
			}
		default:
			for distance := min([]int{4, 400, 1 + rng.IntN(1<<17)}[rng.IntN(3)], len(data)); length > 0 && distance > 0; length-- {
				data = append(data, data[len(data)-distance])
			}
		}
	}
	return data[:n]
}

func encode(t testing.TB, rng *rand.Rand, data []byte, checksum bool) []byte {
	var frame bytes.Buffer
	encoder, err := zstd.NewWriter(&frame, zstd.WithEncoderLevel(zstd.EncoderLevel(1+rng.IntN(3))), zstd.WithEncoderCRC(checksum),
		zstd.WithWindowSize(1<<(12+rng.IntN(8))), zstd.WithEncoderConcurrency(1), zstd.WithAllLitEntropyCompression(true))
	if err != nil {
		t.Fatal(err)
	}
	if rng.IntN(2) == 0 {
		return encoder.EncodeAll(data, nil)
	}
	if _, err := encoder.Write(data); err != nil || encoder.Close() != nil { // A stream does not state its size.
		t.Fatal(err)
	}
	return frame.Bytes()
}

func needAssembly(t *testing.T) {
	if !accelerated {
		t.Skip("this processor leaves every frame to the general decoder")
	}
}

func TestDecodesNoisyFrames(t *testing.T) {
	needAssembly(t)
	rng := rand.New(rand.NewPCG(1, 2))
	const frames = 200
	taken := 0
	for i := range frames {
		want := noisy(rng, 4000+rng.IntN(1<<(12+rng.IntN(8))))
		src := encode(t, rng, want, i%2 == 0)
		if !(&decoder{src: src}).survey() {
			continue
		}
		taken++
		got := make([]byte, len(want)+wordBytes)
		n, ok := Decode(got[:len(want)], src)
		if !ok || !bytes.Equal(got[:n], want) || !bytes.Equal(got[n:], make([]byte, wordBytes)) {
			t.Fatalf("frame %d of %d bytes gives %d, %t", i, len(want), n, ok)
		}
		if _, ok := Decode(got[:len(want)-1], src); ok {
			t.Fatalf("frame %d fits in too short a buffer", i)
		}
	}
	if taken < frames/3 {
		t.Errorf("only %d of %d frames were taken on", taken, frames)
	}
}

var general, _ = zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(maxWindow))

// judge reports whether a frame is taken on, and fails if the general decoder then refuses it or reads it otherwise.
func judge(t *testing.T, src []byte) (taken bool) {
	got := make([]byte, 1<<15)
	n, taken := Decode(got, src)
	if taken {
		if want, err := general.DecodeAll(src, make([]byte, 0, len(got))); err != nil || !bytes.Equal(got[:n], want) {
			t.Fatalf("decoded %d bytes, where the general decoder gives %d others and %v", n, len(want), err)
		}
	}
	return taken
}

func TestDamageIsJudgedAsTheGeneralDecoderDoes(t *testing.T) {
	needAssembly(t)
	rng := rand.New(rand.NewPCG(3, 4))
	const frames, flips = 30, 300
	taken := 0
	for range frames {
		src := encode(t, rng, noisy(rng, 4000+rng.IntN(12_000)), false)
		for range flips {
			// Headers and tables lie near the two ends.
			at := [...]int{rng.IntN(80), len(src) - 1 - rng.IntN(40), rng.IntN(len(src))}[rng.IntN(3)]
			flip := byte(1) << rng.IntN(8)
			src[at] ^= flip
			if judge(t, src) {
				taken++
			}
			src[at] ^= flip
		}
	}
	// Without a checksum, many flips leave a valid frame of other bytes. Only those are compared.
	if taken < frames*flips/3 {
		t.Errorf("only %d of %d damaged frames were taken on", taken, frames*flips)
	}
}

func FuzzDecode(f *testing.F) {
	rng := rand.New(rand.NewPCG(5, 6))
	for range 12 {
		f.Add(encode(f, rng, noisy(rng, 3000+rng.IntN(7000)), false))
	}
	f.Fuzz(func(t *testing.T, src []byte) { judge(t, src) })
}
