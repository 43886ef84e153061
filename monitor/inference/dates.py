"""Columns of dates and times, which only move on, told from measurements of a like size."""

import math
import re
from itertools import groupby

import numpy as np

from monitor.arrays import Floats
from monitor.inference.bookkeeping import ENOUGH_VALUES, MOST, STEADY_RISE, follows_the_row
from monitor.inference.profile import Profile
from monitor.schema.times import seconds_of

EPOCH_SECONDS = (9.4e8, 2.6e9)
"""The years 2000 to 2052."""
EPOCH_UNITS = (1, 1e3, 1e6, 1e9)
DAY_NUMBERS = ((10_957, 30_000), (36_526, 55_500))
"""The same years in days since 1970, and as a spreadsheet's serial numbers."""
NARROW = 0.02
"""As a share of an epoch time: about a year."""
LOOSE_RISE = 0.5
"""Correlation with the row number of a date some days from the event's own, such as a delivery's."""
PARSED = 20
"""Values that are tried with the parser, which is slow."""

_CALENDAR_NAME = re.compile(r"(?i)year|yr|quarter|month|mnth|week|day")
_TIME_WORD = re.compile(
    r"\b(t|ts|dt|ds|when|dob|epoch|created|updated|modified|expires?|expiry|seen|(?<!to )dates?)\b"
    r"|(?<!up)(?<!down)(?<!life)(?<!run)(?<!over)time(\b|utc)|stamp"
    r"|birthday|(?<!up)(?<!to )date$|. (at|on)$"
)
_DAY_WORD = re.compile(r"\bdays?\b|[^e]ed$|\b(due|start|end)$")
"""These may as well name a measurement, as in `steps_day` and `used`."""
_MEASURE_WORD = re.compile(
    r"bytes|duration|latency|elapsed|memory"
    r"|\b(amount|price|count|total|cpu|per|mem|heap|rss|disk|size|usage|volume|revenue|sales|balance)\b"
)
_FINE_UNIT = re.compile(r" (ms|us|ns|millis|micros|nanos)$")
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?([-/])\d\d?\2\d\d(\d\d)?|\d\d?\.\d\d?\.\d{4}|\d{8}T\d{4,6}"
    r"|(\w{3,9},? )?(\d\d?[- ]{month}[- ]\d\d(\d\d)?|{month} \d\d?,? \d{4}))([T ,Z].*)?".replace(
        "{month}", r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
    )
)
_COMPACT_DATE = re.compile(r"20\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([0-2]\d([0-5]\d){2})?(\.0)?")
_PERIOD = re.compile(r"20\d\d([-/](0[1-9]|1[0-2])|-?W[0-5]\d|[- ]?Q[1-4])")


def holds_dates(profile: Profile) -> bool:
    if profile.share(_DATE.fullmatch) >= MOST:
        return True
    if any(profile.share(form.fullmatch) == 1 for form in (_COMPACT_DATE, _PERIOD)):
        return True
    return profile.share(lambda text: ":" in text) == 1 and reads_as_times(profile)


def reads_as_times(profile: Profile, day_first: bool | None = None) -> bool:
    seconds = [seconds_of(text, day_first) for text in profile.texts[:PARSED]]
    return bool(seconds) and all(map(math.isfinite, seconds))


def is_passing_calendar(name: str, profile: Profile) -> bool:
    """A year or month that never comes round again in the reference, so that the next will be new."""
    if not _CALENDAR_NAME.fullmatch(name) or len(profile.glance) < ENOUGH_VALUES:
        return False
    runs = [text for text, _ in groupby(map(str, profile.glance))]
    return len(runs) == len(set(runs))


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def why_times(name: str, numbers: Floats) -> str | None:
    """How numbers are times, if they are. Their size alone never says so: their name or order must agree."""
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name.rpartition(".")[2]).lower()
    if len(numbers) < ENOUGH_VALUES or numbers.max() < DAY_NUMBERS[0][0] or _is_measure(words):
        return None
    low, high = np.quantile(numbers, [0.01, 0.99])
    named = bool(_TIME_WORD.search(words))
    for unit in EPOCH_UNITS[bool(_FINE_UNIT.search(words)) :]:
        if EPOCH_SECONDS[0] * unit < low <= high < EPOCH_SECONDS[1] * unit:
            # Few measurements reach a trillion, and fewer keep so close to it.
            narrow = unit > 1 and 0 < high - low < NARROW * low
            return "timestamps" if named or narrow or _moves_on(numbers) else None
    if any(first < low <= high < last for first, last in DAY_NUMBERS):
        steps = np.diff(np.unique(np.floor(numbers)))
        daily = 0 < len(steps) < len(numbers) / 2 and np.median(steps) == 1
        # A `wait_time` of this size is a duration.
        named = words == "day" or bool(_TIME_WORD.search(re.sub(r"\btime\b", "", words)))
        if named or (daily and (_DAY_WORD.search(words) or _moves_on(numbers, LOOSE_RISE))):
            return "dates, as day numbers"
    return None


def _is_measure(words: str) -> bool:
    """The last word says what a name is of: `price_date` is a date."""
    return bool(_MEASURE_WORD.search(words)) and not re.search(r"(?<!to )\b(date|timestamp|ts|at)$", words)


def _moves_on(numbers: Floats, correlation: float = STEADY_RISE) -> bool:
    steps = np.diff(numbers)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(max(rises, falls) > MOST * (rises + falls)) or follows_the_row(numbers, correlation)
