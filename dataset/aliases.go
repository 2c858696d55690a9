package dataset

import (
	"github.com/halofs/halofs/internal/cf/calendar"
	"github.com/halofs/halofs/internal/cf/cellgrid"
	"github.com/halofs/halofs/internal/cf/crs"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/cf/place"
	"github.com/halofs/halofs/internal/cf/timeaxis"
	"github.com/halofs/halofs/internal/source/series"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/remote"
)

// These name the types of options, fields and results that are defined out of a caller's reach.
type (
	// RemoteOptions say how to reach a source by URL.
	RemoteOptions = remote.Options
	// Traffic counts requests to a source and the bytes that they returned.
	Traffic = store.Traffic
	// Overlap says which of two files of a series wins.
	Overlap = series.Overlap
	// Values is one way to show a variable's cells.
	Values = packing.Values

	// Times is the times along one dimension.
	Times = timeaxis.Axis
	// Instant is a time on one axis, as its Parse gives it.
	Instant = timeaxis.Instant
	// TimeUnits counts time in steps of one length from an origin.
	TimeUnits = calendar.Units
	// Calendar spells and reads dates.
	Calendar = calendar.Calendar
	// Date is a time in a calendar.
	Date = calendar.Instant

	// Location is the spatial dimensions, with their seams, CRS and transform or their grid.
	Location = place.Location
	// Wrap says how a dimension meets itself at a seam.
	Wrap = place.Wrap
	// CRS is a raster's coordinate reference system.
	CRS = crs.CRS
	// CellGrid is the grid of a cell axis.
	CellGrid = cellgrid.Description
	// Corners lists the corners of each cell of a mesh.
	Corners = cellgrid.Corners
	// Points is positions on a mesh.
	Points = cellgrid.Points
)
