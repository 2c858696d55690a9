package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/space"
)

// tileFlags are the flags that shape tiles. They are checked as they are parsed.
type tileFlags struct{ options space.Options }

func (f *tileFlags) register(flags *pflag.FlagSet) {
	flags.Var((*connectivityFlag)(&f.options.Connectivity), "connectivity", "what makes two cells neighbours: a shared corner or a shared side")
	flags.Var((*chunksFlag)(&f.options.Chunks), "chunks", "tile lengths, such as y=512,x=512, in place of the stored chunks")
}

type connectivityFlag planner.Connectivity

func (c *connectivityFlag) Type() string   { return "vertex|edge" }
func (c *connectivityFlag) String() string { return planner.Connectivity(*c).String() }

func (c *connectivityFlag) Set(text string) error {
	parsed, err := planner.ParseConnectivity(strings.ToLower(strings.TrimSpace(text)))
	*c = connectivityFlag(parsed)
	return err
}

type chunksFlag map[string]int

func (c *chunksFlag) Type() string { return "DIM=N,..." }

// String gives what Set takes.
func (c *chunksFlag) String() string {
	var items []string
	for _, dim := range slices.Sorted(maps.Keys(*c)) {
		items = append(items, fmt.Sprintf("%s=%d", dim, (*c)[dim]))
	}
	return strings.Join(items, ",")
}

// Set ends an item only at a comma that follows a length, so a name may hold commas.
func (c *chunksFlag) Set(text string) error {
	if *c == nil {
		*c = chunksFlag{}
	}
	for strings.TrimSpace(text) != "" {
		dim, rest, found := strings.Cut(text, "=")
		if !found {
			return fmt.Errorf("%q is not DIM=LENGTH, such as x=512", text)
		}
		number, rest, _ := strings.Cut(rest, ",")
		dim, text = strings.TrimSpace(dim), rest
		length, err := strconv.Atoi(strings.TrimSpace(number))
		if err != nil || length < 1 {
			return fmt.Errorf("the length along %s must be a whole number of at least 1, not %q", dim, number)
		}
		if earlier, given := (*c)[dim]; given && earlier != length {
			return fmt.Errorf("%s has two lengths, %d and %d", dim, earlier, length)
		}
		(*c)[dim] = length
	}
	return nil
}
