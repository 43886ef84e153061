"""How a feature's name finds its value: exactly, in another case or spacing, or down a dotted path."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any

from monitor.limits import MAX_NESTING

ABSENT: Any = object()
"""The value of a key that an event does not have, as distinct from a null."""
REMEMBERED_CHARACTERS = 100_000
"""Of the key layouts that a picker has met. It bounds memory when every event has other keys."""

_SPACING = re.compile(r"[\s_-]+")


def loose(name: Any) -> str:
    """A name without its case and spacing: "Unit Price " is "unit_price"."""
    return _SPACING.sub("", str(name)).casefold()


def match(names: Sequence[str], keys: Iterable[Any]) -> list[Any]:
    """For each name, the key that means it, or ABSENT. A key that is exactly one name means no other."""
    given, exact = dict.fromkeys(keys), set(names)
    spare = {loose(key): key for key in reversed(given) if key not in exact}
    return [name if name in given else spare.get(loose(name), ABSENT) for name in names]


class Picker:
    """Takes named values out of events. Streams repeat a few key layouts, so each is worked out once."""

    def __init__(self, names: Sequence[str], depth: int = 0) -> None:
        self._names, self._depth = names, depth
        self._plans: dict[tuple[Any, ...], tuple[list[Any], list[tuple[Any, list[int], Picker]]]] = {}
        self._remembered = 0
        self._inside: dict[str, dict[int, str]] = {}
        self._children: dict[str, Picker] = {}
        for at, name in enumerate(names):
            parts = name.split(".", MAX_NESTING - depth)
            for cut in range(1, len(parts)):
                self._inside.setdefault(".".join(parts[:cut]), {})[at] = ".".join(parts[cut:])

    def __call__(self, event: Mapping[Any, Any]) -> list[Any]:
        """The value for each name; ABSENT where the event has none."""
        layout = tuple(event)
        keys, nested = self._plans.get(layout) or self._plan(layout)
        values = list(map(event.get, keys, repeat(ABSENT)))
        for key, places, picker in nested:
            child = event[key]
            if type(child) is dict or isinstance(child, Mapping):
                found = picker(child)
            else:
                found = [None] * len(places) if child is None else [ABSENT] * len(places)
            for at, value in zip(places, found, strict=True):
                if values[at] is ABSENT:
                    values[at] = value
        return values

    def _plan(self, layout: tuple[Any, ...]) -> tuple[list[Any], list[tuple[Any, list[int], "Picker"]]]:
        nested = []
        for (parent, paths), key in zip(self._inside.items(), match(list(self._inside), layout), strict=True):
            if key is not ABSENT:
                if parent not in self._children:
                    self._children[parent] = Picker(list(paths.values()), self._depth + 1)
                nested.append((key, list(paths), self._children[parent]))
        plan = match(self._names, layout), nested
        size = len(self._names) + sum(1 + len(str(key)) for key in layout)
        if self._remembered + size > REMEMBERED_CHARACTERS:
            self._plans, self._remembered = {}, 0
        self._plans[layout] = plan
        self._remembered += size
        return plan
