package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/space"
)

// tileFlags are the flags that shape tiles. They are checked as they are parsed.
type tileFlags struct{ options space.Options }

func (f *tileFlags) register(flags *pflag.FlagSet) {
	flags.Var((*connectivityFlag)(&f.options.Connectivity), "connectivity", "what makes two cells neighbours: a shared corner or a shared side")
	flags.Var(chunksFlag{lengthsFlag{&f.options.Chunks, 1}}, "chunks", "tile lengths in place of the stored chunks: 512 for each spatial dimension, or y=512,x=256")
	flags.Var(lengthsFlag{&f.options.HaloAlong, 0}, "halo-along", "halos along further dimensions, such as time=2,depth=1")
	flags.Var((*padFlag)(&f.options.Pad), "pad", "fill a halo past the data's edge, as numpy.pad does (default: the tile ends there)")
}

type connectivityFlag planner.Connectivity

func (c *connectivityFlag) Type() string   { return "vertex|edge" }
func (c *connectivityFlag) String() string { return planner.Connectivity(*c).String() }

func (c *connectivityFlag) Set(text string) error {
	parsed, err := planner.ParseConnectivity(strings.ToLower(strings.TrimSpace(text)))
	*c = connectivityFlag(parsed)
	return err
}

type padFlag planner.Pad

func (p *padFlag) Type() string { return "missing|edge|reflect" }
func (p *padFlag) String() string {
	return strings.TrimPrefix(planner.Pad(*p).String(), planner.Clip.String())
}

func (p *padFlag) Set(text string) error {
	parsed, err := planner.ParsePad(strings.ToLower(strings.TrimSpace(text)))
	*p = padFlag(parsed)
	return err
}

// lengthsFlag gives some dimensions a length each.
type lengthsFlag struct {
	lengths *map[string]int
	least   int
}

func (f lengthsFlag) Type() string { return "DIM=N,..." }

// String gives what Set takes.
func (f lengthsFlag) String() string {
	var items []string
	for _, dim := range slices.Sorted(maps.Keys(*f.lengths)) {
		items = append(items, strings.TrimPrefix(fmt.Sprintf("%s=%d", dim, (*f.lengths)[dim]), "="))
	}
	return strings.Join(items, ",")
}

// Set ends an item only at a comma that follows a length, so a name may hold commas.
func (f lengthsFlag) Set(text string) error {
	for strings.TrimSpace(text) != "" {
		dim, rest, found := strings.Cut(text, "=")
		if dim = strings.TrimSpace(dim); !found || dim == "" {
			return fmt.Errorf("%q is not DIM=LENGTH, such as time=2", text)
		}
		number, rest, _ := strings.Cut(rest, ",")
		if err := f.add(dim, number); err != nil {
			return err
		}
		text = rest
	}
	return nil
}

func (f lengthsFlag) add(dim, number string) error {
	if *f.lengths == nil {
		*f.lengths = map[string]int{}
	}
	name := cmp.Or(dim, "each spatial dimension")
	length, err := parseInteger(number)
	if err != nil || length < f.least {
		return fmt.Errorf("the length along %s must be a whole number of at least %d, not %q", name, f.least, number)
	}
	if earlier, given := (*f.lengths)[dim]; given && earlier != length {
		return fmt.Errorf("%s has two lengths, %d and %d: name the dimensions, as in y=%[2]d,x=%[3]d", name, earlier, length)
	}
	(*f.lengths)[dim] = length
	return nil
}

// chunksFlag also takes a length with no name, for each spatial dimension: 512, 512x512 or time=1,512.
type chunksFlag struct{ lengthsFlag }

var (
	bareLengths = regexp.MustCompile(`^[\s(\[]*\d+(\s*[xX×; ]\s*\d+)*[\s)\]]*$`)
	digitRun    = regexp.MustCompile(`\d+`)
	thousands   = regexp.MustCompile(`(^|[=,\s])\d{1,2},\d{3}\s*(,|$)`)
)

func (f chunksFlag) Type() string { return "N|DIM=N,..." }

func (f chunksFlag) Set(text string) error {
	if thousands.MatchString(text) {
		return errors.New("write each length with no comma in it, or put a space after a comma that parts two")
	}
	var named []string
	for item := range strings.SplitSeq(text, ",") {
		if !bareLengths.MatchString(item) {
			named = append(named, item)
			continue
		}
		for _, number := range digitRun.FindAllString(item, -1) {
			if err := f.add(space.EachSpatialDim, number); err != nil {
				return err
			}
		}
	}
	return f.lengthsFlag.Set(strings.Join(named, ","))
}
