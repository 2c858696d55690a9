package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views"
)

func newStatusCommand() *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		Use:   "status [--watch] MOUNTPOINT",
		Short: "Show a mount's windows on the time axis, its memory and its traffic",
		Example: `  halofs status ~/ocean
  halofs status --watch ~/ocean`,
		Args:              exactArgs("MOUNTPOINT"),
		ValidArgsFunction: completeFolders,
		RunE:              func(_ *cobra.Command, args []string) error { return showStatus(args[0], watch) },
	}
	cmd.Flags().BoolVar(&watch, "watch", false, "keep showing it, until Ctrl-C or the mount's end")
	return cmd
}

func showStatus(mountpoint string, watch bool) error {
	const clearScreen = "\x1b[H\x1b[2J"
	for first := true; ; first = false {
		stats, err := readStats(mountpoint)
		switch {
		case errors.Is(err, errNoMount) && !first:
			fmt.Println("Unmounted.")
			return nil
		case err != nil:
			return fmt.Errorf("%s: %w", mountpoint, err)
		}
		columns, _, err := term.GetSize(int(os.Stdout.Fd()))
		terminal := err == nil && columns > 0
		if !terminal {
			columns = 80
		}
		status := drawStatus(stats, columns)
		switch {
		case !watch:
			fmt.Print(status)
			return nil
		case terminal:
			fmt.Print(clearScreen + status)
			time.Sleep(time.Second / 4)
		default:
			fmt.Println(status)
			time.Sleep(time.Second)
		}
	}
}

var errNoMount = errors.New("not a halofs mount")

func readStats(mountpoint string) (stats views.Stats, err error) {
	text, err := os.ReadFile(filepath.Join(mountpoint, "stats.json"))
	switch {
	case errors.Is(err, syscall.ENOTCONN), errors.Is(err, syscall.ECONNABORTED):
		return stats, errors.New("its server has died: mount it again, or clear it with halofs unmount")
	case errors.Is(err, os.ErrPermission):
		return stats, errors.Unwrap(err)
	case err != nil, json.Unmarshal(text, &stats) != nil, stats.BudgetBytes <= 0:
		return stats, errNoMount
	}
	return stats, nil
}

// drawStatus lays out rows of a label, a bar and a remark.
func drawStatus(stats views.Stats, columns int) string {
	variables := slices.Sorted(maps.Keys(stats.Series))
	labelWidth := len("memory")
	for _, name := range variables {
		labelWidth = max(labelWidth, utf8.RuneCountInString(quote.Printable(name)))
	}
	const remarkWidth = 32
	barWidth := min(max(columns-labelWidth-remarkWidth, 20), 100)

	var out strings.Builder
	row := func(label, format string, args ...any) {
		fmt.Fprintf(&out, "%-*s  %s\n", labelWidth, label, fmt.Sprintf(format, args...))
	}
	fmt.Fprintf(&out, "%s (pid %d)\n\n", quote.Printable(stats.Source), stats.PID)
	for i, name := range variables {
		series, held := stats.Series[name], stats.ResidentLevels[name]
		row(quote.Printable(name), "%s  %s", windowBar(held, series.Levels, barWidth), describeLevels(held, series.Levels))
		if last := i == len(variables)-1; last || stats.Series[variables[i+1]] != series {
			row("", "%s %*s\n", series.First, max(barWidth-len(series.First)-1, 0), series.Last)
		}
	}

	filled := int(min((stats.ResidentBytes*int64(barWidth)+stats.BudgetBytes-1)/stats.BudgetBytes, int64(barWidth)))
	row("memory", "%s%s  %s of %s", strings.Repeat(barFull, filled), strings.Repeat(barEmpty, barWidth-filled),
		sizeText(stats.ResidentBytes), sizeText(stats.BudgetBytes))
	row("peak", "%s", sizeText(stats.PeakResidentBytes))
	if stats.NeededBytes > 0 {
		row("short", "%s", region.Shortage(stats.NeededBytes))
	}
	hitRate := "unused so far"
	if uses := stats.CacheHits + stats.CacheMisses; uses > 0 {
		hitRate = fmt.Sprintf("%.1f%% hits", 100*float64(stats.CacheHits)/float64(uses))
	}
	row("cache", "%s, %s decoded", hitRate, counted(int(stats.ChunksDecoded), "chunk"))
	row("read", "%s from the source, in %s", sizeText(stats.SourceBytes), counted(int(stats.SourceReads), "request"))
	row("served", "%s", sizeText(stats.ServedBytes))
	if stats.ReadErrors > 0 {
		row("errors", "%s; the log has their causes", counted(int(stats.ReadErrors), "failed read"))
	}
	return out.String()
}

const barFull, barEmpty = "█", "·"

// windowBar marks every column that overlaps a level that is held.
func windowBar(held []int, levels, width int) string {
	bar := slices.Repeat([]string{barEmpty}, width)
	for _, level := range held {
		for column := level * width / levels; column*levels < (level+1)*width; column++ {
			bar[column] = barFull
		}
	}
	return strings.Join(bar, "")
}

// describeLevels names ascending levels by their runs, or counts them if that is shorter.
func describeLevels(held []int, levels int) string {
	var runs []string
	for _, run := range nd.RunsOf(held) {
		text := strconv.Itoa(run.Start)
		if run.Len() > 1 {
			text += "-" + strconv.Itoa(run.Stop-1)
		}
		runs = append(runs, text)
	}
	if len(runs) == 0 || len(runs) > 2 {
		return fmt.Sprintf("%d of %d levels held", len(held), levels)
	}
	return fmt.Sprintf("holds %s of %d", strings.Join(runs, ", "), levels)
}
