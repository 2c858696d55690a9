package integration

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
)

var (
	localLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// proseOf is a file of the checkout, without its blocks of code.
func proseOf(root fs.FS, name string) (string, error) {
	text, err := fs.ReadFile(root, name)
	return fencedBlock.ReplaceAllString(string(text), ""), err
}

// anchorsOf spells a page's headings as GitHub does.
func anchorsOf(prose string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(prose, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	root := os.DirFS(testenv.Root())
	pages, err := fs.Glob(root, "docs/*.md")
	testenv.Check(t, err)
	for _, page := range append(pages, "README.md", "CHANGELOG.md") {
		prose, err := proseOf(root, page)
		testenv.Check(t, err)
		for _, link := range localLink.FindAllStringSubmatch(prose, -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = path.Join(path.Dir(page), link[1])
			}
			linked, err := proseOf(root, target)
			if err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(linked), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	root := os.DirFS(testenv.Root())
	pages, err := fs.Glob(root, "docs/*.md")
	testenv.Check(t, err)
	readme, err := proseOf(root, "README.md")
	testenv.Check(t, err)
	for _, page := range pages {
		if !strings.Contains(readme, "]("+page+")") {
			t.Errorf("README.md does not list %s", page)
		}
	}
}
