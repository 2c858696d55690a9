package program

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
)

const (
	// maxHashed is the size above which a file's size and time stand for its content.
	maxHashed = 64 << 20
	// maxScript is the size above which a script is not searched for the names of others.
	maxScript = 1 << 20
	maxFiles  = 1000
)

var (
	scriptExtensions = []string{".py", ".sh", ".bash", ".r", ".jl", ".m", ".pl", ".rb", ".js", ".lua", ".ncl", ".nco", ".awk", ".jnl", ".gs"}
	logExtensions    = []string{".log", ".out", ".err"}
	// word matches what may be a file's name in an argument or a script, and a redirection before it.
	word = regexp.MustCompile(`(>\s*["']?)?[\pL\pN_./~+-]+`)
)

// Files is what a command is made of, as far as its words show: the executable, the files that its arguments
// name, and the scripts that those scripts name or import from their own folder. It is safe for concurrent use.
type Files struct {
	mu      sync.Mutex
	files   map[string]*file // by the name that led to it
	settled bool
}

type file struct {
	path   string
	isCode bool
	stamp  stamp
	digest string
}

type stamp struct {
	inode             uint64
	size              int64
	modified, changed syscall.Timespec
}

// FindFiles looks for the files of a command, and takes their digests.
func FindFiles(args []string) *Files {
	f := &Files{files: map[string]*file{}}
	if path, err := exec.LookPath(args[0]); err == nil {
		f.add(args[0], path, true)
	}
	for _, arg := range args[1:] {
		_, value, _ := strings.Cut(arg, "=")
		for _, name := range slices.Concat([]string{arg, value}, words(arg)) {
			f.add(name, name, false)
			f.addModule(".", name) // as in python -m, or -c "import ..."
		}
	}
	return f
}

func words(text string) []string {
	return slices.DeleteFunc(word.FindAllString(text, -1), func(word string) bool { return word[0] == '>' })
}

func hasExtension(path string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

func (f *Files) addModule(folder, name string) {
	for _, module := range []string{strings.ReplaceAll(name, ".", "/"), strings.Split(name, ".")[0]} {
		for _, ending := range []string{".py", "/__init__.py", "/__main__.py"} {
			if path := filepath.Join(folder, module+ending); module != "" {
				f.add(path, path, true)
			}
		}
	}
}

func (f *Files) add(name, path string, isCode bool) {
	if f.files[name] != nil || len(f.files) == maxFiles || hasExtension(path, logExtensions) && !isCode {
		return
	}
	found := &file{path: path, isCode: isCode || hasExtension(path, scriptExtensions)}
	// An empty file is a flag, such as one that says to stop, and no part of a program.
	if !found.look() || found.stamp.size == 0 {
		return
	}
	f.files[name] = found
	if found.stamp.size > maxScript {
		return
	}
	text, _ := os.ReadFile(path) // What cannot be read names nothing.
	if !hasExtension(path, scriptExtensions) && !strings.HasPrefix(string(text), "#!") {
		return
	}
	found.isCode = true
	for _, name := range slices.Compact(slices.Sorted(slices.Values(words(string(text))))) {
		if beside := filepath.Join(filepath.Dir(path), name); hasExtension(name, scriptExtensions) {
			f.add(beside, beside, true)
			f.add(filepath.Clean(name), name, true)
		} else if strings.Contains(string(text), "import") {
			f.addModule(filepath.Dir(path), name)
		}
	}
}

// look brings the digest up to date, and reports whether there is such a file.
func (f *file) look() bool {
	info, err := os.Stat(f.path)
	// The kernel's own files change all the time.
	if err != nil || !info.Mode().IsRegular() || strings.HasPrefix(f.path, "/dev/") || strings.HasPrefix(f.path, "/proc/") {
		return false
	}
	stat := info.Sys().(*syscall.Stat_t)
	now := stamp{stat.Ino, stat.Size, stat.Mtim, stat.Ctim}
	if now == f.stamp {
		return true
	}
	f.stamp, f.digest = now, fmt.Sprintf("%d bytes of %d", now.size, now.modified.Nano())
	if now.size > maxHashed {
		return true
	}
	content, err := os.Open(f.path)
	if err != nil {
		return true
	}
	defer func() { _ = content.Close() }()
	digest := sha256.New()
	if _, err := io.Copy(digest, content); err == nil {
		f.digest = fmt.Sprintf("%.16x", digest.Sum(nil))
	}
	return true
}

// Digests returns a digest of each file as it is now, by name. A file that is gone has none.
func (f *Files) Digests() map[string]string {
	f.mu.Lock()
	defer f.mu.Unlock()
	digests := map[string]string{}
	for name, file := range f.files {
		if file.look() {
			digests[name] = file.digest
		}
	}
	return digests
}

// settle is called after each run. A file other than code that the first run has changed is one that the program writes.
func (f *Files) settle() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.settled {
		return
	}
	f.settled = true
	for name, file := range f.files {
		if before := file.stamp; !file.isCode && (!file.look() || file.stamp != before) {
			delete(f.files, name)
		}
	}
}
