package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
)

// parcels4Python names an interpreter that has Parcels 4, which has no release to install. Without it, that workload is left out.
const parcels4Python = "HALOFS_PARCELS4_PYTHON"

// OpenBLAS's threads spin for a tenth of a second after NumPy is imported, which would count against the side that opens sooner.
const noSpinning = "OPENBLAS_NUM_THREADS=1"

// The currents at 50 depths, whole and as one chunk a depth.
var (
	oceanDeep   = fixture{"ocean-deep.zarr", "make_deep.py", []string{"49", "1200", "1500"}}
	oceanColumn = fixture{"ocean-deep-column.zarr", "make_deep.py", []string{"13", "400", "500"}}
)

func init() {
	patch := packagedDrift("patch", "500 particles drift in a twelfth of each side", oceanBlosc, "tensorstore-boxes", 1.3, 3, "--patch=0.08")
	patch.sides = append(patch.sides, side{name: "halofs by boxes", run: packaged(oceanBlosc, "drift_package.py", "halofs-boxes", "--patch=0.08")})
	busy := packagedDrift("busy", "the Blosc-LZ4 drift while other processes keep every core busy", oceanBlosc, "tensorstore", 0, 0)
	for i := range busy.sides {
		busy.sides[i].run = whileBusy(busy.sides[i].run)
	}
	register(
		packagedDrift("blosc", "500 particles drift through 49 levels of Blosc-LZ4", oceanBlosc, "tensorstore", 1.3, 2),
		packagedDrift("zstd", "500 particles drift through 49 levels of zstd", oceanZstd, "tensorstore", 0.95, 2),
		patch,
		packagedDrift("surface", "500 particles drift at the surface of 50 depths", oceanDeep, "tensorstore", 1.3, 3),
		packagedDrift("few", "the Blosc-LZ4 drift with 500 points a call", oceanBlosc, "tensorstore", 0, 0, "--particles=63"),
		packagedDrift("many", "12 hours of it with 500,000 points a call", oceanBlosc, "tensorstore", 0, 0, "--particles=62500", "--intervals=12"),
		busy,
		workload{
			name:  "python-eight",
			about: "eight processes drift through the same 49 zstd levels, on one server's socket",
			data:  []fixture{oceanZstd},
			sides: []side{
				{name: ours, rounds: 3, run: onMount(oceanZstd, func(t *trial, mountpoint string) error {
					return t.packageReaders(8, t.script(peersPython, "drift_package.py", mountpoint, "halofs"))
				})},
				{name: "tensorstore windows", must: 4.5, aim: 8, rounds: 3, run: func(t *trial) error {
					return t.readers(8, t.script(peersPython, "drift.py", t.path(oceanZstd), "tensorstore"))
				}},
			},
		},
		workload{
			name:  "python-stencil",
			about: "the Blosc-LZ4 stencil on the tiles of source.plan",
			data:  []fixture{terrainBlosc},
			sides: []side{
				{name: ours, run: packaged(terrainBlosc, "stencil_package.py")},
				{name: "cached tensorstore", run: direct(terrainBlosc, "stencil.py", "tensorstore"), must: 1.3, aim: 2},
				{name: "dask map_overlap", run: direct(terrainBlosc, "stencil.py", "dask"), must: 2.5, aim: 4},
			},
		},
	)
	if os.Getenv(parcels4Python) != "" {
		advect := func(reader string) func(*trial) error {
			return func(t *trial) error {
				return t.packageReaders(1, t.script(parcels4Python, "advect4.py", t.path(oceanColumn), reader))
			}
		}
		register(workload{
			name:  "python-parcels",
			about: "Parcels 4 advects 500 surface particles through 13 hourly levels of 50 depths",
			data:  []fixture{oceanColumn},
			sides: []side{{name: ours, rounds: 3, run: advect(ours)}, {name: "to_windowed_arrays", rounds: 3, run: advect("windowed"), must: 3, aim: 6}},
		})
	}
}

func packagedDrift(name, about string, ocean fixture, peer string, must, aim float64, flags ...string) workload {
	by := func(reader string) func(*trial) error {
		return packaged(ocean, "drift_package.py", append([]string{reader}, flags...)...)
	}
	return workload{
		name: "python-drift-" + name, about: about, data: []fixture{ocean},
		sides: []side{{name: ours, run: by(ours)}, {name: "tensorstore window", run: by(peer), must: must, aim: aim}},
	}
}

// packaged is direct for a script that imports the Python package.
func packaged(f fixture, script string, args ...string) func(*trial) error {
	return func(t *trial) error {
		return t.withPackage(script, append([]string{t.path(f)}, args...)...)
	}
}

// withPackage is python for a script that imports the Python package.
func (t *trial) withPackage(script string, args ...string) error {
	return t.packageReaders(1, t.script(peersPython, script, args...))
}

// packageReaders is readers for a command that imports the checkout's Python package.
func (t *trial) packageReaders(copies int, line []string) error {
	if _, err := t.halofs(t.ctx); err != nil {
		return err
	}
	path := filepath.Join(t.root, "tools", "python", "src") + string(os.PathListSeparator) + os.Getenv("PYTHONPATH")
	return t.readers(copies, append([]string{"env", "HALOFS_COMMAND=" + t.binary, "PYTHONPATH=" + path, noSpinning}, line...))
}

// whileBusy runs a side beside one spinning process for each core.
func whileBusy(run func(*trial) error) func(*trial) error {
	return func(t *trial) error {
		ctx, cancel := context.WithCancel(t.ctx)
		defer cancel()
		for range runtime.NumCPU() {
			spinner := exec.CommandContext(ctx, "sh", "-c", "while :; do :; done")
			spinner.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
			if err := spinner.Start(); err != nil {
				return err
			}
			defer func() {
				cancel()
				_ = spinner.Wait()
			}()
		}
		return run(t)
	}
}
