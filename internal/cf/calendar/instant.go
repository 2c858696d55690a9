package calendar

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	daySeconds  = 86400
	secondNanos = 1_000_000_000
)

// Instant is a time in UTC. Only instants of one calendar can be compared.
type Instant struct {
	seconds int64 // since day 0 of the calendar's count
	nanos   int64 // from 0 up to a second
}

// Compare orders two instants as cmp.Compare does.
func (t Instant) Compare(other Instant) int {
	return cmp.Or(cmp.Compare(t.seconds, other.seconds), cmp.Compare(t.nanos, other.nanos))
}

// WholeSecond reports whether t has no fraction of a second.
func (t Instant) WholeSecond() bool { return t.nanos == 0 }

// Format spells t as ISO 8601 does, with as many decimals as it needs: "2021-03-01T05:20:00".
func (c Calendar) Format(t Instant) string {
	number := floorDiv(t.seconds, daySeconds)
	d, ofDay, sign := c.rule.date(number), t.seconds-number*daySeconds, ""
	if d.year <= 0 && !c.yearZero {
		d.year--
	}
	if d.year < 0 {
		sign, d.year = "-", -d.year
	}
	text := fmt.Sprintf("%s%04d-%02d-%02dT%02d:%02d:%02d.%09d", sign, d.year, d.month, d.day, ofDay/3600, ofDay/60%60, ofDay%60, t.nanos)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// The spellings of a time. Each has the same groups: year, month, day, hour, minute, second,
// decimals, and the zone's sign, hours and minutes.
const (
	decimals = `(?:[.,](\d*))?`
	zone     = `\s*(?:Z|UTC|GMT)?\s*(?:([+-]|\s)(\d{1,2})(?::?(\d\d))?)?$`
)

var spellings = []*regexp.Regexp{
	regexp.MustCompile(`(?i)^(\d{4})-?(\d\d)-?(\d\d)(?:(?:[T_]|\s*)(\d\d)(?:(\d\d)(?:(\d\d)` + decimals + `)?)?)?\s*(?:Z|UTC|GMT)?(?:([+-])(\d\d)(?::?(\d\d))?)?$`),
	regexp.MustCompile(`(?i)^([+-]?\d{1,10})(?:-(\d{1,2})(?:-(\d{1,2})(?:(?:[T_]|\s+)(\d{1,2})(?::(\d{1,2})(?::(\d{1,2})` + decimals + `)?)?)?)?)?` + zone),
	regexp.MustCompile(`(?i)^(\d{4})(\d\d)(\d\d)(?:[T_]|\s+)(\d{1,2}):(\d\d)(?::(\d\d)` + decimals + `)?` + zone),
	// With slashes, only a whole year in front rules out the day-first and month-first orders.
	regexp.MustCompile(`(?i)^(\d{4})/(\d\d?)/(\d\d?)(?:(?:T|\s+)(\d\d?)(?::(\d\d?)(?::(\d\d?)` + decimals + `)?)?)?` + zone),
}

// Parse reads a time in the usual ISO 8601 spellings, padded or not, with or
// without a zone. Fields that are left out are the earliest they can be.
func (c Calendar) Parse(text string) (Instant, error) {
	first, _, err := c.ParsePeriod(text)
	return first, err
}

// ParsePeriod is Parse, and also gives the last instant that the text covers:
// "2021-03" lasts until the end of March.
func (c Calendar) ParsePeriod(text string) (first, last Instant, err error) {
	return c.period(text, splitTime(text))
}

func (c Calendar) period(text string, fields []string) (first, last Instant, err error) {
	if fields == nil || !hasSoundZone(fields) {
		return first, last, fmt.Errorf("%q is not a time such as 2021-03-01T05:20", text)
	}
	number := func(i int, otherwise int64) int64 {
		if fields[i] == "" {
			return otherwise
		}
		n, _ := strconv.ParseInt(fields[i], 10, 64)
		return n
	}
	d := date{number(0, 0), int(number(1, 1)), int(number(2, 1))}
	hour, minute, second := number(3, 0), number(4, 0), number(5, 0)
	fraction := strings.TrimRight(fields[6], "0")
	nanos, _ := strconv.ParseInt((fraction + "000000000")[:9], 10, 64)
	ofDay := hour*3600 + minute*60 + second
	valid := minute < 60 && second < 60 && (hour < 24 || ofDay == daySeconds && nanos == 0) &&
		number(8, 0) <= 14 && number(9, 0) < 60 && d.month >= 1 && d.month <= 12 && (d.year != 0 || c.yearZero)
	if d.year < 0 && !c.yearZero {
		d.year++
	}
	if !valid || c.rule.date(c.rule.number(d)) != d {
		return first, last, fmt.Errorf("%q does not exist in the %s calendar", text, c)
	}
	if len(fraction) > 9 {
		return first, last, fmt.Errorf("%q is finer than a nanosecond", text)
	}
	ahead := number(8, 0)*3600 + number(9, 0)*60
	if fields[7] == "-" {
		ahead = -ahead
	}
	first = Instant{c.rule.number(d)*daySeconds + ofDay - ahead, nanos}
	if fields[6] != "" {
		return first, first, nil
	}
	return first, Instant{first.seconds + c.periodSeconds(d, fields) - 1, secondNanos - 1}, nil
}

// hasSoundZone keeps other digits from passing for a zone, as the end of 01-02-2024 would.
func hasSoundZone(fields []string) bool {
	day, minute, sign, hours := fields[2], fields[4], strings.TrimSpace(fields[7]), fields[8]
	return hours == "" || minute != "" || day != "" && sign != ""
}

func splitTime(text string) []string {
	for _, spelling := range spellings {
		if match := spelling.FindStringSubmatch(strings.TrimSpace(text)); match != nil {
			return match[1:]
		}
	}
	return nil
}

// periodSeconds is the length of the finest field that was given.
func (c Calendar) periodSeconds(d date, fields []string) int64 {
	for i, seconds := range []int64{1, 60, 3600, daySeconds} {
		if fields[5-i] != "" {
			return seconds
		}
	}
	next := date{d.year + 1, 1, 1}
	if fields[1] != "" && d.month < 12 {
		next = date{d.year, d.month + 1, 1}
	}
	return (c.rule.number(next) - c.rule.number(d)) * daySeconds
}

// Agrees reports whether two calendars count alike around t, as the standard and the proleptic Gregorian do from 1582 on.
func (c Calendar) Agrees(other Calendar, t Instant) bool {
	both := []rule{c.rule, other.rule}
	return c.rule == other.rule || slices.Contains(both, mixed) && slices.Contains(both, gregorian) && c.Format(t) == other.Format(t)
}
