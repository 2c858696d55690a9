// Package python runs the Python package's tests, so that go test ./... tests everything.
package python

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

func TestPythonPackage(t *testing.T) {
	mounttest.NeedFUSE(t)
	python := testenv.Python(t, "pytest", "pip", "setuptools", "xarray", "zarr", "cftime", "netCDF4", "dask", "healpy", "scipy")

	// Installing registers the xarray engine. A copy keeps setuptools' leftovers out of the checkout.
	source, installed := t.TempDir(), t.TempDir()
	if err := os.CopyFS(source, os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, python, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--target", installed, source)
	t.Setenv("PYTHONPATH", installed)
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	t.Setenv("PATH", filepath.Dir(mounttest.Binary(t))+string(os.PathListSeparator)+os.Getenv("PATH"))

	files, _ := filepath.Glob("tests/test_*.py")
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".py"), func(t *testing.T) {
			t.Log(testenv.Run(t, python, "-m", "pytest", "-q", "-ra", "-p", "no:cacheprovider", "--basetemp", t.TempDir(), file))
		})
	}
}
