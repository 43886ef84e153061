"""A reference table's schema: the columns that the user named, and a type for each of the others."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.errors import InputError
from monitor.inference.adequacy import Finding, nothing_to_watch
from monitor.inference.bookkeeping import describes_a_change
from monitor.inference.column_types import MAX_CODES, UNLIKE, choose, is_loss
from monitor.inference.copies import originals
from monitor.inference.lists import entry_columns
from monitor.inference.profile import Profile, example
from monitor.limits import too_many_bad
from monitor.schema.coercion import plain_numbers, times_of
from monitor.schema.columns import Column, check_width, columns_of
from monitor.schema.lists import entry_name
from monitor.schema.names import ABSENT, EnvelopeName, is_wrapped, match, unwrapped
from monitor.schema.schema import Feature, Kind, Schema
from monitor.schema.times import PLAUSIBLE_SECONDS, are_hours, day_comes_first

__all__ = ["Finding", "infer_schema", "read_times"]

Typed = tuple[Feature | None, Finding]
_RESPONSE = re.compile("response|outputs|predictions")
_SET_ASIDE = {"ignore": "ignored, as asked", "time": "the event time"}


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
    time = next((str(name) for name, option in asked.items() if option == "time"), None)
    day_first = _day_first(columns[time]) if time in columns else None
    elapsed = time is not None and _counts_from_zero(columns[time])
    if (
        time
        and (np.diff(times := times_of(columns[time]) if elapsed else read_times(columns, time)) < 0).any()
    ):
        # Counters and bursts show only in time order.
        order = np.argsort(times, kind="stable")
        columns = {name: column[order] for name, column in columns.items()}
    listed = {name.rpartition("[")[0] for name in asked.keys() - columns.keys()}
    typed = {name: list(_typed(name, column, asked, listed)) for name, column in columns.items()}
    typed |= _without_copies(typed, columns, asked, listed)
    features, findings = (
        _features(typed),
        tuple(dict.fromkeys(found for each in typed.values() for _, found in each)),
    )
    if unknown := asked.keys() - columns.keys() - {finding.name for finding in findings}:
        raise InputError(
            f"The table has no list with an entry {min(unknown)!r}, given as {asked[min(unknown)]}."
        )
    if not features or (any(f.lost for f in findings) and not any(f.watched for f in findings)):
        raise nothing_to_watch(findings)
    check_width(len(features))
    # A table that still has its envelopes, as a library call may pass, gives paths through them.
    opened = any(isinstance(name, EnvelopeName) for name in columns)
    unwraps = opened or not any(is_wrapped(feature.name) for feature in features)
    return Schema(features, time, unwraps, not elapsed, day_first), findings


def _features(typed: dict[str, list[Typed]]) -> tuple[Feature, ...]:
    return tuple(feature for each in typed.values() for feature, _ in each if feature)


def _typed(name: str, column: Column, asked: dict[str, str], listed: set[str]) -> Iterator[Typed]:
    """The column, or else each entry of its lists. `listed` are those of which the user named an entry."""
    option, timed = asked.get(name), "time" in asked.values()
    by_entry = name in listed
    aside = not option and (isinstance(name, EnvelopeName) or describes_a_change(name))
    if (why := _SET_ASIDE.get(option or "")) or (aside and not by_entry):
        # An envelope has dozens of fields, which need no line each.
        root, dot, _ = name.partition(".")
        shown = f"{root}.*" if dot and not why and not _RESPONSE.match(root) else str(name)
        yield None, Finding(shown, None, why or "in the message's envelope or response, so no input")
        return
    profile = Profile.of(column)
    # As categories, lists in text are labels.
    labels = option == "categorical" and bool(profile.words)
    entries = [] if labels else entry_columns(name, column, profile, asked=bool(option) or by_entry)
    if not entries:
        yield _found(name, column, profile, option, timed)
    for index, entry in enumerate(entries):
        own = entry_name(name, index)
        if (chosen := asked.get(own, "ignore" if aside else option)) == "ignore":
            yield None, Finding(own, None, "no input" if aside else _SET_ASIDE[chosen])
        else:
            feature, finding = _found(own, entry, Profile.of(entry), chosen, timed)
            yield feature and replace(feature, entry=(index, len(entries))), finding


def _found(name: str, column: Column, profile: Profile, option: str | None, timed: bool) -> Typed:
    feature, why = choose(name, column, profile, option, timed=timed)
    if feature is None:
        return None, Finding(str(name), None, why, lost=profile.values_a_row if is_loss(why) else 0)
    lost = feature.width - 1 if feature.kind is Kind.EMBEDDING and UNLIKE in why else 0
    watched = feature.width - lost if profile.varies else 0
    return replace(feature, name=str(name)), Finding(str(name), feature.kind, why, watched, lost)


def _without_copies(
    typed: dict[str, list[Typed]], columns: dict[str, Column], asked: dict[str, str], listed: set[str]
) -> dict[str, list[Typed]]:
    """Copied rows make an id or a long tail look like a closed set of values, so look again without them."""
    features = _features(typed)
    varied = {feature.source for feature in features if len(feature.categories) > MAX_CODES}
    rows = originals(Schema(features), columns) if varied else None
    if rows is None:
        return {}
    return {
        name: list(_typed(name, columns[name][rows], asked, listed)) for name in columns if name in varied
    }


def _named(columns: dict[str, Column], option: str, names: Iterable[str]) -> Iterator[str]:
    """The columns meant by `names`. The name of a nested object means everything in it."""
    for name in map(str, names):
        if found := _meant(columns, option, name) or _meant(columns, option, unwrapped(name)):
            yield from found
        elif option != "ignore" or unwrapped(name) not in ("schema", "before"):  # gone with the envelope
            near = get_close_matches(name, columns, 1)
            hint = f"Did you mean {near[0]!r}?" if near else f"It has {', '.join(list(columns)[:30])[:600]}."
            raise InputError(f"The table has no column {name!r}, given as {option}. {hint}")


def _meant(columns: dict[str, Column], option: str, name: str) -> list[str]:
    source, bracket, index = name.rpartition("[")
    found, holder = match([name], columns)[0], match([source], columns)[0]
    if found is not ABSENT or option == "time":
        return [] if found is ABSENT else [found]
    if bracket and holder is not ABSENT:
        return [f"{holder}[{index}"]
    return [column for column in columns if column.startswith(f"{name}.")]


def _counts_from_zero(column: Column) -> bool:
    """A program's own clock, in seconds as `Monitor.decide` takes them. Commands accept no such column."""
    numbers = plain_numbers(column) if column.dtype.kind != "M" else None
    if numbers is None or not len(numbers := numbers[np.isfinite(numbers)]):
        return False
    return bool(0 <= numbers.min() < numbers.max() / 100 and numbers.max() < PLAUSIBLE_SECONDS[0])


def _day_first(column: Column) -> bool | None:
    return day_comes_first([text.strip() for text in column.tolist() if type(text) is str])


def read_times(columns: dict[str, Column], time: str) -> Floats:
    """The time column in seconds since the epoch, refused unless nearly all of it is readable."""
    [name] = _named(columns, "time", [time])
    column = columns[name]
    times = times_of(column, calendar=True, day_first=_day_first(column))
    unreadable = Profile.of(column[np.isnan(times)])
    if are_hours(times):
        raise InputError(
            f"The time column {name!r} holds hours such as {example(column[0])}, which would pass for "
            "seconds since 1970. Write them as ISO 8601 (2025-01-31 14:00)."
        )
    if np.isnan(times).all() or too_many_bad(unreadable.rows - unreadable.missing, len(column)):
        number = "too small or too large for a time since 1970, as a count or a spreadsheet's date is"
        why = number if len(unreadable.numbers) else "no unambiguous time"
        raise InputError(
            f"The time column {name!r} holds {example([*unreadable.glance, ''][0])}, which is {why}. Write "
            "times as ISO 8601 (2025-01-31 14:05:00), or as seconds or milliseconds since 1970."
        )
    return times
