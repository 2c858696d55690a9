// Package mosaic opens a raster as GDAL does: a TIFF with the files beside it, a VRT, or tiles that
// gdalbuildvrt would join. It only ever copies cells, and refuses whatever would need resampling.
package mosaic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/internal/source/raster"
	"github.com/halofs/halofs/internal/source/tiff"
	"github.com/halofs/halofs/internal/store/anywhere"
	"github.com/halofs/halofs/internal/store/remote"
)

const (
	maxSide = 1 << 25 // the most values that a raster's coordinate may have
	// maxPieces counts each use of a file, and all that a VRT holds each time that another uses it.
	maxPieces = 1 << 20
	maxDepth  = 8 // of VRTs in VRTs

	concurrentFiles = 32
)

// Options adjusts Open.
type Options struct {
	Stored bool // as in raster.Source
	// Progress is called after each of several tiles is opened, never by two goroutines at once. It may be nil.
	Progress func(done, total int)
}

// Source is an open raster.
type Source struct {
	raster.Source
	Files  []string // the local files that it reads, besides those that Open was given
	Remote bool     // some of its files are on servers
}

// opener holds what the files of one raster share.
type opener struct {
	*anywhere.Opener
	shared *tiff.Shared
	folder *listings
	images map[imageKey]*image
	tiles  map[string]*lazyTile
	pieces int // in all VRTs

	mu    sync.Mutex // guards the rest
	files []string
}

type imageKey struct {
	location string
	inVRT    bool
}

// image is an open TIFF or VRT.
type image struct {
	*raster.Raster
	others []raster.Image
	pieces int // against maxPieces
}

// Open opens one TIFF or VRT, or joins several, at paths or URLs. It reads no cells.
func Open(ctx context.Context, from *anywhere.Opener, locations []string, options Options) (*Source, error) {
	if tiles := slices.DeleteFunc(slices.Clone(locations), sidecarName.MatchString); len(tiles) > 0 {
		locations = tiles // A glob such as *.tif* matches those too.
	}
	o := &opener{Opener: from, shared: tiff.NewShared(), folder: newListings(from, locations), images: map[imageKey]*image{}, tiles: map[string]*lazyTile{}}
	images, err := o.openAll(ctx, locations, nil, options.Progress)
	if err != nil {
		return nil, err
	}
	s := &Source{Source: raster.Source{Root: images[0].Raster, Others: images[0].others, Stored: options.Stored}}
	if len(images) > 1 {
		s.Others = nil
		if s.Root, err = join(locations, images); err != nil {
			return nil, err
		}
	}
	if shape := s.Root.Shape(); max(shape[1], shape[2]) > maxSide {
		return nil, fmt.Errorf("%s: %w", remote.Redact(locations[0]), errTooLarge)
	}
	o.noteLazyTiles()
	o.mu.Lock()
	defer o.mu.Unlock()
	slices.Sort(o.files)
	s.Remote = slices.ContainsFunc(o.files, remote.IsURL)
	s.Files = slices.DeleteFunc(slices.Clone(slices.Compact(o.files)), remote.IsURL)
	o.images, o.tiles, o.folder = nil, nil, nil
	return s, nil
}

var errTooLarge = fmt.Errorf("the raster is past the limit of %d cells along a side", maxSide)

func (o *opener) addFile(location string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.files = append(o.files, location)
}

// openAll opens the TIFFs side by side, and then the VRTs in turn. parents is the VRTs that led here.
func (o *opener) openAll(ctx context.Context, locations, parents []string, progress func(done, total int)) ([]*image, error) {
	inVRT := parents != nil
	images, documents, failures := make([]*image, len(locations)), make([]ranged.File, len(locations)), make([]error, len(locations))
	var counting sync.Mutex
	done := 0
	workers, stopped := errgroup.WithContext(ctx)
	workers.SetLimit(concurrentFiles)
	for i, location := range locations {
		if images[i] = o.images[imageKey{location, inVRT}]; images[i] != nil || stopped.Err() != nil {
			continue
		}
		workers.Go(func() error {
			images[i], documents[i], failures[i] = o.openOne(ctx, location, inVRT, len(locations) == 1)
			counting.Lock()
			defer counting.Unlock()
			if done++; progress != nil && len(locations) > 1 {
				progress(done, len(locations))
			}
			return failures[i]
		})
	}
	_ = workers.Wait() // The first file that fails is named, however the workers ran.
	for i, location := range locations {
		err := cmp.Or(failures[i], ctx.Err())
		if err == nil && documents[i] != nil {
			images[i], err = o.openVRT(ctx, location, documents[i], parents)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", remote.Redact(location), err)
		}
		if o.images[imageKey{location, inVRT}] = images[i]; inVRT {
			o.addFile(location)
		}
	}
	return images, nil
}

// openOne opens a TIFF, or gives the file of a VRT.
func (o *opener) openOne(ctx context.Context, location string, inVRT, alone bool) (*image, ranged.File, error) {
	file, err := o.Opener.Open(ctx, location)
	if err != nil {
		return nil, nil, err
	}
	opened, err := o.openTIFF(ctx, location, file, inVRT)
	if !errors.Is(err, tiff.ErrNotTIFF) {
		if err == nil && (inVRT || !alone) {
			opened.others = nil
		}
		return opened, nil, err
	}
	head, err := ranged.Head(ctx, file)
	if err == nil && !IsVRT(head) {
		err = errNeither
	}
	return nil, file, err
}

var errNeither = errors.New("it is no TIFF or VRT: convert it with `gdal_translate -of COG -co COMPRESS=DEFLATE IN OUT.tif`")

func (o *opener) openTIFF(ctx context.Context, location string, file ranged.File, inVRT bool) (*image, error) {
	opened, err := tiff.Open(ctx, file, o.shared)
	if err == nil {
		err = o.obeySidecars(ctx, location, opened.Raster, inVRT)
	}
	if err != nil {
		return nil, err
	}
	name := remote.Redact(location)
	for i, other := range opened.Others {
		opened.Others[i].Open = func() (*raster.Raster, error) {
			r, err := other.Open()
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", name, other.Name, err)
			}
			return r.Named(name), nil
		}
	}
	return &image{Raster: opened.Named(name), others: opened.Others, pieces: 1}, nil
}
