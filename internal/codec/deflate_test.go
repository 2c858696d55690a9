package codec

import (
	"bytes"
	"compress/zlib"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
)

func checkDeflates(t *testing.T, raw []byte) (size int) {
	t.Helper()
	stream := AppendZlib([]byte{7}, raw)[1:]
	reader, err := zlib.NewReader(bytes.NewReader(stream))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(reader); err != nil || !bytes.Equal(got, raw) {
		t.Fatalf("%d bytes decode to %d others: %v", len(raw), len(got), err)
	}
	if len(stream) > len(raw)+len(raw)/4096+11 {
		t.Errorf("%d bytes grow to %d", len(raw), len(stream))
	}
	return len(stream)
}

func TestTheStandardLibraryUndoesAppendZlib(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var ours, theirs int
	for i := range 300 {
		raw := deflatable(r, r.IntN(1<<(2+i%17)))
		ours, theirs = ours+checkDeflates(t, raw), theirs+len(zlibOf(raw, zlib.BestSpeed))
	}
	if ours > theirs+theirs/10 {
		t.Errorf("the streams take %d bytes, and the library's %d", ours, theirs)
	}
}

func TestDeflateAtTheEndsOfMatchesAndBlocks(t *testing.T) {
	noise := make([]byte, 2*deflateBlock+1)
	rand.NewChaCha8([32]byte{}).Read(noise)
	for n := range 2*longestMatch + 20 {
		checkDeflates(t, slices.Concat(make([]byte, 999), []byte{1}, bytes.Repeat([]byte{2}, n), noise[:9]))
	}
	for _, n := range []int{0, 1, deflateReach - 1, deflateReach, deflateReach + 1, deflateBlock, deflateBlock + 1, 2 * deflateBlock} {
		checkDeflates(t, noise[:n])
		checkDeflates(t, slices.Concat(noise[:n], make([]byte, n), noise[:n]))
		checkDeflates(t, slices.Concat(noise[:99], make([]byte, max(n-99, 0)), noise[:99])) // a match at a distance of n
	}
}

// Counts that grow as Fibonacci's numbers do make the deepest tree.
func TestCodesAreCompleteAndNoLongerThanAsked(t *testing.T) {
	for _, longest := range []int{preludeBits, longestWritten} {
		c := code{counts: [literalSymbols]uint32{1, 1}}
		for i := 2; i < 22; i++ {
			c.counts[i] = c.counts[i-1] + c.counts[i-2]
		}
		c.build(22, longest)
		share := 0
		for _, length := range c.lengths[:22] {
			share += 1 << 32 >> length
		}
		if int(slices.Max(c.lengths[:])) > longest || share != 1<<32 {
			t.Errorf("codes of at most %d bits have the lengths %v", longest, c.lengths[:22])
		}
	}
}
