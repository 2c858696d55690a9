package memory

import (
	"testing"
	"testing/fstest"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]int64{
		"2GiB": 2 << 30, "2gib": 2 << 30, "2Gi": 2 << 30, "2G": 2 << 30, "2g": 2 << 30, " 2 G ": 2 << 30,
		"2GB": 2e9, "1.5 gb": 1.5e9, "512M": 512 << 20, "64k": 64 << 10, "1T": 1 << 40, "4096": 4096, "100B": 100,
		"": 0, "0": 0, "-1G": 0, "lots": 0, "G": 0, "1,5GB": 0, "50%": 0, "2GG": 0, "9EiB": 0,
	} {
		if got, err := Parse(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("Parse(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestCgroupLimit(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no groups": {nil, unlimited},
		"v2, unlimited": {map[string]string{
			"proc/self/cgroup": "0::/user\n", "sys/fs/cgroup/user/memory.max": "max\n"}, unlimited},
		"v2, a step of a limited job": {map[string]string{
			"proc/self/cgroup":                  "0::/job/step\n",
			"sys/fs/cgroup/job/step/memory.max": "max\n",
			"sys/fs/cgroup/job/memory.max":      "8000\n",
			"sys/fs/cgroup/other/memory.max":    "1\n"}, 8000},
		"v2, throttled below its ceiling": {map[string]string{
			"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "8000\n", "sys/fs/cgroup/memory.high": "6000\n"}, 6000},
		"v1": {map[string]string{
			"proc/self/cgroup":                                 "5:cpu,cpuacct:/other\n4:memory:/job\n0::/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes":       "9223372036854771712\n",
			"sys/fs/cgroup/memory/other/memory.limit_in_bytes": "1\n",
			"sys/fs/cgroup/memory/job/memory.limit_in_bytes":   "4000\n"}, 4000},
		"v1, in a container": {map[string]string{
			"proc/self/cgroup": "4:memory:/docker/abc\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "2000\n"}, 2000},
	} {
		root := fstest.MapFS{}
		for file, text := range c.files {
			root[file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := cgroupLimit(root); got != c.want {
			t.Errorf("%s: limit %d, want %d", name, got, c.want)
		}
	}
}

func TestSlurmLimit(t *testing.T) {
	for name, c := range map[string]struct {
		variables map[string]string
		want      int64
	}{
		"no job":         {nil, unlimited},
		"--mem":          {map[string]string{"SLURM_MEM_PER_NODE": "4096", "SLURM_CPUS_ON_NODE": "8"}, 4 << 30},
		"the whole node": {map[string]string{"SLURM_MEM_PER_NODE": "0"}, unlimited},
		"--mem-per-cpu":  {map[string]string{"SLURM_MEM_PER_CPU": "500", "SLURM_CPUS_ON_NODE": "8"}, 4000 << 20},
		"--mem-per-gpu":  {map[string]string{"SLURM_MEM_PER_GPU": "1024", "SLURM_GPUS_ON_NODE": "2"}, 2 << 30},
		"not on a node":  {map[string]string{"SLURM_MEM_PER_CPU": "500"}, unlimited},
		"no number":      {map[string]string{"SLURM_MEM_PER_NODE": "-1"}, unlimited},
		"too large":      {map[string]string{"SLURM_MEM_PER_CPU": "99999999999999999999", "SLURM_CPUS_ON_NODE": "99999999999"}, largest},
	} {
		if got := slurmLimit(func(name string) string { return c.variables[name] }); got != c.want {
			t.Errorf("%s: limit %d, want %d", name, got, c.want)
		}
	}
}
