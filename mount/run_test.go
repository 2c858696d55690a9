package mount_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/halofs/halofs/mount/mounttest"
)

func TestRunGivesTheCommandsStatusAndAlwaysUnmounts(t *testing.T) {
	mounttest.NeedFUSE(t)
	store := smallStore(t)
	for name, c := range map[string]struct {
		command []string
		output  string
		status  int
	}{
		"braces":             {[]string{"tail", "-c", "12", "{}/time/U.npy"}, smallCells, 0},
		"variable":           {[]string{"sh", "-c", `tail -c 12 "$HALOFS_MOUNT/time/U.npy"`}, smallCells, 0},
		"arguments as given": {[]string{"echo", "--memory", "$(id); *", "--"}, "--memory $(id); * --\n", 0},
		"input":              {[]string{"cat"}, "typed", 0},
		"no connection":      {[]string{"sh", "-c", "ls -l /proc/$$/fd | grep -c /dev/fuse"}, "0\n", 1},
		"failure":            {[]string{"sh", "-c", "exit 7"}, "", 7},
		"killed":             {[]string{"sh", "-c", "kill -KILL $$"}, "", 137},
		"signal passed on":   {[]string{"sh", "-c", `trap 'tail -c 12 {}/time/U.npy; exit 3' TERM; kill $PPID; while sleep 0.05; do :; done`}, smallCells, 3},
		"a child stays":      {[]string{"sh", "-c", "cd {}; while kill -0 $PPID; do sleep 0.05; done >/dev/null 2>&1 &"}, "", 0},
		"absent":             {[]string{"no-such-program"}, "halofs: cannot run no-such-program: executable file not found in $PATH\n", 127},
	} {
		temporary := t.TempDir()
		cmd := exec.Command(mounttest.Binary(t), append([]string{"run", store, "--memory", "64M", "--"}, c.command...)...)
		cmd.Env, cmd.Stdin = append(os.Environ(), "TMPDIR="+temporary), strings.NewReader("typed")
		output, status := run(t, cmd)
		if left, _ := os.ReadDir(temporary); output != c.output || status != c.status || len(left) > 0 {
			t.Errorf("%s: status %d, output %q, left %v", name, status, output, left)
		}
	}
}
