package option_test

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/testing/testenv"
)

func TestEachCallerReadsItsOwnNames(t *testing.T) {
	defer option.Use(option.Field)
	for want, spelling := range map[string]option.Spelling{
		"--a: EOF; give option TimeDim or option GridFile": option.Field,
		"--a: EOF; give --time-dim or --grid":              option.Flag,
	} {
		option.Use(spelling)
		err := option.Errorf("%s: %w; give --time-dim or --grid", "--a", io.EOF)
		if err.Error() != want || !errors.Is(err, io.EOF) {
			t.Errorf("got %q, want %q with its cause", err, want)
		}
	}
}

func TestTheLibraryNamesFlagsOnlyThroughThisPackage(t *testing.T) {
	flag := regexp.MustCompile(`--[a-z]`)
	exempt := regexp.MustCompile(`^(tools|internal/(testing|option)|mount/mounttest)/|_test\.go$`)
	otherPrograms := regexp.MustCompile(`--device`)
	files := token.NewFileSet()
	err := filepath.WalkDir(testenv.Root(), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || exempt.MatchString(testenv.Must(filepath.Rel(testenv.Root(), path))) {
			return err
		}
		ast.Inspect(testenv.Must(parser.ParseFile(files, path, nil, 0)), func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.CallExpr:
				if function, ok := node.Fun.(*ast.SelectorExpr); ok {
					pkg, ok := function.X.(*ast.Ident)
					return !ok || pkg.Name != "option"
				}
			case *ast.BasicLit:
				if flag.MatchString(node.Value) && !otherPrograms.MatchString(node.Value) {
					t.Errorf("%s names a flag, which a Go caller does not have: use package option", files.Position(node.Pos()))
				}
			}
			return true
		})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
