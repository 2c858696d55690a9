// Soak keeps a mount busy for a long time with mixed readers and injected faults.
// It checks every byte of data, and that the server's memory, goroutines and descriptors stay flat.
//
//	go run ./tools/soak [--duration 15m] [--readers 64] [--python 4] [--rate 64] [--remote]
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/memory"
	"github.com/halofs/halofs/internal/testing/model"
	"github.com/halofs/halofs/nd"
)

const (
	// faultPeriod is how long a fault lasts, and the pause before the next.
	faultPeriod = 250 * time.Millisecond
	// hangAfter is how long readers may take to end once the time is up.
	hangAfter = 2 * time.Minute
	// idleConnectionLife is a little longer than the server keeps unused connections to a source.
	idleConnectionLife = 95 * time.Second
)

type soak struct {
	duration time.Duration
	readers  int
	python   int
	remote   bool
	rate     int
	budget   int64
	seed     uint64
	binary   string
	cache    string // the disk cache's folder, if remote
	counts   model.Counts
}

func main() {
	log.SetFlags(0)
	if folder := os.Getenv(webFolder); folder != "" {
		serveWeb(folder)
	}
	var s soak
	pflag.DurationVar(&s.duration, "duration", 15*time.Minute, "how long to read")
	pflag.IntVar(&s.readers, "readers", 64, "concurrent readers")
	pflag.IntVar(&s.python, "python", 4, "how many of them are clients in $HALOFS_PYTHON or python3, which are killed now and then")
	pflag.BoolVar(&s.remote, "remote", false, "serve the data over HTTP, and damage a disk cache in place of the chunks")
	pflag.IntVar(&s.rate, "rate", 0, "the most levels or tiles read in a second, over all readers (default: no limit)")
	pflag.Uint64Var(&s.seed, "seed", 1, "seed of the data, the readers and the faults")
	pflag.StringVar(&s.binary, "halofs", "", "the command to test (default: built from this checkout)")
	budget := pflag.String("memory", "64MiB", "the mount's --memory; the data has 230 MB")
	pflag.Parse()

	var err error
	if s.budget, err = memory.Parse(*budget); err != nil {
		log.Fatalf("soak: --memory: %v", err)
	}
	if pflag.NArg() > 0 || s.duration < time.Second || s.readers < 1 || s.rate < 0 || s.rate > 1e6 {
		log.Fatal("soak: give no arguments, a --duration of 1s or more, 1 or more --readers, and a --rate up to 1000000")
	}
	// A page fault holds on to its processor, so with fewer, the readers would take turns.
	runtime.GOMAXPROCS(s.readers + 2)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err = s.run(ctx)
	stop()
	if err != nil {
		log.Fatalf("soak: %v", err)
	}
	fmt.Println("passed")
}

// spec has levels of over 1 MiB, so that pages are pushed, and sides that no chunk or page divides.
func spec() model.Spec {
	shape := []int{128, 530, 565}
	return model.Spec{Dims: []string{"time", "y", "x"}, Shape: shape, AbsentOneIn: 50, Variables: []model.VariableSpec{
		{Name: "U", DType: array.Float32, Chunks: nd.RegularGrid(shape, []int{1, 192, 200})},
		{Name: "V", DType: array.Int16, Chunks: nd.RegularGrid(shape, []int{3, 128, 300})},
	}}
}

func (s *soak) run(ctx context.Context) (err error) {
	folder, err := os.MkdirTemp("", "halofs-soak-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	store, err := model.Write(ctx, filepath.Join(folder, "soak.zarr"), spec(), rand.New(rand.NewPCG(s.seed, 0)))
	if err != nil {
		return err
	}
	args := []string{store.Folder, fmt.Sprint("--memory=", s.budget)}
	if s.remote {
		url, stop, err := startWeb(store.Folder)
		if err != nil {
			return err
		}
		defer stop()
		s.cache = filepath.Join(folder, "cache")
		args = []string{url, args[1], "--cache=" + s.cache, "--cache-size=150MB"} // less than the data
	}
	server, err := startServer(ctx, s.binary, folder, args...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.stop()) }()

	var record record
	if record.before, err = server.sample(); err != nil {
		return err
	}
	if err := s.load(ctx, store, server, &record); err != nil {
		return err
	}
	time.Sleep(time.Second) // The kernel reports closed files after the fact.
	if s.remote {
		time.Sleep(idleConnectionLife)
	}
	if record.after, err = server.sample(); err != nil {
		return err
	}
	fmt.Println(s.progress())
	record.print()
	return record.check(s.budget)
}

// load runs the readers, the faults and the sampling until the time is up or one of them fails.
func (s *soak) load(interrupted context.Context, store *model.Store, server *server, record *record) error {
	ctx, cancel := context.WithTimeout(interrupted, s.duration)
	defer cancel()
	work, ctx := errgroup.WithContext(ctx)
	repeat := func(step func() error) {
		work.Go(func() (err error) {
			for ctx.Err() == nil && err == nil {
				err = step()
			}
			return err
		})
	}
	wait := func(until <-chan time.Time) {
		select {
		case <-until:
		case <-ctx.Done():
		}
	}
	newReader := func(n int) *model.Reader {
		return store.NewReader(model.Mounted(server.point), rand.New(rand.NewPCG(s.seed, uint64(n+1))), &s.counts)
	}

	for n := range s.readers {
		reader := newReader(n)
		if s.rate > 0 {
			// All step at the same moments, so that they still meet in the server.
			round := time.Second * time.Duration(s.readers) / time.Duration(s.rate)
			reader.Pace = func() { wait(time.After(time.Until(time.Now().Truncate(round).Add(round)))) }
		}
		repeat(func() error {
			if n < s.python {
				return readInPython(ctx, reader, server.point)
			}
			return reader.Act(40)
		})
	}
	for variable := range spec().Variables {
		breaker, random := newReader(s.readers+variable), rand.New(rand.NewPCG(s.seed+1, uint64(variable)))
		repeat(func() error {
			wait(time.After(faultPeriod))
			if s.remote {
				if model.DamageCache(s.cache, random) {
					s.counts.Faults.Add(1)
				}
				return nil
			}
			return breaker.InjectFault(variable, true, func() { wait(time.After(faultPeriod)) })
		})
	}
	began, samples := time.Now(), time.Tick(s.duration/sampleCount)
	repeat(func() error {
		wait(samples)
		now, err := server.sample()
		if record.during = append(record.during, now); len(record.during)%(sampleCount/15) == 0 {
			fmt.Printf("%6v  %v; %s\n", time.Since(began).Round(time.Second), now, s.progress())
		}
		return err
	})

	<-ctx.Done()
	hang := time.AfterFunc(hangAfter, server.quit) // That fails the reads, and puts the server's stacks in its log.
	defer hang.Stop()
	return errors.Join(work.Wait(), interrupted.Err())
}

// readInPython is the life of one client.
func readInPython(ctx context.Context, reader *model.Reader, point string) error {
	python, err := model.StartPython(cmp.Or(os.Getenv("HALOFS_PYTHON"), "python3"), point)
	if err != nil {
		return err
	}
	defer python.Kill()
	for acts := 0; acts < 10 && ctx.Err() == nil && err == nil; acts++ {
		err = reader.ActInPython(python, 40)
	}
	return err
}

func (s *soak) progress() string {
	c := &s.counts
	return fmt.Sprintf("%d reads of %.1f GB, %d listings, %d faults, %d reads failed by them",
		c.Reads.Load(), float64(c.Bytes.Load())/1e9, c.Listings.Load(), c.Faults.Load(), c.FailedReads.Load())
}
