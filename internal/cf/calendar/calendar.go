// Package calendar is dates in every CF calendar, and the units that count time
// from one. It agrees with cftime. The time package does not serve: it has no
// 30 February, no Julian dates and no duration beyond 292 years.
package calendar

import (
	"fmt"
	"sort"
	"strings"
)

type rule int

const (
	mixed rule = iota // Julian until 4 October 1582, Gregorian from the next day, 15 October
	gregorian
	julian
	noLeap
	allLeap
	thirtyDays
)

var ruleNames = [...]string{"standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"}

// rules has each name in lower case, with nothing between its words.
var rules = map[string]rule{
	"": mixed, "standard": mixed, "gregorian": mixed, "mixed": mixed, "julian": julian,
	"prolepticgregorian": gregorian, "gregorianproleptic": gregorian, "proleptic": gregorian, "iso8601": gregorian, "tai": gregorian,
	"noleap": noLeap, "gregoriannoleap": noLeap, "365day": noLeap, "365days": noLeap,
	"allleap": allLeap, "366day": allLeap, "366days": allLeap,
	"360day": thirtyDays, "360days": thirtyDays, "thirtydaymonths": thirtyDays, "uniform30day": thirtyDays,
}

var wordBreaks = strings.NewReplacer("_", "", "-", "", " ", "")

// maxYear bounds years on both sides, so that seconds fit an int64 with room to spare.
const maxYear = 9_999_999_999

// Calendar is one CF calendar. The zero value is the standard one.
type Calendar struct {
	rule     rule
	yearZero bool // otherwise year -1 comes just before year 1
}

// Named returns the calendar that a calendar attribute names. "" is the standard one.
func Named(name string) (Calendar, error) {
	r, ok := rules[wordBreaks.Replace(strings.ToLower(strings.TrimSpace(name)))]
	if !ok {
		return Calendar{}, fmt.Errorf("calendar %q is not supported; known: %s", name, strings.Join(ruleNames[:], ", "))
	}
	return Calendar{rule: r, yearZero: r != mixed && r != julian}, nil
}

// String is the calendar's CF name.
func (c Calendar) String() string { return ruleNames[c.rule] }

// date is a day, with years numbered astronomically.
type date struct {
	year       int64
	month, day int
}

// reformDay is the number of 15 October 1582.
var reformDay = gregorian.yearStart(1582) + gregorian.monthStart(1582, 10) + 14

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// yearStart numbers 1 January. Julian and Gregorian days share one count.
func (r rule) yearStart(year int64) int64 {
	switch r {
	case thirtyDays:
		return 360 * year
	case noLeap:
		return 365 * year
	case allLeap:
		return 366 * year
	case julian:
		return 365*year + floorDiv(year+3, 4) - 2
	}
	return 365*year + floorDiv(year+3, 4) - floorDiv(year+99, 100) + floorDiv(year+399, 400)
}

// monthStart is the days of the year before a month.
func (r rule) monthStart(year int64, month int) int64 {
	if r == thirtyDays {
		return int64(30 * (month - 1))
	}
	days := [...]int64{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334}[month-1]
	if month > 2 {
		days += r.yearStart(year+1) - r.yearStart(year) - 365
	}
	return days
}

// number counts days. The day of the month may be past the month's end.
func (r rule) number(d date) int64 {
	if r == mixed {
		if n := gregorian.number(d); n >= reformDay {
			return n
		}
		r = julian
	}
	return r.yearStart(d.year) + r.monthStart(d.year, d.month) + int64(d.day-1)
}

// date is the inverse of number.
func (r rule) date(number int64) date {
	if r == mixed {
		if r = julian; number >= reformDay {
			r = gregorian
		}
	}
	year := floorDiv(400*number, r.yearStart(400)-r.yearStart(0)) + 2
	for r.yearStart(year) > number {
		year--
	}
	day := number - r.yearStart(year)
	month := sort.Search(12, func(i int) bool { return r.monthStart(year, i+1) > day })
	return date{year, month, int(day-r.monthStart(year, month)) + 1}
}
