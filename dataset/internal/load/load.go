// Package load reads one group of a source, and makes its arrays uniform enough to interpret.
package load

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/dataset/internal/names"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
)

// Group reads the group that --group names, with the coordinates that it takes from its parents.
func Group(ctx context.Context, src array.Source, groupPath string) (*array.Group, error) {
	root, err := src.Group(ctx, "")
	if err != nil {
		return nil, err
	}
	lineage, at := []*array.Group{root}, ""
	for name := range strings.FieldsFuncSeq(groupPath, func(r rune) bool { return r == '/' }) {
		siblings := lineage[len(lineage)-1].Groups
		known, listed := names.Find(siblings, name)
		// A store that cannot be listed may still have the group.
		if !listed && (len(siblings) > 0 || name == "." || name == "..") {
			return nil, option.Errorf("--group: %w", names.Unknown("group", path.Join(at, name), below(at, siblings)))
		} else if !listed {
			known = name
		}
		at = path.Join(at, known)
		child, err := src.Group(ctx, at)
		if err != nil {
			return nil, option.Errorf("--group %s: %w", at, err)
		}
		lineage = append(lineage, child)
	}
	group := cf.Inherit(lineage)
	group.Groups = below(at, group.Groups)
	return group, nil
}

func below(parent string, children []string) []string {
	paths := make([]string, len(children))
	for i, name := range children {
		paths[i] = path.Join(parent, name)
	}
	return paths
}

// Tidy gives every dimension a name that stands for one length, and every array plain cells
// and a patience. It puts copies of the arrays in the group, and returns notes for the user.
func Tidy(ctx context.Context, group *array.Group, patience time.Duration) (notes []string) {
	lengths := map[string]int{}
	for _, a := range group.Arrays {
		if cf.IsDimension(a) {
			lengths[a.Name] = a.Chunks[0].Len()
		}
	}
	var arrays []*array.Array
	for _, original := range group.Arrays {
		a := *original
		a.Patience = patience
		a.Dims = make([]string, len(a.Chunks))
		copy(a.Dims, original.Dims)
		for i, given := range a.Dims {
			name, length := given, a.Chunks[i].Len()
			if name == "" {
				name = fmt.Sprintf("dim_%d", i)
			}
			for other, taken := lengths[name]; taken && other != length; other, taken = lengths[name] {
				name = fmt.Sprintf("%s_%d", name, length)
			}
			if given != "" && name != given {
				notes = append(notes, fmt.Sprintf("dimension %s has length %d in %s and %d elsewhere, so there it is shown as %s", given, length, a.Name, lengths[given], name))
			}
			a.Dims[i], lengths[name] = name, length
		}
		if plain, err := plainCells(ctx, &a); err != nil {
			group.Refused = append(slices.Clip(group.Refused), array.Refusal{Name: a.Name, Err: err})
		} else {
			arrays = append(arrays, plain)
		}
	}
	group.Arrays = arrays
	return notes
}

// plainCells gives text a fixed width, and numbers a packing that is spelled in numbers.
func plainCells(ctx context.Context, a *array.Array) (_ *array.Array, err error) {
	if a.DType.Kind == array.Text {
		return fixedWidth(ctx, a)
	}
	a.Attrs, err = packing.WithNumbers(a.DType, a.Attrs)
	return a, err
}

func fixedWidth(ctx context.Context, a *array.Array) (*array.Array, error) {
	texts, err := a.ReadText(ctx)
	if err != nil {
		return nil, err
	}
	width := 2 // In NetCDF, cells of one byte would be the characters of one text.
	for _, text := range texts {
		width = max(width, len(text))
	}
	if len(texts) > array.MaxWholeBytes/width {
		return nil, fmt.Errorf("%d texts of up to %d bytes are past the limit of %d MiB for a text array", len(texts), width, array.MaxWholeBytes>>20)
	}
	fixed, shape := *a, a.Shape()
	fixed.DType, fixed.ReadText = array.DType{Kind: array.Bytes, Size: width}, nil
	fixed.Attrs = a.Attrs.Without("_FillValue").With("_Encoding", "utf-8")
	fixed.ReadChunk = func(_ context.Context, index []int, dst []byte) error {
		clear(dst)
		for cell := range a.Chunks.Chunk(index).Indices() {
			copy(dst, texts[nd.Ravel(cell, shape)])
			dst = dst[width:]
		}
		return nil
	}
	return &fixed, nil
}
