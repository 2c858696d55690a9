package icechunk

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/internal/testing/testenv"
)

type listedSnapshot struct {
	Arrays map[string]struct {
		Shape         []int
		DType, SHA256 string
		Dims, Values  []string
		MustFail      string `json:"must_fail"`
	}
}

func TestEverySnapshotOfTheCorpusMatchesItsManifest(t *testing.T) {
	for _, corpus := range []string{"generated", "public"} {
		folder := testenv.Shared(t, "icechunk", corpus)
		var manifest struct {
			Datasets map[string]struct {
				listedSnapshot
				Refs   map[string]string
				Others map[string]listedSnapshot `json:"other_snapshots"`
			}
		}
		testenv.Check(t, json.Unmarshal(testenv.Must(os.ReadFile(folder+"/manifest.json")), &manifest))
		if len(manifest.Datasets) != len(testenv.Must(filepath.Glob(folder+"/*.icechunk"))) {
			t.Fatal("the manifest leaves out some repositories")
		}
		web, options := startServer(t, folder), remote.Options{Endpoint: startServer(t, folder+"/buckets").url}
		for name, want := range manifest.Datasets {
			t.Run(name, func(t *testing.T) {
				for _, location := range []string{folder + "/" + name, web.url + "/" + name} {
					want.check(t, name, open(t, location, "", options))
					for ref, snapshot := range want.Refs {
						_, bare, _ := strings.Cut(ref, ":")
						for _, spelled := range []string{ref, bare, snapshot, strings.ToLower(snapshot)} {
							if got := open(t, location, spelled, options).Snapshot; got != snapshot {
								t.Errorf("%q leads to %s, want %s", spelled, got, snapshot)
							}
						}
					}
					for snapshot, other := range want.Others {
						other.check(t, name, open(t, location, snapshot, options))
					}
				}
			})
		}
	}
}

func (l listedSnapshot) check(t *testing.T, name string, r *Repository) {
	arrays := arraysOf(t, r)
	if len(arrays) != len(l.Arrays) {
		t.Errorf("found %d arrays, want %d", len(arrays), len(l.Arrays))
	}
	for path, want := range l.Arrays {
		if path == "" {
			path = strings.TrimSuffix(name, ".icechunk")
		}
		a := arrays[path]
		if a == nil {
			t.Fatalf("%s is missing", path)
		}
		if !slices.Equal(a.Shape(), want.Shape) || a.DType.String() != want.DType || want.Dims != nil && !slices.Equal(a.Dims, want.Dims) {
			t.Errorf("%s is %v %s %q, want %v %s %q", path, a.Shape(), a.DType, a.Dims, want.Shape, want.DType, want.Dims)
		}
		if a.DType.Kind == array.Text {
			if got, err := a.ReadText(t.Context()); !slices.Equal(got, want.Values) {
				t.Errorf("%s: got %q and %v, want %q", path, got, err, want.Values)
			}
		} else if cells, err := a.ReadAll(t.Context()); want.MustFail != "" {
			if testenv.WantError(t, err, "s3://fixtures/ocean/day", "has changed"); !errors.Is(err, store.ErrChanged) {
				t.Errorf("%s: %v is no change", path, err)
			}
		} else if got := fmt.Sprintf("%x", sha256.Sum256(cells)); err != nil || got != want.SHA256 {
			t.Errorf("%s: got the digest %s and %v, want %s", path, got, err, want.SHA256)
		}
	}
}

func TestAnUnknownOrDeletedRefIsRefusedWithThoseThatExist(t *testing.T) {
	for _, name := range []string{"v1_history.icechunk", "v2_history.icechunk"} {
		location := testenv.Shared(t, "icechunk", "generated", name)
		for _, ref := range []string{"gone", "Main", "../tag.first", "tag:main", "branch:first", "a\x00b"} {
			_, err := tryOpen(t, location, ref, remote.Options{})
			testenv.WantError(t, err, name, "--ref", `branches are ["main" "try it"]; its tags are ["first"]`)
		}
		_, err := tryOpen(t, location, "ZZZZZZZZZZZZZZZZZZZ0", remote.Options{})
		testenv.WantError(t, err, "snapshots/ZZZZZZZZZZZZZZZZZZZ0", "does not exist")
	}
}
