// Package remote reads objects over HTTP(S), from S3 and from public Google
// Cloud Storage. All three share one request path, which retries what may pass
// and reports a key as absent only when the server definitely says so.
//
// No error or name from this package holds a secret: URLs are shown redacted,
// and of a server's complaint only the status and the error code are repeated.
package remote

import (
	"context"
	"fmt"
	"time"

	"github.com/halofs/halofs/internal/store"
)

// The values of Options that are not set.
const (
	DefaultTimeout   = time.Minute
	DefaultCacheSize = 20 << 30
)

// Options say how to reach a source. The zero value follows the environment.
type Options struct {
	Traffic *store.Traffic
	// Endpoint is the server behind s3:// URLs, in place of the environment's or Amazon's.
	Endpoint string
	// Profile names a profile in AWS's configuration files, in place of $AWS_PROFILE.
	Profile string
	// Anonymous sends no credentials even if there are some.
	Anonymous bool
	// InstanceRole allows asking the machine's or the container's metadata service for credentials.
	InstanceRole bool
	// RequesterPays accepts the charges of an S3 bucket whose readers pay.
	RequesterPays bool
	// DeniedIsAbsent takes a Zarr chunk that is denied for an absent one, as a bucket that cannot be listed needs.
	DeniedIsAbsent bool
	// Cache is a folder in which what is fetched is kept, up to CacheSize bytes, for this and later processes.
	Cache     string
	CacheSize int64
	// Timeout is how long a failing request is tried again. One attempt is
	// given up after a third of it without progress.
	Timeout time.Duration
}

// Open returns the store below an http://, https://, s3:// or gs:// URL. It asks the store nothing yet.
//
// A server reports the keys of a store that was removed as not found too. To
// tell the two apart, package snapshot then looks for the array's metadata.
func (c *Client) Open(ctx context.Context, location string) (store.Store, error) {
	root, err := c.locate(ctx, location)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Redact(location), err)
	}
	return &folder{client: c, root: root, name: Redact(location)}, nil
}

// folder is the store of the objects below one URL.
type folder struct {
	client *Client
	root   place
	name   string
}

func (f *folder) Get(ctx context.Context, key string, span store.Request) (store.Object, error) {
	if err := store.CheckKey(key); err != nil {
		return store.Object{}, err
	}
	return f.client.get(ctx, f.root.below(key), span)
}

func (f *folder) Traits() store.Traits {
	_, isBucket := f.root.service.(*bucket)
	return store.Traits{Remote: true, Listable: isBucket, DeniedIsAbsent: f.client.options.DeniedIsAbsent}
}

func (f *folder) String() string { return f.name }

func (f *folder) Close() error { return f.client.Close() }
