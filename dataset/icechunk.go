package dataset

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/icechunk"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/store"
)

// openStore opens a folder as a Zarr store or an Icechunk repository. To spare a server's
// time it tries first what the name and the options suggest. After an error the folder is closed.
func (d *Dataset) openStore(ctx context.Context, location string, folder store.Store, err error) (src array.Source, _ error) {
	if err != nil {
		return nil, err
	}
	suggested := d.options.Ref != "" || strings.Contains(strings.ToLower(folder.String()), "icechunk")
	isRepository := suggested && icechunk.Is(ctx, folder)
	if !isRepository {
		src, err = zarr.OpenAt(ctx, folder, d.opener.Snapshot.Branch())
		isRepository = !suggested && (errors.Is(err, zarr.ErrNotZarr) || errors.Is(err, fs.ErrPermission)) && icechunk.Is(ctx, folder)
	}
	if isRepository {
		src, err = d.openRepository(ctx, location, folder)
	}
	if err != nil {
		_ = folder.Close()
	}
	return src, err
}

func (d *Dataset) openRepository(ctx context.Context, location string, folder store.Store) (array.Source, error) {
	ref, isGrid := d.options.Ref, len(d.sources) > 0
	if isGrid {
		ref = ""
	}
	repository, err := icechunk.Open(ctx, d.opener, folder, location, ref)
	if err != nil {
		return nil, err
	}
	d.Remote = d.Remote || repository.Remote
	if isGrid {
		return repository, nil
	}
	d.Snapshot = repository.Snapshot
	if !folder.Traits().Remote {
		d.Immutable = append(d.Immutable, location)
	}
	return repository, nil
}
