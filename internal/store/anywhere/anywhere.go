// Package anywhere reaches the files of one source by their locations, which are paths or URLs.
package anywhere

import (
	"errors"

	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/internal/store/snapshot"
)

// Opener is what the files of a source share: descriptors, connections, and the moment to keep to.
type Opener struct {
	Snapshot *snapshot.Snapshot
	Client   *remote.Client
	disk     store.Store
}

// New contacts nothing yet.
func New(options remote.Options) *Opener {
	return &Opener{snapshot.New(), remote.NewClient(options), store.Disk(options.Traffic)}
}

// Holder is the store in which a location is a key.
func (o *Opener) Holder(location string) store.Getter {
	if remote.IsURL(location) {
		return o.Client
	}
	return o.disk
}

// Close ends the work in the background, and drops descriptors and connections.
func (o *Opener) Close() error {
	o.Snapshot.Close()
	return errors.Join(o.Client.Close(), o.disk.Close())
}
