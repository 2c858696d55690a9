package planner

import (
	"errors"
	"fmt"
)

// Limits on what a plan may ask for. A halo's width can be typed into a path,
// so each is checked before the work that it bounds.
const (
	// MaxHalo is the widest halo on a raster.
	MaxHalo = 1 << 14
	// MaxRings is the widest halo on a cell axis.
	MaxRings = 512
	// MaxTileCells is the most cells in one tile, over all dimensions.
	MaxTileCells = 1 << 32
	// MaxTileLength is the most cells that one chunk may own along a cell axis.
	// It keeps local indices within 32 bits.
	MaxTileLength = 1 << 27
	// MaxSearch is the most cells of the complete grid in one halo, on top of
	// searchPerRimCell for each owned cell that the search starts from.
	MaxSearch        = 1 << 22
	searchPerRimCell = 8
	// MaxRuns is the most runs of consecutive cells on a cell axis.
	MaxRuns = 1 << 26
	// MaxChunks is the most chunks in a plan. It keeps offsets in plan.json within 64 bits.
	MaxChunks = 1 << 48
	// MaxCostedChunks is the most chunks that Cost visits in one time level, or along one other dimension.
	MaxCostedChunks = 1 << 28
	// MaxListedChunks is the most chunks in a plan that is partitioned.
	MaxListedChunks = 1 << 22
)

// ErrLimit is wrapped by every refusal that is due to a limit.
var ErrLimit = errors.New("over the limit")

func overLimit(what string, limit int, unit string) error {
	return fmt.Errorf("%s is %w of %d %s", what, ErrLimit, limit, unit)
}

// product multiplies lengths whose product need not fit an int.
func product(lengths ...int) float64 {
	total := 1.0
	for _, n := range lengths {
		total *= float64(n)
	}
	return total
}

// CheckHalo refuses a width that is past the limit for a raster or for a cell axis.
func CheckHalo(width int, onCellAxis bool) error {
	switch {
	case onCellAxis && width > MaxRings:
		return overLimit(fmt.Sprint("a halo of width ", width), MaxRings, "rings on a cell axis")
	case width > MaxHalo:
		return overLimit(fmt.Sprint("a halo of width ", width), MaxHalo, "rings")
	}
	return nil
}

func checkTile(shape []int) error {
	if product(shape...) > MaxTileCells {
		return overLimit(fmt.Sprintf("a tile of shape %v", shape), MaxTileCells, "cells in a tile")
	}
	return nil
}
