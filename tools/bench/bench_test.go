package main

import (
	"encoding/xml"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
)

func timed(times ...float64) (samples []sample) {
	for _, time := range times {
		samples = append(samples, sample{"same", figures{seconds: time}})
	}
	return samples
}

func example() report {
	w := workload{
		name:  "a<b",
		sides: []side{{name: ours}, {name: "slow", must: 3}, {name: "fast", must: 0.7}, {name: "longer", otherJob: true}},
		checks: []check{
			{about: "growth", value: median("longer", seconds).over(median(ours, seconds)), atMost: 11},
			{about: "not run", value: median("absent", seconds), atLeast: 1},
		},
	}
	samples := map[string][]sample{ours: timed(1, 2, 10), "slow": timed(4, 10, 20), "fast": timed(0.5), "longer": timed(20)}
	return report{Workloads: []result{summarise(w, samples)}}
}

func TestRatiosAreMediansOfPairs(t *testing.T) {
	r := example()
	sides := r.Workloads[0].Sides
	if sides[0].Ratio != nil || sides[1].Ratio.Value != 4 || sides[2].Ratio.Value != 0.5 || sides[3].Ratio != nil {
		t.Errorf("%+v", sides)
	}
	var out strings.Builder
	r.printSummary(&out)
	if want := "\n2 of 3 targets met\n  a<b, against fast: 0.500 MISSED (at least 0.7)\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestResultsSurviveJSONAndMakeAChart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.json")
	if err := example().save(path); err != nil {
		t.Fatal(err)
	}
	r, err := loadReport(path)
	if err != nil || !reflect.DeepEqual(r, example()) {
		t.Fatalf("%+v, %v", r, err)
	}
	var svg struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(r.chart()), &svg); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"a<b", "slow", "4.00×", "0.500×"} {
		if !slices.Contains(svg.Texts, want) {
			t.Errorf("the chart lacks %q", want)
		}
	}
}

func TestDigestsMustAgree(t *testing.T) {
	for _, c := range []struct {
		peer  sample
		agree bool
	}{
		{sample{Digest: "aa bb"}, true},
		{sample{Digest: "aa cc"}, false},
		{sample{Digest: "aa"}, false},
		{sample{"aa", figures{share: 0.1}}, true},
		{sample{"bb", figures{share: 0.1}}, false},
		{sample{"", figures{share: 0.1}}, false},
	} {
		err := compareDigests([]side{{name: ours}, {name: "peer"}}, map[string][]sample{ours: {{Digest: "aa bb"}}, "peer": {c.peer}})
		if (err == nil) != c.agree {
			t.Errorf("%+v: %v", c.peer, err)
		}
	}
}

func TestEveryWorkloadCanBeChosenAndHasHalofs(t *testing.T) {
	for _, w := range workloads {
		if chosen, err := choose([]string{w.name}, []string{ours}); err != nil || len(chosen) != 1 || len(chosen[0].sides) != 1 {
			t.Errorf("%s: chose %d, %v", w.name, len(chosen), err)
		}
	}
	if _, err := choose([]string{"nothing"}, nil); err == nil || !strings.Contains(err.Error(), "drift-blosc") {
		t.Errorf("an unknown name: %v", err)
	}
}

func TestReadersStartTogetherAndAddUp(t *testing.T) {
	python := testenv.Python(t, "numpy")
	t.Setenv("PYTHONPATH", "scripts")
	const reader = "import stopwatch as s\nprint('noise', end='')\nw = s.Stopwatch()\nwith w: pass\nw.report('digest', cells=2)"
	run := &trial{ctx: t.Context(), sample: sample{Figures: figures{}}}
	if err := run.readers(3, []string{python, "-c", reader}); err != nil || run.Digest != "digest" || run.Figures["cells"] != 6 {
		t.Errorf("%+v, %v", run.sample, err)
	}
	if err := run.readers(2, []string{python, "-c", "raise SystemExit('no luck')"}); err == nil || !strings.Contains(err.Error(), "no luck") {
		t.Errorf("a reader that fails: %v", err)
	}
}
