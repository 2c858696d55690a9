package zarr_test

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
)

// shard lays out inner chunks and an index with no checksum. An empty string is an absent chunk.
func shard(chunks ...string) []byte {
	var data, index []byte
	for _, chunk := range chunks {
		offset, length := uint64(len(data)), uint64(len(chunk))
		if chunk == "" {
			offset, length = math.MaxUint64, math.MaxUint64
		}
		index = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(index, offset), length)
		data = append(data, chunk...)
	}
	return append(data, index...)
}

func withCRC(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

func TestAShardIndexIsReadOnce(t *testing.T) {
	const chunks = 64
	m := newMemory(map[string]string{
		"zarr.json": array3("int8", `"shape": [128]`, grid3("[64]"), `"codecs": [`+sharding("[1]", `["bytes"]`)+`]`),
		"c/0":       string(shard(strings.Split(strings.Repeat("x", chunks), "")...)),
	})
	got := get(onlyArray(t, openStore(t, m)).ReadAll(t.Context()))(t)
	if want := strings.Repeat("x", chunks) + strings.Repeat("\x00", chunks); string(got) != want {
		t.Errorf("got %q", got)
	}
	if m.gets["c/0"] != 1+chunks || m.gets["c/1"] != 1 {
		t.Errorf("requests: %v", m.gets)
	}
}

func TestShardIndexesAreBounded(t *testing.T) {
	// Each index has 4 MiB, so the cache cannot hold two.
	empty := string(shard(make([]string, 1<<18)...))
	m := newMemory(map[string]string{
		"zarr.json": array3("int8", `"shape": [524288]`, grid3("[262144]"), `"codecs": [`+sharding("[1]", `["bytes"]`)+`]`),
		"c/0":       empty, "c/1": empty,
	})
	a := onlyArray(t, openStore(t, m))
	for _, index := range []int{0, 1, 1 << 18, 2} {
		testenv.Check(t, a.ReadChunk(t.Context(), []int{index}, make([]byte, 1)))
	}
	if m.gets["c/0"] != 2 {
		t.Errorf("requests: %v", m.gets)
	}
}

func TestTransposedShard(t *testing.T) {
	m := newMemory(map[string]string{
		"zarr.json": array3("int8", `"shape": [4, 3]`, grid3("[4, 3]"),
			`"codecs": [{"name": "transpose", "configuration": {"order": [1, 0]}}, `+sharding("[3, 2]", `["bytes"]`)+`]`),
		"c/0/0": string(shard("adbecf", "gjhkil")),
	})
	a := onlyArray(t, openStore(t, m))
	if got := get(a.ReadAll(t.Context()))(t); string(got) != "abcdefghijkl" || a.ChunkBytes() != 6 {
		t.Errorf("got %q in chunks of %d bytes", got, a.ChunkBytes())
	}
}

func FuzzShardIndex(f *testing.F) {
	f.Add(shard("ab", "cd"))
	f.Add(shard("", "cd"))
	f.Add(shard("a", "bcd"))
	plain := sharding("[2]", `["bytes"]`)
	f.Fuzz(func(t *testing.T, object []byte) {
		// A checksum after the sharding forces the other path, which decodes the shard in memory.
		var cells [2][]byte
		var errs [2]error
		for i, codecs := range []string{plain, plain + `, "crc32c"`} {
			m := newMemory(map[string]string{"zarr.json": array3("int8", grid3("[4]"), `"codecs": [`+codecs+`]`)})
			if i == 1 {
				object = withCRC(object[:len(object):len(object)])
			}
			m.put("c/0", append([]byte{}, object...))
			cells[i], errs[i] = onlyArray(t, openStore(t, m)).ReadAll(t.Context())
		}
		if string(cells[0]) != string(cells[1]) {
			t.Errorf("ranges give %q, %v; the whole shard gives %q, %v", cells[0], errs[0], cells[1], errs[1])
		}
	})
}
