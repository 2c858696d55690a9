// Package anywhere reaches the files of one source by their locations, which are paths or URLs.
package anywhere

import (
	"context"
	"errors"
	"sync"

	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/internal/store/snapshot"
)

// Opener is what the files of a source share: descriptors, connections, and the moment to keep to.
type Opener struct {
	Snapshot *snapshot.Snapshot
	Client   *remote.Client
	disk     store.Store
	files    sync.Map // *snapshot.File by location
}

// New contacts nothing yet.
func New(options remote.Options) *Opener {
	return &Opener{Snapshot: snapshot.New(), Client: remote.NewClient(options), disk: store.Disk(options.Traffic)}
}

// Holder is the store in which a location is a key.
func (o *Opener) Holder(location string) store.Getter {
	if remote.IsURL(location) {
		return o.Client
	}
	return o.disk
}

// Open keeps to the version that a file has now, or had when it was first opened or matched. The file is a
// ranged.File, and needs no closing. One that is missing gives fs.ErrNotExist. Errors do not name the file.
func (o *Opener) Open(ctx context.Context, location string) (*snapshot.File, error) {
	known, ok := o.files.Load(location)
	if !ok {
		file, err := o.Snapshot.OpenFile(ctx, o.Holder(location), location)
		if err != nil {
			return nil, err
		}
		if file.Size() < 0 {
			return nil, errors.New("the server does not say how long the file is, so it cannot be read by ranges: download it")
		}
		known, _ = o.files.LoadOrStore(location, file)
	}
	return known.(*snapshot.File), nil
}

// Close ends the work in the background, and drops descriptors and connections.
func (o *Opener) Close() error {
	o.Snapshot.Close()
	return errors.Join(o.Client.Close(), o.disk.Close())
}
