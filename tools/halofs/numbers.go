package main

import "github.com/dustin/go-humanize"

func sizeText[N int | int64 | float64](bytes N) string {
	return humanize.IBytes(uint64(min(float64(bytes), 1<<63)))
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}

func grouped(n int) string { return humanize.Comma(int64(n)) }
