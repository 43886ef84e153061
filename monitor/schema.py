"""The features of a stream, and the one step that turns raw values into `Events`."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    NUMERIC = "numeric"
    CATEGORICAL = "categorical"
    EMBEDDING = "embedding"


@dataclass(frozen=True)
class Feature:
    name: str
    """A dotted path where events are nested."""
    kind: Kind
    width: int = 1
    categories: tuple[str, ...] = ()
    """The reference's values in canonical spelling, most frequent first."""
    novelty: float = 0.0
    """Good-Turing: the share of fresh reference-like events expected to hold none of `categories`."""


@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]
    time: str | None = None

    def of_kind(self, kind: Kind) -> tuple[Feature, ...]:
        return tuple(feature for feature in self.features if feature.kind is kind)
