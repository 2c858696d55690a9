package sweep

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/outdir"
)

// identity gathers all that decides the result, so that a folder never mixes the chunks of two sweeps.
// Stored states hold these settings: changing how one is spelled stops them from resuming.
func (w *writer) identity(ctx context.Context) (outdir.Options, error) {
	j, spec := w.job, w.job.plan.Spec()
	var read []*dataset.Variable
	for _, in := range j.inputs {
		read = append(read, in.Variable)
	}
	read = append(read, w.describing(w.variable)...)
	digest, err := w.digest(ctx, read)

	o, space := w.ds.Options(), w.variable.Space
	settings := map[string]string{
		"source":       w.location(),
		"variable":     strings.TrimPrefix(o.Group+"/"+w.variable.Name, "/"),
		"subset":       fmt.Sprintf("sel %q, isel %q", o.Sel, o.Isel),
		"values":       fmt.Sprintf("kind %d, float32 %t", o.Values, o.Float32),
		"shape":        fmt.Sprint(w.variable.Shape()),
		"chunks":       fmt.Sprint(spec.Tiles.Largest()),
		"grid":         fmt.Sprintf("dimensions %v, periods %d and %d", space.Dims, space.Wraps[0].Period, space.Wraps[1].Period),
		"connectivity": spec.Connectivity.String(),
		"name":         cmp.Or(w.out.Name, w.variable.Name),
		"units":        cmp.Or(w.out.Units, j.units),
		"format":       w.format.String(),

		"the source's digest": digest,
	}
	if w.ds.Snapshot != "" {
		settings["Icechunk snapshot"] = w.ds.Snapshot // It sorts first, so a refusal names it before what follows from it.
	}
	if o.FillMissing != nil {
		settings["values"] += fmt.Sprintf(", missing as %v", *o.FillMissing)
	}
	if o.IgnoreValidRange {
		settings["values"] += ", valid range ignored"
	}
	if j.findsHalo {
		settings["halo"] = foundHalo
	} else if j.seesTiles {
		settings["halo"] = fmt.Sprint(spec.Halo)
	}
	settings["tiles"] = map[bool]string{false: "as given", true: "merged"}[w.mayMerge(j)]
	if spec.Along != nil {
		settings["further halos"] = fmt.Sprint(spec.Along)
	}
	if spec.Pad != planner.Clip {
		settings["padding"] = spec.Pad.String()
	}
	maps.Copy(settings, j.settings)
	return outdir.Options{
		Settings: settings, Code: j.code, Protected: w.ds.Files, Watched: w.watched(read),
		RemoteDigest: func() (string, error) { return w.ds.RemoteDigest(ctx) },
		Upgrade:      func(stored map[string]string) map[string]string { return w.upgrade(stored, settings) },
	}, err
}

const foundHalo = "found on a sample"

// location names the source in the same way from any working directory.
func (s *Sweep) location() string {
	if len(s.ds.Files) == 0 || strings.Contains(s.ds.Name, "://") {
		return s.ds.Name
	}
	path, _ := filepath.Abs(s.ds.Files[0])
	if actual, err := filepath.EvalSymlinks(path); err == nil {
		return actual
	}
	return path
}

// watched narrows a Zarr folder down to the arrays that are read, so that others may change.
func (s *Sweep) watched(read []*dataset.Variable) (paths []string) {
	for _, file := range s.ds.Files {
		if slices.Contains(s.ds.Immutable, file) {
			continue
		}
		folderOf := func(v *dataset.Variable) (string, bool) {
			path := filepath.Join(file, s.ds.Options().Group, v.Name)
			info, err := os.Stat(path)
			return path, err == nil && info.IsDir()
		}
		if _, ok := folderOf(s.variable); !ok {
			paths = append(paths, file)
			continue
		}
		for _, v := range read {
			if path, ok := folderOf(v); ok {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// digest covers the variables' metadata, and a sample of their cells where there are no files to watch.
func (s *Sweep) digest(ctx context.Context, read []*dataset.Variable) (string, error) {
	digest := sha256.New()
	for _, v := range read {
		_, _ = fmt.Fprintf(digest, "%q %q %v %s %s\n", v.Name, v.Dims, v.Shape(), v.DType, v.Attrs.JSON())
		if s.ds.Remote || len(s.ds.Files) == 0 || len(s.ds.Immutable) > 0 {
			if err := sample(ctx, digest, v); err != nil {
				return "", err
			}
		}
	}
	return fmt.Sprintf("%.16x", digest.Sum(nil)), nil
}

// sample writes the versions of a variable's objects, if a bucket lists them, and its first, middle and last chunks.
func sample(ctx context.Context, out io.Writer, v *dataset.Variable) error {
	if v.WriteVersions != nil {
		if err := v.WriteVersions(ctx, out); err != nil {
			return err
		}
	}
	counts := v.Chunks.Counts()
	total := nd.Cells(counts)
	if total == 0 {
		return nil
	}
	for _, number := range slices.Compact([]int{0, total / 2, total - 1}) {
		cells, err := v.Read(ctx, v.Chunks.Chunk(nd.Unravel(number, counts)))
		if err != nil {
			return err
		}
		_, _ = out.Write(cells)
	}
	return nil
}
