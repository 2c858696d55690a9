package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

func withSlurm(t *testing.T, command ...string) (string, error) {
	for _, tool := range []string{"unshare", "ip", "munged", "slurmctld", "slurmd", "sbatch"} {
		testenv.Tool(t, tool)
	}
	if _, err := testenv.Try(t, "unshare", "--net", "--pid", "--fork", "--mount-proc", "true"); err != nil {
		t.Skipf("only root can give Slurm namespaces of its own: %v", err)
	}
	return testenv.Try(t, "unshare", append([]string{
		"--net", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "testdata/with_slurm.sh", t.TempDir(),
	}, command...)...)
}

func TestSlurmRunsTheParts(t *testing.T) {
	t.Parallel()
	source, cells := writeNoise(t, 2, 16)
	out, logs := filepath.Join(t.TempDir(), "it's $HOME.zarr"), t.TempDir()
	os.MkdirAll(filepath.Join(out, "old"), 0o777)
	odd := []string{"$(echo no) `echo no`", ":", "", "a;b *", "--wait", "line\n#SBATCH --hold\r\n"}
	const record = `cp "$0" "$1"; folder=$2; shift 2; printf '%s|' "$@" > "$folder/task-$SLURM_ARRAY_TASK_ID-of-$SLURM_JOB_NAME"`
	printed, err := withSlurm(t, append([]string{
		mounttest.Binary(t), "sweep", source, "--slurm", "3", out, "--overwrite", "--wait", "-q", "--chunks", "x=32",
		"--cpu-profile", filepath.Join(logs, "profile"),
		"--sbatch=--output=" + logs + "/%a.log", "--sbatch", "--job-name=my job", "--", "sh", "-c", record, "{in.npy}", "{out.npy}", logs,
	}, odd...)...)
	if err != nil || !strings.Contains(printed, "Submitted batch job") {
		t.Fatalf("got %q, %v", printed, err)
	}
	wantSwept(t, out, cells)
	for _, task := range []string{"0", "1", "2"} {
		if got, err := os.ReadFile(filepath.Join(logs, "task-"+task+"-of-my job")); string(got) != strings.Join(odd, "|")+"|" {
			t.Errorf("task %s got the arguments %q (%v)", task, got, err)
		}
	}
}

func TestSlurmReportsAFailedPart(t *testing.T) {
	t.Parallel()
	source, _ := writeNoise(t, 2, 16)
	logs := t.TempDir()
	const failOnce = `[ $HALOFS_TILE = 1.1 ] && echo out of licences >&2 && exit 3; cp "$0" "$1"`
	_, err := withSlurm(t, mounttest.Binary(t), "sweep", source, filepath.Join(t.TempDir(), "out.zarr"), "--slurm=2", "--wait",
		"--sbatch=--output="+logs+"/%a.log", "--", "sh", "-c", failOnce, "{in.npy}", "{out.npy}")
	log, _ := os.ReadFile(filepath.Join(logs, "1.log"))
	if err == nil || !strings.Contains(err.Error(), "halofs: a part failed") || !strings.Contains(string(log), "tile 1.1: sh failed (exit status 3): out of licences") {
		t.Errorf("got %v, and the log %q", err, log)
	}
}
