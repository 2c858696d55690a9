package outdir

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/halofs/halofs/internal/option"
)

// The code is stored with the first chunk, and not with the state. So a script that fails at once can simply be fixed.

const codeDocument = "code"

type codeWatch struct {
	atStart map[string]string // by name

	mu     sync.Mutex
	stored map[string]string // by the digest of a name; nil until CheckCode has run
}

// Digest stands for a text that must not be stored, as it may hold a secret.
func Digest(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

func digestNames(code map[string]string) map[string]string {
	digests := map[string]string{}
	for name, digest := range code {
		digests[Digest(name)] = digest
	}
	return digests
}

func (f *Folder) currentCode() map[string]string {
	if f.options.Code == nil {
		return nil
	}
	return f.options.Code()
}

// changedCode names the first thing that is not as it was stored, or returns "".
func (f *Folder) changedCode(stored map[string]string) string {
	now := f.currentCode()
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if was, known := stored[Digest(name)]; known && was != now[name] {
			return name
		}
	}
	return ""
}

func (f *Folder) refuseChange(name string) error {
	return option.Errorf("%s has changed since the sweep in %s began: give --resume to keep the chunks that are finished, or %w",
		name, f.result, ErrOccupied)
}

func (f *Folder) decodeCode(data []byte) (code map[string]string, err error) {
	if json.Unmarshal(data, &code) != nil || code == nil {
		return nil, f.damaged()
	}
	return code, nil
}

func (f *Folder) checkStoredCode() error {
	stored := f.state.Code
	data, err := f.Agreed(codeDocument)
	if err == nil {
		stored, err = f.decodeCode(data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if name := f.changedCode(stored); name != "" && !f.options.Resume {
		return f.refuseChange(name)
	}
	return nil
}

// CheckCode is called before what the code has computed is kept. It refuses
// code that has changed, even while this process has been running.
func (f *Folder) CheckCode() error {
	if f.options.Code == nil {
		return nil
	}
	watch := &f.code
	watch.mu.Lock()
	defer watch.mu.Unlock()
	if watch.stored == nil {
		now := f.currentCode()
		maps.DeleteFunc(watch.atStart, func(name, _ string) bool { return now[name] == "" })
		proposal, _ := json.Marshal(digestNames(watch.atStart)) // Strings always encode.
		data, err := f.Agree(codeDocument, proposal)
		if err == nil {
			watch.stored, err = f.decodeCode(data)
		}
		if err != nil {
			return err
		}
	}
	switch name := f.changedCode(watch.stored); {
	case name == "":
		return nil
	case !f.options.Resume:
		return f.refuseChange(name)
	}
	watch.stored = digestNames(f.currentCode())
	data, _ := json.Marshal(watch.stored)
	return f.Write(filepath.Join(stateFolder, f.state.Work, codeDocument, codeDocument+".json"), data)
}
