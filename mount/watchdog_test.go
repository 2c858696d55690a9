package mount_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount"
	"github.com/halofs/halofs/mount/mounttest"
	"github.com/halofs/halofs/views"
	"github.com/halofs/halofs/views/tree"
)

const stuckServerVariable = "HALOFS_TEST_STUCK_SERVER"

func TestMain(m *testing.M) {
	if point := os.Getenv(stuckServerVariable); point != "" {
		server, err := mount.Start(&stuckTree{}, point, mount.Options{Log: log.Default()})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("Ctrl-C unmounts")
		<-server.Done()
		return
	}
	m.Run()
}

// stuckTree has one file, whose reads never end and whose pages are dropped meanwhile.
type stuckTree struct{ pages chan tree.Pages }

func (s *stuckTree) Root() tree.Dir {
	s.pages = make(chan tree.Pages, 1)
	return tree.Folder{"file": s}
}

func (*stuckTree) CountPages(tree.Pages, int64, int64) {}

func (*stuckTree) CountRead(int, error)  {}
func (*stuckTree) Stats() views.Stats    { return views.Stats{} }
func (*stuckTree) Size() int64           { return 4096 }
func (*stuckTree) Caching() tree.Caching { return tree.Cached }

func (s *stuckTree) Open(_ context.Context, by tree.Opener) (tree.Handle, error) {
	s.pages <- by.Pages
	return tree.NewHandle(s, nil), nil
}

func (s *stuckTree) ReadAt(context.Context, []byte, int64) error {
	(<-s.pages).Drop(0, 4096)
	return errors.New("the drop did not wait for the read")
}

func TestKillingAServerThatWaitsInTheKernelFreesItsReaders(t *testing.T) {
	for name, setUp := range map[string]string{
		"with the control files":    "mountpoint -q /sys/fs/fuse/connections || mount -t fusectl none /sys/fs/fuse/connections",
		"without the control files": "mount -t tmpfs -o ro none /sys/fs/fuse/connections",
	} {
		t.Run(name, func(t *testing.T) {
			needRoot(t)
			point := mounttest.Mountpoint(t)
			cmd := inPrivateNamespace(setUp, os.Args[0])
			cmd.Env = append(os.Environ(), stuckServerVariable+"="+point)
			m, err := mounttest.Start(t, point, cmd)
			if err != nil {
				t.Fatal(err)
			}
			reader := exec.Command("cat", fmt.Sprintf("/proc/%d/root%s/file", m.PID, point))
			if err := reader.Start(); err != nil {
				t.Fatal(err)
			}
			testenv.Eventually(t, "a thread of the server waits uninterruptibly", func() bool {
				threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/wchan", m.PID))
				for _, thread := range threads {
					if waitsIn, _ := os.ReadFile(thread); strings.Contains(string(waitsIn), "folio") || strings.Contains(string(waitsIn), "page") {
						return true
					}
				}
				return false
			})

			m.Signal(syscall.SIGKILL)
			defer time.AfterFunc(20*time.Second, func() { reader.Process.Kill() }).Stop()
			if reader.Wait(); reader.ProcessState.ExitCode() != 1 {
				t.Errorf("the reader got no error: %v", reader.ProcessState)
			}
			m.Wait()
		})
	}
}
