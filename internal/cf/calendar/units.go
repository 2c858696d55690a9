package calendar

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Units counts time in steps of one length from an origin.
type Units struct {
	Calendar Calendar
	origin   Instant
	step     *big.Int // in nanoseconds, unless months is set
	months   int64    // for NumPy's steps of whole months and years
}

var (
	unitsPattern = regexp.MustCompile(`(?is)^\s*([a-z_]+)\s+(?:since|after|from)\s+([+-]?\d.*)$`)
	numpyPattern = regexp.MustCompile(`^([1-9]\d{0,8})?([a-zA-Z]+)$`)
)

const dayNanos = daySeconds * secondNanos

// stepNanos has each unit in the singular.
var stepNanos = map[string]int64{
	"week": 7 * dayNanos, "day": dayNanos, "d": dayNanos,
	"hour": 3600e9, "hr": 3600e9, "h": 3600e9, "minute": 60e9, "min": 60e9,
	"second": 1e9, "sec": 1e9, "s": 1e9,
	"millisecond": 1e6, "millisec": 1e6, "msec": 1e6, "ms": 1e6,
	"microsecond": 1e3, "microsec": 1e3, "usec": 1e3, "us": 1e3,
	"nanosecond": 1, "nanosec": 1, "nsec": 1, "ns": 1,
}

// IsTimeUnits reports whether units has the form "STEP since DATE", even if ParseUnits would refuse it.
func IsTimeUnits(units string) bool {
	return strings.ContainsAny(units, "0123456789") && unitsPattern.MatchString(units) // The first is far quicker.
}

// ParseUnits reads a time coordinate's units and calendar attributes.
func ParseUnits(units, calendarName string) (Units, error) {
	c, err := Named(calendarName)
	if err != nil {
		return Units{}, err
	}
	match := unitsPattern.FindStringSubmatch(units)
	if match == nil {
		return Units{}, fmt.Errorf("units %q are not of the form \"hours since 1950-01-01\"", units)
	}
	step, err := c.step(strings.ToLower(match[1]))
	if err != nil {
		return Units{}, fmt.Errorf("units %q: %w", units, err)
	}
	fields := splitTime(match[2])
	if fields == nil {
		match[2] = respellOrigin(match[2])
		fields = splitTime(match[2])
	}
	// Climatologies count from year 0, which the standard calendar otherwise lacks.
	if fields != nil && strings.Trim(fields[0], "+-0") == "" {
		c.yearZero = true
	}
	origin, _, err := c.period(match[2], fields)
	if err != nil {
		return Units{}, fmt.Errorf("units %q: %w", units, err)
	}
	return Units{Calendar: c, origin: origin, step: big.NewInt(step)}, nil
}

// originSpellings turn what writers have put after "since" into what Parse reads.
var originSpellings = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`(?i)\s*[(\[]?\s*(UTC?|GMT)\s*[)\]]?\s*$`), ""},
	{regexp.MustCompile(`^(\d+-\d\d?-\d\d?)(?:[-:,]\s*|\s+T)(\d\d?:\d\d?:\d)`), "$1 $2"},
}

var namedMonth = regexp.MustCompile(`^(\d\d?)[- ]([A-Za-z]{3})[a-z]*[- ](\d{4})`)

func respellOrigin(origin string) string {
	if match := namedMonth.FindStringSubmatch(origin); match != nil { // as in Ferret's 01-JAN-1901
		if named, err := time.Parse("Jan", match[2]); err == nil {
			origin = fmt.Sprintf("%s-%d-%s%s", match[3], named.Month(), match[1], origin[len(match[0]):])
		}
	}
	for _, spelling := range originSpellings {
		origin = spelling.pattern.ReplaceAllString(origin, spelling.replacement)
	}
	return origin
}

func (c Calendar) step(name string) (int64, error) {
	singular := strings.TrimSuffix(name, "s")
	switch {
	case stepNanos[name] != 0:
		return stepNanos[name], nil
	case stepNanos[singular] != 0:
		return stepNanos[singular], nil
	case singular == "month" && c.rule == thirtyDays:
		return 30 * dayNanos, nil
	case singular == "year" && c.rule == thirtyDays:
		return 360 * dayNanos, nil
	case singular == "common_year" && c.rule == noLeap:
		return 365 * dayNanos, nil
	case singular == "month" || singular == "year":
		return 0, fmt.Errorf("%ss have no fixed length in the %s calendar", singular, c)
	}
	return 0, fmt.Errorf("%q is no unit of time", name)
}

// NumPyUnits is the units of a datetime64, such as "ns" or "10ms".
func NumPyUnits(unit string) (Units, error) {
	u := Units{Calendar: Calendar{rule: gregorian, yearZero: true}}
	u.origin.seconds = gregorian.yearStart(1970) * daySeconds
	if match := numpyPattern.FindStringSubmatch(unit); match != nil {
		count, _ := strconv.ParseInt(match[1], 10, 64)
		count = max(count, 1)
		u.months = count * map[string]int64{"Y": 12, "M": 1}[match[2]]
		name := map[string]string{"W": "week", "D": "day", "h": "h", "m": "min", "s": "s", "ms": "ms", "us": "us", "ns": "ns"}[match[2]]
		u.step = new(big.Int).Mul(big.NewInt(stepNanos[name]), big.NewInt(count))
		if u.months != 0 || name != "" {
			return u, nil
		}
	}
	return Units{}, fmt.Errorf("datetime64 unit %q is not supported", unit)
}

// Origin is the instant that steps count from.
func (u Units) Origin() Instant { return u.origin }

// At is the instant a number of steps from the origin, rounded to a multiple
// of precision nanoseconds. It fails past ten billion years.
func (u Units) At(steps *big.Rat, precision int64) (Instant, error) {
	nanos := new(big.Int)
	if u.months == 0 {
		ticks := new(big.Rat).Mul(steps, new(big.Rat).SetFrac(u.step, big.NewInt(precision)))
		ticks.Add(ticks, big.NewRat(1, 2))
		nanos.Div(ticks.Num(), ticks.Denom()).Mul(nanos, big.NewInt(precision))
		seconds, rest := nanos.DivMod(nanos.Add(nanos, big.NewInt(u.origin.nanos)), big.NewInt(secondNanos), new(big.Int))
		seconds.Add(seconds, big.NewInt(u.origin.seconds))
		if seconds.CmpAbs(big.NewInt(maxYear*360*daySeconds)) <= 0 {
			return Instant{seconds.Int64(), rest.Int64()}, nil
		}
	} else if months := new(big.Int).Mul(steps.Num(), big.NewInt(u.months)); months.CmpAbs(big.NewInt(maxYear)) <= 0 {
		years := floorDiv(months.Int64(), 12)
		return Instant{seconds: gregorian.number(date{1970 + years, int(months.Int64()-12*years) + 1, 1}) * daySeconds}, nil
	}
	offset, _ := steps.Float64()
	return Instant{}, fmt.Errorf("a time offset of %g is past the limit of ten billion years", offset)
}

// Steps is the exact distance from the origin to t: in steps, or in
// nanoseconds where steps are months and so differ in length.
func (u Units) Steps(t Instant) *big.Rat {
	nanos := big.NewInt(t.seconds - u.origin.seconds)
	nanos.Mul(nanos, big.NewInt(secondNanos)).Add(nanos, big.NewInt(t.nanos-u.origin.nanos))
	if u.months != 0 {
		return new(big.Rat).SetInt(nanos)
	}
	return new(big.Rat).SetFrac(nanos, u.step)
}

// StepSeconds is the length of a step, or 0 for months and years.
func (u Units) StepSeconds() float64 {
	nanos, _ := u.step.Float64()
	return nanos / secondNanos
}
