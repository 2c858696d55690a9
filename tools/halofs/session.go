package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/memory"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/mount"
	"github.com/halofs/halofs/views"
)

const sourceHelp = `SOURCE is a Zarr folder or zip, an Icechunk repository, Kerchunk's JSON, a NetCDF file, a GeoTIFF or a VRT.
A folder or a quoted pattern joins NetCDF files along time, or GeoTIFF tiles into one raster.
All but a zip may be at an http(s)://, s3:// or gs:// URL.`

// mountFlags are the flags of every command that mounts.
type mountFlags struct {
	source     sourceFlags
	tiles      tileFlags
	memory     memoryFlag
	prefetch   uint16
	halos      []int
	allowOther bool
	metrics    string

	// open, if set, replaces opening SOURCE.
	open func(context.Context) (*dataset.Dataset, error)
	// command, if set, gives the only process that needs the mount.
	command func(mountpoint string) *exec.Cmd
	// options are those that no flag sets.
	options mount.Options
}

func (f *mountFlags) register(flags *pflag.FlagSet) {
	f.source.register(flags)
	f.tiles.register(flags)
	f.memory.register(flags)
	flags.Uint16Var(&f.prefetch, "prefetch", 1, "decode `N` levels ahead of each clock")
	flags.IntSliceVar(&f.halos, "halo", []int{1}, "halo `WIDTHS` to list under halo/; any other resolves by name")
	flags.BoolVar(&f.allowOther, "allow-other", false, "let other users read the mount")
	flags.StringVar(&f.metrics, "metrics", "", "serve Prometheus metrics at this `ADDRESS`, such as 127.0.0.1:9100")
}

// session is a mount and all that it holds open.
type session struct {
	*mount.Server
	name string // The source, with no secret.
	tree *views.Tree
}

// start opens a source and mounts it. A signal that arrives meanwhile ends the program, with nothing mounted.
func (f *mountFlags) start(signals <-chan os.Signal, source, mountpoint string) (*session, error) {
	if remote.IsURL(mountpoint) {
		return nil, errors.New("MOUNTPOINT is a URL: SOURCE comes first")
	}
	point, err := mount.Prepare(mountpoint, source)
	if err != nil {
		return nil, err
	}
	options := f.options
	options.Memory, options.AllowOther, options.Log = f.memory.apply(), f.allowOther, log.Default()
	if f.metrics != "" {
		if options.Metrics, err = mount.ListenForMetrics(f.metrics); err != nil {
			return nil, fmt.Errorf("--metrics: %w", err)
		}
	}

	s := &session{}
	opened := make(chan error, 1)
	go func() { opened <- s.open(f, source, options.Memory) }()
	select {
	case received := <-signals:
		return nil, exitStatus(128 + received.(syscall.Signal))
	case err := <-opened:
		if err != nil {
			return nil, err
		}
	}
	s.listen(f, source)
	options.Name = s.name
	if f.command != nil {
		options.Command = f.command(point)
	}
	if s.Server, err = mount.Start(s.tree, point, options); err != nil {
		return nil, err
	}
	keepSpareThreads()
	go memory.CollectOften(s.Done())
	if options.Metrics != nil {
		log.Printf("metrics are at %s", options.Metrics.URL())
	}
	return s, nil
}

// keepSpareThreads lets a request be answered at once on a small machine. Go counts a thread against GOMAXPROCS while it
// decodes, pushes pages or waits for a request. It comes after mounting, since go-fuse has that many threads wait.
func keepSpareThreads() {
	const fewest = 8
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < fewest {
		runtime.GOMAXPROCS(fewest)
	}
}

// startAnywhere mounts on the optional mountpoint, or else on a new folder that goes with the mount.
func (f *mountFlags) startAnywhere(signals <-chan os.Signal, source string, mountpoint []string) (*session, error) {
	if len(mountpoint) > 0 {
		return f.start(signals, source, mountpoint[0])
	}
	folder, err := os.MkdirTemp("", "halofs-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary mountpoint: %w", err)
	}
	f.options.Temporary = true
	s, err := f.start(signals, source, folder)
	if err != nil {
		os.Remove(folder)
	}
	return s, err
}

func (s *session) open(f *mountFlags, source string, budget int64) (err error) {
	ctx := context.Background()
	var ds *dataset.Dataset
	if f.open != nil {
		ds, err = f.open(ctx)
	} else {
		ds, err = f.source.open(ctx, source)
	}
	if err != nil {
		return err
	}
	s.name = ds.Name
	options := views.Options{Memory: budget, Prefetch: int(f.prefetch), Halos: f.halos, Space: f.tiles.options, Log: log.Default()}
	if s.tree, err = views.New(ctx, ds, options); err != nil {
		return err
	}
	for _, refusal := range ds.Refused {
		log.Printf("%q is left out: %s", refusal.Name, oneLine(refusal.Err.Error()))
	}
	return nil
}

// serve returns when the mount has gone or a signal has ended it. The first
// signal leaves a busy mount alone, and the second does not.
func (s *session) serve(signals <-chan os.Signal) {
	for refused := false; ; refused = true {
		select {
		case <-s.Done():
			return
		case <-signals:
		}
		err := s.Unmount()
		if _, busy := errors.AsType[*mount.BusyError](err); !busy || refused {
			return
		}
		log.Printf("%v. Still serving; a second Ctrl-C or signal cuts those readers off.", err)
	}
}

// close ends the session, as the program's last act.
func (s *session) close() {
	if err := s.Abandon(); err != nil {
		log.Print(err)
	}
	s.tree.Close()
}
