package mount_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/halofs/halofs/mount/mounttest"
)

func TestMetricsAndStatusCountWhatWasRead(t *testing.T) {
	store := smallStore(t)
	m := mounttest.Mount(t, store, "--metrics", "127.0.0.1:0", "--memory", "64M")
	checkServes(t, m.Path())

	response, err := http.Get(regexp.MustCompile(`http://\S+`).FindString(m.Log()))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	metrics, _ := io.ReadAll(response.Body)
	for _, want := range []string{
		"halofs_chunks_decoded_total 3\n",
		"halofs_read_errors_total 0\n",
		"halofs_budget_bytes 6.7108864e+07\n",
		"halofs_source_reads_total ",
		"halofs_served_bytes_total ",
		`halofs_resident_levels{variable="U"} `,
		`halofs_read_duration_seconds_bucket{le="+Inf"} `,
		"process_resident_memory_bytes ",
	} {
		if !strings.Contains(string(metrics), "\n"+want) {
			t.Errorf("the metrics lack %q", want)
		}
	}

	output, status := halofs(t, "status", m.Path())
	for _, want := range []string{store, "2021-03-01", "2021-03-03", "of 64 MiB", "3 chunks decoded"} {
		if status != 0 || !strings.Contains(output, want) {
			t.Errorf("status %d, want %q in:\n%s", status, want, output)
		}
	}
}
