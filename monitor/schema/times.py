"""Times as seconds since the epoch, however they are written. No zone means UTC."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from monitor.arrays import Floats
from monitor.schema.values import UNREADABLE, number_of

LARGEST_EPOCH_SECONDS = 1e11
"""The year 5138. A larger time is in milli-, micro- or nanoseconds."""
PLAUSIBLE_SECONDS = (1e8, 7.3e9)
"""The years 1973 to 2200. A number that falls outside them in every unit is a count or a day number."""
LONGEST = 80
"""Characters in a time."""

_HOURS_AHEAD = {
    **{"Z": 0, "UTC": 0, "UT": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"MSK": 3, "JST": 9, "KST": 9, "SGT": 8, "HKT": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
"""Not CST, IST or BST, each of which names several zones in wide use."""
_NAMED_ZONE = re.compile(r"[ \[]([A-Za-z]{2,}(?:/[A-Za-z][\w+-]*){1,2}|(?<=\[)\w+|utc)\]?$")
_REWRITES = (
    (re.compile(r"^(\d{4})[/.年](\d\d?)[/.月](\d\d?)(日|\b)"), r"\1-\2-\3"),
    (re.compile(r"^(\d{4})[-/]([A-Za-z]{3})[-/](\d\d?)\b"), r"\3-\2-\1"),
    (
        re.compile(r"^(\d{4}-\d\d-\d\d|\d\d-\w{3}-\d+)[ -](\d\d?)\.(\d\d)\.(\d\d)"),
        r"\1 \2:\3:\4",
    ),  # Oracle, Db2
    (re.compile(r"^(\d\d/?[A-Za-z]{3}/?\d\d(?:\d\d)?):"), r"\1 "),  # SAS, web servers
    (re.compile(r"(:\d\d:\d\d):(\d{3})"), r"\1.\2"),  # SQL Server
    # dateutil reads GMT+01 as an hour behind. A name after an offset adds nothing.
    (re.compile(r"(:\d\d(?:\.\d+)?) ?(?:GMT|UTC)?([-+]\d\d(?::?\d\d)?|Z)(?: \(.*\)| [A-Z]{3,5})?$"), r"\1\2"),
    (re.compile(r"(?:GMT|UTC)(?=[-+]\d)"), ""),
)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})(?!\d)")
_SHORT_YEAR = re.compile(r"(\d\d?)/(\d\d?)/(\d\d)(?!\d)")
"""Only the month can be shown to come first: 31/01/25 may be in 2031."""
_COMPACT = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)((?:[01]\d|2[0-3])\d\d(?:\d\d|\d{5})?|)")
_WHOLE_DATE = re.compile(
    r"(?i)\d{4}-\d\d?-\d\d?|([a-z]+,? )?\d\d?[- /]?[a-z]{3,9}[- /,]*\d\d|.*[a-z]{3}\.?[- ]+\d.*\d{4}"
)


def seconds_of(value: Any, day_first: bool | None = None) -> float:
    """NaN if it is no time. A number is left on its own scale. 01/02/2025 is read only with `day_first`."""
    try:
        if not isinstance(value, datetime):
            text = str(value).strip()
            if ":" not in text and not isinstance(value, date | np.datetime64):
                with suppress(ValueError):
                    return number_of(value)
            try:
                value = datetime.fromisoformat(text.removesuffix(" UTC"))
            except ValueError:
                return _spelled(text, day_first) if len(text) <= LONGEST else math.nan
        return float((value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp())
    except UNREADABLE:
        return math.nan


def epoch_seconds(numbers: Floats) -> Floats:
    """From seconds, milli-, micro- or nanoseconds."""
    times = numbers.astype(np.float64)
    for _ in ("milli", "micro", "nano"):
        times[np.abs(times) > LARGEST_EPOCH_SECONDS] /= 1000
    times[np.abs(times) > LARGEST_EPOCH_SECONDS] = np.nan
    return times


def calendar_seconds(numbers: Floats) -> Floats:
    """The same, but NaN where that is not plausible. Digits such as 20250131 or 20250131140500 are a date."""
    times = epoch_seconds(numbers)
    implausible = (times <= PLAUSIBLE_SECONDS[0]) | (times >= PLAUSIBLE_SECONDS[1])
    times[implausible] = np.nan
    # With its minutes or its milliseconds, a date has the size of an epoch time in 1976.
    for row in np.flatnonzero(implausible | ((times > 1.9e8) & (times < 2.1e8))).tolist():
        if digits := _COMPACT.fullmatch(f"{numbers[row]:.1f}".removesuffix(".0")):
            times[row] = seconds_of(f"{digits[1]}T{digits[2][:6] or '00'}")
    return times


def are_hours(seconds: Floats) -> bool:
    """Whether they are digits such as 2025013114. Any one of those may be a time in 2034, but not many."""
    distinct = np.unique(seconds[np.isfinite(seconds)])
    return len(distinct) > 2 and all(_COMPACT.fullmatch(f"{each:.0f}00") for each in distinct)


def day_comes_first(texts: list[str]) -> bool | None:
    """For dates such as 31/01/2025. None unless some day past the 12th settles it."""
    found = [match for text in texts if (match := _YEAR_LAST.match(text))]
    first, second = (any(int(match[at]) > 12 for match in found) for at in (1, 3))
    second = second or any(int(match[2]) > 12 for match in map(_SHORT_YEAR.match, texts) if match)
    return first if first != second else None


@lru_cache(maxsize=1024)
def _spelled(text: str, day_first: bool | None) -> float:
    zone: tzinfo = UTC
    try:
        if named := _NAMED_ZONE.search(text):
            text, zone = text[: named.start()], ZoneInfo(_zone_names()[named[1].upper()])
        if day_first is not None and _YEAR_LAST.match(text):
            text = _YEAR_LAST.sub(r"\4-\3-\1" if day_first else r"\4-\1-\3", text, count=1)
        if day_first is False and _SHORT_YEAR.match(text):
            text = _SHORT_YEAR.sub(lambda date: f"{datetime.strptime(date[0], '%m/%d/%y'):%F}", text, count=1)
        for pattern, plain in _REWRITES:
            if pattern.search(text):
                text = pattern.sub(plain, text)
        moment = _parsed(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
    except (*UNREADABLE, LookupError, OSError, ArithmeticError):
        return math.nan


def _parsed(text: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    from dateutil import parser

    # It would fill in a missing part, and guess at the order of the others.
    if not _WHOLE_DATE.match(text):
        raise ValueError("no whole, unambiguous date")
    moment: datetime = parser.parse(text, default=datetime(1, 1, 1), tzinfos=_zone)
    if moment.year == 1 or (text[4] == "-" and moment.month != int(text.split("-")[1])):
        raise ValueError("no such date")
    return moment


@cache
def _zone_names() -> dict[str, str]:
    """By their capitals, which is how Oracle writes them."""
    return {name.upper(): name for name in available_timezones()}


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name is None:
        return None
    return timezone(timedelta(seconds=_HOURS_AHEAD[str(name)] * 3600 if offset is None else offset))
