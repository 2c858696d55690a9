package calendar_test

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/cf/calendar"
	"github.com/halofs/halofs/internal/testing/testenv"
)

func TestAgreesWithCftime(t *testing.T) {
	var cases []struct {
		Units, Calendar, Date string
		Offset                float64
	}
	if err := json.Unmarshal([]byte(testenv.Run(t, testenv.Python(t, "cftime"), "testdata/dates.py")), &cases); err != nil || len(cases) == 0 {
		t.Fatal(len(cases), err)
	}
	for _, c := range cases {
		units, err := calendar.ParseUnits(c.Units, c.Calendar)
		if err != nil {
			t.Fatal(err)
		}
		offset, want := new(big.Rat).SetFloat64(c.Offset), c.Date
		if strings.Contains(want, ".") {
			want = strings.TrimRight(want, "0")
		}
		at, err := units.At(offset, 1)
		if got := units.Calendar.Format(at); err != nil || got != want {
			t.Fatalf("%+v: got %s, %v", c, got, err)
		}
		if parsed, err := units.Calendar.Parse(c.Date); err != nil || units.Steps(parsed).Cmp(offset) != 0 {
			t.Fatalf("%+v: parsed as offset %s, %v", c, units.Steps(parsed), err)
		}
	}
}

func TestSpellings(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2021-03-01T05:20:00": {
			"2021-03-01T05:20", "2021-03-01 05:20:00", "2021-3-1 5:20", "2021-03-01t05:20z", "2021-03-01T05:20:00.000000000Z",
			"20210301T0520", "20210301T052000Z", "202103010520", "20210301T05:20", "2021-03-01T0520", "2021-03-01_05:20:00", "2021/03/01 05:20",
			"2021-03-01T06:20+01:00", "2021-03-01T10:50:00+0530", "2021-02-28T23:20-06", "2021-02-28 23:20:00 -6:00", " 2021-03-01  05:20 UTC ",
		},
		"2021-03-01T00:00:00":           {"2021-03", "2021-03-01", "20210301", "2021-03-01T00", "2021-02-28T24:00", "2021-03-01Z"},
		"2021-03-01T05:00:00":           {"2021-03-01T05", "2021-03-01 05", "2021-3-1 5", "2021030105"},
		"2021-01-01T00:00:00":           {"2021"},
		"2021-03-01T00:00:00.000000001": {"2021-03-01T00:00:00.000000001", "2021-03-01T00:00:00,0000000010"},
	} {
		for _, text := range spellings {
			var standard calendar.Calendar
			if at, err := standard.Parse(text); err != nil || standard.Format(at) != want {
				t.Errorf("%q: got %s, %v; want %s", text, standard.Format(at), err, want)
			}
		}
	}
}

func TestPeriods(t *testing.T) {
	for _, c := range [][3]string{
		{"standard", "2020-02", "2020-02-29T23:59:59.999999999"},
		{"360_day", "2020", "2020-12-30T23:59:59.999999999"},
		{"noleap", "2020-12", "2020-12-31T23:59:59.999999999"},
		{"standard", "2020-02-03", "2020-02-03T23:59:59.999999999"},
		{"standard", "2020-02-03T04", "2020-02-03T04:59:59.999999999"},
		{"standard", "2020-02-03T04:05:06.5", "2020-02-03T04:05:06.5"},
	} {
		named, _ := calendar.Named(c[0])
		if _, last, err := named.ParsePeriod(c[1]); err != nil || named.Format(last) != c[2] {
			t.Errorf("%v: ends at %s, %v", c, named.Format(last), err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{"days since 2021-02-29", "standard", "does not exist in the standard calendar"},
		{"days since 1582-10-10", "gregorian", "does not exist"},
		{"days since 2021-01-31", "360_day", "does not exist"},
		{"days since 2020-02-29", "noleap", "does not exist"},
		{"days since 2020-13-01", "", "does not exist"},
		{"days since 2020-01-01 25:00", "", "does not exist"},
		{"days since 01/02/24", "", "is not a time"},
		{"days since 01/02/2024", "", "is not a time"},
		{"days since 2021-3-1 0520", "", "is not a time"},
		{"days since 01-02-2024", "", "is not a time"},
		{"days since 2020-01-01 00:00:00.0000000001", "", "finer than a nanosecond"},
		{"months since 2020-01-01", "", "no fixed length"},
		{"furlongs since 2020-01-01", "", "no unit of time"},
		{"days since 2020-01-01", "none", "not supported"},
		{"days", "", "not of the form"},
	} {
		if _, err := calendar.ParseUnits(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}

func TestNumPyUnitsAgreeWithTheTimePackage(t *testing.T) {
	const steps = -123457
	epoch := time.Unix(0, 0).UTC()
	for unit, want := range map[string]time.Time{
		"ns": epoch.Add(steps), "10ms": epoch.Add(steps * 10 * time.Millisecond), "m": epoch.Add(steps * time.Minute),
		"D": epoch.AddDate(0, 0, steps), "M": epoch.AddDate(0, steps, 0), "W": epoch.AddDate(0, 0, 7*steps), "Y": epoch.AddDate(steps, 0, 0),
	} {
		units, err := calendar.NumPyUnits(unit)
		if err != nil {
			t.Fatal(err)
		}
		at, err := units.At(big.NewRat(steps, 1), 1)
		if got := units.Calendar.Format(at); err != nil || got != want.Format("2006-01-02T15:04:05.999999999") {
			t.Errorf("%s: got %s, %v; want %s", unit, got, err, want)
		}
	}
}

// FuzzTime checks that every time that can be read or reached is spelled in a way that reads back.
func FuzzTime(f *testing.F) {
	f.Add("hours since 1950-1-1 0:0:0 -6:00", "standard", "2021-03-01T05:20", 1e6)
	f.Add("months since 0000-01-01", "360_day", "20210230T052000.5Z", -0.1)
	f.Add("ns since -4713-01-01 12:00", "julian", "-0001-12", 1e300)
	f.Fuzz(func(t *testing.T, unitsText, calendarName, text string, offset float64) {
		units, err := calendar.ParseUnits(unitsText, calendarName)
		if err != nil {
			if units, err = calendar.NumPyUnits(unitsText); err != nil {
				return
			}
		}
		readsBack := func(at calendar.Instant) {
			spelled := units.Calendar.Format(at)
			if again, err := units.Calendar.Parse(spelled); err != nil || again != at {
				t.Fatalf("%s reads back as %s, %v", spelled, units.Calendar.Format(again), err)
			}
		}
		if first, last, err := units.Calendar.ParsePeriod(text); err == nil {
			if last.Compare(first) < 0 {
				t.Fatalf("%q ends before it starts", text)
			}
			readsBack(first)
		}
		if steps := new(big.Rat).SetFloat64(offset); steps != nil {
			if at, err := units.At(steps, 1000); err == nil {
				readsBack(at)
			}
		}
	})
}
