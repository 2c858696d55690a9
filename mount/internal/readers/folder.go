package readers

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
)

// An empty mountpoint would tell a reader that every chunk is absent. So while there are
// readers, the folder beneath the mount holds a link in the place of time/, and a list of them.
const (
	linkName  = "time"
	listName  = ".halofs-readers"
	draftName = ".halofs-draft"
)

// Folder is a path to a mountpoint's own folder, which no mount covers.
type Folder string

type list struct {
	Where   string // The boot and PID namespace in which the ids mean something.
	Keeper  int
	Readers []Reader
}

func here() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return string(boot) + namespace
}

func (f Folder) path(name string) string { return filepath.Join(string(f), name) }

// Readers returns the readers that are listed, living or not, and the process that listed them.
func (f Folder) Readers() (readers []Reader, keeper int) {
	var l list
	text, err := os.ReadFile(f.path(listName))
	if err != nil || json.Unmarshal(text, &l) != nil {
		return nil, 0
	}
	if l.Where != here() {
		return []Reader{{}}, 0 // The ids mean nothing here.
	}
	return l.Readers, l.Keeper
}

// IsMine reports whether this process was the last to mark the folder.
func (f Folder) IsMine() bool {
	_, keeper := f.Readers()
	return keeper == os.Getpid()
}

// Mark lists readers, and leads them to the mount at root. With no root the link is a loop, and so an error.
func (f Folder) Mark(readers []Reader, root string) error {
	if !f.IsMark(linkName) {
		return os.ErrExist
	}
	text, _ := json.Marshal(list{here(), os.Getpid(), readers}) // Numbers and text cannot fail.
	err := f.replace(listName, func(draft string) error {
		file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = file.Write(text)
		return errors.Join(err, file.Close())
	})
	if err != nil {
		return err
	}
	return f.replace(linkName, func(draft string) error { return os.Symlink(filepath.Join(root, linkName), draft) })
}

// replace leaves no moment at which the name is absent.
func (f Folder) replace(name string, create func(draft string) error) error {
	draft := f.path(draftName)
	os.Remove(draft)
	if err := create(draft); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return os.Rename(draft, f.path(name))
}

// IsMark reports whether a name in the folder is Mark's to use, and nobody else's file.
func (f Folder) IsMark(name string) bool {
	if name != linkName {
		return name == listName || name == draftName
	}
	target, err := os.Readlink(f.path(name))
	throughProc, _ := filepath.Match("/proc/*/fd/*/"+linkName, target)
	return throughProc || target == linkName || errors.Is(err, os.ErrNotExist)
}

// Clear removes what Mark has put in the folder.
func (f Folder) Clear() {
	for _, name := range []string{linkName, draftName, listName} {
		if f.IsMark(name) {
			os.Remove(f.path(name))
		}
	}
}
