package codec

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"errors"
	stdadler "hash/adler32"
	"io"
	"math"
	"math/rand/v2"
	"testing"
)

// deflatable mixes what takes each path: noise, skewed bytes with long codes, and repeats at every distance.
func deflatable(r *rand.Rand, size int) []byte {
	data := []byte{0}
	for len(data) < size {
		kind, n := r.IntN(4), 1+r.IntN(1<<r.IntN(13))
		distance := 1 + r.IntN(min(len(data), 1<<r.IntN(16)))
		for range n {
			switch kind {
			case 0:
				data = append(data, byte(r.Uint32()))
			case 1:
				data = append(data, byte(r.ExpFloat64()*3))
			default:
				data = append(data, data[len(data)-distance])
			}
		}
	}
	return data[:size]
}

func zlibOf(data []byte, level int) []byte {
	var out bytes.Buffer
	w, _ := zlib.NewWriterLevel(&out, level)
	w.Write(data)
	w.Close()
	return out.Bytes()
}

func TestZlibUndoesTheStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		want := deflatable(r, r.IntN(1<<(2+i%17)))
		stream := zlibOf(want, i%12-2)
		room := bytes.Repeat([]byte{0xaa}, len(want)+64)
		if err := Exactly(Zlib, room[:len(want)], stream); err != nil || !bytes.Equal(room[:len(want)], want) {
			t.Fatalf("case %d, of %d bytes, is wrong: %v", i, len(want), err)
		}
		if bytes.Count(room[len(want):], []byte{0xaa}) != 64 {
			t.Fatalf("case %d wrote past its buffer", i)
		}
		if _, err := Zlib(room, stream[:r.IntN(len(stream))]); err == nil {
			t.Fatalf("case %d decodes when cut short", i)
		}
		if len(want) == 0 {
			continue
		}
		if _, err := Zlib(room[:r.IntN(len(want))], stream); !errors.Is(err, ErrTooLong) {
			t.Fatalf("case %d in too small a buffer gives %v", i, err)
		}
	}
}

func TestAdler32OfTheLargestBytes(t *testing.T) {
	for _, n := range []int{0, 31, 32, adlerSpan, adlerSpan + 33, 1 << 20} {
		data := bytes.Repeat([]byte{0xff}, n)
		if got, want := adler32(data), stdadler.Checksum(data); got != want {
			t.Errorf("%d bytes give %#x, want %#x", n, got, want)
		}
	}
}

func FuzzInflate(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	for i := range 12 {
		f.Add(zlibOf(deflatable(r, 20<<(i%8)), i-2)[2:])
	}
	const limit = 8 << 10
	f.Fuzz(func(t *testing.T, stream []byte) {
		want, wantErr := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(stream)), limit+1))
		room := make([]byte, limit+64)
		n, _, err := inflate(room[:limit], stream)
		if sound := wantErr == nil && len(want) <= limit; sound != (err == nil) || sound && !bytes.Equal(room[:n], want) {
			t.Fatalf("got %d bytes and %v, want %d and %v", n, err, len(want), wantErr)
		}
		if !bytes.Equal(room[limit:], make([]byte, 64)) {
			t.Fatal("wrote past the buffer")
		}
	})
}

// BenchmarkZlib decodes a shuffled field with noise, as in a model's output.
func BenchmarkZlib(b *testing.B) {
	const cells = 200_000
	r, data := rand.New(rand.NewPCG(5, 6)), make([]byte, 4*cells)
	for i := range cells {
		cell := math.Float32bits(float32(math.Sin(float64(i%500)/60) + 0.01*r.NormFloat64()))
		for plane := range 4 {
			data[plane*cells+i] = byte(cell >> (8 * plane))
		}
	}
	stream := zlibOf(data, 4)
	for name, decode := range map[string]Decompressor{"halofs": Zlib, "standard": func(dst, src []byte) (int, error) {
		reader, _ := zlib.NewReader(bytes.NewReader(src))
		return drain(dst, reader)
	}} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if err := Exactly(decode, data, stream); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
