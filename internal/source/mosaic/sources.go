package mosaic

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/raster"
	"github.com/halofs/halofs/internal/source/tiff"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/internal/store/snapshot"
	"github.com/halofs/halofs/nd"
)

// This file finds and opens the files that a VRT names.

// A VRT with up to so many sources has them opened and checked with it. Those of a larger one wait for their first read.
const (
	eagerLocal  = 1024
	eagerRemote = 64
)

// openSources gives the pieces of a VRT, which is the last of parents, and what they count for against maxPieces.
func (o *opener) openSources(ctx context.Context, v *vrt, parents []string) (pieces []piece, weight int, err error) {
	locations, places := make([]string, len(v.sources)), map[string]int{}
	var eager []string
	for i, s := range v.sources {
		if locations[i], err = o.locate(ctx, parents[len(parents)-1], s); err != nil {
			return nil, 0, err
		}
		address, _ := splitQuery(locations[i])
		waits := s.stated != nil && strings.HasPrefix(strings.ToLower(path.Ext(address)), ".tif") &&
			(len(v.sources) > eagerLocal || len(v.sources) > eagerRemote && remote.IsURL(address))
		if _, listed := places[locations[i]]; !waits && !listed {
			places[locations[i]], eager = len(eager), append(eager, locations[i])
		}
	}
	images, err := o.openAll(ctx, eager, parents, nil)
	if err != nil {
		return nil, 0, err
	}
	measured := map[string]bool{}
	for i := range v.sources {
		s, name := &v.sources[i], remote.Redact(locations[i])
		var p piece
		if at, isOpen := places[locations[i]]; isOpen {
			if err := s.check(images[at].Raster, v.raster.DType); err != nil {
				return nil, 0, fmt.Errorf("%s: %w", name, err)
			}
			p = s.piece(v.shape, images[at].Chunks)
			p.read, p.measure, weight = images[at].Read, images[at].Measure, weight+images[at].pieces
		} else {
			p = s.piece(v.shape, append(nd.Grid{nd.Regular(s.from+len(s.clear), s.from+len(s.clear))}, s.stated...))
			tile := o.lazyTile(locations[i])
			p.read, p.measure, weight = tile.reader(s, v.raster), tile.measure, weight+1
		}
		if weight > maxPieces {
			return nil, 0, errTooManyPieces
		} else if p.box.Cells() > 0 {
			if measured[locations[i]] {
				p.measure = nil
			}
			pieces, measured[locations[i]] = append(pieces, p), true
		}
	}
	return pieces, weight + 1, nil
}

// lazyTile is a TIFF that is opened when it is first read.
type lazyTile struct {
	opener   *opener
	location string
	file     *snapshot.File

	mu     sync.Mutex
	opened *raster.Raster
}

func (o *opener) lazyTile(location string) *lazyTile {
	if o.tiles[location] == nil {
		o.tiles[location] = &lazyTile{opener: o, location: location, file: o.Snapshot.File(o.Holder(location), location)}
		// A VRT of the whole world may be used with only some of its tiles at hand.
		if _, err := os.Lstat(location); err == nil || remote.IsURL(location) {
			o.addFile(location)
		}
	}
	return o.tiles[location]
}

// noteLazyTiles has their versions noted, so that one that is replaced before its first read is not taken for the old one.
func (o *opener) noteLazyTiles() {
	var files []*snapshot.File
	for _, location := range slices.Sorted(maps.Keys(o.tiles)) {
		files = append(files, o.tiles[location].file)
	}
	if files != nil {
		o.Snapshot.NoteFiles(files)
	}
}

func (t *lazyTile) reader(s *source, mosaic *raster.Raster) func(context.Context, nd.Box, []byte) error {
	return func(ctx context.Context, box nd.Box, dst []byte) error {
		r, err := t.open(ctx)
		if err == nil {
			err = s.check(r, mosaic.DType)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", remote.Redact(t.location), err)
		}
		return r.Read(ctx, box, dst)
	}
}

func (t *lazyTile) measure(ctx context.Context, most int) (array.Storage, error) {
	r, err := t.open(ctx)
	if err != nil {
		return array.Storage{}, err
	}
	return r.Measure(ctx, most)
}

// sized gives a lazy tile its size, which a snapshot.File knows only if it was opened with the source.
type sized struct {
	*snapshot.File
	size int64
}

func (f *sized) Size() int64 { return f.size }

func (t *lazyTile) open(ctx context.Context) (*raster.Raster, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.opened != nil {
		return t.opened, nil
	}
	file := &sized{File: t.file}
	if err := t.file.Read(ctx, func(r *snapshot.Reader) error { file.size = max(r.Size, 0); return nil }); err != nil {
		return nil, err
	}
	opened, err := t.opener.openTIFF(ctx, t.location, file, true)
	if errors.Is(err, tiff.ErrNotTIFF) {
		return nil, errNeither
	} else if err != nil {
		return nil, err
	}
	t.opened = opened.Raster
	return t.opened, nil
}

// prefixes turns GDAL's names for files on servers into URLs.
var prefixes = map[string]string{
	"/vsis3/": "s3://", "/vsis3_streaming/": "s3://", "/vsigs/": "gs://", "/vsigs_streaming/": "gs://", "/vsicurl/": "", "/vsicurl_streaming/": "",
}

// subdataset matches GDAL's names such as NETCDF:"a.nc":sst and GTIFF_DIR:2:a.tif.
var subdataset = regexp.MustCompile(`^[A-Z][A-Z0-9_]+:.+:`)

// locate gives the path or the URL of a source of the VRT at self.
func (o *opener) locate(ctx context.Context, self string, s source) (string, error) {
	name := s.name
	for prefix, scheme := range prefixes {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			name = scheme + rest
		}
	}
	switch {
	case strings.HasPrefix(name, "/vsi") || strings.HasPrefix(s.name, "/vsi") && !remote.IsURL(name):
		return "", raster.Unsupported("the source %s, in one of GDAL's virtual file systems,", shown(name))
	case subdataset.MatchString(name) && !remote.IsURL(name):
		return "", raster.Unsupported("the source %s, which is a part of another file,", shown(name))
	case !s.relative || remote.IsURL(name) || path.IsAbs(name):
	case !remote.IsURL(self):
		name = filepath.Join(filepath.Dir(self), name)
	case isWeb(self):
		base, err := url.Parse(self)
		if err != nil {
			return "", errors.New("its URL is invalid")
		}
		name = base.ResolveReference(&url.URL{Path: name, RawQuery: base.RawQuery}).String()
	default:
		scheme, rest, _ := strings.Cut(self, "://")
		bucket, key, _ := strings.Cut(rest, "/")
		name = scheme + "://" + bucket + path.Join("/", path.Dir(key), name)
	}
	return o.Reference(ctx, self, name)
}

// canonical is a VRT's location, from which its relative names count. GDAL follows symbolic links for that.
func canonical(location string) string {
	if remote.IsURL(location) {
		return location
	}
	if actual, err := filepath.EvalSymlinks(location); err == nil {
		location = actual
	}
	location, _ = filepath.Abs(location)
	return location
}

func isWeb(location string) bool {
	return remote.IsURL(location) && strings.HasPrefix(strings.ToLower(location), "http")
}

// splitQuery takes the query, with its question mark, off a web address.
func splitQuery(location string) (address, query string) {
	if at := strings.IndexAny(location, "?#"); at >= 0 && isWeb(location) {
		return location[:at], location[at:]
	}
	return location, ""
}

// shown is a name from a VRT, without what may be a secret.
func shown(name string) string {
	name, _, _ = strings.Cut(name, "?")
	if _, address, ok := strings.Cut(name, "/http"); ok {
		name = "http" + address
	}
	return fmt.Sprintf("%.300q", remote.Redact(name))
}
