package program

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/testing/testenv"
)

func TestArgumentsStayText(t *testing.T) {
	folder := t.TempDir()
	odd := []string{"$(echo no)", "a b;*", "", "{x} {in}", "two\nlines"}
	c, err := Parse(append([]string{"sh", "-c", `printf '%s|' "$HALOFS_TILE" "$@" > "$0"`, "{out.npy}", "NETCDF:{in.nc}:z"}, odd...))
	if err != nil {
		t.Fatal(err)
	}
	err = c.Run(t.Context(), folder, "1.2")
	got, _ := os.ReadFile(folder + "/out.npy")
	if want := "1.2|NETCDF:" + folder + "/in.nc:z|" + strings.Join(odd, "|") + "|"; err != nil || string(got) != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	for want, args := range map[string][]string{
		"names no tile":                     {"cp", "{in.tiff}", "{out.tif}"},
		"exactly one result":                {"cp", "{in.tif}", "{out.tif}", "{out.nc}"},
		"several by their names":            {"cp", "{in.tif}", "{out.tif}", "{out.a.tif}"},
		`cannot run "no-such-program"`:      {"no-such-program", "{in.tif}", "{out.tif}"},
		"did not write {out.tif}: all fine": {"sh", "-c", "echo all fine", "{in.tif}", "{out.tif}"},
		"(exit status 3):\nfirst\n  1\n2\n": {"sh", "-c", "(echo first; printf '10%%\\r  1\\r\\n'; seq 2 9999) >&2; exit 3", "{in.tif}", "{out.tif}"},
		"9999\nlast":                        {"sh", "-c", "seq 9999; echo last; exit 3", "{in.tif}", "{out.tif}"},
	} {
		c, err := Parse(args)
		if err == nil {
			err = c.Run(t.Context(), t.TempDir(), "0")
		}
		if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 7000 {
			t.Errorf("%q: got %v, want a short error that says %q", args, err, want)
		}
	}
}

func TestFilesOfACommand(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"code/main.py": "import helper\nfrom lib.filters import blur\nprint('unused.txt')", "code/helper.py": "import deep", "code/deep.py": "1",
		"code/lib/filters.py": "1", "code/other.py": "1", "unused.txt": "1", "tool": "#!/bin/sh\n. ./common.sh", "common.sh": "1", "module.py": "1",
		"my weights.txt": "1", "settings.toml": "1", "run.log": "1", "calls": "1", "flag": "",
	} {
		testenv.Check(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(text), 0o777)))
	}
	for want, args := range map[string][]string{
		"code/deep.py code/helper.py code/lib/filters.py code/main.py my weights.txt sh": {"sh", "code/main.py", "my weights.txt", "flag", "code"},
		"./tool common.sh settings.toml":                                                 {"./tool", "--config=settings.toml", "--log", "run.log"},
		"module.py settings.toml sh":                                                     {"sh", "-c", `python -m module <settings.toml >> "calls"`},
	} {
		if got := strings.Join(slices.Sorted(maps.Keys(FindFiles(args).Digests())), " "); got != want {
			t.Errorf("%q is made of %s, want %s", args, got, want)
		}
	}

	files := FindFiles([]string{"./tool", "calls", "settings.toml"})
	before := files.Digests()
	testenv.Check(t, errors.Join(os.WriteFile("calls", []byte("12"), 0o666), os.WriteFile("common.sh", []byte("22"), 0o666)))
	files.settle()
	testenv.Check(t, os.Chtimes("settings.toml", time.Time{}, time.Unix(0, 0)))
	if now := files.Digests(); now["calls"] != "" || now["common.sh"] == before["common.sh"] || now["settings.toml"] != before["settings.toml"] {
		t.Errorf("the digests went from %v to %v", before, now)
	}
}
