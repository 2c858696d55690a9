package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/halofs/halofs/internal/testing/testenv"
)

// execute runs a command in this process.
func execute(args ...string) (string, error) {
	var out bytes.Buffer
	root := newRootCommand()
	root.SetOut(&out)
	root.SetErr(&out)
	root.SetArgs(args)
	err := root.Execute()
	return out.String(), err
}

func TestFlagsTakeWhatPeopleType(t *testing.T) {
	for _, c := range []struct{ flag, typed, want string }{
		{"timeout", "60", "1m0s"},
		{"timeout", "0.5", "500ms"},
		{"timeout", "500ms", "500ms"},
		{"timeout", " 5 Min", "5m0s"},
		{"timeout", "1 hour 30 minutes", "1h30m0s"},
		{"timeout", "1:30", "error: such as 60"},
		{"timeout", "-5", "error: above 0"},
		{"halo", "1, 3", "[1,3]"},
		{"halo", "[1 3 010]", "[1,3,10]"},
		{"halo", "1.5", "error: whole number"},
		{"halo", "", "error: not a number"},
		{"prefetch", " 08 ", "8"},
		{"prefetch", "1,000", "error: no comma"},
		{"prefetch", "70000", "error: not a number"},
		{"chunks", "512", "512"},
		{"chunks", "512 x 512", "512"},
		{"chunks", "512,512", "512"},
		{"chunks", "time = 1, 512", "512,time=1"},
		{"chunks", "512, time=1", "512,time=1"},
		{"chunks", "a,b=2,x=3", "a,b=2,x=3"},
		{"chunks", "256x512", "error: y=256,x=512"},
		{"chunks", "y=1,024", "error: with no comma"},
		{"chunks", "0", "error: at least 1"},
		{"halo_along", "time=2", "time=2"},
		{"halo-along", "2", "error: DIM=LENGTH"},
		{"values", " Physical", ""},
		{"fill-missing", "\u22129999", ""},
		{"fill-missing", "0,5", "error: no comma"},
	} {
		cmd, _, _ := newRootCommand().Find([]string{"mount"})
		err := cmd.Flags().Set(c.flag, c.typed)
		if cause, fails := strings.CutPrefix(c.want, "error: "); fails {
			if !strings.Contains(fmt.Sprint(err), cause) {
				t.Errorf("--%s %q gives %v, want an error with %q", c.flag, c.typed, err, cause)
			}
		} else if got := cmd.Flags().Lookup(c.flag).Value.String(); err != nil || got != c.want {
			t.Errorf("--%s %q gives %q, %v, want %q", c.flag, c.typed, got, err, c.want)
		}
	}
	if _, err := execute("info", "--var", "U", "x"); !strings.Contains(fmt.Sprint(err), "did you mean --vars?") {
		t.Errorf("--var gives %v", err)
	}
}

func TestHelpListsEveryFlagOnceAndInShortGroups(t *testing.T) {
	commands := newRootCommand().Commands()
	for _, cmd := range commands {
		help := testenv.Must(execute(cmd.Name(), "--help"))
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if n := strings.Count(help, "     --"+flag.Name+" ") + strings.Count(help, "-"+flag.Shorthand+", --"+flag.Name+" "); n != 1 && !flag.Hidden {
				t.Errorf("the help of %s lists --%s %d times", cmd.Name(), flag.Name, n)
			}
		})
		for section := range strings.SplitSeq(help, "\n\n") {
			if strings.Count(section, "\n      --") > 12 {
				t.Errorf("the help of %s has a long list:\n%s", cmd.Name(), section)
			}
		}
	}
	for _, group := range flagGroups[:len(flagGroups)-1] { // main adds those of the last.
		for name := range strings.FieldsSeq(group.names) {
			if !slices.ContainsFunc(commands, func(cmd *cobra.Command) bool { return cmd.Flags().Lookup(name) != nil }) {
				t.Errorf("no command has --%s", name)
			}
		}
	}
}
