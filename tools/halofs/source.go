package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/memory"
	"github.com/halofs/halofs/internal/store/remote"
)

// sourceFlags is every flag that chooses, subsets or interprets a source.
type sourceFlags struct {
	dataset.Options
}

func (f *sourceFlags) register(flags *pflag.FlagSet) {
	// Lists are split later, when the names are known, because a name may hold a comma.
	flags.StringVar(&f.Group, "group", "", "the `PATH` of the group to show, in place of the root")
	flags.StringVar(&f.Ref, "ref", "", "the `NAME` of the Icechunk branch, tag or snapshot to show (default: main)")
	flags.StringArrayVar(&f.Vars, "vars", nil, "show only these `NAMES`, with their coordinates: U,V")
	flags.StringArrayVar(&f.Sel, "sel", nil, "keep a `RANGE` of coordinate values or times, ends included: lat=30..50")
	flags.StringArrayVar(&f.Isel, "isel", nil, "keep a half-open `RANGE` of indices: depth=0:5")
	flags.StringArrayVar(&f.AddDims, "add-dim", nil, "give data variables an axis `NAME` of length 1, after time")

	flags.StringVar(&f.TimeDim, "time-dim", "", "the `DIM` that is time (default: from CF metadata)")
	flags.Func("overlap", "`WHICH` file wins where a series' times overlap: first or last (default: equal levels merge, others are refused)",
		choose(&f.Overlap, "first", dataset.FirstWins, "last", dataset.LastWins))
	flags.Func("order", "the `KEY` that puts a series' files in order: time or name (default: time)",
		choose(&f.OrderByName, "time", false, "name", true))
	flags.StringArrayVar(&f.SpaceDims, "space-dims", nil, "the `DIMS` that get halos: y,x or one cell axis (default: from CF metadata)")
	flags.StringArrayVar(&f.Periodic, "periodic", nil, "the `DIMS` that wrap round, or none (default: a longitude that covers the globe)")
	flags.StringVar(&f.GridFile, "grid", "", "the `FILE` that holds the mesh, if the source does not")

	flags.Func("values", "show one `KIND` of values in every format: stored or physical",
		choose(&f.Values, "stored", dataset.Stored, "physical", dataset.Physical))
	flags.Func("fill-missing", "show physical values, with `X` for missing cells", f.setFill)
	flags.Func("valid-range", "`RULE` for computed values: use takes default fills and cells outside CF's valid range for missing, and ignore does not (default: use)",
		choose(&f.IgnoreValidRange, "use", false, "ignore", true))
	flags.BoolVar(&f.Float32, "float32", false, "show floating-point and packed data variables as float32")
	flags.BoolVar(&f.Appending, "appending", false, "trust that the source's NetCDF files only grow (default: a file that changes is stale)")

	flags.StringVar(&f.Remote.Endpoint, "endpoint", "", "the `URL` of the server behind s3://, in place of Amazon's")
	flags.StringVar(&f.Remote.Profile, "profile", "", "the AWS profile `NAME` whose credentials to use")
	flags.BoolVar(&f.Remote.Anonymous, "anonymous", false, "send no credentials, even if there are some")
	flags.BoolVar(&f.Remote.InstanceRole, "instance-role", false, "ask the cloud machine's metadata service for credentials")
	flags.BoolVar(&f.Remote.RequesterPays, "requester-pays", false, "accept the charges of an S3 bucket whose readers pay")
	flags.BoolVar(&f.Remote.DeniedIsAbsent, "denied-is-absent", false, "take 403 on a Zarr chunk for an absent chunk, as a bucket that cannot be listed needs")
	flags.StringVar(&f.RemoteProtocol, "remote-protocol", "", "the `SCHEME`, s3 or gs, of the files that Kerchunk references name as bucket/key")
	flags.StringVar(&f.Remote.Cache, "cache", "", "keep what is fetched from servers in `DIR`, for this and later runs")
	flags.Func("cache-size", "the `SIZE` that --cache may take (default: 20GiB)", func(text string) (err error) {
		f.Remote.CacheSize, err = memory.Parse(text)
		return err
	})
	flags.DurationVar(&f.Remote.Timeout, "timeout", remote.DefaultTimeout, "try a failing request to a server again for this `DURATION`, such as 60 or 5m; a file system may stall for twice as long")
}

func (f *sourceFlags) setFill(text string) error {
	fill, err := parseNumber(text)
	if err != nil {
		return err
	}
	if math.IsInf(float64(float32(fill)), 0) && !math.IsInf(fill, 0) {
		return errors.New("that is too large for float32 data")
	}
	f.FillMissing = &fill
	return nil
}

func (f *sourceFlags) open(ctx context.Context, source string) (*dataset.Dataset, error) {
	options := f.Options
	options.Progress = newFileCounter().show
	return dataset.Open(ctx, source, options)
}

// fileCounter shows how far a long series of files has been opened. A short one stays silent.
type fileCounter struct {
	terminal bool
	next     time.Time
	shown    bool
}

func newFileCounter() *fileCounter {
	return &fileCounter{terminal: term.IsTerminal(int(os.Stderr.Fd())), next: time.Now().Add(time.Second)}
}

func (c *fileCounter) show(done, total int) {
	if finished := done == total; finished && !c.shown || !finished && time.Now().Before(c.next) {
		return
	}
	start, end, pause := "", "\n", 5*time.Second
	if c.terminal {
		if start, pause = "\r", 100*time.Millisecond; done < total {
			end = ""
		}
	}
	fmt.Fprintf(os.Stderr, "%shalofs: opened %d of %d files%s", start, done, total, end)
	c.shown, c.next = true, time.Now().Add(pause)
}
