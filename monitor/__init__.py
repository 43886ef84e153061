"""The mathematics of demur: decide which events a model should answer, and notice drift.

Names load on first use, so that the command line can read the settings without waiting for numpy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monitor.comparison import Comparison as Comparison
    from monitor.comparison import compare as compare
    from monitor.drift import Alert as Alert
    from monitor.drift import AlertState as AlertState
    from monitor.drift import Change as Change
    from monitor.drift import ChangeKind as ChangeKind
    from monitor.drift import Incident as Incident
    from monitor.errors import InputError as InputError
    from monitor.feedback.outcomes import Outcomes as Outcomes
    from monitor.feedback.review import Review as Review
    from monitor.gate.scorer import Scorer as Scorer
    from monitor.monitor import Monitor as Monitor
    from monitor.performance import Harm as Harm
    from monitor.reference.reference import Reference as Reference
    from monitor.results import Decision as Decision
    from monitor.results import Decisions as Decisions
    from monitor.results import Reason as Reason
    from monitor.river import AbstainingClassifier as AbstainingClassifier
    from monitor.river import RiverGate as RiverGate
    from monitor.schema.events import Events as Events
    from monitor.settings import Settings as Settings
    from monitor.status import Status as Status
    from monitor.tradeoff import Tradeoff as Tradeoff

_MODULES = {
    "AbstainingClassifier": "river",
    "Alert": "drift",
    "AlertState": "drift",
    "Change": "drift",
    "ChangeKind": "drift",
    "Comparison": "comparison",
    "Decision": "results",
    "Decisions": "results",
    "Events": "schema.events",
    "Harm": "performance",
    "Incident": "drift",
    "InputError": "errors",
    "Monitor": "monitor",
    "Outcomes": "feedback.outcomes",
    "Reason": "results",
    "Reference": "reference.reference",
    "Review": "feedback.review",
    "RiverGate": "river",
    "Scorer": "gate.scorer",
    "Settings": "settings",
    "Status": "status",
    "Tradeoff": "tradeoff",
    "compare": "comparison",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'monitor' has no attribute {name!r}")
    return getattr(import_module(f"monitor.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
