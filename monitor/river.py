"""The monitor behind river's estimator interface, and a wrapper that lets a river classifier abstain."""

from typing import Any

from river import base

from monitor.drift import Alert, AlertState
from monitor.errors import InputError
from monitor.monitor import Monitor
from monitor.policy.draw import position_of
from monitor.reference.reference import MIN_ROWS, Reference
from monitor.results import Decision
from monitor.schema.events import Events

Features = dict[Any, Any]


def _events(monitor: Monitor, x: Features) -> Events:
    """In river any event may lack a key, the first one too. Its value is then missing."""
    return monitor.reference.schema.coerce_one(x)


class RiverGate(base.AnomalyDetector):
    """A monitor as a river anomaly detector, whose score is the probability of abstaining.

    As everywhere in river, only `learn_one` changes it. So give it every event, labelled or not.

    Parameters
    ----------
    reference
        Without one, the first `warm_up` events become the reference, and all of them are accepted.
    warm_up
        How many events that takes.
    settings
        The fields of `Settings`.

    """

    def __init__(self, reference: Reference | None = None, warm_up: int = 2000, **settings: Any) -> None:
        if warm_up < MIN_ROWS:
            raise InputError(f"warm_up must be at least {MIN_ROWS} events, not {warm_up}.")
        self.reference, self.warm_up, self.settings = reference, warm_up, settings
        self.monitor = None if reference is None else Monitor(reference, **settings)
        self.alerts: tuple[Alert, ...] = ()
        """What the latest `learn_one` raised."""
        self._first: list[Features] = []
        self._learned = 0

    @property
    def drift_detected(self) -> bool:
        """Whether the alert fired on the latest `learn_one`, as on river's drift detectors."""
        return any(alert.state is AlertState.FIRING for alert in self.alerts)

    def learn_one(self, x: Features) -> None:
        self._learned += 1
        if self.monitor is not None:
            self.alerts = self.monitor.observe(_events(self.monitor, x))
            return
        self._first.append(dict(x))
        if len(self._first) >= self.warm_up:
            # One event over and over is no reference, so the warm-up begins again.
            if any(each != self._first[0] for each in self._first):
                self.monitor = Monitor(Reference.fit(self._first), **self.settings)
            self._first = []

    def score_one(self, x: Features) -> float:
        decision = self.decision_one(x)
        return 0.0 if decision is None else 1 - decision.accept_probability

    def decision_one(self, x: Features) -> Decision | None:
        """None during the warm-up. Asking again before the next `learn_one` gives the same answer."""
        if self.monitor is None:
            return None
        # From the values too, or all the events between two `learn_one` would share one draw.
        key = repr((self._learned, sorted(map(str, x.items()))))
        return self.monitor.score(_events(self.monitor, x), [position_of(key.encode(errors="replace"))])[0]


class AbstainingClassifier(base.Wrapper[base.Classifier], base.Classifier):
    """A classifier that predicts None, and no probabilities, where its gate abstains.

    Parameters
    ----------
    classifier
        Any river classifier, or a pipeline that ends in one. It learns from every labelled event.
    gate
        By default, one that takes its reference from the first events.

    """

    def __init__(self, classifier: base.Classifier, gate: RiverGate | None = None) -> None:
        self.classifier, self.gate = classifier, RiverGate() if gate is None else gate

    @property
    def _wrapped_model(self) -> base.Classifier:
        return self.classifier

    @classmethod
    def _unit_test_params(cls) -> Any:
        from river.linear_model import LogisticRegression

        yield {"classifier": LogisticRegression()}

    def learn_one(self, x: Features, y: Any, **kwargs: Any) -> None:
        self.gate.learn_one(x)
        self.classifier.learn_one(x, y, **kwargs)

    def predict_proba_one(self, x: Features, **kwargs: Any) -> dict[Any, float]:
        return self.classifier.predict_proba_one(x, **kwargs) if self._accepts(x) else {}

    def predict_one(self, x: Features, **kwargs: Any) -> Any:
        return self.classifier.predict_one(x, **kwargs) if self._accepts(x) else None

    def _accepts(self, x: Features) -> bool:
        decision = self.gate.decision_one(x)
        return decision is None or decision.accepted
