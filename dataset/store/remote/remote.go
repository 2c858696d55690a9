// Package remote reads objects over HTTP(S), from S3 and from public Google
// Cloud Storage. All three share one request path, which retries what may pass
// and reports a key as absent only when the server definitely says so.
//
// No error or name from this package holds a secret: URLs are shown redacted,
// and of a server's complaint only the status and the error code are repeated.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/halofs/halofs/dataset/store"
)

// DefaultTimeout is the Timeout of Options that set none.
const DefaultTimeout = time.Minute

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
	// Timeout is how long a failing request is tried again. One attempt is
	// given up after a third of it without progress.
	Timeout time.Duration
}

// Open returns the store below an http://, https://, s3:// or gs:// URL. It asks the store nothing yet.
func Open(ctx context.Context, location string, options Options) (store.Store, error) {
	client := NewClient(options)
	root, err := client.locate(ctx, location)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Redact(location), err)
	}
	return &folder{client: client, root: root, name: Redact(location)}, nil
}

// folder is the store of the objects below one URL.
type folder struct {
	client *Client
	root   place
	name   string

	// A server answers "not found" for a store that was removed just as for an
	// absent chunk. The witness, the first object that was read, tells them apart.
	mu      sync.Mutex
	witness string
}

func (f *folder) Get(ctx context.Context, key string, span store.Span) (store.Object, error) {
	if !fs.ValidPath(key) {
		return store.Object{}, fmt.Errorf("key %q leads outside the store", key)
	}
	object, err := f.client.get(ctx, f.root.below(key), span)
	switch {
	case errors.Is(err, store.ErrNotFound):
		if gone := f.confirmPresent(ctx); gone != nil {
			err = gone
		}
	case err == nil && len(object.Data) > 0:
		f.mu.Lock()
		if f.witness == "" {
			f.witness = key
		}
		f.mu.Unlock()
	}
	if err != nil {
		return store.Object{}, fmt.Errorf("%s/%s: %w", f.name, key, err)
	}
	return object, nil
}

// confirmPresent fails unless the store is still there after now.
func (f *folder) confirmPresent(ctx context.Context) error {
	f.mu.Lock()
	witness := f.witness
	f.mu.Unlock()
	if witness == "" {
		return nil
	}
	_, err := f.client.get(ctx, f.root.below(witness), store.Part(0, 1))
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("the store %w: %s is gone too", store.ErrVanished, witness)
	}
	return err
}

func (f *folder) List(ctx context.Context, prefix string) ([]string, error) {
	if prefix != "" && !fs.ValidPath(prefix) {
		return nil, fmt.Errorf("key %q leads outside the store", prefix)
	}
	names, err := f.client.list(ctx, f.root.below(prefix))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return names, nil
}

func (f *folder) String() string { return f.name }

func (f *folder) Close() error {
	f.client.Close()
	return nil
}
