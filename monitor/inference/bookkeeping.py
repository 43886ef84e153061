"""Columns that keep books rather than describe an event: every live value of theirs would look new."""

import re
from itertools import groupby

import numpy as np

from monitor.arrays import Floats
from monitor.inference.profile import Profile
from monitor.limits import MAX_CATEGORIES

MOST = 0.9
"""The share of values that must have a form for the column to have it."""
ENOUGH_VALUES = 50
"""Fewer values than this can all differ, or all rise, by chance."""
STEADY_RISE = 0.99
"""Correlation with the row number. A counter is above it; a sorted bell curve reaches 0.977."""
SHORT_RANGE = 100
"""A score, an age or a percentage spans no more. In steady order, it is what the rows were sorted by."""
EPOCH_SECONDS = (9.4e8, 2.6e9)
"""The years 2000 to 2052."""
ID_NOVELTY = 0.8
"""Where more values than this are new, what is left says little about the stream."""
TEXT_NOVELTY = 0.3
TEXT_WORDS = 5
LONG_NUMBERS = (1e14, 1e21)
"""Whole numbers this long are card, account or generated ids, not amounts."""

_INDEX_NAME = re.compile(r"|Unnamed: \d+|column0+|__index_level_\d+__")
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key))$|[a-z](Id|ID)$")
_CODE_NAME = re.compile(r"(?i)(^|[\W_])(zip|zip_?code|post(al)?_?code|postal|mcc|sku)$")
_CALENDAR_NAME = re.compile(r"(?i)year|yr|quarter|month|mnth|week")
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?([-/])\d\d?\2\d\d(\d\d)?|\d\d?\.\d\d?\.\d{4}|\d{8}T\d{4,6}"
    r"|(\w{3,9},? )?(\d\d?[- ]{month}[- ]\d\d(\d\d)?|{month} \d\d?,? \d{4}))([T ,Z].*)?".replace(
        "{month}", r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
    )
)
_COMPACT_DATE = re.compile(r"20\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\.0)?")
_PERIOD = re.compile(r"20\d\d([-/](0[1-9]|1[0-2])|-?W[0-5]\d|[- ]?Q[1-4])")


def is_index(name: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(name))


def names_a_code(name: str) -> bool:
    return bool(_ID_NAME.search(name) or _CODE_NAME.search(name))


def holds_dates(profile: Profile) -> bool:
    if profile.share(_DATE.fullmatch) >= MOST:
        return True
    return any(profile.share(form.fullmatch) == 1 for form in (_COMPACT_DATE, _PERIOD))


def is_passing_calendar(name: str, profile: Profile) -> bool:
    """A year or month that never comes round again in the reference, so that the next will be new."""
    if not _CALENDAR_NAME.fullmatch(name) or len(profile.glance) < ENOUGH_VALUES:
        return False
    runs = [text for text, _ in groupby(map(str, profile.glance))]
    return len(runs) == len(set(runs))


@np.errstate(over="ignore", invalid="ignore")
def why_not_numbers(numbers: Floats, distinct: Floats, whole: bool) -> str | None:
    """What a column of numbers is, if it is no measurement. `distinct` is sorted."""
    if len(numbers) < ENOUGH_VALUES:
        return None
    low, high = np.quantile(numbers, [0.01, 0.99])
    if any(EPOCH_SECONDS[0] * unit < low < high < EPOCH_SECONDS[1] * unit for unit in (1, 1e3, 1e6, 1e9)):
        return "timestamps or serial numbers"
    if len(distinct) < ENOUGH_VALUES:
        return None
    if distinct[-1] - distinct[0] > SHORT_RANGE and _follows_the_row(numbers):
        return "a counter: it moves steadily with the row number"
    if whole and len(distinct) > MOST * len(numbers):
        # Draws from a range this narrow would collide far more often.
        if distinct[-1] - distinct[0] < 2 * len(distinct):
            return "a counter: whole numbers that do not repeat"
        if LONG_NUMBERS[0] < abs(np.median(numbers)) < LONG_NUMBERS[1]:
            return "an id: long whole numbers that do not repeat"
    return None


def why_not_categories(profile: Profile, distinct: int, novelty: float) -> str | None:
    """What a column of text is, if its values rarely come again. `novelty` is among those present."""
    if distinct < min(ENOUGH_VALUES, profile.rows):
        return None
    if novelty > TEXT_NOVELTY and profile.share(lambda text: len(text.split()) >= TEXT_WORDS) > 0.5:
        return "free text; watch its embedding instead"
    if novelty <= ID_NOVELTY:
        return None
    if distinct < min(MAX_CATEGORIES, (profile.rows - profile.missing) / 2):
        return f"an id of a session, or what the rows are sorted by: {novelty:.0%} come in a single burst"
    return f"an id: {novelty:.0%} of its values never come again"


def _follows_the_row(numbers: Floats) -> bool:
    scaled = numbers / np.abs(numbers).max()
    return bool(abs(np.corrcoef(scaled, np.arange(len(numbers)))[0, 1]) > STEADY_RISE)
