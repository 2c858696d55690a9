package mount

import (
	"cmp"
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

// connection is three devices that lead to one mount. When one is closed, the kernel
// fails the requests that were taken through it, and with the last all others too.
type connection struct{ requests, notices, standIn *os.File }

func newConnection(requests *os.File) connection {
	return connection{requests, clone(requests), clone(requests)}
}

// clone gives a mere copy where the kernel knows no clones.
func clone(original *os.File) *os.File {
	const fuseDevIocClone = 0x8004e500
	if cloned, err := openDevice(); err == nil {
		if unix.IoctlSetPointerInt(int(cloned.Fd()), fuseDevIocClone, int(original.Fd())) == nil {
			return cloned
		}
		cloned.Close()
	}
	copied, _ := unix.FcntlInt(original.Fd(), unix.F_DUPFD_CLOEXEC, 0) // Using the nil file is an error.
	return os.NewFile(uintptr(copied), device)
}

func openDevice() (*os.File, error) {
	fd, err := unix.Open(device, unix.O_RDWR|unix.O_CLOEXEC, 0)
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENODEV), errors.Is(err, unix.ENXIO):
		return nil, errors.New("FUSE is missing (no " + device + "): install the fuse3 package and run modprobe fuse; " +
			"a container needs --device /dev/fuse --cap-add SYS_ADMIN")
	case err != nil:
		return nil, fmt.Errorf("cannot open %s: %v (the fuse3 package gives it mode 0666; a container needs --device /dev/fuse)", device, err)
	}
	return os.NewFile(uintptr(fd), device), nil
}

// request is a mount to be made.
type request struct{ point, name, options string }

// attach mounts a new FUSE connection. If the user may not, and only one command needs the mount,
// it mounts in a namespace for that command, and also returns the socket that attachPrivately does.
func attach(point string, maxRead int, options Options) (_ connection, helper *os.File, _ error) {
	r := request{point, tableName(options.Name), fmt.Sprintf("default_permissions,max_read=%d", maxRead)}
	if options.AllowOther {
		r.options += ",allow_other"
	}
	requests, err := r.bySystemCall()
	if errors.Is(err, os.ErrPermission) {
		requests, err = r.byFusermount()
		if err != nil && options.Command != nil && !options.AllowOther {
			c, helper, refused := attachPrivately(options.Command, r)
			if refused != nil {
				refused = fmt.Errorf("%w; nor can this user mount in a user namespace: %w", err, refused)
			}
			return c, helper, refused
		}
	}
	if err != nil {
		return connection{}, nil, err
	}
	return newConnection(requests), nil, nil
}

func (r request) bySystemCall() (*os.File, error) {
	requests, err := openDevice()
	if err != nil {
		return nil, err
	}
	err = unix.Mount(r.name, r.point, fsType, unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV,
		fmt.Sprintf("%s,fd=%d,rootmode=%o,user_id=%d,group_id=%d", r.options, requests.Fd(), unix.S_IFDIR, os.Geteuid(), os.Getegid()))
	if err != nil {
		requests.Close()
		return nil, err
	}
	return requests, nil
}

var escapeOption = strings.NewReplacer(`\`, `\\`, `,`, `\,`).Replace

// byFusermount has fusermount3 mount, and send the device back over a socket.
func (r request) byFusermount() (*os.File, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	err = fusermount(theirs, "-o", fmt.Sprintf("ro,%s,subtype=%s,fsname=%s", r.options, subtype, escapeOption(r.name)), "--", r.point)
	theirs.Close()
	if err != nil {
		return nil, err
	}
	devices, err := receiveFiles(ours, 1)
	if err != nil {
		return nil, fmt.Errorf("fusermount3: %w", err)
	}
	return devices[0], nil
}

func socketPair() (ours, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(pair[0]), "socket"), os.NewFile(uintptr(pair[1]), "socket"), nil
}

// receiveFiles takes any text that comes in their place for the reason.
func receiveFiles(socket *os.File, count int) (files []*os.File, err error) {
	text, control := make([]byte, 1024), make([]byte, unix.CmsgSpace(4*count))
	textSize, controlSize, _, _, err := unix.Recvmsg(int(socket.Fd()), text, control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, err
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:controlSize]); len(messages) == 1 {
		fds, _ := unix.ParseUnixRights(&messages[0])
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), device))
		}
	}
	if len(files) != count {
		return nil, errors.New(cmp.Or(strings.Trim(string(text[:textSize]), "\x00"), "no connection was returned"))
	}
	return files, nil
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
