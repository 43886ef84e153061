"""Choosing one reference column's type, and saying why."""

import re
from collections import Counter

import numpy as np

from monitor.arrays import Floats
from monitor.errors import InputError
from monitor.inference import bookkeeping, dates
from monitor.inference.bookkeeping import MOST
from monitor.inference.lists import are_unlike, sampled_numbers, usual_length
from monitor.inference.profile import Profile, count_categories, example
from monitor.inference.sorting import has_one_run_each, is_sorted_by
from monitor.limits import MAX_CATEGORIES
from monitor.schema.bursts import LONG_TAIL, comes_once
from monitor.schema.codebook import Codebook
from monitor.schema.columns import Column
from monitor.schema.names import DelimitedName
from monitor.schema.schema import Feature, Kind
from monitor.schema.times import day_comes_first
from monitor.schema.values import LETTERS, TRUTHS, is_flag

MAX_CODES = 24
"""Whole numbers with up to this many values are codes, such as the hour or the weekday."""
MAX_BLANKS = 8
"""Up to this many different words among many numbers are ways to say "no value"."""
LABEL_LIKE_BLANKS = ("NA", "None")
INDEX, NOTHING = "an unnamed index", "no name and no values"
UNLIKE = "of unlike scales"
TIMESTAMPS, CALENDAR = "timestamps", "a part of the date that only moves on"

_LEADING_ZERO = re.compile(r"0\d+")
_FAILED_FORMULA = re.compile(r"#[A-Z/0]+[!?]|#{3,}|Err:\d+")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_DRESSED_NUMBER = re.compile(r"\([\d.,]+\)|-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+(-| ?[%$€£¥]| [^\d\s]{1,4})")
is_comma_number = re.compile(r"[-+]?\d{1,20}([., \xa0]\d{3}){0,6},\d+(\.\d+)?([eE][-+]?\d+)?").fullmatch

Choice = tuple[Feature | None, str]


def choose(name: str, column: Column, profile: Profile, asked: str | None, *, timed: bool) -> Choice:
    """`timed` says that a time column has put the rows in order."""
    if _SURROGATE.search(name):
        return None, "its name is not Unicode text"
    if asked == "categorical":
        return _categorical(name, column, profile, timed, asked=True), "as asked"
    if asked == "numeric":
        _refuse_formatted(name, profile)
        if profile.glance and not len(profile.numbers):
            raise InputError(f"Column {name!r} is given as numeric but holds {example(profile.glance[0])}.")
        return _numeric(name, profile, "as asked")
    if bookkeeping.is_index(name, profile):
        return None, INDEX if profile.glance else NOTHING
    if not profile.glance:
        return Feature(name, Kind.CATEGORICAL, optional=True), "always missing, so any value will be new"
    if dates.holds_dates(profile):
        usable = not timed and dates.reads_as_times(profile, day_comes_first(profile.texts))
        return None, TIMESTAMPS + "; `time` orders the rows by them" * usable
    if dates.is_passing_calendar(name, profile):
        return None, CALENDAR
    if profile.holds_lists:
        return _embedding(name, profile)
    if not len(profile.numbers) and not profile.words and column.dtype == object:
        return None, "lists, objects or very long text"
    _refuse_formatted(name, profile)
    return _number_or_category(name, column, profile, timed)


def is_loss(why: str) -> bool:
    """Whether a column that is left out for this reason may have held the model's inputs."""
    return not why.startswith((INDEX, NOTHING, TIMESTAMPS, CALENDAR, "dates"))


def _number_or_category(name: str, column: Column, profile: Profile, timed: bool) -> Choice:
    numbers, distinct = profile.numbers, np.unique(profile.numbers)
    whole = bool((distinct == np.round(distinct)).all())
    # Codes may mix words with whole numbers. Among fractions, words are values that cannot be read.
    most_words = (1 - MOST) * len(numbers) if whole else len(numbers)
    few_words = len(profile.words) <= MAX_BLANKS or profile.words.total() < most_words
    why = "text" if not len(numbers) else "text and numbers"
    if few_words and (len(distinct) > MAX_CODES or not profile.words):
        if left_out := dates.why_times(name, numbers) or bookkeeping.why_not_numbers(
            numbers, distinct, whole
        ):
            return None, left_out
        if whole and profile.share(_LEADING_ZERO.fullmatch):
            why = "codes with leading zeros"
        elif whole and len(distinct) <= MAX_CODES:
            why = "true or false" if _is_truth(profile) else "few whole numbers"
        elif whole and bookkeeping.names_a_code(name):
            why = "whole numbers, named as a code"
        else:
            return _numeric(name, profile, _range(distinct))
    feature = _categorical(name, column, profile, timed)
    novelty = feature.novelty * profile.rows / (profile.rows - profile.missing)
    if left_out := bookkeeping.why_not_categories(profile, len(feature.categories), novelty):
        return None, left_out
    if len(feature.categories) > MAX_CODES and bookkeeping.is_base64_number(profile):
        why = f"{bookkeeping.BASE64_ADVICE}. Watched as text"
    count = "constant" if len(feature.categories) == 1 else f"{len(feature.categories):,} values"
    why = f"{why}: {count}" + (f", {novelty:.1%} new ones expected" if novelty >= 0.001 else "")
    return feature, why + (_missing_labels(column) if profile.missing else "")


def _missing_labels(column: Column) -> str:
    """Names the words for "missing" that may be meant as labels: North America, Namibia, no plan."""
    counts = Counter(value for value in column.tolist() if isinstance(value, str))
    found = [f"{word!r} ({counts[word]:,} rows)" for word in LABEL_LIKE_BLANKS if counts[word]]
    return f"; counted as missing: {', '.join(found)}" if found else ""


def _numeric(name: str, profile: Profile, why: str) -> Choice:
    # A few failed formulas are missing values. Many are a broken export, which must not pass for normal.
    failed = {word for word in profile.words if _FAILED_FORMULA.fullmatch(word)}
    if sum(profile.words[word] for word in failed) <= (1 - MOST) * profile.rows:
        failed.clear()
    blanks = tuple(word for word, _ in profile.words.most_common(MAX_BLANKS) if word not in failed)
    if profile.missing:
        why += f"; {profile.missing:,} missing"
    if blanks:
        why += f"; counted as missing: {', '.join(map(example, blanks))}"
    return Feature(name, Kind.NUMERIC, blanks=blanks, optional=bool(profile.missing or blanks)), why


def _categorical(name: str, column: Column, profile: Profile, timed: bool, *, asked: bool = False) -> Feature:
    counts = count_categories(column)
    if is_flag(counts) and len(counts) > len({LETTERS.get(each, each) for each in counts}):
        counts = Counter(LETTERS.get(each, each) for each in counts.elements())
    ranked = sorted(counts, key=lambda category: (-counts[category], category))
    kept, dropped = ranked[:MAX_CATEGORIES], ranked[MAX_CATEGORIES:]
    sizes = np.array([counts[category] for category in kept], int)
    once = sizes == 1
    if len(kept) >= LONG_TAIL and not once.all():
        codes = Codebook(kept).read(column)
        if timed or not (has_one_run_each(codes) if asked else is_sorted_by(name, kept, codes)):
            once = comes_once(codes)
    new = int(sizes[: len(once)][once].sum()) + sum(counts[category] for category in dropped)
    if _is_truth(profile):
        kept = [{"1": "true", "0": "false"}.get(category, category) for category in kept]
    novelty = new / profile.rows
    return Feature(name, Kind.CATEGORICAL, 1, tuple(kept), novelty, optional=bool(profile.missing))


def _embedding(name: str, profile: Profile) -> Choice:
    if (width := usual_length(name, profile)) is None:
        return None, "lists of varying length"
    numbers = sampled_numbers(profile, width)
    if np.isfinite(numbers).all(axis=0).mean() <= 0.5:
        return None, "lists of text or objects, or long lists with gaps"
    why = f"lists of {width} numbers"
    if are_unlike(numbers):
        why += f", {UNLIKE}: the small ones go unwatched unless you give `numeric={name!r}`"
    return Feature(name, Kind.EMBEDDING, width, optional=bool(profile.missing)), why


def _range(distinct: Floats) -> str:
    if len(distinct) == 1:
        return f"constant at {distinct[0]:g}"
    return f"numbers from {distinct[0]:g} to {distinct[-1]:g}"


def _is_truth(profile: Profile) -> bool:
    return profile.share(lambda text: text.lower() in TRUTHS) == 1


def comma_advice(name: str) -> str:
    fix = (
        "Read it with `decimal=','` or `decimal='.'`"
        if isinstance(name, DelimitedName)
        else "Write plain numbers"
    )
    return f"where the comma may mark decimals or thousands. {fix}"


def _refuse_formatted(name: str, profile: Profile) -> None:
    """Numbers dressed for reading would otherwise pass for categories, ids or missing values."""
    forms = [(is_comma_number, comma_advice(name))]
    if len(profile.words) > MAX_BLANKS and len(profile.words) + len(np.unique(profile.numbers)) > MAX_CODES:
        forms.append((_DRESSED_NUMBER.fullmatch, "a number with a unit or brackets. Export plain numbers"))
    for has_form, advice in forms:
        words = [word for word in profile.words if has_form(word)]
        if sum(profile.words[word] for word in words) >= max(2, MOST * profile.words.total()):
            raise InputError(
                f"Column {name!r} holds {example(words[0])}, {advice} (for labels: `categorical={name!r}`)."
            )
