package icechunk

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
)

// addShared adds the shared files that match, unpacked so that a mutation reaches the parser.
func addShared(f *testing.F, pattern string, unpack func([]byte) []byte) {
	names, _ := filepath.Glob(filepath.Join(os.Getenv("HALOFS_TEST_DATA"), "icechunk", "*", "*", pattern))
	for _, name := range names {
		if data := unpack(testenv.Must(os.ReadFile(name))); len(data) < 16<<10 {
			f.Add(data)
		}
	}
}

func unwrapped(file []byte) []byte { return testenv.Must(unwrap(file, file[37])) }

func FuzzIcechunkRefs(f *testing.F) {
	f.Add(flatten(fields{2: []fields{{0: "main"}}, 4: []fields{{0: raw(make([]byte, 12))}}}))
	f.Add([]byte("virtual_chunk_containers: {a: {url_prefix: 's3://b/', store: !s3 {endpoint_url: x}}}"))
	addShared(f, "repo", unwrapped)
	addShared(f, "config.yaml", slices.Clone)
	f.Fuzz(func(t *testing.T, body []byte) {
		_, _ = parseYAMLConfig(body)
		_, _ = parseFlexConfig(body)
		if repo, err := parseRepo(body); err == nil {
			_, _ = resolve(t.Context(), repo, "main")
			_, _ = repo.containers(t.Context())
		}
	})
}

func FuzzIcechunkSnapshot(f *testing.F) {
	d := newDraft(f)
	d.array("a/b", 1, inline(1))
	f.Add(flatten(fields{2: d.nodes}))
	addShared(f, "snapshots/*", unwrapped)
	f.Fuzz(func(t *testing.T, body []byte) {
		_, _ = unwrap(append(header(snapshotFile, 1), body...), snapshotFile)
		nodes, err := parseSnapshot(body)
		for name, n := range nodes {
			if err == nil && nodes[filepath.Dir(name)] == nil {
				t.Errorf("%q has no parent", name)
			}
			for _, e := range n.extents {
				e.holds(make([]uint32, e.rank()))
			}
		}
	})
}

func FuzzIcechunkManifest(f *testing.F) {
	f.Add(flatten(fields{1: []fields{{0: raw(make([]byte, 8)), 1: []fields{inline(1)}}}}))
	addShared(f, "manifests/*", unwrapped)
	f.Fuzz(func(t *testing.T, body []byte) {
		arrays := (&buffer{data: body}).root().tables(manifestArrays)
		if arrays.count == 0 {
			return
		}
		var n node
		copy(n.id[:], arrays.get(0).fixed(arrayNode, len(n.id)))
		for rank := range 4 {
			firsts, err := parseOutline(body, &n, rank)
			for number := 0; err == nil && number < len(firsts); number++ {
				p, err := parsePage(body, &n, number)
				if err == nil && (!slices.Equal(p.references[0].index, firsts[number]) || p.references[0].offset+p.references[0].length < 0) {
					t.Errorf("page %d starts with %v, and its outline with %v", number, p.references[0], firsts[number])
				}
			}
		}
	})
}
