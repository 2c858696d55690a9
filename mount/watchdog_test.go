package mount_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/halofs/halofs/mount"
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
	s.pages = make(chan tree.Pages, 2)
	return tree.Folder{"file": s}
}

func (*stuckTree) CountPages(tree.Pages, int64, int64) {}

func (*stuckTree) CountRead(int, error)  {}
func (*stuckTree) Stats() views.Stats    { return views.Stats{} }
func (*stuckTree) Size() int64           { return 4 << 20 }
func (*stuckTree) Caching() tree.Caching { return tree.Cached }

func (s *stuckTree) Open(_ context.Context, by tree.Opener) (tree.Handle, error) {
	s.pages <- by.Pages
	return tree.NewHandle(s, nil), nil
}

func (s *stuckTree) ReadAt(context.Context, []byte, int64) error {
	(<-s.pages).Drop(0, s.Size())
	return errors.New("the drop did not wait for the read")
}
