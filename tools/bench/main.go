// Bench runs halofs and its peers on the same work, checks that their results
// are identical, and prints how their times compare.
//
//	go run ./tools/bench                          every workload
//	go run ./tools/bench drift stencil-zstd       those whose names start so
//	go run ./tools/bench --side halofs drift-blosc --wrap 'perf record -g'
//	go run ./tools/bench --cliffs 30 --seed 7     cases drawn at random, in place of the workloads
//	go run ./tools/bench --json run.json --chart run.svg
//	go run ./tools/bench --from run.json --chart run.svg python
//
// The peers run in $HALOFS_PYTHON, or python3. To add a workload, register it
// in a file of its own, as stencil.go does, and put its readers in scripts/.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/pflag"
)

type options struct {
	cache, binary, wrap string
	json, from, chart   string
	sides, mountFlags   []string
	rounds, cliffs      int
	seed                uint64
	list                bool
}

func main() {
	var o options
	userCache, _ := os.UserCacheDir() // Without one, the data goes below the current folder.
	pflag.StringVar(&o.cache, "cache", filepath.Join(userCache, "halofs-bench"), "`folder` that keeps the data between runs")
	pflag.StringVar(&o.binary, "halofs", "", "measure this `binary` and build none")
	pflag.StringVar(&o.wrap, "wrap", "", "start halofs under this `command`, such as a profiler")
	pflag.StringArrayVar(&o.mountFlags, "mount-flag", nil, "add a `flag` to every mount, as in --mount-flag=--prefetch=2")
	pflag.StringSliceVar(&o.sides, "side", nil, "run only the sides with these `names`")
	pflag.IntVar(&o.rounds, "rounds", 5, "rounds of each workload; slow sides run in fewer")
	pflag.IntVar(&o.cliffs, "cliffs", 0, "draw this many cases of source, chunking, access and interface, in place of the workloads")
	pflag.Uint64Var(&o.seed, "seed", 1, "the seed of --cliffs")
	pflag.StringVar(&o.json, "json", "", "keep the results in this `file`")
	pflag.StringVar(&o.from, "from", "", "report the results in this `file` and run nothing")
	pflag.StringVar(&o.chart, "chart", "", "draw the ratios in this SVG `file`")
	pflag.BoolVar(&o.list, "list", false, "list the workloads and their sides")
	pflag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, pflag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, names []string) error {
	if o.cliffs > 0 {
		workloads = drawCliffs(o.cliffs, o.seed)
	}
	chosen, err := choose(names, o.sides)
	if err != nil {
		return err
	}
	if o.list {
		printList(os.Stdout, chosen)
		return nil
	}
	var r report
	if o.from != "" {
		r, err = loadReport(o.from)
		r.Workloads = slices.DeleteFunc(r.Workloads, func(stored result) bool {
			return len(names) > 0 && !slices.ContainsFunc(chosen, func(w workload) bool { return w.name == stored.Name })
		})
		for _, result := range r.Workloads {
			result.print(os.Stdout)
		}
	} else {
		r, err = measureAll(ctx, o, chosen)
	}
	if len(r.Workloads) == 0 {
		return err
	}
	r.printSummary(os.Stdout)
	if o.chart != "" {
		err = errors.Join(err, os.WriteFile(o.chart, []byte(r.chart()), 0o644))
	}
	return err
}

// measureAll goes on past a workload that fails, and saves after each, since a whole run is long.
func measureAll(ctx context.Context, o options, chosen []workload) (report, error) {
	r := report{Machine: describeMachine()}
	if o.rounds < 1 {
		return r, errors.New("--rounds must be at least 1")
	}
	b, err := newBench(o)
	if err != nil {
		return r, err
	}
	defer b.close()
	fmt.Println(r.Machine)
	var failures error
	for _, w := range chosen {
		samples, err := b.measure(ctx, w)
		if ctx.Err() != nil {
			return r, errors.New("interrupted")
		}
		if err != nil {
			fmt.Printf("\n%s failed\n", w.name)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", w.name, err))
			continue
		}
		result := summarise(w, samples)
		result.print(os.Stdout)
		r.Workloads = append(r.Workloads, result)
		if o.json != "" {
			failures = errors.Join(failures, r.save(o.json))
		}
	}
	return r, failures
}
