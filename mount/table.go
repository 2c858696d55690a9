package mount

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	subtype = "halofs"
	fsType  = "fuse." + subtype
)

// entry is a line of the mount table.
type entry struct {
	point        string
	fsType       string
	major, minor int // The device, whose minor number also names a FUSE connection.
}

// unescapeField undoes the escapes of proc_pid_mountinfo(5).
var unescapeField = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace

// mountedAt returns the topmost mount on a resolved path, or the zero entry.
func mountedAt(point string) (entry, error) {
	table, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return entry{}, err
	}
	var top entry
	for line := range strings.Lines(string(table)) {
		before, after, _ := strings.Cut(line, " - ")
		if fields := strings.Split(before, " "); len(fields) > 4 && unescapeField(fields[4]) == point {
			top = entry{point: point}
			top.fsType, _, _ = strings.Cut(after, " ")
			if _, err := fmt.Sscanf(fields[2], "%d:%d", &top.major, &top.minor); err != nil {
				return entry{}, fmt.Errorf("mount table: %w", err)
			}
		}
	}
	return top, nil
}

// resolve returns a path as the mount table spells it. Unlike filepath.EvalSymlinks
// it sends no request to a mount at that path, whose server may be dead.
func resolve(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	defer unix.Close(fd)
	return os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
}

// within says whether path is folder or lies below it.
func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}
