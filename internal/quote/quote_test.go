package quote_test

import (
	"testing"

	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/internal/testing/testenv"
)

func TestPrintableKeepsLettersAndDropsControls(t *testing.T) {
	if got, want := quote.Printable("größe\u00a0海\tb\r\n\x1b[2J\u009b\u202e"), "größe\u00a0海 b  ?[2J??"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAShellReadsEachWordBack(t *testing.T) {
	for _, word := range []string{"", "time/at/2021-03-01T05:20", "it's $HOME", "~", "a;b *", "line\n", "`echo no` \\", "größe"} {
		if got := testenv.Run(t, "sh", "-c", `set -- `+quote.Shell(word)+`; printf '%s<%s>' $# "$1"`); got != "1<"+word+">" {
			t.Errorf("%q came back as %q", word, got)
		}
	}
}
