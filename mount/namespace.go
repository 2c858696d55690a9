package mount

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// A user who may not mount may still do so in a user namespace of their own, for the processes in it.
// So a helper starts in one, mounts, hands the connection to the server, gives up its privilege
// and becomes the command. The server stays outside, and is the command's parent as usual.

const helperName = "halofs-namespace"

// attachPrivately starts the helper in the place of a command. The command begins with a byte on the returned socket.
func attachPrivately(cmd *exec.Cmd, r request) (_ connection, _ *os.File, err error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return connection{}, nil, err
	}
	// It is inherited under its own number, since ExtraFiles would displace a descriptor that the user passes on.
	_, _ = unix.FcntlInt(theirs.Fd(), unix.F_SETFD, 0)
	cmd.Args = append([]string{helperName, fmt.Sprint(theirs.Fd()), r.point, r.name, r.options, cmd.Path}, cmd.Args...)
	cmd.Path = "/proc/self/exe"
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
	}
	err = cmd.Start()
	theirs.Close()
	if err != nil {
		ours.Close()
		return connection{}, nil, errors.Unwrap(err)
	}
	devices, err := receiveFiles(ours, 3)
	if err != nil {
		ours.Close()
		_ = cmd.Wait() // It has said why.
		return connection{}, nil, err
	}
	return connection{devices[0], devices[1], devices[2]}, ours, nil
}

// mountAndExec is the helper's main. It returns if it fails, having told the server why.
func mountAndExec(args []string) {
	fd, _ := strconv.Atoi(args[0])
	unix.CloseOnExec(fd)
	server, r, path, command := os.NewFile(uintptr(fd), "socket"), request{args[1], args[2], args[3]}, args[4], args[5:]
	device, err := r.bySystemCall()
	if err != nil {
		fmt.Fprint(server, err)
		return
	}
	c := newConnection(device) // Older kernels let only this namespace clone its device.
	rights := unix.UnixRights(int(c.requests.Fd()), int(c.notices.Fd()), int(c.standIn.Fd()))
	if unix.Sendmsg(fd, []byte{0}, rights, nil, 0) != nil {
		return
	}
	if _, err := server.Read(make([]byte, 1)); err != nil {
		return
	}
	// With no capability left, this thread has no ambient one to pass on either.
	err = unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &new([2]unix.CapUserData)[0])
	if err == nil {
		err = syscall.Exec(path, command, os.Environ())
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	_, _ = server.Write([]byte{byte(errno)}) // The server may have gone.
}

// StartCommand starts Options.Command, as its Start method would.
func (s *Server) StartCommand() error {
	if s.helper == nil {
		return s.command.Start()
	}
	defer s.helper.Close()
	_, _ = s.helper.Write([]byte{0}) // If a signal has ended the helper, Wait tells.
	errno, _ := io.ReadAll(s.helper)
	if len(errno) == 0 {
		return nil
	}
	_ = s.command.Wait() // It has said why.
	return os.NewSyscallError("exec", syscall.Errno(errno[0]))
}
