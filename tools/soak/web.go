package main

import (
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"syscall"
)

// webFolder, in the environment, makes this program the web server of that folder. That must be another process than the
// readers': a page fault holds up the garbage collector, and with it the very request that would end the fault.
const webFolder = "HALOFS_SOAK_WEB_FOLDER"

func startWeb(folder string) (url string, stop func(), err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", nil, err
	}
	defer listener.Close()
	file, err := listener.File()
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	cmd := exec.Command("/proc/self/exe")
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), webFolder+"="+folder), []*os.File{file}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return "http://" + listener.Addr().String(), func() { _, _ = cmd.Process.Kill(), cmd.Wait() }, cmd.Start()
}

func serveWeb(folder string) {
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err == nil {
		err = http.Serve(listener, http.FileServer(http.Dir(folder)))
	}
	log.Fatal(err)
}
