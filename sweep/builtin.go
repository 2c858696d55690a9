package sweep

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/focal"
)

// Builtin is a built-in kernel with its settings.
type Builtin struct {
	// Name is one of Builtins.
	Name string
	// Stencil is needed by all but convolve, whose weights give the window, and gaussian, which by default reaches four Sigma.
	Stencil Stencil
	// Sigma is gaussian's standard deviation, in cells.
	Sigma float64
	// Weights are convolve's, as ReadWeights gives them. Their dimensions are the variable's that have halos, in its order.
	Weights Block
	// Sun lights hillshade. By default it is in the north-west, and 45° high.
	Sun *Sun
	// ZFactor multiplies the heights of slope, aspect and hillshade. By default it is 1.
	ZFactor float64
}

// Sun is a direction in degrees: clockwise from north, and above the horizon.
type Sun struct{ Azimuth, Altitude float64 }

// DefaultSun is that of most maps, and of gdaldem.
var DefaultSun = Sun{Azimuth: 315, Altitude: 45}

var statistics = map[string]func(*focal.Window) focal.Kernel{
	"mean": focal.Mean, "min": focal.Min, "max": focal.Max, "sum": focal.Sum, "count": focal.Count, "std": focal.Std,
	"maxdiff": focal.MaxDiff, "median": focal.Median, "tri": focal.Ruggedness,
}

var terrains = []string{"slope", "aspect", "hillshade"}

// Builtins lists the names of the built-in kernels.
func Builtins() []string {
	names := slices.Concat(slices.Collect(maps.Keys(statistics)), terrains, []string{"gaussian", "convolve"})
	slices.Sort(names)
	return names
}

// MapKernel is MapNeighbors for a built-in kernel. A nil plan is all chunks.
func (s *Sweep) MapKernel(ctx context.Context, dst Destination, b Builtin, plan *planner.Plan) error {
	j, err := s.builtinJob(b)
	if err != nil {
		return err
	}
	return s.mapFocal(ctx, dst, j, plan)
}

// MapBuiltin is MapKernel for a kernel that needs only a stencil.
func (s *Sweep) MapBuiltin(ctx context.Context, dst Destination, kernel string, stencil Stencil, plan *planner.Plan) error {
	return s.MapKernel(ctx, dst, Builtin{Name: kernel, Stencil: stencil}, plan)
}

// MapKernel computes a built-in kernel on the cube's Values, for its owned cells. The cube's halo must cover the kernel.
func (c *Cube) MapKernel(b Builtin) (Result, error) {
	j, err := c.run.builtinJob(b)
	if err != nil {
		return Result{}, err
	}
	return c.mapFocal(j)
}

// Check refuses what is wrong whatever the source holds.
func (b Builtin) Check() error {
	isFinite := func(number float64) bool { return !math.IsNaN(number - number) }
	switch hasWeights := b.Weights.Cells != nil; {
	case !slices.Contains(Builtins(), b.Name):
		return fmt.Errorf("unknown kernel %q: there are %s", b.Name, strings.Join(Builtins(), ", "))
	case b.Sigma != 0 && b.Name != "gaussian":
		return option.Errorf("--sigma is for the kernel gaussian")
	case hasWeights && b.Name != "convolve":
		return option.Errorf("--weights is for the kernel convolve")
	case b.Sun != nil && b.Name != "hillshade":
		return fmt.Errorf("%s has no sun: its azimuth and altitude are for hillshade", b.Name)
	case b.ZFactor != 0 && !slices.Contains(terrains, b.Name):
		return option.Errorf("--z-factor is for the kernels %s", strings.Join(terrains, ", "))
	case !isFinite(b.ZFactor):
		return option.Errorf("--z-factor cannot be %v", b.ZFactor)
	case b.Sun != nil && (!isFinite(b.Sun.Azimuth) || !(b.Sun.Altitude >= 0 && b.Sun.Altitude <= 90)):
		return fmt.Errorf("the sun needs an azimuth in degrees and an altitude from 0 to 90, not %v and %v", b.Sun.Azimuth, b.Sun.Altitude)
	case b.Name == "convolve" && !hasWeights:
		return option.Errorf("convolve needs --weights")
	case b.Name == "convolve" && b.Stencil != Stencil{}:
		return fmt.Errorf("convolve reaches as far as its weights do, so it takes no %s", b.Stencil.shape)
	case b.Name == "convolve":
		return checkWeights(b.Weights)
	case b.Name != "gaussian":
		return b.Stencil.check()
	case !(b.Sigma > 0) || !isFinite(b.Sigma):
		return option.Errorf("gaussian needs --sigma, its standard deviation in cells, above 0")
	case b.Stencil.shape == ring:
		return fmt.Errorf("gaussian can be cut off at a disc, but not at %s", b.Stencil)
	case b.Stencil.shape == disc:
		return b.Stencil.check()
	case sigmasReached*b.Sigma > focal.MaxRadius:
		return option.Errorf("--sigma %v reaches past the limit of %d rings for a kernel: the most is %d", b.Sigma, focal.MaxRadius, focal.MaxRadius/sigmasReached)
	}
	return nil
}

// sigmasReached is where scipy.ndimage cuts a Gaussian off.
const sigmasReached = 4

func (s *Sweep) builtinJob(b Builtin) (j focalJob, err error) {
	if err := b.Check(); err != nil {
		return j, err
	}
	j = focalJob{
		name: b.Name, isBuiltin: true, stencil: b.Stencil, window: b.Stencil.window, settings: map[string]string{},
		units: unitsAfter(b.Name, cf.Units(s.variable.Attrs)),
	}
	switch statistic := statistics[b.Name]; {
	case statistic != nil:
		j.kernel = func(w *focal.Window, _ *focalTile) focal.Kernel { return statistic(w) }
		if b.Name == "median" {
			j.window = b.Stencil.listedWindow
		}
	case b.Name == "gaussian":
		s.makeGaussian(&j, b.Sigma)
	case b.Name == "convolve":
		err = s.makeConvolution(&j, b.Weights)
	default:
		err = s.makeTerrain(&j, b)
	}
	return j, err
}

// unitsAfter gives a statistic's units. Where values count from an origin, as dates do, their spread
// does not, and their sum is nothing. A stored sweep resumes only if these stay the same.
func unitsAfter(kernel, units string) string {
	switch difference := cf.DifferenceUnits(units); {
	case kernel == "count" || kernel == "sum" && difference != units:
		return ""
	case kernel == "std" || kernel == "maxdiff" || kernel == "tri":
		return difference
	}
	return units
}

func (s *Sweep) makeGaussian(j *focalJob, sigma float64) {
	j.stencil = cmp.Or(j.stencil, Disc(int(sigmasReached*sigma+0.5)))
	j.settings["sigma"] = fmt.Sprint(sigma)
	j.kernel = func(w *focal.Window, _ *focalTile) focal.Kernel { return focal.Gaussian(w, sigma) }
	radius := j.stencil.radius
	j.window = func(spec planner.Spec) (*focal.Window, error) {
		if len(spec.Space) == 1 && radius > 0 {
			return nil, fmt.Errorf("gaussian needs rows and columns, which a cell axis lacks: mean smooths %s", s.variable.Name)
		}
		reach := make(nd.Box, len(spec.Tiles))
		for d := range reach {
			width := spec.Width(d)
			if slices.Contains(spec.Space, d) {
				width = radius
			}
			reach[d] = nd.Range{Start: -width, Stop: width + 1}
		}
		return focal.NewBox(spec, reach), nil
	}
}

func (s *Sweep) makeTerrain(j *focalJob, b Builtin) error {
	l, err := s.locator()
	if err != nil {
		return err
	}
	ratio, err := l.heightRatio(s.variable.Attrs)
	if err != nil {
		return fmt.Errorf("%s has no slope: %w", s.variable.Name, err)
	}
	surface := focal.Surface{Sphere: l.sphere, Transform: l.evenSpacing(), Rise: ratio * cmp.Or(b.ZFactor, 1)}
	if surface.Transform == nil {
		j.locator = l
	}
	if cmp.Or(b.ZFactor, 1) != 1 {
		j.settings["z factor"] = fmt.Sprint(b.ZFactor)
	}
	kernel := map[string]func(focal.Surface) focal.Kernel{"slope": focal.Slope, "aspect": focal.Aspect}[b.Name]
	if j.units = "degree"; b.Name == "hillshade" {
		sun := *cmp.Or(b.Sun, &DefaultSun)
		j.units, j.result = "", cellType{array.Uint8, []byte{0}}
		j.settings["sun"] = fmt.Sprintf("azimuth %v, altitude %v", sun.Azimuth, sun.Altitude)
		kernel = func(s focal.Surface) focal.Kernel { return focal.Hillshade(s, sun.Azimuth, sun.Altitude) }
	}
	j.kernel = func(_ *focal.Window, t *focalTile) focal.Kernel {
		surface := surface
		surface.Locate = func(p *focal.Patch) *focal.Places { return l.locate(t, p) }
		return kernel(surface)
	}
	j.window = func(spec planner.Spec) (*focal.Window, error) {
		if slices.ContainsFunc(spec.Along, func(width int) bool { return width > 0 }) {
			return nil, option.Errorf("%s computes each level by itself, so --halo-along cannot apply", b.Name)
		}
		return b.Stencil.window(spec)
	}
	return nil
}
