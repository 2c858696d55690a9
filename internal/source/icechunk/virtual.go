package icechunk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/halofs/halofs/internal/bytelru"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/anywhere"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/internal/store/snapshot"
)

const keptTargetBytes = 16 << 20

// A target is a file that virtual chunks lie in, as a manifest gives it. It has one checksum or none.
type target struct {
	location string
	etag     string
	modified int64 // the second after which it must not have been modified, or 0
}

func (t target) hasChecksum() bool { return t.etag != "" || t.modified != 0 }

// targets reads virtual chunks.
type targets struct {
	opener     *anywhere.Opener
	repository string // its path or URL
	containers []container
	files      *bytelru.Cache[target, *targetFile]
}

// A targetFile is held to the first version of it that passed the checksum.
type targetFile struct {
	*snapshot.File
	location string // as the opener takes it
	endpoint string // the server that the repository chose, which gets no credentials, or ""
}

func newTargets(opener *anywhere.Opener, repository string, containers []container) *targets {
	slices.SortStableFunc(containers, func(a, b container) int { return len(b.prefix) - len(a.prefix) })
	size := func(f *targetFile) int { return 2*len(f.location) + 2*entryOverhead }
	return &targets{opener, repository, containers, bytelru.New[target](keptTargetBytes, size)}
}

func (ts *targets) get(ctx context.Context, t target, span store.Request) (store.Object, error) {
	f, err := ts.files.Load(t, func() (*targetFile, error) { return ts.open(ctx, t) })
	if err != nil {
		return store.Object{}, err
	}
	object, err := f.Get(ctx, span)
	switch {
	case err == nil:
		return object, nil
	case errors.Is(err, fs.ErrNotExist):
		return object, fmt.Errorf("%.300s, which the repository names, does not exist", remote.Redact(f.location))
	case errors.Is(err, fs.ErrPermission) && f.endpoint != "":
		err = option.Errorf("%w: the repository chose this server, so it got no credentials; to send yours, give --endpoint %.300s", fs.ErrPermission, remote.Redact(f.endpoint))
	}
	return object, fmt.Errorf("%.300s: %w", remote.Redact(f.location), err)
}

// open asks no server.
func (ts *targets) open(ctx context.Context, t target) (_ *targetFile, err error) {
	f := &targetFile{}
	if f.location, f.endpoint, err = ts.locate(ctx, t.location); err != nil {
		return nil, err
	}
	if f.location, err = ts.opener.Reference(ctx, ts.repository, f.location); err != nil {
		return nil, err
	}
	var check func(store.Info) error
	if t.hasChecksum() {
		check = func(info store.Info) error { return t.check(f.location, info) }
	}
	f.File = ts.opener.Snapshot.LateFile(ts.opener.Holder(f.location), f.location, check)
	return f, nil
}

// locate spells a location as halofs does, where only the URL of a web server has escapes.
//
// An endpoint of the user's own serves every S3 bucket. One that the repository names is
// a stranger's choice, and so is read as any other web server is: with no credentials.
func (ts *targets) locate(ctx context.Context, location string) (_, endpoint string, err error) {
	if relative, ok := strings.CutPrefix(location, "vcc://"); ok {
		name, rest, _ := strings.Cut(relative, "/")
		i := slices.IndexFunc(ts.containers, func(c container) bool { return c.name == name })
		if i < 0 || name == "" {
			return "", "", fmt.Errorf("the repository's configuration has no virtual chunk container named %.80q", name)
		}
		location = ts.containers[i].prefix + rest
	}
	if end := strings.IndexAny(location, "?#"); end >= 0 {
		location = location[:end]
	}
	scheme, rest, isURL := strings.Cut(location, "://")
	if unescaped, err := url.PathUnescape(rest); err == nil {
		rest = unescaped
	}
	switch scheme = strings.ToLower(scheme); {
	case !isURL || scheme == "file" && !path.IsAbs(rest):
		return "", "", fmt.Errorf("the location %.300q is no URL of a file", location)
	case scheme == "file":
		return path.Clean(rest), "", nil
	case scheme == "gs" || scheme == "gcs":
		return "gs://" + rest, "", nil
	case scheme != "s3" && scheme != "tigris":
		return location, "", nil
	}
	i := slices.IndexFunc(ts.containers, func(c container) bool {
		return strings.HasPrefix(location, c.prefix) || strings.HasPrefix(scheme+"://"+rest, c.prefix)
	})
	if i < 0 || ts.containers[i].endpoint == "" || ts.opener.Client.HasEndpoint(ctx) {
		return "s3://" + rest, "", nil
	}
	endpoint = ts.containers[i].endpoint
	location, err = remote.PublicURL(endpoint, rest)
	return location, endpoint, err
}

// A staleError is a checksum that does not hold.
type staleError string

func (e staleError) Error() string {
	return "it has changed since the repository's references to it were made: " + string(e)
}

func (staleError) Is(other error) bool { return other == store.ErrChanged }

// check compares a file's version with the checksum.
func (t target) check(location string, now store.Info) error {
	if !remote.IsURL(location) {
		// A store dates a local file by its last change of status, which chmod moves. Icechunk makes up an ETag for it.
		stat, err := os.Stat(location)
		if err != nil {
			return err
		}
		now.Written = stat.ModTime()
		now.ETag = fmt.Sprintf("%x-%x-%x", stat.Sys().(*syscall.Stat_t).Ino, stat.ModTime().UnixMicro(), stat.Size())
	}
	switch has, wanted := remote.BareTag(now.ETag), remote.BareTag(t.etag); {
	case t.etag != "" && now.ETag == "":
		return errors.New("the server gives no ETag, so the repository's checksum cannot be checked")
	case t.etag != "" && has != wanted:
		return staleError(fmt.Sprintf("its ETag is %.80q, not %.80q", has, wanted))
	case t.etag != "":
		return nil
	case now.Written.IsZero():
		return errors.New("the server gives no date, so the repository's checksum cannot be checked")
	case now.Written.Unix() > t.modified:
		return staleError(fmt.Sprintf("it was modified at %s, after %s", now.Written.UTC().Format(time.RFC3339), time.Unix(t.modified, 0).UTC().Format(time.RFC3339)))
	}
	return nil
}
