package calendar

import (
	"math"
	"math/big"
	"strings"
)

// Months counts in months or years of a calendar in which they differ in length.
type Months struct {
	// Seconds counts from the same origin, and Text spells it.
	Seconds Units
	Text    string
	perStep float64
}

// ParseMonths reads units such as "months since 1955-01-01". It is false for any other.
func ParseMonths(units, calendarName string) (Months, bool) {
	match := unitsPattern.FindStringSubmatch(units)
	if match == nil {
		return Months{}, false
	}
	step := strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(match[1]), "s"), "calendar_")
	m := Months{Text: "seconds since " + match[2], perStep: map[string]float64{"month": 1, "mon": 1, "year": 12, "yr": 12}[step]}
	var err error
	m.Seconds, err = ParseUnits(m.Text, calendarName)
	return m, err == nil && m.perStep != 0
}

// At is the instant so many steps from the origin, as CDO has it: whole months move
// the date along the calendar, and the rest is a share of the month that they reach.
func (m Months) At(steps float64) (Instant, bool) {
	months := steps * m.perStep
	if !(math.Abs(months) < maxYear) {
		return Instant{}, false
	}
	whole := math.Trunc(months)
	rule, origin := m.Seconds.Calendar.rule, m.Seconds.origin
	day := floorDiv(origin.seconds, daySeconds)
	from := rule.date(day)
	startOf := func(later int64) int64 {
		count := 12*from.year + int64(from.month-1) + int64(whole) + later
		year := floorDiv(count, 12)
		return rule.number(date{year, int(count-12*year) + 1, 1})
	}
	share := math.Round((months - whole) * float64((startOf(1)-startOf(0))*daySeconds))
	t, err := m.Seconds.At(big.NewRat((startOf(0)+int64(from.day-1)-day)*daySeconds+int64(share), 1), 1)
	return t, err == nil
}
