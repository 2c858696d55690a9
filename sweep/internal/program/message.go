package program

import (
	"slices"
	"strings"
)

// Error is a program's failure, with what it printed.
type Error struct {
	// Summary is one line.
	Summary string
	// Output is the start and the end of standard error, or else of standard output, in its own lines.
	Output string
	// Err is the exit status, or nil if the program wrote no result.
	Err error
}

// Error gives output of several lines below the summary, so that a traceback stays readable.
func (e *Error) Error() string {
	switch {
	case e.Output == "":
		return e.Summary + ": it printed nothing"
	case strings.Contains(e.Output, "\n"):
		return e.Summary + ":\n" + e.Output
	}
	return e.Summary + ": " + e.Output
}

func (e *Error) Unwrap() error { return e.Err }

// excerpt keeps both ends of a stream: GDAL gives the cause first, and Python gives it last.
type excerpt struct {
	text []byte
	cut  bool
}

const (
	excerptHead = 1000
	excerptTail = 5000
)

func (e *excerpt) Write(p []byte) (int, error) {
	e.text = append(e.text, p...)
	if len(e.text) > excerptHead+excerptTail {
		e.text, e.cut = slices.Delete(e.text, excerptHead, len(e.text)-excerptTail), true
	}
	return len(p), nil
}

// String leaves out the lines that were cut, and what a progress bar has drawn over.
func (e *excerpt) String() string {
	text := string(e.text)
	if e.cut {
		head, tail := text[:excerptHead], text[excerptHead:]
		if end := strings.LastIndexByte(head, '\n'); end > 0 {
			head = head[:end]
		}
		if _, whole, _ := strings.Cut(tail, "\n"); strings.TrimSpace(whole) != "" {
			tail = whole
		}
		text = head + "\n...\n" + tail
	}
	var lines []string
	for line := range strings.Lines(strings.ToValidUTF8(text, "")) {
		line = strings.TrimRight(line, " \t\r\n")
		lines = append(lines, line[strings.LastIndexByte(line, '\r')+1:])
	}
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}
