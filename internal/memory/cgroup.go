package memory

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func physical() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // It fails only for a bad pointer.
	return int64(info.Totalram) * int64(info.Unit)
}

// cgroupLimit is the least limit of the process's memory groups and their
// ancestors: Slurm limits the job, and runs its steps in groups below. A container
// may see its own group at the top of the hierarchy, where the walk ends.
func cgroupLimit(root fs.FS) int64 {
	limit := int64(unlimited)
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup") // Without it there are no groups.
	for line := range strings.Lines(string(memberships)) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(line, ":")
		hierarchy, files := "sys/fs/cgroup", []string{"memory.max", "memory.high"}
		if slices.Contains(strings.Split(controllers, ","), "memory") { // Version 1.
			hierarchy, files = "sys/fs/cgroup/memory", []string{"memory.limit_in_bytes"}
		} else if controllers != "" {
			continue
		}
		for group = path.Join("/", group); ; group = path.Dir(group) {
			for _, file := range files {
				limit = min(limit, readLimit(root, path.Join(hierarchy, group, file)))
			}
			if group == "/" {
				break
			}
		}
	}
	return limit
}

func readLimit(root fs.FS, file string) int64 {
	text, _ := fs.ReadFile(root, file)
	limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	if err != nil { // The file is absent, or says "max".
		return unlimited
	}
	return limit
}
