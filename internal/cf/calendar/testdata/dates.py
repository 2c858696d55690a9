"""Print cftime's dates for seeded offsets in every calendar, as JSON."""

import json
import random
import sys
import warnings

import cftime

CALENDARS = ["standard", "gregorian", "proleptic_gregorian", "julian", "noleap", "365_day", "all_leap", "360_day"]
# Each with the largest offset to try.
UNITS = {
    "days since 1582-10-04": 40,
    "days since 0001-01-01": 900_000,
    "d since 1850-1-1 0:0:0": 100_000,
    "days since -4713-01-01 12:00:00": 2_500_000,
    "hour since 0000-01-01 00:00:00": 20_000,
    "Hours since 1950-01-01T00:00:00Z": 1_000_000,
    "hrs since 1900-1-1 6:00:0.0 -06:00": 1_000_000,
    "minutes since 2000-02-28 23:30 +05:30": 5_000,
    "seconds since 1970-01-01 00:00:00 UTC": 4_000_000_000,
    "milliseconds since 1999-12-30 23:59:59.25": 1_000_000_000,
}


def main() -> None:
    warnings.simplefilter("ignore")
    chance = random.Random(1)
    cases = []
    for calendar in CALENDARS:
        for units, limit in UNITS.items():
            year_zero = True if "since 0000" in units else None
            for _ in range(60):
                offset = chance.randint(-limit, limit) + chance.choice([0, 0, 0.5, 0.125])
                date = cftime.num2date(offset, units, calendar, has_year_zero=year_zero)
                cases.append({"Units": units, "Calendar": calendar, "Offset": offset, "Date": date.isoformat()})
    json.dump(cases, sys.stdout)


if __name__ == "__main__":
    main()
