package cellgrid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
)

// Axis is a dimension that some convention marks as a cell axis.
type Axis struct {
	Dim   string
	Grid  *Description // nil if Err says why there is none
	Err   error
	Parts []string // the arrays that define the grid

	listing string // the part that lists ids, ranges or compacted ids
}

type recogniser struct {
	group          *cf.Group
	xdggs          []*array.Array // cell_ids first
	mappings       []*array.Array
	healpixIndexes []*array.Array
}

// Recognise gives the cell axis of each array that has one, by the array's name.
// It marks the parts of their grids as no data. Dimensions must have names, each of one length.
func Recognise(ctx context.Context, group *cf.Group) map[string]*Axis {
	r := &recogniser{group: group}
	for _, a := range group.Arrays {
		switch {
		case isXdggs(a) && a.Name == "cell_ids":
			r.xdggs = slices.Insert(r.xdggs, 0, a)
		case isXdggs(a):
			r.xdggs = append(r.xdggs, a)
		case strings.EqualFold(a.Attrs.Text("grid_mapping_name"), HEALPix):
			r.mappings = append(r.mappings, a)
		}
		if IsHEALPixIndex(a.Attrs) && len(a.Dims) == 1 {
			r.healpixIndexes = append(r.healpixIndexes, a)
		}
	}
	meshes := r.meshes()
	axes, described := map[string]*Axis{}, map[claim]*Axis{}
	for _, a := range group.Arrays {
		if claims := r.claims(a); len(claims) > 0 {
			c := merge(claims)
			if described[c] == nil {
				described[c] = r.describe(ctx, c, a.Chunks[slices.Index(a.Dims, c.dim)].Len())
			}
			axes[a.Name] = described[c]
		} else if i := slices.IndexFunc(meshes, func(mesh *Axis) bool { return slices.Contains(a.Dims, mesh.Dim) }); i >= 0 {
			axes[a.Name] = meshes[i]
		}
	}
	for _, axis := range axes {
		for _, name := range axis.Parts {
			group.MarkDescriptive(name)
		}
	}
	return axes
}

// IsHEALPixIndex reports whether an array lists the ids of a HEALPix grid mapping, as CF has it.
func IsHEALPixIndex(attrs array.Attrs) bool { return cf.StandardName(attrs) == "healpix_index" }

// claims lists what each convention says of one array.
func (r *recogniser) claims(a *array.Array) []claim {
	var claims []claim
	dggs := object(a.Attrs, "dggs")
	if dggs == nil {
		dggs = object(r.group.Attrs, "dggs")
	}
	if c := zarrClaim(dggs); slices.Contains(a.Dims, c.dim) {
		claims = append(claims, c)
	}
	own := slices.IndexFunc(r.xdggs, func(ids *array.Array) bool { return len(claims) > 0 && ids.Name == claims[0].ids })
	along := slices.IndexFunc(r.xdggs, func(ids *array.Array) bool { return len(ids.Dims) == 1 && slices.Contains(a.Dims, ids.Dims[0]) })
	switch {
	case own >= 0:
		claims = append(claims, xdggsClaim(r.xdggs[own], claims[0].dim))
	case along >= 0:
		if len(claims) > 0 && r.group.Array(claims[0].ids) == nil { // A copy of part of a store lists its own cells.
			claims[0].ids, claims[0].compression = "", ""
		}
		claims = append(claims, xdggsClaim(r.xdggs[along], r.xdggs[along].Dims[0]))
	}
	if len(r.mappings) > 0 {
		// A grid_mapping attribute may name nothing, so a lone mapping serves every array.
		i := slices.IndexFunc(r.mappings, func(m *array.Array) bool { return slices.Contains(cf.GridMappingNames(a.Attrs), m.Name) })
		if c, ok := r.mappingClaim(r.mappings[max(i, 0)], a); ok && (i >= 0 || len(r.mappings) == 1) {
			claims = append(claims, c)
		}
	}
	return claims
}

func (r *recogniser) describe(ctx context.Context, c claim, length int) *Axis {
	axis := &Axis{Dim: c.dim, listing: c.ids}
	axis.Parts = slices.DeleteFunc([]string{c.ids, c.mapping}, func(name string) bool { return r.group.Array(name) == nil })
	d := &Description{Name: c.name, Convention: c.convention, Dim: c.dim, Len: length, Level: c.level}
	err := d.take(c)
	if err == nil {
		err = r.listCells(ctx, d, c)
	}
	if err != nil {
		axis.Err = fmt.Errorf("cell axis %s: %w", c.dim, err)
	} else {
		axis.Grid = d
	}
	return axis
}

// take checks a claim's grid and copies it.
func (d *Description) take(c claim) error {
	maxLevel, known := maxLevels[c.name]
	if c.name == HEALPix {
		if d.Scheme = cmp.Or(c.scheme, Nested); c.compression == "compacted" && d.Scheme == "zuniq" {
			d.Scheme = Nested
		}
	}
	switch {
	case !known:
		return fmt.Errorf("grid %q is not supported; known: healpix, h3, igeo7, s2", c.name)
	case c.problem != "":
		return errors.New(c.problem)
	case d.Scheme == "nuniq" || d.Scheme == "zuniq":
		return fmt.Errorf("%s ids may be of mixed levels, which have no halos", d.Scheme)
	case c.name == HEALPix && d.Scheme != Nested && d.Scheme != Ring:
		return fmt.Errorf("HEALPix order %q is neither nested nor ring", d.Scheme)
	case c.level < 0:
		return fmt.Errorf("%s gives no level, so the cells may be of mixed levels, which have no halos", c.convention)
	case c.level > maxLevel:
		return fmt.Errorf("%s has levels 0 to %d, not %d", c.name, maxLevel, c.level)
	}
	d.Flattening = c.place.flattening
	switch {
	case c.name == IGEO7:
		d.VertexLon, d.VertexLat = 11.25, 58.28252559
		if c.place.hasLon {
			d.VertexLon, d.options = c.place.lon, d.options.With("igeo7_dggs_vert0_lon", c.place.lon)
		}
		if c.place.hasLat {
			d.VertexLat, d.options = c.place.lat, d.options.With("igeo7_dggs_vert0_lat", c.place.lat)
		}
		if d.Flattening != 0 {
			d.options = d.options.With("igeo7_wgs84_geodetic_conversion", "true")
		}
	case d.Flattening == wgs84Flattening:
		d.options = d.options.With("ellipsoid", "WGS84")
	case d.Flattening != 0:
		d.options = d.options.With("ellipsoid", fmt.Sprintf(`{"inverse_flattening": %v}`, 1/d.Flattening))
	}
	return nil
}

// missing says why an array that the metadata names is not there.
func (r *recogniser) missing(name string) error {
	if err := r.group.Refusal(name); err != nil {
		return fmt.Errorf("%s cannot be read: %w", name, err)
	}
	return fmt.Errorf("the metadata names %q, which is not in the source", name)
}
