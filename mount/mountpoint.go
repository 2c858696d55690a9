package mount

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/internal/stall"
	"github.com/halofs/halofs/mount/internal/readers"
)

// answerTimeout is how long a live server may take over a request that reads no data.
const answerTimeout = 10 * time.Second

// Prepare checks a mountpoint before the source is opened, which may take long, and
// returns its resolved path. A halofs mount there whose server has died is left for Start to
// clear. The folder need not exist yet, but its parent must.
func Prepare(mountpoint, source string) (string, error) {
	if mountpoint == "" {
		return "", errors.New("the mountpoint is an empty name")
	}
	point, err := resolve(mountpoint)
	absent := errors.Is(err, unix.ENOENT)
	if absent {
		mountpoint = filepath.Clean(mountpoint)
		point, err = resolve(filepath.Dir(mountpoint))
		point = filepath.Join(point, filepath.Base(mountpoint))
	}
	if err != nil {
		return "", fmt.Errorf("cannot mount on %s: %w", mountpoint, err)
	}
	if err := checkApart(point, source); err != nil {
		return "", err
	}
	if absent {
		return point, nil
	}
	if dead, err := hasDeadMount(point); dead || err != nil {
		return point, err
	}
	return point, checkEmpty(point)
}

// checkApart keeps the server from reading its source through itself.
func checkApart(point, source string) error {
	resolved, err := resolve(source)
	switch {
	case err != nil: // A URL, a pattern, or a mistake that opening the source will name.
		return nil
	case within(point, resolved):
		return fmt.Errorf("the mountpoint %s is inside the source %s: choose a folder elsewhere", point, resolved)
	case within(resolved, point):
		return fmt.Errorf("the mountpoint %s contains the source %s: choose an empty folder", point, resolved)
	}
	return nil
}

// checkEmpty also protects the files that a source reaches through patterns, links or references.
func checkEmpty(point string) error {
	folder, err := os.OpenFile(point, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return fmt.Errorf("cannot mount on %s: %w", point, errors.Unwrap(err))
	}
	defer folder.Close()
	for {
		names, err := folder.Readdirnames(1)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || !readers.Folder(point).IsMark(names[0]) {
			return fmt.Errorf("the mountpoint %s is not empty, and a mount would hide its files", point)
		}
	}
}

// hasDeadMount fails for a halofs mount that is alive.
func hasDeadMount(point string) (bool, error) {
	mounted, err := mountedAt(point)
	if err != nil || mounted.fsType != fsType {
		return false, err
	}
	if !isDead(point) {
		return false, fmt.Errorf("%s is already a halofs mount: run halofs unmount on it first", point)
	}
	return true, nil
}

// clearDead comes just before the next mount, since the dead one gives its readers errors where an empty folder would not.
func clearDead(point string) error {
	if dead, err := hasDeadMount(point); !dead {
		return err
	}
	if err := release(point, true); err != nil {
		return err
	}
	return checkEmpty(point)
}

// isDead says whether a mount has lost its server. The kernel answers stat from its cache, but never statfs.
func isDead(point string) bool {
	err := stall.Run(answerTimeout, func() error { return unix.Statfs(point, new(unix.Statfs_t)) })
	return errors.Is(err, unix.ENOTCONN) || errors.Is(err, unix.ECONNABORTED)
}
