package mount

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"
)

// This file makes and removes mounts: by system call where the process has the
// privilege, and otherwise through fusermount3. go-fuse can do both, but it lets
// children inherit the connection and leaves fusermount3's reasons out of its errors.

const device = "/dev/fuse"

// attach mounts a new FUSE connection and returns its descriptor.
func attach(point, name string, maxRead int, allowOther bool) (int, error) {
	options := fmt.Sprintf("default_permissions,max_read=%d", maxRead)
	if allowOther {
		options += ",allow_other"
	}
	fd, err := unix.Open(device, unix.O_RDWR|unix.O_CLOEXEC, 0)
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENODEV), errors.Is(err, unix.ENXIO):
		return -1, errors.New("FUSE is missing (no " + device + "): install the fuse3 package and run modprobe fuse; " +
			"a container needs --device /dev/fuse --cap-add SYS_ADMIN")
	case err != nil:
		return -1, fmt.Errorf("cannot open %s: %w (the fuse3 package gives it mode 0666; a container needs --device /dev/fuse)", device, err)
	}
	err = unix.Mount(name, point, fsType, unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV,
		fmt.Sprintf("%s,fd=%d,rootmode=%o,user_id=%d,group_id=%d", options, fd, unix.S_IFDIR, os.Geteuid(), os.Getegid()))
	if err == nil {
		return fd, nil
	}
	unix.Close(fd)
	if !errors.Is(err, unix.EPERM) && !errors.Is(err, unix.EACCES) {
		return -1, err
	}
	return attachUnprivileged(point, fmt.Sprintf("ro,%s,subtype=%s,fsname=%s", options, subtype, escapeOption(name)))
}

var escapeOption = strings.NewReplacer(`\`, `\\`, `,`, `\,`).Replace

// attachUnprivileged has fusermount3 mount, and send the descriptor back over a socket.
func attachUnprivileged(point, options string) (int, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(pair[0])
	theirs := os.NewFile(uintptr(pair[1]), "socket")
	err = fusermount(theirs, "-o", options, "--", point)
	theirs.Close()
	if err != nil {
		return -1, err
	}

	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(pair[0], make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if messages, _ := unix.ParseSocketControlMessage(control[:max(n, 0)]); err == nil && len(messages) == 1 {
		if fds, err := unix.ParseUnixRights(&messages[0]); err == nil && len(fds) == 1 {
			return fds[0], nil
		}
	}
	return -1, errors.New("fusermount3 returned no connection")
}

// release unmounts. A lazy release succeeds on a busy mount, which lives on, with no name, until its last file is closed.
func release(point string, lazy bool) error {
	flags, option := unix.UMOUNT_NOFOLLOW, "-u"
	if lazy {
		flags, option = flags|unix.MNT_DETACH, "-uz"
	}
	err := unix.Unmount(point, flags)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) {
		err = fusermount(nil, option, "--", point)
		if err != nil && strings.HasSuffix(err.Error(), "busy") {
			return unix.EBUSY
		}
	}
	return err
}

func fusermount(socket *os.File, args ...string) error {
	var program string
	for _, name := range []string{"fusermount3", "fusermount", "/bin/fusermount3"} {
		if path, err := exec.LookPath(name); err == nil {
			program = path
			break
		}
	}
	if program == "" {
		return errors.New("fusermount3 is missing: install the fuse3 package (apt install fuse3, dnf install fuse3)")
	}
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"LC_ALL=C"}
	if socket != nil {
		cmd.Env, cmd.ExtraFiles = append(cmd.Env, "_FUSE_COMMFD=3"), []*os.File{socket}
	}
	output, err := cmd.CombinedOutput()
	if reason := strings.TrimSpace(string(output)); err != nil && reason != "" {
		return errors.New(reason)
	}
	return err
}
