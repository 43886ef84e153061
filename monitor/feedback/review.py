"""What to label next.

Abstentions fall with density max(0, p_live - d * p_ref): that is each region's part of the worst-case cost,
and also the mass that the reference lacks there. So an even sample of them is the one to check the model on.
With cost intervals, a label is worth most where the interval is wide and near the cost of an abstention.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from monitor.arrays import Flags, Floats
from monitor.errors import InputError
from monitor.reference.reference import Reference
from monitor.results import Decision, Decisions
from monitor.risk.strata import DRIFTED
from monitor.schema.columns import columns_of, is_rows
from monitor.schema.events import Events
from monitor.schema.schema import Kind

MAX_PICKS = 10_000
POOL = 8
"""Candidates held for each pick, to spread the picks over and to stand in for copies."""


@dataclass(frozen=True, slots=True)
class Pick:
    """One event to label."""

    decision: Decision
    event: Any
    """The row as it was given, with the columns that are not features."""


@dataclass(frozen=True, slots=True)
class _Candidate:
    lot: float
    place: tuple[Any, ...]
    """Sorts by region, then by the value of the feature to blame."""
    fingerprint: int
    pick: Pick


class Review:
    """Holds a bounded sample of the events most worth labelling. `take` gives up to `size` of them.

    >>> reference = Reference.fit({"amount": np.random.default_rng(0).normal(40, 5, 2000)})
    >>> review, events = Review(reference, size=5), [{"amount": 41.0}, {"amount": 4100.0}]
    >>> review.add(events, Monitor(reference).decide(events))
    >>> [pick.event for pick in review.take()]
    [{'amount': 4100.0}]
    """

    def __init__(
        self, reference: Reference, size: int = 200, seed: int = 0, abstain_cost: float = 10.0
    ) -> None:
        if not 1 <= size <= MAX_PICKS:
            raise InputError(f"A review is of 1 to {MAX_PICKS:,} events, not {size}.")
        self._schema, self._size, self._abstain_cost = reference.schema, size, abstain_cost
        self._rows = {
            feature.name: (kind, row)
            for kind in Kind
            for row, feature in enumerate(self._schema.of_kind(kind))
        }
        self._lots, self._starts = np.random.default_rng(seed).spawn(2)
        self._pool: list[_Candidate] = []
        self._taken: deque[int] = deque(maxlen=MAX_PICKS)

    def __bool__(self) -> bool:
        return bool(self._pool)

    def add(self, table: Any, decisions: Decisions) -> None:
        """The table that `Monitor.decide` was given, and its answer."""
        if self._worth(decisions).any():
            table = table if is_rows(table) else columns_of(table)
            self.offer(self._schema.coerce(table), decisions, partial(row_at, table))

    def offer(
        self, events: Events, decisions: Decisions, original: Callable[[int], Any], among: Flags | None = None
    ) -> None:
        """The same for coerced events. `original` is asked for the few rows that are held."""
        if len(events) != len(decisions):
            raise InputError(f"There are {len(events)} events but {len(decisions)} decisions.")
        worth = self._worth(decisions)
        rows = np.flatnonzero((worth > 0) & events.valid & (True if among is None else among))
        # Holding the lowest lots samples a stream of any length by worth (Efraimidis and Spirakis, 2006).
        lots, room = -np.log1p(-self._lots.random(len(rows))) / worth[rows], POOL * self._size
        highest = self._pool[-1].lot if len(self._pool) == room else np.inf
        for at in np.argsort(lots)[: min(np.count_nonzero(lots < highest), room)].tolist():
            row = rows.item(at)
            event, decision = events[row : row + 1], decisions[row]
            place, pick = self._place(event, decision), Pick(decision, original(row))
            self._pool.append(_Candidate(lots.item(at), place, _fingerprint(event), pick))
        self._pool.sort(key=lambda candidate: candidate.lot)
        del self._pool[room:]

    def take(self) -> tuple[Pick, ...]:
        """In the stream's order. No two have the same features, nor do they repeat a recent pick."""
        pool, self._pool = sorted(self._pool, key=lambda candidate: candidate.place), []
        taken, picks = set(self._taken), dict[int, Pick]()
        while len(picks) < self._size and (pool := [c for c in pool if c.fingerprint not in taken]):
            for candidate in _evenly(pool, self._size - len(picks), self._starts.random()):
                picks.setdefault(candidate.fingerprint, candidate.pick)
            taken.update(picks)
        self._taken.extend(picks)
        return tuple(sorted(picks.values(), key=lambda pick: pick.decision.index))

    def _worth(self, decisions: Decisions) -> Floats:
        """Refused events, whose regions only a review can win back, and accepted ones that drift brought."""
        refused = ~decisions.accepted
        if (estimates := decisions.estimates) is None:
            return refused.astype(float)
        ratio = estimates.expected / self._abstain_cost
        doubt = (
            (estimates.high - estimates.low + estimates.added)
            / estimates.expected
            * np.minimum(ratio, 1 / ratio) ** 2
        )
        return np.where(
            estimates.stratum < 0, refused, doubt * (refused | (decisions.density_ratio > DRIFTED))
        )

    def _place(self, event: Events, decision: Decision) -> tuple[Any, ...]:
        kind, row = self._rows.get(next(iter(decision.features), ""), (None, 0))
        value, unseen = decision.density_ratio, None
        if kind is Kind.NUMERIC:
            value = event.numbers.item(row)
        elif kind is Kind.CATEGORICAL:
            value, unseen = event.codes.item(row), None if event.unseen is None else event.unseen.item(row)
        return (
            decision.reason or "",
            decision.features[:1],
            math.inf if math.isnan(value) else value,
            unseen or "",
        )


def row_at(table: Any, row: int) -> Any:
    """One row of a list of dicts or a dict of arrays."""
    if is_rows(table):
        return dict(table[row])
    # Slicing and listing copies, so the row does not keep its batch alive.
    return {
        name: column[row] if column.dtype.kind == "M" else column[row : row + 1].tolist()[0]
        for name, column in table.items()
    }


def _evenly(candidates: Sequence[_Candidate], count: int, start: float) -> list[_Candidate]:
    """Equal steps from a random start: each region gets its share, to within one."""
    step = max(len(candidates) / count, 1)
    return [candidates[int((start + at) * step)] for at in range(min(count, len(candidates)))]


def _fingerprint(event: Events) -> int:
    unseen = () if event.unseen is None else tuple(filter(None, event.unseen.ravel()))
    return hash((event.numbers.tobytes(), event.codes.tobytes(), event.vectors.tobytes(), unseen))
