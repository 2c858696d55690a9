package dataset_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"reflect"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/testing/testenv"
)

func TestCallersCanNameEveryTypeThatTheyMeet(t *testing.T) {
	aliased := map[string]bool{}
	ast.Inspect(testenv.Must(parser.ParseFile(token.NewFileSet(), "aliases.go", nil, 0)), func(node ast.Node) bool {
		if name, ok := node.(*ast.SelectorExpr); ok {
			aliased[name.X.(*ast.Ident).Name+"."+name.Sel.Name] = true
		}
		return true
	})
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(met reflect.Type) {
		if seen[met] || met.PkgPath() != "" && !strings.Contains(met.PkgPath(), "halofs") {
			return
		}
		seen[met] = true
		if name := path.Base(met.PkgPath()) + "." + met.Name(); strings.Contains(met.PkgPath(), "/internal/") && !aliased[name] {
			t.Errorf("%s has no alias in aliases.go", name)
		}
		for method := range reflect.PointerTo(met).Methods() {
			visit(method.Type)
		}
		switch met.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			visit(met.Elem())
		case reflect.Func:
			for in := range met.Ins() {
				visit(in)
			}
			for out := range met.Outs() {
				visit(out)
			}
		case reflect.Struct:
			for field := range met.Fields() {
				if field.IsExported() {
					visit(field.Type)
				}
			}
		}
	}
	visit(reflect.TypeOf(dataset.Open))
	want(t, "it reaches the options", seen[reflect.TypeFor[dataset.RemoteOptions]()], true)
}
