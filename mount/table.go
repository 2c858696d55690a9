package mount

import (
	"fmt"
	"os"
	"slices"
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

// readTable lists the mounts, each after any that it covers.
func readTable() (entries []entry, err error) {
	table, err := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(table)) {
		before, after, _ := strings.Cut(line, " - ")
		if fields := strings.Split(before, " "); len(fields) > 4 {
			e := entry{point: unescapeField(fields[4])}
			e.fsType, _, _ = strings.Cut(after, " ")
			major, minor, _ := strings.Cut(fields[2], ":")
			e.major, _ = strconv.Atoi(major)
			e.minor, _ = strconv.Atoi(minor)
			entries = append(entries, e)
		}
	}
	return entries, err
}

// mountedAt returns the topmost mount on a resolved path, or the zero entry.
func mountedAt(point string) (entry, error) {
	table, err := readTable()
	for _, e := range slices.Backward(table) {
		if e.point == point {
			return e, nil
		}
	}
	return entry{}, err
}

// isListed reports whether the file system is still mounted anywhere.
func (e entry) isListed() bool {
	table, _ := readTable()
	return slices.ContainsFunc(table, func(other entry) bool { return other.major == e.major && other.minor == e.minor })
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
