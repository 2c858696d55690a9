package integration

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
)

func TestEveryPromiseNamesATestThatExists(t *testing.T) {
	root, declaration := os.DirFS(testenv.Root()), regexp.MustCompile(`(?m)^func ((?:Test|Fuzz)\w+)\(`)
	declared := map[string]bool{}
	testenv.Check(t, fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return nil // A build product may vanish meanwhile.
		}
		source, err := fs.ReadFile(root, path)
		for _, match := range declaration.FindAllSubmatch(source, -1) {
			declared[string(match[1])] = true
		}
		return err
	}))
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs/semantics.md"))
	testenv.Check(t, err)

	citation, inPromises := regexp.MustCompile("`((?:Test|Fuzz)\\w+)`"), false
	for line := range strings.Lines(string(page)) {
		cited := citation.FindAllStringSubmatch(line, -1)
		if inPromises && strings.HasPrefix(line, "| ") && len(cited) == 0 {
			t.Errorf("no test holds %s", line)
		}
		inPromises = strings.HasSuffix(line, "| Tests |\n") || inPromises && strings.HasPrefix(line, "|")
		for _, match := range cited {
			if !declared[match[1]] {
				t.Errorf("%s does not exist", match[1])
			}
		}
	}
	for name := range declared {
		if strings.HasPrefix(name, "Fuzz") && !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("the page does not list %s", name)
		}
	}
}
