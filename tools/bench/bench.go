package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/halofs/halofs/internal/testing/child"
)

// trialTimeout ends a side that hangs.
const trialTimeout = 10 * time.Minute

// bench holds what all workloads of one run share.
type bench struct {
	options
	root string // the folder that holds go.mod
	work string // removed when the run ends
}

func newBench(o options) (*bench, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil || !strings.HasSuffix(strings.TrimSpace(string(module)), "go.mod") {
		return nil, errors.New("run it inside a checkout of halofs, with go on PATH")
	}
	if o.cache, err = filepath.Abs(o.cache); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(o.cache, 0o755); err != nil {
		return nil, err
	}
	work, err := os.MkdirTemp("", "halofs-bench-")
	return &bench{options: o, root: filepath.Dir(string(module)), work: work}, err
}

func (b *bench) close() { _ = os.RemoveAll(b.work) }

// halofs returns the command line that starts halofs, which it builds at first use.
func (b *bench) halofs(ctx context.Context, args ...string) ([]string, error) {
	if b.binary == "" {
		binary := filepath.Join(b.work, "halofs")
		if err := child.Build(ctx, b.root, binary); err != nil {
			return nil, err
		}
		b.binary = binary
	}
	return append(append(strings.Fields(b.wrap), b.binary), args...), nil
}

// script returns the command line that runs a file of scripts/ in the interpreter that variable names.
func (b *bench) script(variable, name string, args ...string) []string {
	python := cmp.Or(os.Getenv(variable), "python3")
	return append([]string{python, filepath.Join(b.root, "tools", "bench", "scripts", name)}, args...)
}

// measure returns the samples of each side by round. The sides take turns, each
// round starting with the next one, so that a change in the machine's load hits all alike.
func (b *bench) measure(ctx context.Context, w workload) (map[string][]sample, error) {
	for _, f := range w.data {
		if err := b.prepare(ctx, f); err != nil {
			return nil, fmt.Errorf("making %s: %w", f.name, err)
		}
	}
	samples := map[string][]sample{}
	for round := range b.rounds {
		for turn := range w.sides {
			s := w.sides[(round+turn)%len(w.sides)]
			if s.rounds > 0 && round >= s.rounds {
				continue
			}
			got, err := b.try(ctx, s)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
			samples[s.name] = append(samples[s.name], got)
		}
		if err := compareDigests(w.sides, samples); err != nil {
			return nil, err
		}
	}
	return samples, nil
}

func (b *bench) try(ctx context.Context, s side) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	folder, err := os.MkdirTemp(b.work, "")
	if err != nil {
		return sample{}, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	t := &trial{bench: b, ctx: ctx, folder: folder, sample: sample{Figures: figures{}}}
	err = s.run(t)
	for _, server := range t.servers {
		err = errors.Join(err, t.stop(server))
	}
	if err == nil && !(t.Figures[seconds] > 0) {
		err = errors.New("it timed nothing")
	}
	return t.sample, err
}

// compareDigests fails unless all sides of the same job have the same result.
func compareDigests(sides []side, samples map[string][]sample) error {
	var reference sample
	var referenceSide string
	for _, s := range sides {
		for _, got := range samples[s.name] {
			switch {
			case s.otherJob:
			case got.Digest == "":
				return fmt.Errorf("%s gave no digest", s.name)
			case referenceSide == "":
				reference, referenceSide = got, s.name
			case !got.agreesWith(reference):
				return fmt.Errorf("results differ: %s gave %s, and %s gave %s", referenceSide, reference.Digest, s.name, got.Digest)
			}
		}
	}
	return nil
}
