package kerchunk

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/store/anywhere"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/internal/store/snapshot"
)

// A target is a file that references point into.
type target struct {
	location string // a URL or, once resolved, an absolute path
	file     *snapshot.File
}

func (t *target) isRemote() bool { return remote.IsURL(t.location) }
func (t *target) String() string { return remote.Redact(t.location) }

// addSchemes completes the names that fsspec gives a bucket's files, which are only bucket/key.
// References that lie in a bucket have its scheme. For others, a guess could read a stranger's bucket for a folder that is away.
func (s *Store) addSchemes(scheme string) error {
	if scheme == "" && remote.IsBucketURL(s.self.location) {
		scheme, _, _ = strings.Cut(s.self.location, "://")
	}
	unplaced := 0
	for _, t := range s.refs.targets {
		top, _, nested := strings.Cut(t.location, "/")
		switch {
		case t.isRemote() || !nested || top == "" || top[0] == '.':
		case scheme != "":
			t.location = scheme + "://" + t.location
		case s.self.isRemote() || !exists(top) && !exists(filepath.Join(filepath.Dir(s.self.location), top)):
			unplaced++
		}
	}
	if unplaced > 0 && unplaced == len(s.refs.targets) {
		return option.Errorf("%q has no scheme, and is in no folder here: if it is in a bucket, give --remote-protocol with s3 or gs", withoutQuery(s.refs.targets[0].location))
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// resolve checks a target's location, and makes a path absolute.
func (s *Store) resolve(ctx context.Context, opener *anywhere.Opener, t *target) (err error) {
	t.location, err = opener.Reference(ctx, s.self.location, t.location)
	if err == nil && !t.isRemote() && !filepath.IsAbs(t.location) {
		t.location, err = resolveRelative(t.location, filepath.Dir(s.self.location))
	}
	return err
}

// withoutQuery hides the signature of what was meant as a relative URL.
func withoutQuery(location string) string {
	location, _, _ = strings.Cut(location, "?")
	return location
}

// resolveRelative looks beside the reference file, and in the current folder as
// Kerchunk does. Offsets fit one file only, so it does not choose between two.
func resolveRelative(name, referenceFolder string) (string, error) {
	beside := filepath.Join(referenceFolder, name)
	here, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	hereInfo, err := os.Stat(here)
	if err != nil {
		return beside, nil //nolint:nilerr // If it is not there either, reads say so.
	}
	if besideInfo, err := os.Stat(beside); err == nil && !os.SameFile(hereInfo, besideInfo) {
		return "", fmt.Errorf("the relative path %q could be %s or %s: start halofs in the references' folder, or write absolute paths", name, beside, here)
	}
	return here, nil
}
