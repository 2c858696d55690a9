package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A program gives the command line that reads a NetCDF file, and prints its result or writes it to output.
type program func(t *trial, input, output string) ([]string, error)

// Whole commands, timed from start to end: on the compressed file itself, and through halofs run.
func init() {
	box := []string{"-d", "lat,350,449", "-d", "lon,450,549"} // over the corner of four chunks
	register(
		unchanged("cdo", "cdo timmean", tool("cdo", "-s", "timmean"), 2.5, 4),
		unchanged("ncra", "ncra", tool("ncra"), 2.5, 4),
		unchanged("loop", "a netCDF4-python loop over the levels", inPython("loop"), 2.5, 4),
		unchanged("point", "one point's series in netCDF4-python", inPython("point"), 1, 0),
		unchanged("ncks-point", "one point's series in ncks", tool("ncks", "-d", "lat,600", "-d", "lon,750"), 1, 0),
		unchanged("box", "the series of 100 × 100 cells in netCDF4-python", inPython("box"), 1, 0),
		unchanged("ncks-box", "the series of 100 × 100 cells in ncks", tool("ncks", box...), 1, 0),
		unchanged("mpi", "four MPI ranks in Fortran that each read every level", fourRanks, 2.5, 4),
	)
}

func unchanged(name, about string, p program, must, aim float64) workload {
	return workload{
		name:  "unchanged-" + name,
		about: about + ", on 49 levels of compressed NetCDF",
		data:  []fixture{oceanNetCDF},
		sides: []side{
			{name: ours, run: func(t *trial) error {
				mount, err := t.halofs(t.ctx, slices.Concat([]string{"run", t.path(oceanNetCDF)}, t.mountFlags, []string{"--"})...)
				if err != nil {
					return err
				}
				return p.run(t, mount, "{}/time/series.nc")
			}},
			{name: "the file itself", must: must, aim: aim, run: func(t *trial) error { return p.run(t, nil, t.path(oceanNetCDF)) }},
		},
	}
}

func (p program) run(t *trial, prefix []string, input string) error {
	output := filepath.Join(t.folder, "out.nc")
	line, err := p(t, input, output)
	if err != nil {
		return err
	}
	printed, err := t.timed(slices.Concat(prefix, line))
	if t.Digest = strings.TrimSpace(string(printed)); err != nil || t.Digest != "" {
		return err
	}
	return t.digestBy("unchanged.py", output, "digest")
}

func tool(name string, args ...string) program {
	return func(_ *trial, input, output string) ([]string, error) {
		return slices.Concat([]string{name}, args, []string{input, output}), nil
	}
}

func inPython(job string) program {
	return func(t *trial, input, _ string) ([]string, error) {
		return t.script(peersPython, "unchanged.py", input, job), nil
	}
}

func fourRanks(t *trial, input, _ string) ([]string, error) {
	source, binary := filepath.Join(t.root, "tools", "bench", "scripts", "ranks.f90"), filepath.Join(t.folder, "ranks")
	build := exec.CommandContext(t.ctx, "sh", "-c", `mpifort -O2 -o "$0" "$1" $(nf-config --fflags --flibs)`, binary, source)
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building %s: %w\n%s", source, err, out)
	}
	// The options keep Open MPI to this machine, and let it run more ranks than there are cores.
	return []string{
		"env", "HWLOC_COMPONENTS=-gl", "mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "plm", "isolated",
		"--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo", "-n", "4", binary, input,
	}, nil
}
