"""What POST /decide needs of the streams, and its changes, which are all that is sent."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from connectors.web.decider import Decider
from monitor import Scorer
from monitor.gate.cost_gate import Pricing

_COMPOSITE = Decider, Scorer, Pricing
"""Made anew at each turn, mostly of the same parts. Those never change, and can take megabytes."""


class Update(NamedTuple):
    """What turns one `Policies` into the next."""

    streams: list[str]
    changed: dict[str, Any]
    token: str | None


@dataclass(frozen=True)
class Policies:
    """Each stream's policy, or None until it is warm, and the token that callers need."""

    deciders: Mapping[str, Decider | None] = field(default_factory=dict)
    token: str | None = None

    def update_to(self, new: "Policies") -> Update | None:
        changed = {
            name: _difference(old, decider)
            for name, decider in new.deciders.items()
            if decider is not (old := self.deciders.get(name))
        }
        if not changed and (self.token, self.deciders.keys()) == (new.token, new.deciders.keys()):
            return None
        return Update(list(new.deciders), changed, new.token)

    def updated(self, update: Update) -> "Policies":
        deciders = {name: self.deciders.get(name) for name in update.streams}
        changed = {name: _patched(deciders[name], change) for name, change in update.changed.items()}
        return Policies(deciders | changed, update.token)


class _Fields(dict[str, Any]):
    """The differences of those fields that are no longer the same object."""


def _difference(old: Any, new: Any) -> Any:
    if not isinstance(new, _COMPOSITE) or type(old) is not type(new):
        return new
    pairs = ((each.name, getattr(old, each.name), getattr(new, each.name)) for each in fields(new))
    return _Fields({name: _difference(before, now) for name, before, now in pairs if now is not before})


def _patched(old: Any, difference: Any) -> Any:
    if not isinstance(difference, _Fields):
        return difference
    return replace(old, **{name: _patched(getattr(old, name), each) for name, each in difference.items()})
