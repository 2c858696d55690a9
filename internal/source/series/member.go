package series

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/calendar"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/cf/timeaxis"
)

// member is what the series keeps of one file: a few words for each variable, and its times.
type member struct {
	path, groupPath string
	source          array.Source
	groups          *lru.Cache[*member, *array.Group] // shared by the series
	entries         []entry
	refused         []array.Refusal
	statics         *statics
	nameKey         string // with Options.ByName
	// chosenTime is Options.TimeDim. adapt, if set, changes the group after it is read, and note tells of a dummy time that it drops.
	chosenTime string
	adapt      func(*array.Group)
	note       string

	time     *entry // what orders the files; nil in a file without time
	timeDim  string // which such a file may have too
	timeLen  int    // the file's levels, and 1 without timeDim
	unplaced error  // why its times give it no place
	times    *timeaxis.Axis
	// earliest and latest are the levels at which the instants first and last are.
	earliest, latest int
	first, last      calendar.Instant

	// Where files overlap, a member is those of a file's levels that come after the skipped ones and have times.
	skipped  int
	repeated []repetition
	levelAt  map[calendar.Instant]int
}

// with returns a member of the same file that has other entries, and that no set has used.
func (m *member) with(entries []entry) *member {
	other := *m
	other.entries, other.statics, other.repeated, other.levelAt = entries, new(statics), nil, nil
	if m.time != nil {
		other.time = other.entry(m.time.name)
	}
	return &other
}

// entry is one variable of one file.
type entry struct {
	*description
	fingerprint uint64 // of a static variable; 0 if it is too large to compare in every file
	cells       []byte // of a time variable
}

// A role says how a variable is joined.
type role int

const (
	static     role = iota // expected to be the same in every file, and given a time axis if not
	gridPart               // must be the same in every file
	alongTime              // concatenated
	timeValues             // the ordering time, other times and their bounds: held in memory, and given one origin
)

// description is what most files of a series say alike of a variable, so they share it.
type description struct {
	identity
	dims         []string
	shape, chunk []int
	encoding     packing.Encoding // with no other attributes than those of packing and the valid range
}

// identity is equal for equal descriptions.
type identity struct {
	name       string
	role       role
	timeAt     int    // the position of time in dims, or -1. There, shape is 0.
	places     bool   // it is a coordinate or its bounds, which files may round differently
	layout     string // dims, shape and chunk, spelled out
	packingKey packingKey
	rangesKey  string // equal for equal bounds on the values
	// Bounds have the units of the variable that they belong to, which is their owner.
	units, calendar, owner string
}

// packingKey is equal for cells that stand for their values in the same way.
type packingKey struct {
	dtype    array.DType
	attrs    string
	fromJSON bool
}

// encodingOf reads a scale that was typed as text. One that is no number is refused later.
func encodingOf(a *array.Array) packing.Encoding {
	attrs, _ := packing.WithNumbers(a.DType, append(pick(a.Attrs, packing.EncodingAttrs), pick(a.Attrs, packing.ValidAttrs)...))
	return packing.Of(a.WithAttrs(attrs))
}

func (d *description) isDimension() bool {
	return cf.IsDimension(&array.Array{Name: d.name, Dims: d.dims})
}

func (m *member) entry(name string) *entry {
	for i := range m.entries {
		if m.entries[i].name == name {
			return &m.entries[i]
		}
	}
	return nil
}

// group is the file's arrays, with those that they take from the groups above. Callers must not change it.
func (m *member) group(ctx context.Context) (*array.Group, error) {
	if group, ok := m.groups.Get(m); ok {
		return group, nil
	}
	var lineage []*array.Group
	at := ""
	for name := range strings.SplitSeq(strings.TrimSuffix("/"+m.groupPath, "/"), "/") {
		at = path.Join(at, name)
		group, err := m.source.Group(ctx, at)
		if err != nil {
			return nil, err
		}
		lineage = append(lineage, group)
	}
	group, err := timeaxis.WithTextTimes(ctx, cf.Inherit(lineage), m.chosenTime)
	if err != nil {
		return nil, err
	}
	if m.adapt != nil {
		m.adapt(group)
	}
	m.groups.Add(m, group)
	return group, nil
}

// array returns a copy of one array, for the caller to change.
func (m *member) array(ctx context.Context, name string) (*array.Array, error) {
	group, err := m.group(ctx)
	if err != nil {
		return nil, err
	}
	for _, a := range group.Arrays {
		if a.Name == name {
			own := *a
			return &own, nil
		}
	}
	return nil, fmt.Errorf("%s: no variable %q", m.path, name)
}

// scanner turns files into members. It is safe for concurrent use.
type scanner struct {
	Options
	descriptions sync.Map // by identity
	timeBytes    atomic.Int64
}

// maxTimeBytes bounds the times and their bounds, which are held in memory.
const maxTimeBytes = 1 << 30

func (s *scanner) scan(ctx context.Context, m *member) error {
	group, err := m.group(ctx)
	if err != nil {
		return err
	}
	m.refused, m.entries = group.Refused, make([]entry, len(group.Arrays))
	roles := findRoles(cf.NewGroup(group), s.TimeDim)
	m.time, m.timeDim, m.timeLen, m.unplaced = nil, roles.time.Name, roles.time.Len, nil
	if roles.time.Coordinate == nil {
		first := append(roles.group.TimeDims(s.TimeDim), cf.TimeDim{Len: 1})[0]
		m.timeDim, m.timeLen = first.Name, first.Len
	}
	for i, a := range group.Arrays {
		e := &m.entries[i]
		e.description = s.describe(a, roles)
		switch {
		case e.timeAt >= 0 && a.Shape()[e.timeAt] != roles.time.Len:
			err = fmt.Errorf("%s: %s and %s differ in the length of %s", m.path, a.Name, roles.time.Coordinate.Name, roles.time.Name)
		case e.role == timeValues && s.timeBytes.Add(int64(bytesOf(a))) > maxTimeBytes:
			err = fmt.Errorf("%s: with %s, the times of the series are past the limit of %d MiB", m.path, a.Name, maxTimeBytes>>20)
		case e.role == timeValues:
			e.cells, err = a.ReadAll(ctx)
		case e.isDimension() && e.role == gridPart:
			e.fingerprint, err = fingerprint(ctx, a, comparedAtMost)
		case e.role == gridPart || e.role == static && bytesOf(a) <= comparedInEveryFile:
			e.fingerprint, err = fingerprint(ctx, a, comparedInEveryFile)
		}
		if err != nil {
			return err
		}
		if a == roles.time.Coordinate {
			m.time = e
		}
	}
	if m.time != nil {
		m.findSpan()
	}
	return nil
}

func (s *scanner) describe(a *array.Array, roles *roles) *description {
	d := description{identity: identity{name: a.Name, role: roles.of(a), timeAt: -1}, dims: a.Dims, shape: a.Shape(), chunk: a.Chunks.Largest()}
	if roles.time.Coordinate != nil {
		d.timeAt = slices.Index(a.Dims, roles.time.Name)
	}
	if d.timeAt >= 0 {
		d.shape[d.timeAt] = 0
	}
	bounded := roles.owners[a.Name]
	d.places = d.role == gridPart && !cf.IsGridMapping(a) || bounded != nil && roles.of(bounded) == gridPart
	var owner *array.Array
	if roles.owners[a.Name] != nil && d.role == timeValues {
		owner = roles.owners[a.Name]
		d.owner = owner.Name
	}
	d.units, d.calendar = cf.TimeUnits(a, owner)
	d.units = cmp.Or(a.DType.Unit, d.units)
	attrs := spell(pick(a.Attrs, packing.EncodingAttrs))
	d.packingKey, d.rangesKey = packingKey{a.DType, attrs, a.AttrsFromJSON && attrs != ""}, spell(pick(a.Attrs, packing.RangeAttrs))
	for i, length := range d.shape {
		d.layout += strconv.Itoa(length) + " " + strconv.Itoa(d.chunk[i]) + " "
	}
	d.layout += strings.Join(d.dims, "/")
	shared, known := s.descriptions.Load(d.identity)
	if !known {
		if d.encoding = encodingOf(a); s.IgnoreValidRange || cf.IsLongitude(a) || cf.IsLatitude(a) {
			d.encoding = d.encoding.IgnoringRange()
		}
		shared, _ = s.descriptions.LoadOrStore(d.identity, new(d))
	}
	return shared.(*description)
}

func pick(attrs array.Attrs, names []string) array.Attrs {
	var picked array.Attrs
	for _, name := range names {
		if value, ok := attrs.Get(name); ok {
			picked = append(picked, array.Attr{Name: name, Value: value})
		}
	}
	return picked
}

// spell prints attributes so that only equal values of equal types look alike.
func spell(attrs array.Attrs) string {
	var text strings.Builder
	for _, attr := range attrs {
		fmt.Fprintf(&text, " %s=%T(%[2]v)", attr.Name, attr.Value)
	}
	return text.String()
}
