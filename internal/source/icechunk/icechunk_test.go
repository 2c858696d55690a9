package icechunk

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/internal/testing/testenv"
)

func TestABranchAndATagOfOneNameMustBeToldApart(t *testing.T) {
	d := newDraft(t)
	main, branch, tag := d.commit("branch.main"), d.commit("branch.v1"), d.commit("tag.v1")
	d.commit("tag.main")
	_, err := tryOpen(t, d.folder, "v1", remote.Options{})
	testenv.WantError(t, err, `"branch:v1" or "tag:v1"`)
	for ref, want := range map[string]id{"": main, "branch:v1": branch, "tag:v1": tag} {
		if got := open(t, d.folder, ref, remote.Options{}).Snapshot; got != want.String() {
			t.Errorf("%q leads to %s, want %v", ref, got, want)
		}
	}
}

func TestTheFileRepoOverridesOlderRefs(t *testing.T) {
	d := newDraft(t)
	migrated := d.commit("branch.main")
	d.commit("branch.main")
	repo := fields{2: []fields{{0: "main"}}, 4: []fields{{0: raw(migrated[:])}}}
	d.write("repo", append(header(6, 0), flatten(repo)...))
	if got := open(t, d.folder, "", remote.Options{}).Snapshot; got != migrated.String() {
		t.Errorf("got %s, want %v", got, migrated)
	}
	repo[5] = fields{0: raw{2}, 2: "moving house"}
	future := wrap(6, repo)
	future[36] = 3
	for cause, content := range map[string][]byte{`offline: "moving house"`: wrap(6, repo), "version 3": future, "damaged": nil, "kind 1": wrap(1, repo)} {
		d.write("repo", content)
		_, err := tryOpen(t, d.folder, "", remote.Options{})
		testenv.WantError(t, err, d.folder+": repo: ", cause)
	}
}

func TestNodesNeedNoParentsButSoundPaths(t *testing.T) {
	d := newDraft(t)
	d.array("c/0/c", 1, inline(7))
	d.commit("branch.main")
	wantCell(t, arraysOf(t, open(t, d.folder, "", remote.Options{}))["c/0/c"], 0, 7)
	for name, cause := range map[string]string{"c/0/c": "two nodes", "a/../b": "not valid", strings.Repeat("a/", 64) + "a": "nested", strings.Repeat("a", 1<<15): "limit"} {
		d.nodes = d.nodes[:1]
		d.array(name, 1)
		snapshot := d.commit("branch.main")
		_, err := tryOpen(t, d.folder, "", remote.Options{})
		testenv.WantError(t, err, snapshot.String(), cause)
	}
}

func TestManifestsAreReadOnDemandAndTheirPagesOutlastThem(t *testing.T) {
	const split, length = 2*pageLength + 100, 3 * (2*pageLength + 100)
	d, refs := newDraft(t), make([]fields, length)
	cell := func(i int) byte { return byte(i % 256) }
	for i := range refs {
		if cell(i) != 255 {
			refs[i] = inline(cell(i))
		}
	}
	d.array("u", split, refs...)
	d.array("v", split, refs...)
	d.commit("branch.main")
	web := startServer(t, d.folder)
	wantFetched := func(want int) {
		t.Helper()
		if got := len(web.take("manifests")); got != want {
			t.Errorf("%d manifests were fetched, want %d", got, want)
		}
	}
	for room, want := range map[int]int{keptManifestBytes: 2 * 3, 1: 2 * 3 * 3} { // Each manifest has three pages.
		r := open(t, web.url, "", remote.Options{})
		r.manifests = newManifests(r.folder, room)
		arrays := arraysOf(t, r)
		wantFetched(0)
		for i := range length {
			wantCell(t, arrays["u"], i, cell(i))
			wantCell(t, arrays["v"], i, cell(i))
		}
		wantFetched(want)
		if kept, bytes := r.manifests.files.Size(); kept > 1 && bytes > room {
			t.Errorf("%d manifests of %d bytes are kept in %d", kept, bytes, room)
		}
	}
}

func TestWhatIsMissingOrDamagedIsNeverAnAbsentChunk(t *testing.T) {
	d := newDraft(t)
	file, lost := d.newID(), d.newID()
	d.write("chunks/"+file.String(), []byte{1, 2})
	manifests := d.array("u", 1, native(file, 1), nil, native(lost, 0), native(file, 2), fields{}, inline(1), inline(1), inline(1),
		fields{0: []uint32{8, 0}, 1: "x"}, native(file, 1<<63), fields{1: "too long" + strings.Repeat("!", 1<<20)}, fields{8: "not zstd"})
	d.array("unsorted", 2, fields{0: []uint32{1}, 1: "a"}, fields{0: []uint32{0}, 1: "b"})
	d.commit("branch.main")
	manifest := func(i int) string { return filepath.Join(d.folder, "manifests", manifests[i].String()) }
	testenv.Check(t, errors.Join(os.Remove(manifest(5)), os.Truncate(manifest(6), 60), os.Remove(manifest(7)), os.Link(manifest(0), manifest(7))))
	for _, location := range []string{d.folder, startServer(t, d.folder).url} {
		arrays := arraysOf(t, open(t, location, "", remote.Options{DeniedIsAbsent: true}))
		wantCell(t, arrays["u"], 0, 2)
		wantCell(t, arrays["u"], 1, 255)
		for i, cause := range []string{2: lost.String() + ": the file does not exist", "truncated", "neither native", manifests[5].String() + ": the file does not exist",
			"damaged: zstd", "another id", "2 dimensions", "damaged", "past the limit", "compressed location"} {
			if cause != "" && errors.Is(wantFailure(t, arrays["u"], i, cause), store.ErrNotFound) {
				t.Errorf("chunk %d passes for absent", i)
			}
		}
		wantFailure(t, arrays["unsorted"], 0, "chunk [0] follows chunk [1]")
	}
}

func TestAFileThatUnpacksPastTheLimitIsRefusedAtOnce(t *testing.T) {
	frame := append([]byte("\x28\xb5\x2f\xfd\xc0\x00"), le.AppendUint64(nil, maxFileBytes+1)...)
	_, err := unwrap(slices.Concat(header(2, 1), frame, []byte{1, 0, 0}), 2)
	testenv.WantError(t, err, "limit of 1 GiB", "rewrite_manifests")
}

func TestCachedChunksCostNoRequest(t *testing.T) {
	d := newDraft(t)
	file := d.newID()
	d.write("chunks/"+file.String(), []byte{1, 2})
	d.array("u", 2, native(file, 0), native(file, 1))
	d.commit("branch.main")
	web, options := startServer(t, d.folder), remote.Options{Cache: t.TempDir()}
	for _, want := range []int{2, 0} {
		u := arraysOf(t, open(t, web.url, "", options))["u"]
		wantCell(t, u, 0, 1)
		wantCell(t, u, 1, 2)
		if got := len(web.take("chunks")); got != want {
			t.Errorf("%d requests for chunks, want %d", got, want)
		}
	}
	d.nodes = nil
	d.array("u", 1, inline(9))
	d.commit("branch.main")
	wantCell(t, arraysOf(t, open(t, web.url, "", options))["u"], 0, 9)
}

func TestOnlyAFillValueOfNetCDFsMarksMissingCells(t *testing.T) {
	d := newDraft(t)
	for name, fill := range map[string]string{"own": "0", "netcdf": "65535"} {
		d.array(name, 1)
		node := d.nodes[len(d.nodes)-1]
		node[2] = strings.NewReplacer("uint8", "uint16", "255", fill, `"bytes"`, `"bytes", "configuration": {"endian": "little"}`).Replace(node[2].(string))
	}
	d.commit("branch.main")
	if arrays := arraysOf(t, open(t, d.folder, "", remote.Options{})); arrays["own"].NoData != nil || string(arrays["netcdf"].NoData) != "\xff\xff" {
		t.Errorf("got %v and %v", arrays["own"].NoData, arrays["netcdf"].NoData)
	}
}
