package mount_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

// checkRun tries halofs run on a small store. start gives the process for a command line, and its temporary folder.
func checkRun(t *testing.T, store string, start func(program ...string) (cmd *exec.Cmd, temporary string)) {
	notAProgram := filepath.Join(filepath.Dir(store), "text")
	os.WriteFile(notAProgram, []byte("text"), 0o755)
	passedOn, _ := os.Open("/dev/zero")
	defer passedOn.Close()
	for name, c := range map[string]struct {
		command []string
		output  string
		status  int
	}{
		"braces":             {[]string{"tail", "-c", "12", "{}/time/U.npy"}, smallCells, 0},
		"variable":           {[]string{"sh", "-c", `tail -c 12 "$HALOFS_MOUNT/time/U.npy"`}, smallCells, 0},
		"arguments as given": {[]string{"echo", "--memory", "$(id); *", "--"}, "--memory $(id); * --\n", 0},
		"input":              {[]string{"cat"}, "typed", 0},
		"descriptors":        {[]string{"sh", "-c", "readlink /proc/$$/fd/3; ls -l /proc/$$/fd | grep -c -e /dev/fuse -e socket"}, "/dev/zero\n0\n", 1},
		"failure":            {[]string{"sh", "-c", "exit 7"}, "", 7},
		"killed":             {[]string{"sh", "-c", "kill -KILL $$"}, "", 137},
		"signal passed on":   {[]string{"sh", "-c", `trap 'tail -c 12 {}/time/U.npy; exit 3' TERM; kill $PPID; while sleep 0.05; do :; done`}, smallCells, 3},
		"a child stays":      {[]string{"sh", "-c", "cd {}; while kill -0 $PPID; do sleep 0.05; done >/dev/null 2>&1 &"}, "", 0},
		"series.zarr":        {[]string{"grep", "-c", "zarr_format", "{}/time/series.zarr/.zgroup"}, "1\n", 0},
		"absent":             {[]string{"no-such-program"}, "halofs: cannot run no-such-program: executable file not found in $PATH\n", 127},
		"no program":         {[]string{notAProgram}, "halofs: cannot run " + notAProgram + ": exec format error\n", 126},
	} {
		cmd, temporary := start(append([]string{mounttest.Binary(t), "run", store, "--memory", "64M", "--"}, c.command...)...)
		cmd.Stdin, cmd.ExtraFiles = strings.NewReader("typed"), []*os.File{passedOn}
		output, status := run(t, cmd)
		if left, _ := filepath.Glob(temporary + "/halofs-*"); output != c.output || status != c.status || len(left) > 0 {
			t.Errorf("%s: status %d, output %q, left %v", name, status, output, left)
		}
	}
}

func TestRunGivesTheCommandsStatusAndAlwaysUnmounts(t *testing.T) {
	mounttest.NeedFUSE(t)
	checkRun(t, smallStore(t), func(program ...string) (*exec.Cmd, string) {
		cmd, temporary := exec.Command(program[0], program[1:]...), t.TempDir()
		cmd.Env = append(os.Environ(), "TMPDIR="+temporary)
		return cmd, temporary
	})
}

func TestRunMountsInAUserNamespaceWithoutFusermount(t *testing.T) {
	scratch := scenarioFolder(t)
	store := writeStore(t, filepath.Join(scratch, "ocean.zarr"), 3, 2)
	start := func(setUp string, program ...string) *exec.Cmd {
		return inScenario(t, scratch, likeADistribution+"; "+setUp, slices.Concat(asOrdinaryUser, program)...)
	}
	checkRun(t, store, func(program ...string) (*exec.Cmd, string) { return start(withoutFusermount, program...), scratch })

	const identity = `id -u; id -g; grep -E '^(Cap(Inh|Prm|Eff|Amb)|Sig(Blk|Ign))' /proc/self/status; ulimit -n; env | grep -v HALOFS_MOUNT | sort`
	want, _ := run(t, start(withoutSetuid, "sh", "-c", identity))
	if got, _ := run(t, start(withoutSetuid, "halofs", "run", store, "--", "sh", "-c", identity)); got != want || !strings.HasPrefix(got, "61001\n") {
		t.Errorf("the command runs as\n%s\nand without halofs as\n%s", got, want)
	}

	// The child reads on once its server has gone, in a namespace that outlives the command.
	const background = `read -r _ <{}/time/series.zarr/.zgroup
		(while kill -0 $PPID 2>/dev/null; do sleep 0.01; done; cat {}/time/series.zarr/U/0.0.0 2>&1 | sed 's/.*: //') &`
	if got, _ := run(t, start(withoutFusermount, "halofs", "run", store, "--", "sh", "-c", background)); got != "Transport endpoint is not connected\n" {
		t.Errorf("a child in the background got %q", got)
	}
	testenv.Eventually(t, "the mountpoint is removed", func() bool {
		left, _ := filepath.Glob(scratch + "/halofs-*")
		return len(left) == 0
	})

	script, _ := filepath.Abs("testdata/terminal.py")
	typed := slices.Concat([]string{testenv.Python(t), script}, asOrdinaryUser, []string{"halofs", "run", store, "--"})
	if got, status := run(t, inScenario(t, scratch, likeADistribution+"; "+withoutFusermount, typed...)); status != 0 {
		t.Errorf("on a terminal: %s", got)
	}
}

func TestRunNamesBothReasonsWhereItCannotMount(t *testing.T) {
	// The limit is that of a user namespace that the test makes.
	const noFurther = `echo 0 >/proc/sys/user/max_user_namespaces; exec setpriv --bounding-set=-sys_admin halofs run 'a, b\c.zarr' -- true`
	output, status := runScenario(t, likeADistribution+"; "+withoutFusermount, "unshare", "--user", "--map-root-user", "sh", "-ec", noFurther)
	if status != 1 || strings.Count(output, "\n") != 1 || !strings.Contains(output, "fusermount3 is missing") || !strings.Contains(output, "user namespace") {
		t.Errorf("status %d: %s", status, output)
	}
}
