"""One watched value, and its kind."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    """How a feature's values are read and compared."""

    NUMERIC = "numeric"
    CATEGORICAL = "categorical"
    EMBEDDING = "embedding"


@dataclass(frozen=True)
class Feature:
    """One watched value of an event."""

    name: str
    """A dotted path where events are nested."""
    kind: Kind
    width: int = 1
    categories: tuple[str, ...] = ()
    """The reference's values in canonical spelling, most frequent first."""
    novelty: float = 0.0
    """Good-Turing: the share of fresh reference-like events expected to hold none of `categories`."""
    blanks: tuple[str, ...] = ()
    """The words, such as "unknown", that stand among a numeric feature's numbers. They count as missing."""
    optional: bool = False
    """Whether it is ever missing in the reference, so that events may well leave it out."""
    output: bool = False
    """Whether it is the model's own prediction or score, rather than an input.

    An output is tested for drift and named in alerts. It enters no density ratio, and a value that cannot be
    read counts as missing and leaves the event valid.
    """
    entry: tuple[int, int] | None = None
    """For one entry of a list, named as in `features[2]`: its index, and the list's length."""

    @property
    def source(self) -> str:
        """The field of an event that holds it."""
        return self.name.rpartition("[")[0] if self.entry else self.name
