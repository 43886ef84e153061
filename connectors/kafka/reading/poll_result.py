"""What one poll of the input gives the loop to handle."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from connectors.kafka.clients.batch import EMPTY, Batch

LARGEST_PART = 8192
"""Messages. Decoded and answered, they take several times their size. Smaller parts cost CPU."""


@dataclass(frozen=True, slots=True)
class PollResult:
    """To be handled in this order, which keeps each partition's own."""

    history: Batch = EMPTY
    """Decided before this generation: learn from it in silence."""
    unlearned: Batch = EMPTY
    """Between two slices of a fast topic: decide only."""
    learned: Batch = EMPTY
    """In the order of time: learn from all, and decide those that are due."""
    early: Batch = EMPTY
    """Decide now. These come again as `learned`."""
    warm: bool = False
    """Whether `history` is complete."""
    caught_up: bool = False
    """Whether, after this turn, nothing that was decided before this generation is left to learn from."""

    def parts(self) -> Iterator["PollResult"]:
        """The same work in even parts, since one late partition can release a great many messages."""
        rest, count = self, -(-len(self.learned) // LARGEST_PART)
        for left in range(count, 1, -1):
            size = len(rest.learned) // left
            yield replace(rest, learned=rest.learned[:size], early=EMPTY, caught_up=False)
            rest = replace(rest, history=EMPTY, unlearned=EMPTY, learned=rest.learned[size:])
        yield rest
