package main

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// release is set by packaging/build.
var release string

// version is the release's, or else the one that Go derived from the checkout.
func version() string {
	built := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		built = strings.TrimPrefix(info.Main.Version, "v")
	}
	return cmp.Or(release, built, "(devel)")
}
