"""Which of a cluster's refusals are the operator's to mend, and how. Keyed by the protocol's error codes."""

from connectors.kafka.clients.client import Admin, KafkaTrouble
from connectors.logs import redact
from monitor.errors import InputError

UNKNOWN_TOPIC, BAD_LOGIN = 3, 58
UNTRUSTED = "certificate verify failed"
"""OpenSSL's words, in both libraries. Waiting longer for such a broker tells nothing more."""

_TOO_LARGE = (
    "a record or a batch is too large. Raise max.message.bytes on the topic to 2 kB above the input topic's, "
    "and to at least 300 kB."
)
_FIXES = {
    10: _TOO_LARGE,
    17: "that is not a topic that may be used. Correct its name.",
    18: _TOO_LARGE,
    29: "not authorised. Grant Read on the input topic and Write on each output topic.",
    30: "not authorised. Grant Read on the group.",
    31: "not authorised. Grant IdempotentWrite on the cluster.",
    32: "the topic refuses the record's timestamp. Widen its message.timestamp.*.max.ms limits.",
    33: "the listener does not offer this --sasl-mechanism. Choose one that it does.",
    53: "not authorised. Grant Write on the transactional ids that start with the group's name.",
    BAD_LOGIN: "the login was refused. Check --sasl-mechanism, --sasl-username and the password or token.",
    87: "the topic refuses the record. If it is compacted, events need keys: set cleanup.policy=delete.",
}


class MissingTopic(InputError):
    """A mistake at start. Later on, the topic may be about to be created again."""


def refusal(doing: str, code: int | None, detail: str = "") -> InputError | KafkaTrouble:
    """The error to raise when the cluster answers `code` to what a client was `doing`."""
    if code in _FIXES:
        return InputError(f"Cannot {doing}: {_FIXES[code]}")
    return KafkaTrouble(redact(f"Cannot {doing}: {detail}"))


def undescribed(topic: str, code: int, detail: str) -> InputError | KafkaTrouble:
    """Only here is UNKNOWN_TOPIC final. A read or a write also gets it while a partition is new or moving."""
    if code == UNKNOWN_TOPIC:
        return MissingTopic(
            f"Cannot use topic {topic}: the topic does not exist. Create it or correct its name; demur "
            "creates no topics."
        )
    return refusal(f"use topic {topic}", code, detail)


def connecting(servers: str, detail: str) -> KafkaTrouble:
    return KafkaTrouble(
        redact(
            f"Cannot reach Kafka at {servers} ({detail}). Check --bootstrap-servers, that "
            "--security-protocol matches the listener, and any --ssl-ca-file and --ssl-cert-file."
        )
    )


def partitions_of(admin: Admin, topic: str, right: str) -> int:
    """The topic's partition count, once it is known that this client may READ or WRITE it."""
    found = admin.topic(topic)
    if found.rights and right not in found.rights:
        raise InputError(f"Cannot use topic {topic}: not authorised. Grant {right.title()} on it.")
    return found.partitions
