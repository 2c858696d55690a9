package kerchunk

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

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

// resolve checks a target's location, and makes a path absolute.
func (s *Store) resolve(ctx context.Context, client *remote.Client, t *target) (err error) {
	t.location = strings.TrimPrefix(t.location, "file://")
	switch {
	case t.isRemote():
		_, err = client.Open(ctx, t.location) // This asks the server nothing.
	case s.self.isRemote():
		return fmt.Errorf("references from a URL may not point at a local file, such as %q", withoutQuery(t.location))
	case !filepath.IsAbs(t.location):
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
