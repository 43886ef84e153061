"""What a sidecar reads, where it writes, and what it promises."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from monitor.errors import InputError

_TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")


@dataclass(frozen=True, kw_only=True)
class Job:
    """One stream's topics, group and delivery."""

    input_topic: str
    """The topic of model inputs."""
    output_topic: str
    """Gets one decision for each event."""
    group: str
    """The consumer group. Replicas with the same group share the work."""
    start_from: Literal["earliest", "latest"] | None = None
    """Where a new group begins. earliest unless given; routing requires it."""
    delivery: Literal["at-least-once", "exactly-once"] = "at-least-once"
    """exactly-once writes in transactions, for readers that are set to read_committed."""
    accepted_topic: str | None = None
    """Gets each accepted message, untouched, with the decision in its headers."""
    abstained_topic: str | None = None
    """The same for abstentions."""
    invalid_topic: str | None = None
    """Gets unreadable messages and tombstones, in place of the abstained topic."""
    shadow: bool = False
    """Send every message to the accepted topic, and only record what would have happened."""
    alerts_topic: str | None = None
    """Gets a record when a drift alert fires, changes or resolves."""
    outcomes_topic: str | None = None
    """Holds JSON records of what decided events really cost, or their labels."""
    mean_cost: float | None = None
    """The model's mean cost per event on the reference, in the unit of the real costs. The reference's own,
    if it was fitted with labels or costs."""
    review_topic: str | None = None
    """Gets a sample of the abstained messages most worth labelling."""
    review_per_hour: float = 60.0
    """At most this many, from all replicas together."""
    id_field: str | None = None
    """The event's own id, to copy into its decision and to seed its draw."""
    give_up_after: float = 120.0
    """Seconds of failure to reach Kafka or the registry, or to write, before a stream fails. The
    process exits once all its streams have failed; with inf it never does."""

    def __post_init__(self) -> None:
        taken: dict[str, str] = {}
        for flag, topic in (self.inputs | self.outputs).items():
            if not _TOPIC_NAME.fullmatch(topic):
                raise InputError(f"{flag} must be one topic's name: letters, digits, '.', '_' and '-'.")
            if topic in taken:
                loops = taken[topic] in self.inputs and flag in self.outputs
                harm = "feed demur its own output" if loops else "mix two kinds of record"
                raise InputError(
                    f"{taken[topic]} and {flag} are both {topic}, which would {harm}. Change one."
                )
            taken[topic] = flag
        if self.mean_cost is not None and self.outcomes_topic is None:
            raise InputError("--mean-cost scales real costs, so name their topic with --outcomes-topic.")
        for flag, value in (("--mean-cost", self.mean_cost), ("--review-per-hour", self.review_per_hour)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{flag} must be a finite number above 0, not {value}.")
        if not self.give_up_after >= 0:
            raise InputError(f"--give-up-after must be 0 or more seconds, or inf, not {self.give_up_after}.")
        if not self.group:
            raise InputError("--group must not be empty.")
        if self.shadow and not self.accepted_topic:
            raise InputError(
                "--shadow sends every message to --accepted-topic, so give that too. To only record "
                "decisions, leave out --shadow and the routing topics."
            )
        if self.routes and self.start_from is None:
            raise InputError(
                "Routing acts on traffic, so say where a new group begins: --start-from latest, or "
                "--start-from earliest to forward everything that the topic still holds."
            )

    @property
    def inputs(self) -> dict[str, str]:
        """Each topic that is read, by its flag."""
        named = {"--input-topic": self.input_topic, "--outcomes-topic": self.outcomes_topic}
        return {flag: topic for flag, topic in named.items() if topic is not None}

    @property
    def outputs(self) -> dict[str, str]:
        """Each topic that is written to, by its flag."""
        named = {
            "--output-topic": self.output_topic,
            "--accepted-topic": self.accepted_topic,
            "--abstained-topic": self.abstained_topic,
            "--invalid-topic": self.invalid_topic,
            "--alerts-topic": self.alerts_topic,
            "--review-topic": self.review_topic,
        }
        return {flag: topic for flag, topic in named.items() if topic is not None}

    @property
    def routes(self) -> bool:
        return bool(self.accepted_topic or self.abstained_topic or self.invalid_topic)
