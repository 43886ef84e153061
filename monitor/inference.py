"""Choosing each reference column's type, and saying why."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from monitor import bookkeeping
from monitor.arrays import Floats
from monitor.bookkeeping import MOST
from monitor.coercion import times_of
from monitor.columns import Column, columns_of
from monitor.errors import InputError
from monitor.limits import MAX_CATEGORIES, MAX_EMBEDDING_WIDTH
from monitor.names import ABSENT, match
from monitor.profile import Profile, count_categories
from monitor.schema import Feature, Kind, Schema
from monitor.values import TRUTHS

MAX_CODES = 24
"""Whole numbers with up to this many values are codes, such as the hour or the weekday."""
MAX_BLANKS = 8
"""Up to this many different words among many numbers are ways to say "no value"."""

_LEADING_ZERO = re.compile(r"0\d+")
is_comma_number = re.compile(r"[-+]?\d[\d., \xa0]*,\d+(\.\d+)?([eE][-+]?\d+)?").fullmatch
COMMA_ADVICE = "where the comma may mark decimals or thousands. Say which with --decimal ',' or --decimal '.'"

Choice = tuple[Feature | None, str]


@dataclass(frozen=True)
class Finding:
    name: str
    kind: Kind | None
    """None for a column that is left out."""
    why: str


def infer_schema(
    table: Any,
    *,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    numeric: Iterable[str] = (),
    time: str | None = None,
) -> tuple[Schema, tuple[Finding, ...]]:
    columns = columns_of(table)
    if not len(next(iter(columns.values()), ())):
        raise InputError("The reference table has no rows.")
    asked: dict[str, str] = {}
    options = {"ignore": ignore, "categorical": categorical, "numeric": numeric, "time": time or ()}
    for option, names in options.items():
        for name in _named(columns, option, [names] if isinstance(names, str) else names):
            if asked.setdefault(name, option) != option and (asked[name], option) != ("ignore", "time"):
                raise InputError(f"Column {name!r} is given as both {asked[name]} and {option}. Choose one.")
            asked[name] = option
    choices = {name: _choose(name, column, asked.get(name)) for name, column in columns.items()}
    features = tuple(feature for feature, _ in choices.values() if feature)
    if not features:
        reasons = "; ".join(f"{name[:60]!r}: {why}" for name, (_, why) in list(choices.items())[:10])
        raise InputError(f"No column is left to watch ({reasons}). Keep one with --numeric or --categorical.")
    findings = (Finding(name, f.kind if f else None, why) for name, (f, why) in choices.items())
    return Schema(features, match([time], columns)[0] if time else None), tuple(findings)


def _named(columns: dict[str, Column], option: str, names: Iterable[str]) -> Iterable[str]:
    """The columns meant by `names`. The name of a nested object means everything in it."""
    for name in map(str, names):
        inside = [column for column in columns if column.startswith(f"{name}.") and option != "time"]
        if (found := match([name], columns)[0]) is not ABSENT:
            yield found
        elif inside:
            yield from inside
        else:
            near = get_close_matches(name, columns, 1)
            hint = f"Did you mean {near[0]!r}?" if near else f"It has {', '.join(list(columns)[:30])[:600]}."
            raise InputError(f"The table has no column {name!r}, given as {option}. {hint}")


def _choose(name: str, column: Column, asked: str | None) -> Choice:
    if asked == "ignore":
        return None, "ignored, as asked"
    if asked == "time":
        read_times({name: column}, name)
        return None, "the event time"
    profile = Profile.of(column)
    if asked == "categorical":
        return _categorical(name, column, profile), "as asked"
    if asked == "numeric":
        _refuse_commas(name, profile)
        if profile.glance and not len(profile.numbers):
            raise InputError(f"Column {name!r} is given as numeric but holds {_example(profile.glance[0])}.")
        return _numeric(name, profile, "as asked")
    if bookkeeping.is_index(name):
        return None, "an unnamed index"
    if not profile.glance:
        return Feature(name, Kind.CATEGORICAL, optional=True), "always missing, so any value will be new"
    if bookkeeping.holds_dates(profile):
        return None, "timestamps; --time orders the rows by them"
    if (widths := profile.widths()).total() > len(profile.glance) / 2:
        return _embedding(name, profile, widths)
    if not len(profile.numbers) and not profile.words and column.dtype == object:
        return None, "lists, objects or very long text"
    _refuse_commas(name, profile)
    return _number_or_category(name, column, profile)


def _number_or_category(name: str, column: Column, profile: Profile) -> Choice:
    numbers, distinct = profile.numbers, np.unique(profile.numbers)
    whole = bool((distinct == np.round(distinct)).all())
    few_words = len(profile.words) <= MAX_BLANKS or profile.words.total() < (1 - MOST) * len(numbers)
    why = "text" if not len(numbers) else "text and numbers"
    if few_words and (len(distinct) > MAX_CODES or not profile.words):
        if left_out := bookkeeping.why_not_numbers(name, numbers, distinct, whole):
            return None, left_out
        if whole and len(distinct) <= MAX_CODES:
            why = "true or false" if _is_truth(profile) else "few whole numbers"
        elif whole and profile.share(_LEADING_ZERO.fullmatch):
            why = "codes with leading zeros"
        elif whole and bookkeeping.names_a_code(name):
            why = "whole numbers, named as a code"
        else:
            return _numeric(name, profile, "constant" if len(distinct) == 1 else "numbers")
    feature = _categorical(name, column, profile)
    novelty = feature.novelty * profile.rows / (profile.rows - profile.missing)
    if left_out := bookkeeping.why_not_categories(profile, len(feature.categories), novelty):
        return None, left_out
    count = "constant" if len(feature.categories) == 1 else f"{len(feature.categories):,} values"
    return feature, f"{why}: {count}" + (f", {novelty:.1%} new ones expected" if novelty >= 0.001 else "")


def _numeric(name: str, profile: Profile, why: str) -> Choice:
    blanks = tuple(word for word, _ in profile.words.most_common(MAX_BLANKS))
    if blanks:
        why += f"; counted as missing: {', '.join(map(_example, blanks))}"
    return Feature(name, Kind.NUMERIC, blanks=blanks, optional=bool(profile.missing or blanks)), why


def _categorical(name: str, column: Column, profile: Profile) -> Feature:
    counts = count_categories(column)
    ranked = sorted(counts, key=lambda category: (-counts[category], category))
    kept, dropped = ranked[:MAX_CATEGORIES], ranked[MAX_CATEGORIES:]
    new = sum(counts[category] == 1 for category in kept) + sum(counts[category] for category in dropped)
    if _is_truth(profile):
        kept = [{"1": "true", "0": "false"}.get(category, category) for category in kept]
    novelty = new / profile.rows
    return Feature(name, Kind.CATEGORICAL, 1, tuple(kept), novelty, optional=bool(profile.missing))


def _embedding(name: str, profile: Profile, widths: Counter[int]) -> Choice:
    width, count = widths.most_common(1)[0]
    if count < MOST * widths.total() or not width:
        return None, "lists of varying length"
    if width > MAX_EMBEDDING_WIDTH:
        raise InputError(f"Column {name!r} has lists of {width} numbers; the limit is {MAX_EMBEDDING_WIDTH}.")
    return Feature(name, Kind.EMBEDDING, width, optional=bool(profile.missing)), f"lists of {width} numbers"


def _is_truth(profile: Profile) -> bool:
    return profile.share(lambda text: text.lower() in TRUTHS) == 1


def read_times(columns: dict[str, Column], time: str) -> Floats:
    """The time column in seconds since the epoch, refused unless it is mostly readable."""
    [name] = _named(columns, "time", [time])
    column = columns[name]
    times = times_of(column)
    unreadable = Profile.of(column[np.isnan(times)])
    if np.isnan(times).all() or unreadable.rows - unreadable.missing > (1 - MOST) * len(column):
        raise InputError(
            f"The time column {name!r} holds {_example([*unreadable.glance, ''][0])}. Write times as "
            "ISO 8601 (2025-01-31 14:05:00), or as seconds or milliseconds since 1970."
        )
    return times


def _refuse_commas(name: str, profile: Profile) -> None:
    commas = [word for word in profile.words if is_comma_number(word)]
    count = sum(profile.words[word] for word in commas)
    if count > 1 and count >= MOST * profile.words.total():
        raise InputError(
            f"Column {name!r} holds {commas[0]!r}, {COMMA_ADVICE} (or, for labels, --categorical {name})."
        )


def _example(value: Any) -> str:
    return repr(str(value)[:40])
