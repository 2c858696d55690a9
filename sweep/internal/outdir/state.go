package outdir

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/store"
)

// Attribute names the root attribute in which a finished result keeps its Record.
const Attribute = "halofs_sweep"

const (
	version     = 2
	stateFolder = ".halofs-sweep"
	stateFile   = "state.json"
)

type state struct {
	Version     int               `json:"version"`
	Settings    map[string]string `json:"settings"`
	Files       string            `json:"source_files"`
	RemoteFiles string            `json:"remote_files,omitempty"`
	Layout      json.RawMessage   `json:"layout,omitempty"`
	Began       time.Time         `json:"began,omitzero"`
	// Code is in a finished result's record. An unfinished sweep keeps it in Work.
	Code map[string]string `json:"code,omitempty"`
	// Work names the folder of temporary files. It is never made again, so a
	// process that outlives an overwrite cannot write into the next sweep.
	Work string `json:"work,omitempty"`
}

// record is the state as a finished result keeps it.
func (s state) record(code map[string]string) string {
	s.Work, s.Began, s.Code = "", time.Time{}, code
	return s.encode()
}

func (s state) encode() string {
	text, _ := json.Marshal(s) // Strings always encode.
	return string(text)
}

func (s state) differenceFrom(settings map[string]string) string {
	names := slices.Concat(slices.Collect(maps.Keys(s.Settings)), slices.Collect(maps.Keys(settings)))
	// A digest says least about the cause, so it comes last.
	slices.SortFunc(names, func(a, b string) int {
		return strings.Compare(fmt.Sprint(strings.HasSuffix(a, "digest"), a), fmt.Sprint(strings.HasSuffix(b, "digest"), b))
	})
	for _, name := range names {
		// JSON holds only valid UTF-8.
		if was, now := s.Settings[name], string([]rune(settings[name])); was != now {
			return fmt.Sprintf("%s was %q and is now %q", name, was, now)
		}
	}
	return ""
}

// Record is the text that lets a later run recognise the finished result.
func (f *Folder) Record() string {
	f.code.mu.Lock()
	defer f.code.mu.Unlock()
	return f.state.record(f.code.stored)
}

// Layout is what Options.Layout gave the process that began the sweep. Version 1 has none.
func (f *Folder) Layout() json.RawMessage { return f.state.Layout }

// Began is when the first process began the sweep. It is zero in version 1.
func (f *Folder) Began() time.Time { return f.state.Began }

// StateFolder is the folder in an output that lasts as long as its sweep is unfinished.
func StateFolder(path string) string { return filepath.Join(path, stateFolder) }

// IsVersion1 reports whether the first release began the sweep.
func (f *Folder) IsVersion1() bool { return f.state.Version == 1 }

func (f *Folder) work() string { return filepath.Join(f.path, stateFolder, f.state.Work) }

func (f *Folder) readState() (s state, err error) {
	data, err := os.ReadFile(filepath.Join(f.path, stateFolder, stateFile))
	if err != nil {
		return s, err
	}
	err = json.Unmarshal(data, &s)
	if s.Version > version {
		return s, fmt.Errorf("%s holds a sweep of state version %d, and this halofs knows %d: finish it with a newer one, or %w",
			f.path, s.Version, version, ErrOccupied)
	}
	if err != nil || s.Version < 1 || !filepath.IsLocal(s.Work) {
		return s, f.damaged()
	}
	return f.upgraded(s), nil
}

func (f *Folder) damaged() error {
	return fmt.Errorf("the state of the sweep in %s is damaged: %w", f.path, ErrOccupied)
}

func (f *Folder) upgraded(s state) state {
	if s.Version == 1 && s.Settings != nil && f.options.Upgrade != nil {
		if code := f.options.Upgrade(s.Settings); code != nil {
			s.Code = digestNames(code)
		}
	}
	return s
}

// recorded returns the state of the finished result, if there is one.
func (f *Folder) recorded(ctx context.Context) (s state, ok bool) {
	if json.Unmarshal([]byte(f.readRecord(ctx)), &s) != nil {
		return s, false
	}
	return f.upgraded(s), s.Version >= 1 && s.Version <= version
}

func (f *Folder) readRecord(ctx context.Context) string {
	if f.isForFile() {
		if info, err := os.Stat(f.result); err != nil || !info.Mode().IsRegular() {
			return ""
		}
		return f.options.RecordInFile(ctx, f.result)
	}
	folder, err := store.OpenFolder(f.path, nil)
	if err != nil {
		return ""
	}
	defer func() { _ = folder.Close() }()
	source, err := zarr.Open(ctx, folder)
	if err != nil {
		return ""
	}
	root, err := source.Group(ctx, "")
	if err != nil {
		return ""
	}
	return root.Attrs.Text(Attribute)
}

// begin stores a new state and returns the one that counts, which is that of the first process to get there.
func (f *Folder) begin(ctx context.Context) (state, error) {
	s, err := f.digestSource()
	if err != nil {
		return state{}, err
	}
	if s.Layout, err = f.layout(); err != nil {
		return state{}, err
	}
	if err := os.MkdirAll(f.path, 0o777); err != nil {
		return state{}, err
	}
	s.Version, s.Settings, s.Began, s.Work = version, f.options.Settings, time.Now().UTC(), rand.Text()
	published := publish(filepath.Join(f.path, stateFolder), stateFile, []byte(s.encode()), s.Work)
	s, err = f.readState()
	// Others may have done the whole sweep meanwhile, and then a state is one too many.
	if finished, ok := f.recorded(ctx); ok {
		f.WasFinished = true
		return finished, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	return s, fmt.Errorf("starting the sweep: %w", cmp.Or(published, err))
}

// publish makes a folder appear with one file and any subfolders in it, unless it is already there.
func publish(folder, name string, data []byte, subfolders ...string) error {
	temporary := folder + "." + rand.Text()
	defer func() { _ = os.RemoveAll(temporary) }()
	for _, subfolder := range append([]string{""}, subfolders...) {
		if err := os.Mkdir(filepath.Join(temporary, subfolder), 0o777); err != nil {
			return err
		}
	}
	file, err := create(filepath.Join(temporary, name), data)
	if err != nil {
		return err
	}
	if err := syncAndClose(file); err != nil {
		return err
	}
	return os.Rename(temporary, folder)
}

// Agree stores a JSON document under a name unless one is there already, and returns the one that is.
func (f *Folder) Agree(name string, proposal []byte) ([]byte, error) {
	published := publish(filepath.Join(f.work(), name), name+".json", proposal)
	data, err := f.Agreed(name)
	if err != nil && published != nil {
		return nil, published
	}
	return data, err
}

// Agreed returns the document that any process stored with Agree.
func (f *Folder) Agreed(name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(f.work(), name, name+".json"))
}

// removeState retires the state in one step. What cannot be deleted afterwards does no harm.
func (f *Folder) removeState() {
	if f.isForFile() && checkNothingForeign(f.path) == nil {
		_, _ = clearFolder(f.path), os.Remove(f.path)
	}
	retireState(f.path)
	removeStates(f.path)
}

func retireState(folder string) {
	_ = os.Rename(filepath.Join(folder, stateFolder), filepath.Join(folder, stateFolder+"."+rand.Text()))
}

func removeStates(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if isState(entry) {
			_ = os.RemoveAll(filepath.Join(folder, entry.Name()))
		}
	}
}
