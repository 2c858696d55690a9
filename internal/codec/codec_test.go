package codec

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
)

var decompressors = map[string]Decompressor{"blosc": Blosc, "bz2": Bzip2, "gzip": Gzip, "lz4": LZ4, "zlib": Zlib, "zstd": Zstd}

func readFile(t *testing.T, name string) []byte {
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// ramp is compressible in its high bytes and noisy in its low ones.
func ramp(rng *rand.Rand, n, size int) []byte {
	data := make([]byte, n)
	for i := range data {
		if data[i] = byte(i >> 9); i%size == 0 {
			data[i] = byte(rng.Uint32())
		}
	}
	return data
}

func TestDecodesWhatTheCLibrariesEncode(t *testing.T) {
	folder := t.TempDir()
	testenv.Run(t, testenv.Python(t, "numcodecs"), "testdata/peer.py", "encode", folder)
	files, _ := filepath.Glob(filepath.Join(folder, "*.*.*"))
	if len(files) < 100 {
		t.Fatalf("only %d samples", len(files))
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			parts := strings.Split(filepath.Base(file), ".")
			src, want := readFile(t, file), readFile(t, filepath.Join(folder, parts[0]+".raw"))
			got := make([]byte, len(want))
			var err error
			switch parts[1] {
			case "shuffle":
				size, _ := strconv.Atoi(parts[2])
				Unshuffle(got, src, size)
			case "fletcher32":
				got, err = Fletcher32(src)
				if _, err := Fletcher32(append([]byte{src[0] ^ 1}, src[1:]...)); err == nil {
					t.Error("a flipped bit passes")
				}
			default:
				checkBounds(t, decompressors[parts[1]], src, len(want))
				err = Exactly(decompressors[parts[1]], got, src)
			}
			if err != nil || !bytes.Equal(got, want) {
				t.Errorf("decodes to other bytes, with the error %v", err)
			}
		})
	}
}

func checkBounds(t *testing.T, decompress Decompressor, src []byte, size int) {
	dst := make([]byte, size+1)
	if _, err := decompress(dst[:size-1], src); !errors.Is(err, ErrTooLong) || dst[size-1] != 0 {
		t.Errorf("a short buffer gives %v, and the byte after it is %d", err, dst[size-1])
	}
	if Exactly(decompress, dst, src) == nil {
		t.Error("data that is too short passes")
	}
	for _, length := range []int{0, len(src) / 2, len(src) - 1} {
		if Exactly(decompress, dst[:size], src[:length]) == nil {
			t.Errorf("the first %d of %d bytes pass", length, len(src))
		}
	}
}

func TestTheCLibrariesDecodeWhatIsEncoded(t *testing.T) {
	python, folder, rng := testenv.Python(t, "numcodecs"), t.TempDir(), rand.New(rand.NewPCG(1, 2))
	count := 0
	for _, size := range []int{1, 2, 3, 4, 8, 20} {
		for _, cells := range []int{1, 127, 128, 1001, 65536, 65537} {
			raw := ramp(rng, cells*size, size)
			for suffix, data := range map[string][]byte{"raw": raw, "blosc.0": AppendBlosc(nil, raw, size), "zstd.0": AppendZstd(nil, raw), "zlib.0": AppendZlib(nil, raw)} {
				if size > 1 && size <= 8 && cells > 1000 && suffix == "blosc.0" && len(data) > len(raw)*2/3 {
					t.Errorf("%d cells of %d bytes only shrink to %d bytes", cells, size, len(data))
				}
				if err := os.WriteFile(filepath.Join(folder, fmt.Sprint(count, ".", suffix)), data, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			count++
		}
	}
	if got := strings.TrimSpace(testenv.Run(t, python, "testdata/peer.py", "decode", folder)); got != strconv.Itoa(3*count) {
		t.Errorf("%s frames were checked, want %d", got, 3*count)
	}
}

func TestZstdFramesMayFollowEachOther(t *testing.T) {
	got := make([]byte, 6)
	if err := Exactly(Zstd, got, AppendZstd(AppendZstd(nil, []byte("abc")), []byte("def"))); err != nil || string(got) != "abcdef" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestZstdBombStopsAtTheBuffer(t *testing.T) {
	// A frame that states no size, has a window of 1 GiB, and repeats one byte over 8 GiB.
	bomb := append([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, 20 << 3}, bytes.Repeat([]byte{2, 0, 0x10, 7}, 1<<16)...)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Zstd(make([]byte, 1000), bomb)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrTooLong) || allocated > 16<<20 {
		t.Errorf("got %v after allocating %d bytes", err, allocated)
	}
}

func TestVectorAndPortableLoopsAgree(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		size := []int{2, 3, 4, 8, 12, 16}[rng.IntN(6)]
		n, misalign := rng.IntN(300), rng.IntN(32)
		src := ramp(rng, misalign+n*size, 1)[misalign:]
		// The spare bytes at the end show a store that goes too far.
		check := func(name string, vector, portable func(dst []byte)) {
			got := append(slices.Clone(src), make([]byte, 64)...)
			want := slices.Clone(got)
			vector(got[:len(src)])
			portable(want[:len(src)])
			if !bytes.Equal(got, want) {
				t.Fatalf("%s differs for %d elements of %d bytes", name, n, size)
			}
		}
		planes := make([][]byte, size)
		for j := range planes {
			planes[j] = src[j*n:][:n]
		}
		check("interleave", func(dst []byte) { interleave(dst, planes) }, func(dst []byte) { interleaveFrom(dst, planes, 0) })
		check("shuffle", func(dst []byte) { Shuffle(dst, src, size) }, func(dst []byte) { shuffleFrom(dst, src, size, 0) })
		check("swap", func(dst []byte) { SwapBytes(dst, size) }, func(dst []byte) { swapPortable(dst, size) })
		check("bits", func(dst []byte) { transposeBits(dst[transposeBitsVector(dst):]) }, transposeBits)
	}
}

func FuzzBlosc(f *testing.F) {
	rng := rand.New(rand.NewPCG(5, 6))
	for _, size := range []int{1, 4, 8} {
		frame := AppendBlosc(nil, ramp(rng, 1024, 4), size)
		f.Add(frame)
		for _, flags := range []byte{bloscLZ4<<codecShift | flagBitShuffle, flagUnsplit, 3 << codecShift, 4 << codecShift} {
			f.Add(slices.Concat(frame[:2], []byte{flags}, frame[3:]))
		}
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		for _, decompress := range []Decompressor{Blosc, bloscLZ, LZ4} {
			// What was in the buffer before must not show in the result.
			zeros, ones := make([]byte, 4096), bytes.Repeat([]byte{255}, 4096)
			if n, err := decompress(zeros, src); err == nil {
				if _, err := decompress(ones, src); err != nil || !bytes.Equal(zeros[:n], ones[:n]) {
					t.Errorf("the result depends on the buffer: %v", err)
				}
			}
		}
	})
}
