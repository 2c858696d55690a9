package integration

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

// writeOcean writes the ocean in a folder that any user can read, as Apache's workers must.
func writeOcean(t *testing.T) *remoteOcean {
	mounttest.NeedFUSE(t)
	o := &remoteOcean{folder: t.TempDir()}
	testenv.Run(t, testenv.Python(t, "xarray", "zarr", "netCDF4", "kerchunk", "h5py"), "testdata/remote_stores.py", o.folder)
	testenv.Run(t, "chmod", "-R", "a+rX", filepath.Dir(o.folder))
	o.cells = o.file(t, "expected.bin")
	return o
}

// copyTo copies the ocean to a new folder beside it, with every file dated as touch's -d says.
func (o *remoteOcean) copyTo(t *testing.T, name, date string) string {
	folder := filepath.Join(filepath.Dir(o.folder), name)
	testenv.Run(t, "cp", "-a", o.folder, folder)
	testenv.Run(t, "find", folder, "-exec", "touch", "-d", date, "{}", "+")
	return folder
}

// olderRerun is a copy in which level 4 has other values.
func (o *remoteOcean) olderRerun(t *testing.T) string {
	folder := o.copyTo(t, "rerun", "2019-01-01")
	testenv.Run(t, "cp", "-p", folder+"/plain.zarr/U/5.0.0", folder+"/plain.zarr/U/4.0.0")
	testenv.Run(t, "cp", "-p", folder+"/sharded.zarr/U/c/0/0/0", folder+"/sharded.zarr/U/c/1/0/0")
	return folder
}

// mountForms mounts the ocean below a URL or a folder as Zarr, as shards and through references.
func (o *remoteOcean) mountForms(t *testing.T, root string) (mounts []*mounttest.Mounted) {
	references := filepath.Join(t.TempDir(), "references.json")
	testenv.Check(t, os.WriteFile(references, o.references(t, root+"/ocean.nc"), 0o600))
	for _, source := range []string{root + "/plain.zarr", root + "/sharded.zarr", references} {
		mounts = append(mounts, mounttest.Mount(t, source))
	}
	return mounts
}

func (o *remoteOcean) wantStale(t *testing.T, mounts []*mounttest.Mounted) {
	t.Helper()
	for i, m := range mounts {
		if err := o.level(t, m, 4); !errors.Is(err, syscall.ESTALE) {
			t.Errorf("mount %d: got %v, want ESTALE", i, err)
		}
	}
}

// startServer runs a program until the test ends.
func startServer(t *testing.T, ready func() bool, name string, args ...string) {
	cmd := exec.Command(name, args...)
	// Apache signals its whole group when it stops.
	cmd.Stderr, cmd.SysProcAttr = t.Output(), &syscall.SysProcAttr{Setpgid: true}
	testenv.Check(t, cmd.Start())
	t.Cleanup(func() {
		cmd.Process.Signal(syscall.SIGTERM)
		cmd.Wait()
	})
	testenv.Eventually(t, name+" starts", ready)
}

// Two copies have the ETags of their inodes, and stand behind /balanced.
const apacheConfig = `
ServerName 127.0.0.1
Listen %[1]s
DocumentRoot %[2]s
DefaultRuntimeDir .
PidFile apache.pid
ErrorLog apache.log
User #65534
Group #65534
FileETag INode MTime Size
<Proxy balancer://copies>
	BalancerMember http://%[1]s/one
	BalancerMember http://%[1]s/two
</Proxy>
ProxyPass /balanced balancer://copies
Redirect /moved /one
<Location /untagged>
	FileETag None
</Location>
`

func TestApache(t *testing.T) {
	apache, rsync := testenv.Tool(t, "apache2"), testenv.Tool(t, "rsync")
	o, home, address := writeOcean(t), t.TempDir(), unusedAddress(t)
	var config []byte
	for _, module := range []string{"mpm_event", "authz_core", "alias", "proxy", "proxy_http", "proxy_balancer", "slotmem_shm", "lbmethod_byrequests"} {
		config = fmt.Appendf(config, "LoadModule %s_module /usr/lib/apache2/modules/mod_%[1]s.so\n", module)
	}
	testenv.Check(t, os.WriteFile(home+"/apache.conf", fmt.Appendf(config, apacheConfig, address, filepath.Dir(o.folder)), 0o600))
	startServer(t, func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	}, apache, "-d", home, "-f", "apache.conf", "-D", "FOREGROUND")
	url := "http://" + address
	copies := []string{o.copyTo(t, "one", "2020-01-01"), o.copyTo(t, "two", "2020-01-01")}
	future := o.copyTo(t, "future", "next year")
	o.copyTo(t, "untagged", "next year")

	t.Run("no change", func(t *testing.T) {
		var mounts []*mounttest.Mounted
		for _, root := range []string{"/balanced", "/moved", "/future", "/untagged"} {
			mounts = append(append(mounts, o.mountForms(t, url+root)...), mounttest.Mount(t, url+root+"/ocean.nc"))
		}
		time.Sleep(1100 * time.Millisecond) // What Apache gives for a future date is now later than the mounts.
		for _, m := range mounts {
			o.wantSeries(t, m)
		}
	})
	t.Run("a rewrite among future dates", func(t *testing.T) {
		m := mounttest.Mount(t, url+"/future/plain.zarr")
		time.Sleep(1100 * time.Millisecond)
		testenv.Run(t, "cp", future+"/plain.zarr/U/5.0.0", future+"/plain.zarr/U/4.0.0")
		o.wantStale(t, []*mounttest.Mounted{m})
	})
	t.Run("rsync of an older rerun", func(t *testing.T) {
		rerun, mounts := o.olderRerun(t), append(o.mountForms(t, url+"/one"), o.mountForms(t, url+"/balanced")...)
		for _, folder := range copies {
			testenv.Run(t, rsync, "-a", rerun+"/", folder)
		}
		o.wantStale(t, mounts)
	})
}

// sshfs gives a file's time of modification for its last change of status, so a copy sets both back.
func TestSSHFS(t *testing.T) {
	sshfs, sftp := testenv.Tool(t, "sshfs"), testenv.Tool(t, "/usr/lib/openssh/sftp-server")
	o, point, ssh := writeOcean(t), t.TempDir(), filepath.Join(t.TempDir(), "ssh")
	served, rerun := o.copyTo(t, "served", "2020-01-01"), o.olderRerun(t)
	testenv.Check(t, os.WriteFile(ssh, []byte("#!/bin/sh\nexec "+sftp+"\n"), 0o700)) // No host is contacted.
	startServer(t, func() bool {
		_, err := os.Stat(point + "/ocean.nc")
		return err == nil
	}, sshfs, "-f", "-o", "attr_timeout=0,entry_timeout=0,dir_cache=no,ssh_command="+ssh, "localhost:"+served, point)

	for _, m := range o.mountForms(t, point) {
		o.wantSeries(t, m)
	}
	mounts := append(o.mountForms(t, point), mounttest.Mount(t, point+"/ocean.nc"))
	for _, name := range []string{"/plain.zarr/U/4.0.0", "/sharded.zarr/U/c/1/0/0", "/ocean.nc"} {
		testenv.Run(t, "cp", "-p", rerun+name, served+name)
	}
	o.wantStale(t, mounts)
	if err := o.level(t, mounts[0], 1); err != nil {
		t.Errorf("a level that was left alone gives %v", err)
	}
}
