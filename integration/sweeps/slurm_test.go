package sweeps

import (
	"fmt"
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
	os.MkdirAll(out, 0o777)
	os.WriteFile(filepath.Join(out, ".zgroup"), nil, 0o666)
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
	_, err := withSlurm(t, "env", greetingSbatch(t), mounttest.Binary(t), "sweep", source, filepath.Join(t.TempDir(), "out.zarr"), "--slurm=2", "--wait", "--halo=0", "--chunks=x=16",
		"--sbatch=--output="+logs+"/%a.log", "--", "sh", "-c", failOnce, "{in.npy}", "{out.npy}")
	log, _ := os.ReadFile(filepath.Join(logs, "1.log"))
	if err == nil || !strings.Contains(err.Error(), "down on Friday\nhalofs: a part failed") || !strings.Contains(string(log), "tile 1.1: sh failed (exit status 3): out of licences") {
		t.Errorf("got %v, and the log %q", err, log)
	}
}

// greetingSbatch returns a PATH on which sbatch has a site's message, and notes its arguments and its script in the file sbatch.seen.
func greetingSbatch(t *testing.T) string {
	folder := t.TempDir()
	const wrapper = `#!/bin/sh
echo "sbatch: error: the cluster is down on Friday" >&2
for argument; do echo "$argument"; case $argument in /*.sh) cat "$argument";; esac; done > "$0.seen"
exec %s "$@"
`
	testenv.Check(t, os.WriteFile(filepath.Join(folder, "sbatch"), fmt.Appendf(nil, wrapper, testenv.Tool(t, "sbatch")), 0o777))
	return "PATH=" + folder + ":" + os.Getenv("PATH")
}

func TestSlurmSeesNoSecretAndTasksKeepTheEndpoint(t *testing.T) {
	t.Parallel()
	source, cells := writeNoise(t, 2, 16)
	out, logs, path := filepath.Join(t.TempDir(), "out.zarr"), t.TempDir(), greetingSbatch(t)
	// Slurm has a network of its own, so the web server starts in there.
	const serve = `"$0" -m http.server --bind 127.0.0.1 --directory "$1" 8000 2>/dev/null >&2 &
		until "$0" -c 'import socket; socket.create_connection(("127.0.0.1", 8000))' 2>/dev/null; do sleep 0.1; done
		shift; "$@" && scontrol show job`
	const record = `cp "$0" "$1"; [ -z "$SLURM_JOB_ID" ] || echo "$AWS_ENDPOINT_URL $AWS_REGION $UNRELATED" > "$2/environment"`
	printed, err := withSlurm(t, "env", path, "AWS_ENDPOINT_URL=http://127.0.0.1:8000", "AWS_REGION=here", "UNRELATED=set",
		"sh", "-c", serve, testenv.Python(t), source, mounttest.Binary(t), "sweep", "http://ann:hunter2@127.0.0.1:8000/?signature=hunter2", out,
		"--slurm=9", "--wait", "--sbatch=--export=NONE", "--sbatch=--output="+logs+"/%a.log",
		"--", "sh", "-c", record, "{in.npy}", "{out.npy}", logs, "token=hunter2")
	testenv.Check(t, err)
	wantSwept(t, out, cells)
	seen := testenv.Must(os.ReadFile(filepath.Join(filepath.SplitList(path[len("PATH="):])[0], "sbatch.seen")))
	for _, text := range []string{printed, string(seen), string(testenv.Must(os.ReadFile(filepath.Join(out, ".zattrs"))))} {
		if strings.Contains(text, "hunter2") || !strings.Contains(text, "halofs") {
			t.Errorf("a secret is in\n%s", text)
		}
	}
	if got, err := os.ReadFile(filepath.Join(logs, "environment")); string(got) != "http://127.0.0.1:8000 here \n" {
		t.Errorf("the tasks had the environment %q (%v)", got, err)
	}
}

func TestSlurmNamesItsLimitOnParts(t *testing.T) {
	t.Parallel()
	source, _ := writeNoise(t, 1, 8)
	_, err := withSlurm(t, mounttest.Binary(t), "sweep", source, filepath.Join(t.TempDir(), "out.zarr"), "--kernel=max", "--slurm=1002")
	testenv.WantError(t, err, "1002 parts are more than this cluster's MaxArraySize of 1001: give --slurm 1001 or fewer")
}
