package timeview

import (
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/views/internal/chunked"
)

func (view *View) seriesNetCDF() (chunked.File, error) {
	var variables []render.Variable
	for _, v := range view.inFileOrder() {
		variables = append(variables, chunked.Whole(view.cells, v, v.Values(dataset.Stored)))
	}
	return chunked.NetCDF(view.dataset, view.cells, variables)
}
