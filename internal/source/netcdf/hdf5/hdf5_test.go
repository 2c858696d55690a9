package hdf5

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

func seed(t testing.TB, name string) []byte {
	data, err := os.ReadFile("../testdata/seeds/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// FuzzObjects accepts every checksum, as a crafted file would have them right.
func FuzzObjects(f *testing.F) {
	for _, name := range []string{"earliest.h5", "latest.h5", "netcdf4.nc"} {
		f.Add(seed(f, name))
	}
	checked := sumsTo
	sumsTo = func([]byte, uint32) bool { return true }
	f.Cleanup(func() { sumsTo = checked })
	f.Fuzz(func(_ *testing.T, data []byte) {
		file, err := Open(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		parser := file.Parser()
		for queue, i := []Address{file.Root}, 0; i < min(len(queue), 50); i++ {
			object, err := parser.Object(queue[i])
			if err != nil {
				continue
			}
			for _, link := range object.Links {
				queue = append(queue, link.Target)
			}
			if d := object.Dataset; d != nil && d.Err == nil && d.ChunkShape != nil && d.chunkBytes() < 1<<16 && nd.Cells(d.Shape) > 0 {
				last := nd.RegularGrid(d.Shape, d.ChunkShape).Counts()
				for dim := range last {
					last[dim]--
				}
				for _, index := range [][]int{make([]int, len(last)), last} {
					cells := make([]byte, d.chunkBytes())
					if chunk, _ := d.Chunk(index); chunk != nil && chunk.Decode(cells) == nil && d.Type.Kind == array.Text {
						parser.Strings(cells)
					}
				}
			}
		}
	})
}

// dataset opens a dataset of a file in memory. Its chunk index is not read until a chunk is.
func dataset(t *testing.T, data []byte, name string) *Dataset {
	file, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	root, err := file.Parser().Object(file.Root)
	if err != nil {
		t.Fatal(err)
	}
	for _, link := range root.Links {
		if object, err := file.Parser().Object(link.Target); err == nil && link.Name == name {
			return object.Dataset
		}
	}
	t.Fatalf("no dataset %s", name)
	return nil
}

func TestDamagedIndexIsNoAbsentChunk(t *testing.T) {
	const keySize = 8 + 3*8
	sound := seed(t, "earliest.h5")
	chunk, err := dataset(t, sound, "fixed_plain").Chunk([]int{0, 0})
	if err != nil {
		t.Fatal(err)
	}
	// The node is found by its first child, which follows the prefix and one key.
	node := bytes.Index(sound, array.BytesOf([]uint64{uint64(chunk.at)})) - 24 - keySize
	self := array.BytesOf([]uint64{uint64(node)})
	for name, damage := range map[string]func(node []byte){
		"zeroed":            func(b []byte) { clear(b[:512]) },
		"zeroed keys":       func(b []byte) { clear(b[24:512]) },
		"zeroed count":      func(b []byte) { b[6] = 0 },
		"lowered count":     func(b []byte) { b[6] = 3 },
		"key out of order":  func(b []byte) { b[24+8] = 4 },
		"key off the grid":  func(b []byte) { b[24+16] = 1 },
		"undefined address": func(b []byte) { copy(b[24+8*(keySize+8)+keySize:], bytes.Repeat([]byte{0xff}, 8)) },
		"cycle": func(b []byte) {
			b[5] = 1
			copy(b[24+8*(keySize+8)+keySize:], self)
		},
	} {
		data := bytes.Clone(sound)
		damage(data[node:])
		if _, err := dataset(t, data, "fixed_plain").Chunk([]int{2, 2}); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%s: got %v, want damage", name, err)
		}
	}
}

func TestNodeCacheIsBounded(t *testing.T) {
	cache := newNodeCache()
	for i := range 1000 {
		cache.Add(nodeKey{at: Address(i)}, make([]byte, 4096))
	}
	nodes, _ := cache.Size()
	if _, ok := cache.Get(nodeKey{at: 999}); !ok || nodes*4096 > nodeCacheBytes {
		t.Errorf("it holds %d nodes, the latest: %v", nodes, ok)
	}
}
