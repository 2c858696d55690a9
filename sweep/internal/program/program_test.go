package program

import (
	"os"
	"strings"
	"testing"
)

func TestArgumentsStayText(t *testing.T) {
	folder := t.TempDir()
	odd := []string{"$(echo no)", "a b;*", "", "{x} {in}", "two\nlines"}
	c, err := Parse(append([]string{"sh", "-c", `printf '%s|' "$HALOFS_TILE" "$@" > "$0"`, "{out.npy}", "NETCDF:{in.nc}:z"}, odd...))
	if err != nil {
		t.Fatal(err)
	}
	result, err := c.Run(t.Context(), folder, "1.2")
	got, _ := os.ReadFile(result)
	if want := "1.2|NETCDF:" + folder + "/in.nc:z|" + strings.Join(odd, "|") + "|"; err != nil || string(got) != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	for want, args := range map[string][]string{
		"names no tile":                      {"cp", "{in.tiff}", "{out.tif}"},
		"exactly one result":                 {"cp", "{in.tif}", "{out.tif}", "{out.nc}"},
		`cannot run "no-such-program"`:       {"no-such-program", "{in.tif}", "{out.tif}"},
		"did not write {out.tif}: all fine":  {"sh", "-c", "echo all fine", "{in.tif}", "{out.tif}"},
		"(exit status 3): first | 1 | 2 | 3": {"sh", "-c", "(echo first; seq 9999) >&2; exit 3", "{in.tif}", "{out.tif}"},
		"9999 | last":                        {"sh", "-c", "seq 9999; echo last; exit 3", "{in.tif}", "{out.tif}"},
	} {
		c, err := Parse(args)
		if err == nil {
			_, err = c.Run(t.Context(), t.TempDir(), "0")
		}
		if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 2000 {
			t.Errorf("%q: got %v, want a short error that says %q", args, err, want)
		}
	}
}
