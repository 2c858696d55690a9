package cf

import (
	"regexp"
	"slices"

	"github.com/halofs/halofs/dataset/array"
)

var (
	acrossTrackNames = regexp.MustCompile(`(?i)pix|cross|xtrack|fov|beam|sample|column|ray|wvc|^n?[ijx]$`)
	trackNames       = regexp.MustCompile(`(?i)traj|particle|drifter|float|buoy|station|member`)
	stepNames        = regexp.MustCompile(`(?i)time|step|record|^t$`)
)

// IsSwath reports whether a 2-D longitude is that of a satellite's rows, each of which may have its time.
// Things that move, and cells whose positions are repeated for every time, have such longitudes too.
func IsSwath(lon *array.Array, rows string, rowsAreTime bool) bool {
	at := slices.Index(lon.Dims, rows)
	if len(lon.Dims) != 2 || at < 0 || IsCellDimName(rows) || slices.ContainsFunc(lon.Dims, trackNames.MatchString) {
		return false
	}
	return !rowsAreTime && !stepNames.MatchString(rows) || acrossTrackNames.MatchString(lon.Dims[1-at])
}
