package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
)

func runPlan(t *testing.T, args ...string) (string, error) {
	var out bytes.Buffer
	cmd := newRootCommand()
	cmd.SetOut(&out)
	cmd.SetArgs(append([]string{"plan"}, args...))
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

// emptyRaster writes a store of 60 × 120 cells with no chunk, whose variable has markup in its name.
func emptyRaster(t *testing.T) string {
	store := t.TempDir()
	for path, text := range map[string]string{
		".zgroup":       `{"zarr_format": 2}`,
		"a<b&c/.zattrs": `{"_ARRAY_DIMENSIONS": ["y", "x"]}`,
		"a<b&c/.zarray": `{"zarr_format": 2, "shape": [60, 120], "chunks": [20, 30], "dtype": "<f4", "compressor": null, "fill_value": 0, "order": "C", "filters": null}`,
	} {
		path = filepath.Join(store, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return store
}

func TestPlanSummary(t *testing.T) {
	out, err := runPlan(t, emptyRaster(t), "--split", "2")
	// The tiles' rows add up to 64 and their columns to 126; they read 7 by 10 chunks.
	for _, want := range []string{"12 chunks of 20×30", "7,200 owned and 864 in halos", "70 stored chunks with no cache, 58 of them foreign", "1 1.2 2.3 6 3,600 432 29"} {
		if !strings.Contains(strings.Join(strings.Fields(out), " "), want) {
			t.Errorf("no %q in\n%s%v", want, out, err)
		}
	}
}

func TestPlanJSON(t *testing.T) {
	out, err := runPlan(t, testenv.Shared(t, "grids", "healpix_nested", "store.zarr"),
		"--var", "value", "--json", "--split", "3", "--connectivity", "edge", "--chunks", "cells=64")
	var plan struct {
		Grid   string
		Pieces [][2]int
		Chunks []struct {
			HaloCells int `json:"halo_cells"`
		}
	}
	if err != nil || json.Unmarshal([]byte(out), &plan) != nil {
		t.Fatalf("%v in %s", err, out)
	}
	if plan.Grid != "healpix" || len(plan.Chunks) != 48 || plan.Chunks[7].HaloCells != 4*8 || !slices.Equal(plan.Pieces, [][2]int{{0, 16}, {16, 32}, {32, 48}}) {
		t.Errorf("got %+v", plan)
	}
}

func drawPlan(t *testing.T, args ...string) image.Image {
	file := filepath.Join(t.TempDir(), "plan.svg")
	if _, err := runPlan(t, append(args, "--svg", file)...); err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(strings.NewReader(testenv.Run(t, testenv.Tool(t, "rsvg-convert"), file)))
	if err != nil {
		t.Fatal(err)
	}
	return picture
}

func wantColours(t *testing.T, picture image.Image, want map[image.Point]string) {
	t.Helper()
	for at, colour := range want {
		r, g, b, _ := picture.At(svgMargin+at.X, svgHeader+at.Y).RGBA()
		if got := fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8); got != colour {
			t.Errorf("at %v: got %s, want %s", at, got, colour)
		}
	}
}

func TestPlanDrawsARaster(t *testing.T) {
	// A cell is 10 pixels, and the halo wraps to the east edge.
	wantColours(t, drawPlan(t, emptyRaster(t), "--periodic", "x", "--chunk", "1.0", "--split", "2"), map[image.Point]string{
		{150, 300}: ownedColour, {305, 300}: haloColour, {150, 195}: haloColour, {1195, 300}: haloColour,
		{315, 300}: pieceColours[0], {1185, 300}: pieceColours[1], {150, 500}: pieceColours[1],
	})
}

func TestPlanDrawsACellGrid(t *testing.T) {
	// Chunk 4 is the diamond around 0°, 0°, which reaches 45° east. Ten pixels are 3°.
	store := testenv.Shared(t, "grids", "healpix_nested", "store.zarr")
	wantColours(t, drawPlan(t, store, "--var", "value", "--chunk", "4", "--split", "3"), map[image.Point]string{
		{600, 300}: ownedColour, {676, 226}: haloColour, {750, 100}: pieceColours[0], {900, 300}: pieceColours[1], {750, 500}: pieceColours[2],
	})
}

func TestPlanRefusesBadInput(t *testing.T) {
	raster, cells := emptyRaster(t), testenv.Shared(t, "grids", "healpix_nested", "store.zarr")
	svg := filepath.Join(t.TempDir(), "plan.svg")
	for want, args := range map[string][]string{
		"choose a variable with --var":  {cells},
		"over the limit of 512 rings":   {cells, "--var", "value", "--halo", "513"},
		"over the limit of 16384 rings": {raster, "--halo", "999999999999"},
		"cannot be negative":            {raster, "--halo", "-1"},
		"--split takes 1 to":            {raster, "--split", "0"},
		"use vertex or edge":            {raster, "--connectivity", "face"},
		"y, x":                          {raster, "--chunks", "z=4"},
		"is not DIM=LENGTH":             {raster, "--chunks", "y:512"},
		`at least 1, not "0"`:           {raster, "--chunks", "x=0"},
		"x has two lengths":             {raster, "--chunks", "x=1,x=2"},
		"keys run from 0.0 to 2.3":      {raster, "--svg", svg, "--chunk", "9.9"},
		"needs --svg":                   {raster, "--chunk", "0.0"},
	} {
		if _, err := runPlan(t, args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", args[1:], err, want)
		}
	}
}

func TestChunksFlag(t *testing.T) {
	chunks := lengthsFlag{new(map[string]int), 1}
	if err := chunks.Set(" y = 512, a,b=3,"); err != nil || !maps.Equal(*chunks.lengths, map[string]int{"y": 512, "a,b": 3}) || chunks.String() != "a,b=3,y=512" {
		t.Errorf("got %v, %v", chunks, err)
	}
}
