"""Indices, counters, ids and free text: columns whose every live value would look new."""

import re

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
ID_NOVELTY = 0.8
"""Where more values than this are new, what is left says little about the stream."""
TEXT_NOVELTY = 0.3
TEXT_WORDS = 5
LONG_NUMBERS = (1e14, 1e21)
"""Whole numbers this long are card, account or generated ids, not amounts."""
BASE64_ADVICE = (
    "base64, perhaps a Kafka Connect decimal without the schema that gives its scale. If so, "
    "set schemas.enable=true, or Debezium's decimal.handling.mode=double"
)

_INDEX_NAME = re.compile(r"|Unnamed: \d+|column0+")
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key))$|[a-z](Id|ID)$")
_CODE_NAME = re.compile(r"(?i)(^|[\W_])(zip|zip_?code|post(al)?_?code|postal|mcc|sku)$")
_CHANGE_NAME = re.compile(r"__(op|table|db|schema|lsn|deleted|ts_[mun]s|source_\w+|transaction_\w+)")
"""What Debezium adds to a row that it has taken out of its envelope."""
_BASE64 = re.compile(r"([A-Za-z0-9+/]{4}){0,3}([A-Za-z0-9+/]{4}|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{2}==)")


def is_index(name: str, profile: Profile) -> bool:
    """Any other values under no name are data."""
    if name.startswith("__index_level_"):
        return True
    if not _INDEX_NAME.fullmatch(name) or profile.words:
        return False
    numbers, first = profile.numbers, not name.startswith("Unnamed") or name.endswith(" 0")
    # Tables that were joined end to end repeat their indices.
    counts = np.count_nonzero(np.diff(numbers) == 1) > len(numbers) / 2
    distinct = len(np.unique(numbers)) >= len(numbers) / 2
    return not profile.glance or bool((numbers % 1 == 0).all() and (counts or (first and distinct)))


def describes_a_change(name: str) -> bool:
    return bool(_CHANGE_NAME.fullmatch(name))


def is_base64_number(profile: Profile) -> bool:
    """Short base64 with padding or signs in it, which a code of four letters does not have."""
    return profile.share(_BASE64.fullmatch) == 1 and profile.share(re.compile("[=+/]").search) > 0.01


def names_a_code(name: str) -> bool:
    return bool(_ID_NAME.search(name) or _CODE_NAME.search(name))


@np.errstate(over="ignore", invalid="ignore")
def why_not_numbers(numbers: Floats, distinct: Floats, whole: bool) -> str | None:
    """What a column of numbers is, if it is no measurement. `distinct` is sorted."""
    if len(distinct) < ENOUGH_VALUES:
        return None
    if distinct[-1] - distinct[0] > SHORT_RANGE and follows_the_row(numbers):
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
    if novelty > TEXT_NOVELTY and is_base64_number(profile):
        return BASE64_ADVICE
    if novelty <= ID_NOVELTY:
        return None
    if distinct < min(MAX_CATEGORIES, (profile.rows - profile.missing) / 2):
        return f"an id of a session, or what the rows are sorted by: {novelty:.0%} come in a single burst"
    return f"an id: {novelty:.0%} of its values never come again"


def follows_the_row(numbers: Floats, correlation: float = STEADY_RISE) -> bool:
    scaled = numbers / np.abs(numbers).max()
    return bool(abs(np.corrcoef(scaled, np.arange(len(numbers)))[0, 1]) > correlation)
