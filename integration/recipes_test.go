package integration

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/demo"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

var (
	fencedBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	decimal     = regexp.MustCompile(`-?\d+\.\d+`)
)

// commandsOf saves the programs of a page's section in the working folder, and returns its shell commands.
func commandsOf(t *testing.T, section string) (commands string) {
	t.Helper()
	for _, block := range fencedBlock.FindAllStringSubmatch(section, -1) {
		switch language, text := block[1], block[2]; language {
		case "sh":
			commands += text
		case "python", "fortran":
			if err := os.WriteFile(strings.Fields(text)[1], []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		default:
			t.Fatalf("a block of %s would not be run", language)
		}
	}
	return commands
}

func TestRecipes(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "recipes.md"))
	if err != nil {
		t.Fatal(err)
	}
	u, v, depth := demoAtRecipePoint(t, "U"), demoAtRecipePoint(t, "V"), demoAtRecipePoint(t, "elevation")[0]
	meanU, lon, lat := mean(u), -40.25+mean(u)*degreesPerTwoDays/math.Cos(30.25*math.Pi/180), 30.25+mean(v)*degreesPerTwoDays
	recipes := map[string]struct {
		tools     []string
		python    func(testing.TB) string
		prints    []float64
		tolerance float64
	}{
		// The particle ends near where the mean current at its start would take it.
		"Parcels":     {[]string{"gcc"}, testenv.ParcelsPython, []float64{lon, lat}, 0.05},
		"xarray":      {nil, xarrayPython, []float64{meanU, u[5] + (u[6]-u[5])/3}, 1e-6},
		"CDO and NCO": {[]string{"cdo", "ncks", "ncrcat"}, nil, []float64{meanU, u[5]}, 1e-6},
		"GDAL":        {[]string{"gdaldem", "gdallocationinfo", "ncks"}, nil, []float64{depth}, 1e-6},
		"Fortran":     {[]string{"gfortran", "nf-config"}, nil, []float64{meanU}, 1e-6},
		"MPI":         {[]string{"gfortran", "nf-config", "mpirun"}, nil, []float64{meanU, meanU, meanU, meanU}, 1e-6},
	}

	mounttest.NeedFUSE(t)
	confineMPI(t)
	t.Setenv("PATH", filepath.Dir(mounttest.Binary(t))+":"+os.Getenv("PATH"))
	t.Chdir(t.TempDir())
	sections := strings.Split(string(page), "\n## ")
	point, _ := filepath.Abs("ocean")
	if _, err := mounttest.Start(t, point, exec.Command("sh", "-c", "exec "+commandsOf(t, sections[0]))); err != nil {
		t.Fatal(err)
	}
	if len(sections) != 1+len(recipes)+1 || !strings.HasPrefix(sections[len(recipes)+1], "Containers") {
		t.Fatalf("the page has %d sections, and the test knows %d before Containers", len(sections)-1, len(recipes))
	}

	for _, section := range sections[1 : 1+len(recipes)] {
		title, _, _ := strings.Cut(section, "\n")
		t.Run(title, func(t *testing.T) {
			recipe, python := recipes[title], ""
			for _, tool := range recipe.tools {
				testenv.Tool(t, tool)
			}
			if recipe.python != nil {
				python = recipe.python(t)
			}
			out := testenv.Run(t, "bash", "-ec", `python3() { "$0" "$@"; }`+"\n"+commandsOf(t, section), python)
			if !printsInOrder(out, recipe.prints, recipe.tolerance) {
				t.Errorf("want the numbers %v in:\n%s", recipe.prints, out)
			}
		})
	}
}

// degreesPerTwoDays is how far north 1 m/s carries a particle, on Parcels' Earth.
const degreesPerTwoDays = 2 * 86400.0 / (1852 * 60)

func xarrayPython(t testing.TB) string { return testenv.Python(t, "xarray", "netCDF4") }

func mean(values []float64) (mean float64) {
	for _, value := range values {
		mean += value / float64(len(values))
	}
	return mean
}

func printsInOrder(out string, want []float64, tolerance float64) bool {
	for _, text := range decimal.FindAllString(out, -1) {
		if got, _ := strconv.ParseFloat(text, 64); len(want) > 0 && math.Abs(got-want[0]) <= tolerance {
			want = want[1:]
		}
	}
	return len(want) == 0
}

// demoAtRecipePoint is a variable at 30.25° N, 40.25° W, at every level, from the demo's formulas and no mount.
func demoAtRecipePoint(t *testing.T, name string) (values []float64) {
	t.Helper()
	const row, column = 240, 279
	group, err := demo.Source().Group(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	variable := group.Arrays[slices.IndexFunc(group.Arrays, func(a *array.Array) bool { return a.Name == name })]
	cells, err := variable.ReadAll(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for level := range slices.Chunk(array.As[float32](cells), demo.Rows*demo.Columns) {
		values = append(values, float64(level[row*demo.Columns+column]))
	}
	return values
}

// No engine runs in a test, so namespaces stand for its containers.
func TestWhatAContainerNeeds(t *testing.T) {
	mounttest.NeedFUSE(t)
	if _, err := testenv.Try(t, testenv.Tool(t, "unshare"), "--mount", "--pid", "--fork", "true"); err != nil {
		testenv.Missing(t, "this test needs root, for namespaces: %v", err)
	}
	t.Setenv("PATH", filepath.Dir(mounttest.Binary(t))+":"+os.Getenv("PATH"))
	testenv.Run(t, "unshare", "--mount", "bash", "testdata/container.sh", testenv.Ferret(t, "monthly_navy_winds.cdf"), t.TempDir())
}
