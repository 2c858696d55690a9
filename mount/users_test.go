package mount_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

// likeADistribution gives a namespace a FUSE device that every user may open, and a /etc/fuse.conf with no options.
const likeADistribution = `
	mount -t tmpfs none "$SCRATCH/dev"
	mknod -m 666 "$SCRATCH/dev/fuse" c 10 229
	mount --bind "$SCRATCH/dev/fuse" /dev/fuse
	mount --bind "$SCRATCH/fuse.conf" /etc/fuse.conf`

// Further steps of a scenario's set-up.
const (
	withoutFusermount = `mount --bind fuse.conf "$(command -v fusermount3)"`
	withoutSetuid     = `install -m 755 "$(command -v fusermount3)" dev; mount --bind dev/fusermount3 "$(command -v fusermount3)"`
)

var asOrdinaryUser = []string{"setpriv", "--reuid=61001", "--regid=61001", "--clear-groups"}

// scenarioFolder is a folder that every user may enter and write.
func scenarioFolder(t *testing.T) string {
	t.Helper()
	needRoot(t)
	testenv.Tool(t, "fusermount3")
	scratch := t.TempDir()
	os.Chmod(filepath.Dir(scratch), 0o755)
	os.Chmod(scratch, 0o777)
	os.Mkdir(filepath.Join(scratch, "dev"), 0o755)
	os.WriteFile(filepath.Join(scratch, "fuse.conf"), nil, 0o644)
	writeStore(t, filepath.Join(scratch, `a, b\c.zarr`), 3, 2)
	return scratch
}

// inScenario gives a program that runs as root in a namespace, in a scenarioFolder.
func inScenario(t *testing.T, scratch, setUp string, program ...string) *exec.Cmd {
	cmd := inPrivateNamespace(setUp, program...)
	cmd.Dir = scratch
	cmd.Env = append(os.Environ(), "SCRATCH="+scratch, "HOME=/absent", "XDG_STATE_HOME=", "TMPDIR="+scratch,
		"PATH="+filepath.Dir(mounttest.Binary(t))+":/usr/bin:/bin")
	return cmd
}

func runScenario(t *testing.T, setUp string, program ...string) (output string, status int) {
	t.Helper()
	return run(t, inScenario(t, scenarioFolder(t), setUp, program...))
}

func TestAnOrdinaryUserMountsThroughFusermount(t *testing.T) {
	script, _ := filepath.Abs("testdata/ordinary_user.sh")
	if output, status := runScenario(t, likeADistribution, "bash", script); status != 0 {
		t.Errorf("status %d:\n%s", status, output)
	}
}

func TestMissingFUSESaysWhatToInstall(t *testing.T) {
	for want, setUp := range map[string]string{
		"no /dev/fuse":           "mount -t tmpfs none /dev",
		"cannot open /dev/fuse":  likeADistribution + "; chmod 600 /dev/fuse",
		"fusermount3 is missing": likeADistribution + "; " + withoutFusermount,
	} {
		output, status := runScenario(t, setUp, append(asOrdinaryUser, "halofs", "demo")...)
		if status != 1 || strings.Count(output, "\n") != 1 || !strings.Contains(output, want) || !strings.Contains(output, "fuse3 package") {
			t.Errorf("want one line with %q, got status %d:\n%s", want, status, output)
		}
	}
}
