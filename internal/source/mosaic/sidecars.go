package mosaic

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/internal/source/raster"
	"github.com/halofs/halofs/internal/source/tiff"
	"github.com/halofs/halofs/internal/store/anywhere"
	"github.com/halofs/halofs/internal/store/remote"
)

// A sidecar is a file beside a TIFF that changes what GDAL makes of it.
type sidecar struct {
	// ending follows the TIFF's name without its extension. In it, * is that extension.
	ending string
	// places says that it counts only for an image with no transform.
	places bool
	obey   func(o *opener, ctx context.Context, r *raster.Raster, file ranged.File) error
}

// sidecars is in the order in which they count.
var sidecars = []sidecar{
	{"*.aux.xml", false, (*opener).obeyAuxXML}, {"*.msk", false, (*opener).obeyMask},
	{"*.aux", false, (*opener).refuseErdas}, {".aux", false, (*opener).refuseErdas},
	{".tab", true, (*opener).refuseTab}, {".tfw", true, (*opener).obeyWorld}, {"*w", true, (*opener).obeyWorld}, {".wld", true, (*opener).obeyWorld},
}

var sidecarName = regexp.MustCompile(`(?i)\.(aux\.xml|aux|msk|ovr|tfw|tiff?w|wld|prj)$`)

// obeySidecars changes a TIFF's description. A VRT states its own, and of a tile's only the nodata counts, for blocks that are left out.
func (o *opener) obeySidecars(ctx context.Context, location string, r *raster.Raster, inVRT bool) error {
	address, query := splitQuery(location)
	extension := path.Ext(address)
	if remote.IsURL(location) && !strings.HasPrefix(strings.ToLower(extension), ".tif") {
		return nil // A service may give the same file for any name.
	}
	wanted, beside := sidecars[:1], listing(nil)
	if !inVRT {
		wanted, beside = sidecars, o.folder.of(ctx, location)
	}
	names, files := make([]string, len(wanted)), make([]ranged.File, len(wanted))
	var requests errgroup.Group
	for i, s := range wanted {
		names[i] = beside.find(strings.TrimSuffix(address, extension) + strings.Replace(s.ending, "*", extension, 1))
		if names[i] == "" || s.places && r.Transform != nil {
			continue
		}
		names[i] += query
		requests.Go(func() error {
			file, err := o.Opener.Open(ctx, names[i])
			switch {
			case err == nil:
				files[i] = file
			// A bucket that may not be listed denies absent keys, and a signed URL opens only its own.
			case !errors.Is(err, fs.ErrNotExist) && (beside != nil || !remote.IsURL(location) || !errors.Is(err, fs.ErrPermission)):
				return fmt.Errorf("%s: %w", remote.Redact(names[i]), err)
			}
			return nil
		})
	}
	if err := requests.Wait(); err != nil {
		return err
	}
	for i, s := range wanted {
		if files[i] == nil || s.places && r.Transform != nil {
			continue
		}
		if head, err := ranged.Head(ctx, files[i]); err == nil && (len(bytes.TrimSpace(head)) == 0 || ranged.IsWebPage(head)) {
			continue // Some web servers give a page for any name.
		}
		if err := s.obey(o, ctx, r, files[i]); err != nil {
			return fmt.Errorf("%s: %w", remote.Redact(names[i]), err)
		}
		o.addFile(names[i])
	}
	return nil
}

func readXML(ctx context.Context, file ranged.File, root string) (*raster.Element, error) {
	if file.Size() > raster.MaxXMLBytes {
		return nil, fmt.Errorf("the file is past the limit of %d MiB for XML", raster.MaxXMLBytes>>20)
	}
	text, err := ranged.Read(ctx, file, 0, uint64(file.Size()))
	if err != nil {
		return nil, err
	}
	document, err := raster.ParseXML(text)
	if err == nil && !document.Is(root) {
		err = fmt.Errorf("it is no %s", root)
	}
	return document, err
}

func (*opener) obeyAuxXML(ctx context.Context, r *raster.Raster, file ranged.File) error {
	document, err := readXML(ctx, file, "PAMDataset")
	if err != nil {
		return err
	}
	return describe(r, document)
}

func describe(r *raster.Raster, document *raster.Element) (err error) {
	for _, band := range document.All("PAMRasterBand") {
		if number, _ := strconv.Atoi(band.Attr("band")); 1 <= number && number <= len(r.Bands) {
			err = cmp.Or(err, r.DescribeBand(number-1, band))
		}
	}
	return cmp.Or(err, r.Describe(document))
}

func (o *opener) obeyMask(ctx context.Context, r *raster.Raster, file ranged.File) error {
	if r.Mask != nil {
		return nil // GDAL prefers the TIFF's own.
	}
	mask, err := tiff.Open(ctx, file, o.shared)
	if err != nil {
		return err
	}
	return r.SetMask(mask.Named("its .msk file"))
}

const maxWorldBytes = 4 << 10

// obeyWorld reads a world file, which gives the centre of the first cell.
func (*opener) obeyWorld(ctx context.Context, r *raster.Raster, file ranged.File) error {
	text, err := ranged.Read(ctx, file, 0, uint64(min(file.Size(), maxWorldBytes)))
	if err != nil {
		return err
	}
	fields := strings.Fields(strings.TrimPrefix(string(text), "\ufeff"))
	n, err := raster.ParseSix(fields[:min(len(fields), 6)])
	if err == nil {
		r.Transform, r.ControlPoints = &[6]float64{n[4], n[0], n[2], n[5], n[1], n[3]}, false
		raster.CentresToCorners(r.Transform)
	}
	return err
}

func (*opener) refuseErdas(ctx context.Context, _ *raster.Raster, file ranged.File) error {
	if head, err := ranged.Head(ctx, file); !bytes.HasPrefix(head, []byte("EHFA_HEADER_TAG")) {
		return err // Other programs, such as LaTeX, write .aux files too.
	}
	return raster.Unsupported("an Erdas .aux file, which may set nodata and placing,")
}

func (*opener) refuseTab(context.Context, *raster.Raster, ranged.File) error {
	return raster.Unsupported("placing by a MapInfo .tab file")
}

// listings saves asking for each sidecar of each tile, and finds them in any case, as GDAL does.
type listings struct {
	from    *anywhere.Opener
	prefix  string   // of the names of all the tiles
	folders sync.Map // func() listing, by folder
}

// listing is a folder's files by their names in lower case. It is nil if the folder cannot be listed.
type listing map[string]string

func newListings(from *anywhere.Opener, locations []string) *listings {
	stems := make([]string, len(locations))
	for i, location := range locations {
		stems[i] = strings.TrimSuffix(path.Base(location), path.Ext(location))
	}
	prefix, last := []rune(slices.Min(stems)), slices.Max(stems)
	for !strings.HasPrefix(last, string(prefix)) {
		prefix = prefix[:len(prefix)-1]
	}
	return &listings{from: from, prefix: string(prefix)}
}

func (l *listings) of(ctx context.Context, location string) listing {
	if _, query := splitQuery(location); query != "" {
		return nil
	}
	folder, _ := path.Split(location)
	list, _ := l.folders.LoadOrStore(folder, sync.OnceValue(func() listing {
		files, _ := l.from.Glob(ctx, anywhere.Escape(folder+l.prefix)+"*", func(string) bool { return true })
		found := listing{}
		for _, file := range files {
			found[strings.ToLower(path.Base(file))] = folder + path.Base(file)
		}
		return found
	}))
	if found := list.(func() listing)(); found.find(location) != "" {
		return found
	}
	return nil
}

// find gives a file's location as it is spelled, or "" if it is known not to exist.
func (l listing) find(location string) string {
	if l == nil {
		return location
	}
	return l[strings.ToLower(path.Base(location))]
}
