package anywhere

import (
	"context"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/halofs/halofs/internal/store/remote"
)

var special = regexp.MustCompile(`[*?[\\]`)

// Escape is the pattern that matches only a location itself.
func Escape(location string) string { return special.ReplaceAllString(location, `\$0`) }

// Inside is the pattern for everything that is directly in a folder.
func Inside(folder string) string { return Escape(strings.TrimRight(folder, "/")) + "/*" }

// Glob gives, in order, the locations that a pattern matches on a disk or in a bucket, and that keep accepts.
// As in a shell it leaves out hidden files, such as the ._ ones that macOS adds.
func (o *Opener) Glob(ctx context.Context, pattern string, keep func(location string) bool) (locations []string, err error) {
	unwanted := func(location string) bool { return isHidden(location) && !isHidden(pattern) || !keep(location) }
	if !remote.IsURL(pattern) {
		locations, err = filepath.Glob(pattern)
		return slices.DeleteFunc(locations, unwanted), err
	}
	matches, err := o.Client.Glob(ctx, pattern)
	for _, match := range matches {
		if unwanted(match.Location) {
			continue
		}
		locations = append(locations, match.Location)
		if _, known := o.files.Load(match.Location); !known && match.Version.Content != 0 {
			o.files.Store(match.Location, o.Snapshot.ListedFile(o.Client, match.Location, match.Info))
		}
	}
	return locations, err
}

func isHidden(location string) bool { return strings.HasPrefix(path.Base(location), ".") }
