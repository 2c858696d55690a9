package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/sweep"
)

// kernelFlags choose a built-in kernel.
type kernelFlags struct {
	sweep.Builtin // complete after check

	disc, ring  int
	weightsFile string
	sun         sweep.Sun
}

func (k *kernelFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&k.Name, "kernel", "", "the `NAME` of a built-in kernel: "+strings.Join(sweep.Builtins(), ", "))
	flags.IntVar(&k.disc, "disc", 1, "the kernel's neighbours are the cells within `K` rings")
	flags.IntVar(&k.ring, "ring", 0, "the kernel's neighbours are the cells at exactly `K` rings")
	flags.Float64Var(&k.Sigma, "sigma", 0, "gaussian's standard deviation in `CELLS`; it reaches four of them, unless --disc is given")
	flags.StringVar(&k.weightsFile, "weights", "", "convolve's weights: a .npy `FILE`, or text with a row on each line")
	flags.Float64Var(&k.sun.Azimuth, "azimuth", sweep.DefaultSun.Azimuth, "the direction of hillshade's sun, in `DEGREES` clockwise from north")
	flags.Float64Var(&k.sun.Altitude, "altitude", sweep.DefaultSun.Altitude, "the height of hillshade's sun, in `DEGREES` above the horizon")
	flags.Float64Var(&k.ZFactor, "z-factor", 1, "multiply heights by `N` for slope, aspect and hillshade")
	_ = cmd.RegisterFlagCompletionFunc("kernel", cobra.FixedCompletions(sweep.Builtins(), cobra.ShellCompDirectiveNoFileComp))
}

// check also reads the weights.
func (k *kernelFlags) check(ctx context.Context, flags *pflag.FlagSet) (err error) {
	given := flags.Changed
	if k.Name == "" {
		for _, name := range []string{"sigma", "weights", "azimuth", "altitude", "z-factor"} {
			if given(name) {
				return option.Errorf("%s is only for a built-in kernel", option.Text("--"+name))
			}
		}
		if given("disc") || given("ring") {
			return option.Errorf("--disc and --ring are only for a built-in kernel: give any other reach with --halo")
		}
		return nil
	}
	switch {
	case given("disc") && given("ring"):
		return option.Errorf("give either --disc or --ring")
	case k.ZFactor == 0:
		return option.Errorf("--z-factor cannot be 0")
	case given("ring"):
		k.Stencil = sweep.Ring(k.ring)
	case given("disc") || k.Name != "gaussian" && k.Name != "convolve":
		k.Stencil = sweep.Disc(k.disc)
	}
	if !given("z-factor") {
		k.ZFactor = 0
	}
	if given("azimuth") || given("altitude") {
		k.Sun = &k.sun
	}
	if given("weights") {
		if k.Weights, err = sweep.ReadWeights(ctx, k.weightsFile); err != nil {
			return option.Errorf("--weights: %w", err)
		}
	}
	return k.Check()
}
