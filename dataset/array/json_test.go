package array

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
)

const sampleJSON = `{"z": 1, "big": 18446744073709551615, "float": 2.0, "texts": ["a", "é\n<"], "ints": [-1, 9007199254740993], ` +
	`"floats": [1.5, -Infinity], "mixed": [null, true, "NaN", []], "object": {"b": {}, "a": 1e+300}}`

func TestJSONKeepsOrderAndTypes(t *testing.T) {
	want := Attrs{
		{"z", int64(1)}, {"big", uint64(math.MaxUint64)}, {"float", 2.0}, {"texts", []string{"a", "é\n<"}},
		{"ints", []int64{-1, 1<<53 + 1}}, {"floats", []float64{1.5, math.Inf(-1)}}, {"mixed", []any{nil, true, "NaN", []any{}}},
		{"object", Attrs{{"b", Attrs{}}, {"a", 1e300}}},
	}
	if got, err := ParseJSON([]byte(sampleJSON)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
	if got := string(want.JSON()); got != sampleJSON {
		t.Errorf("got %s", got)
	}
}

func TestJSONAsPythonAndEditorsWriteIt(t *testing.T) {
	attrs, err := ParseJSON([]byte("\ufeff{\r\n\t\"a\": 1, \"pair\": [0, 0.5], \"a\": NaN, \"\\ud83c\\udf0a\": 0}\r\n"))
	if a, _ := attrs.Float("a"); err != nil || math.Float64bits(a) != 0x7ff8000000000000 {
		t.Errorf("NaN is %x, %v", math.Float64bits(a), err)
	}
	if got := string(attrs.JSON()); got != `{"a": NaN, "pair": [0.0, 0.5], "🌊": 0}` {
		t.Errorf("got %s", got)
	}
}

func TestBadJSONIsRefused(t *testing.T) {
	for _, text := range []string{
		``, `[]`, `{`, `{"a"}`, `{"a": }`, `{"a": 1,}`, `{"a": 01}`, `{"a": nan}`, `{"a": "\`, `{"a": "\x"}`, `{} {}`, `{"a": [1 2]}`,
		`{"a": ` + strings.Repeat("[", MaxNesting) + strings.Repeat("]", MaxNesting) + `}`,
	} {
		if attrs, err := ParseJSON([]byte(text)); err == nil {
			t.Errorf("%s gives %v", text, attrs)
		}
	}
}

func TestEveryHalfSurvivesTheRoundTrip(t *testing.T) {
	for half := range 1 << 16 {
		if f := float64(FromHalf(uint16(half))); !math.IsNaN(f) && ToHalf(f) != uint16(half) {
			t.Fatalf("%#x is %g, which gives %#x", half, f, ToHalf(f))
		}
	}
	for f, want := range map[float64]uint16{1: 0x3c00, 1 + 0x1p-11: 0x3c00, 1 + 0x3p-11: 0x3c02, 65519: 0x7bff, -65520: 0xfc00, 0x1p-24: 1} {
		if got := ToHalf(f); got != want {
			t.Errorf("%g gives %#x, want %#x", f, got, want)
		}
	}
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(sampleJSON))
	f.Fuzz(func(t *testing.T, text []byte) {
		attrs, err := ParseJSON(text)
		if err != nil {
			if json.Valid(text) && text[0] == '{' && !strings.Contains(err.Error(), "limit") {
				t.Errorf("valid JSON gives %v", err)
			}
			return
		}
		if again, err := ParseJSON(attrs.JSON()); err != nil || !bytes.Equal(again.JSON(), attrs.JSON()) {
			t.Errorf("%s reads back as %s, %v", attrs.JSON(), again.JSON(), err)
		}
	})
}
