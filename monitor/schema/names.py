"""How a feature's name finds its value: exactly, in another case or spacing, or down a dotted path."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from monitor.limits import MAX_NESTING

ABSENT: Any = object()
"""The value of a key that an event does not have, as distinct from a null."""
REMEMBERED_CHARACTERS = 100_000
"""Of the key layouts that a picker has met. It bounds memory when every event has other keys."""

_SPACING = re.compile(r"[\s_-]+")
_THROUGH_ENVELOPE = re.compile(r"(payload|after|request|data|jsonData|captureData|inputs|instances)($|[.\[])")
_WRAPPING = re.compile(r"(payload\.|request\.)?(after\.)?")


class EnvelopeName(str):
    """The name of a column that came beside a message's rows, and so is no input to the model."""


class DelimitedName(str):
    """The name of a column of delimited text for which no decimal mark was given."""


def is_wrapped(name: str) -> bool:
    """Whether it may be a path through a message's envelope."""
    return bool(_THROUGH_ENVELOPE.match(name))


def unwrapped(name: str) -> str:
    """A path through an envelope as the row's own: "payload.after.amount" is "amount"."""
    return _WRAPPING.sub("", name, count=1)


def loose(name: Any) -> str:
    """A name without its case and spacing: "Unit Price " is "unit_price"."""
    return _SPACING.sub("", str(name)).casefold()


def match(names: Sequence[str], keys: Iterable[Any]) -> list[Any]:
    """For each name, the key that means it, or ABSENT. A key that is exactly one name means no other."""
    given = dict.fromkeys(keys)
    if all(map(given.__contains__, names)):
        return list(names)
    exact = set(names)
    spare = {loose(key): key for key in reversed(given) if key not in exact}
    return [name if name in given else spare.get(loose(name), ABSENT) for name in names]


def getter(keys: Sequence[Any]) -> Callable[[Any], tuple[Any, ...]]:
    """An `itemgetter` that gives a tuple for any number of keys."""
    return itemgetter(*keys) if len(keys) > 1 else lambda source: (source[keys[0]],) if keys else ()


@dataclass(frozen=True, slots=True)
class _Plan:
    """For one layout of keys. Values are gathered as the absent one, then `own`, then each of `nested`."""

    own: Callable[[Any], tuple[Any, ...]]
    nested: list[tuple[Any, int, "Picker"]]
    """An object's key, how many names may be inside it, and their picker."""
    arrange: Callable[[Any], tuple[Any, ...]]
    """From the gathered values to the names' order."""
    rivals: list[tuple[int, int]]
    """Pairs of places that may hold the same name, as "a.b" and "a" both may hold "a.b.c"."""


class Picker:
    """Takes named values out of events. Streams repeat a few key layouts, so each is worked out once."""

    def __init__(self, names: Sequence[str], depth: int = 0) -> None:
        self._names, self._depth = names, depth
        self._plans: dict[tuple[Any, ...], _Plan] = {}
        self._remembered = 0
        self._inside: dict[str, dict[int, str]] = {}
        self._children: dict[str, Picker] = {}
        for at, name in enumerate(names):
            parts = name.split(".", MAX_NESTING - depth)
            for cut in range(1, len(parts)):
                self._inside.setdefault(".".join(parts[:cut]), {})[at] = ".".join(parts[cut:])

    def __call__(self, event: Mapping[Any, Any], absent: Any = ABSENT) -> tuple[Any, ...]:
        """The value for each name; `absent` where the event has none."""
        layout = tuple(event)
        plan = self._plans.get(layout) or self._plan(layout)
        values = [absent, *plan.own(event)]
        for key, count, picker in plan.nested:
            child = event[key]
            if type(child) is dict or isinstance(child, Mapping):
                values += picker.__call__(child, absent)  # by name, the interpreter inlines the call
            else:
                values += [None if child is None else absent] * count
        for first, second in plan.rivals:
            if values[first] is absent:
                values[first] = values[second]
        return plan.arrange(values)

    def _plan(self, layout: tuple[Any, ...]) -> _Plan:
        own = {at: key for at, key in enumerate(match(self._names, layout)) if key is not ABSENT}
        gathered, nested = list(own), []
        for (parent, paths), key in zip(self._inside.items(), match(list(self._inside), layout), strict=True):
            if key is not ABSENT:
                if parent not in self._children:
                    self._children[parent] = Picker(list(paths.values()), self._depth + 1)
                nested.append((key, len(paths), self._children[parent]))
                gathered += paths
        places: dict[int, int] = {}
        pairs = [(places.setdefault(at, place), place) for place, at in enumerate(gathered, 1)]
        arrange = getter([places.get(at, 0) for at in range(len(self._names))])
        plan = _Plan(getter([*own.values()]), nested, arrange, [(a, b) for a, b in pairs if a != b])
        size = len(self._names) + sum(1 + len(str(key)) for key in layout)
        if self._remembered + size > REMEMBERED_CHARACTERS:
            self._plans, self._remembered = {}, 0
        self._plans[layout] = plan
        self._remembered += size
        return plan
