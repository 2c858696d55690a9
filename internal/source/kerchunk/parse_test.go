package kerchunk

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

// describe spells every entry as its content or its place.
func describe(refs *references) map[string]string {
	got := map[string]string{}
	for key, e := range refs.entries {
		if e.target == nil {
			got[key] = string(refs.inline[e.offset:][:e.length])
		} else {
			got[key] = fmt.Sprint(e.target.location, " ", e.offset, " ", e.length)
		}
	}
	return got
}

var accepted = []struct {
	text string
	want map[string]string
}{
	{
		`{"text": "é\n", "binary": "base64:AAH/", "empty": "", "object": {"a": [1]}, "file": ["a.nc"], "part": ["s3:\/\/b\/\"a,1\".nc", 4294967296, 7]}`,
		map[string]string{"text": "é\n", "binary": "\x00\x01\xff", "empty": "", "object": `{"a": [1]}`, "file": "a.nc 0 -1", "part": `s3://b/"a,1".nc 4294967296 7`},
	},
	{
		"\ufeff{\r\n \"k\": [\r\n  \"a.nc\" ,\r\n  1 ,\r\n  2\r\n ], \"k\": [ \"b.nc\" ]\r\n}\r\n",
		map[string]string{"k": "b.nc 0 -1"},
	},
	{
		`{"refs": {"a": ["{{u}}/x", 1, 2], "b": ["{{ u }}{{v}}"], "version": "{{u}}"}, "made": 2021, "templates": {"u": "dir", "v": "/y"}, "version": 1}`,
		map[string]string{"a": "dir/x 1 2", "b": "dir/y 0 -1", "version": "{{u}}"},
	},
	{
		`{"version": 1, "templates": {"u": "dir"}, "refs": {"U/0": "replaced"}, "gen": [
			{"key": "{{v}}/{{i}}", "url": "{{u}}/{{v}}_{{i}}.bin", "offset": "{{i}}00", "length": 8, "dimensions": {"v": ["U", "V"], "i": {"stop": 2}}},
			{"key": "down/{{i}}", "url": "{{i}}", "dimensions": {"i": {"start": 7, "stop": 1, "step": -3}}},
			{"key": "up/{{i}}", "url": "{{i}}", "dimensions": {"i": {"start": 1, "stop": 6, "step": 4}}},
			{"key": "listed/{{i}}", "url": "x", "dimensions": {"i": [10]}},
			{"key": "none/{{i}}", "url": "x", "dimensions": {"i": {"stop": -1}, "j": {"stop": 9000000000000000000}}}]}`,
		map[string]string{
			"U/0": "dir/U_0.bin 0 8", "U/1": "dir/U_1.bin 100 8", "V/0": "dir/V_0.bin 0 8", "V/1": "dir/V_1.bin 100 8",
			"down/7": "7 0 -1", "down/4": "4 0 -1", "up/1": "1 0 -1", "up/5": "5 0 -1", "listed/10": "x 0 -1",
		},
	},
}

func TestParse(t *testing.T) {
	for _, c := range accepted {
		refs, err := parse([]byte(c.text), defaultLimits)
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
		} else if got := describe(refs); !maps.Equal(got, c.want) {
			t.Errorf("got %q\nwant %q", got, c.want)
		}
	}
}

func gen(item string) string { return `{"version": 1, "gen": [` + item + `]}` }

var refused = map[string]string{
	``:                                     "not valid JSON",
	`{"a": ["x?sig=s3cr3t", 1`:             "not valid JSON",
	`{"a": "b"} {}`:                        "more follows",
	`[]`:                                   "not Kerchunk references",
	`{"name": "x", "private": true}`:       `not Kerchunk references: the value of "private"`,
	`{"version": 2, "refs": {}}`:           "version 2 are not supported",
	`{"version": 1, "refs": []}`:           "JSON object",
	`{"version": 1, "templates": 3}`:       `"templates" has a misplaced number`,
	`{"version": 1, "refs": {"k": 1}}`:     `"k"`,
	`{"k": []}`:                            `"k"`,
	`{"k": null}`:                          `"k"`,
	`{"k": [null, 1, 2]}`:                  `"k"`,
	`{"k": ["x?sig=s3cr3t", 1]}`:           `"k"`,
	`{"k": ["x", 1, 2, 3]}`:                `"k"`,
	`{"k": ["x", "1", 2]}`:                 `"k"`,
	`{"k": ["x", -1, 2]}`:                  `"k"`,
	`{"k": ["x", 1, -1]}`:                  `"k"`,
	`{"k": ["x", 1.5, 2]}`:                 `"k"`,
	`{"k": ["x", 9223372036854775807, 1]}`: `"k"`,
	`{"k": "base64:!"}`:                    "base64",
	`{"k": ["{{u}}"]}`:                     "{{u}} is not defined",
	`{"k": ["{{f(c='s3cr3t')}}"]}`:         "Jinja",
	`{"version": 1, "templates": {"f": "{{c}}"}, "refs": {"k": ["{{f}}"]}}`:                                   "Jinja",
	gen(`{"key": "{{i}}", "url": "x", "offset": "{{i * 8}}", "length": "8", "dimensions": {"i": [1]}}`):       "Jinja",
	gen(`{"key": "{% if i %}a{% endif %}", "url": "x", "dimensions": {"i": [1]}}`):                            "Jinja",
	gen(`{"key": "{{i}}", "url": "x", "offset": "0", "dimensions": {"i": [1]}}`):                              "both or neither",
	gen(`{"key": "k", "url": "x", "dimensions": {"i": [1, 2]}}`):                                              "more than once",
	gen(`{"key": "{{i}}", "url": "x", "dimensions": {"i": {"stop": 5, "step": 0}}}`):                          "step other than 0",
	gen(`{"key": "{{i}}", "url": "x", "dimensions": {"i": {"stop": 4294967296}, "j": {"stop": 4294967296}}}`): "limit of 2000000",
	`{"version": 1, "templates": {"u": "` + strings.Repeat("u", 9000) + `"}, "refs": {"k": ["{{u}}{{u}}"]}}`:  "limit of 16384 bytes",
}

func TestRefusals(t *testing.T) {
	for text, want := range refused {
		_, err := parse([]byte(text), defaultLimits)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%.100s: got %v, want %s", text, err, want)
		}
	}
	long := gen(`{"key": "{{i}}", "url": "` + strings.Repeat("u", 1000) + `", "dimensions": {"i": {"stop": 100}}}`)
	if _, err := parse([]byte(long), fuzzLimits); err == nil || !strings.Contains(err.Error(), "expand past the limit") {
		t.Errorf("long generated URLs: %v", err)
	}
}

var fuzzLimits = limits{generated: 1000, renderedBytes: 64 << 10}

func FuzzParse(f *testing.F) {
	for _, c := range accepted {
		f.Add([]byte(c.text))
	}
	for text := range refused {
		if len(text) < 1000 { // Shrinking a long input would take most of the time.
			f.Add([]byte(text))
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		refs, err := parse(text, fuzzLimits)
		if err != nil {
			if strings.Contains(err.Error(), "\n") {
				t.Errorf("%q is more than a line", err)
			}
			return
		}
		if len(describe(refs)) > len(text)+fuzzLimits.generated {
			t.Errorf("%d entries from %d bytes", len(refs.entries), len(text))
		}
		for key, e := range refs.entries {
			if e.offset < 0 || e.length < wholeFile || e.length > 0 && e.offset+e.length < 0 {
				t.Errorf("%q is %d bytes at %d", key, e.length, e.offset)
			}
		}
		s := &Store{refs: refs}
		s.indexFolders()
		for _, names := range s.FolderIndex {
			for name := range names {
				if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
					t.Errorf("lists the folder %q", name)
				}
			}
		}
	})
}
