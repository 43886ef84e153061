"""The note that is committed beside the offsets: what was announced, and the stream's recent history."""

import zlib
from collections.abc import Sequence
from typing import Literal

import msgspec

from connectors.history import Entry
from connectors.kafka.clients.batch import Offsets
from monitor.drift import ChangeKind, Incident
from monitor.performance import Harm

MOST_BYTES = 1700
"""Of a packed history. In base64 and with the rest, that is well within offset.metadata.max.bytes, 4,096."""
COMMIT_BYTES = 32_000
"""Each partition's commit repeats the note, so a topic with many partitions keeps a shorter history."""


class Note(msgspec.Struct, frozen=True, omit_defaults=True):
    """The latest alert record. A reader skips the fields that it does not know."""

    demur: Literal[1]
    """The version of this format."""
    on: bool
    time: float | None
    began_time: float | None
    reference: str
    history: bytes = b""
    """A `Past` in MessagePack, deflated."""


NOTHING = Note(1, False, None, None, "")


class _Row(msgspec.Struct, frozen=True, array_like=True):
    """An entry without its words, which may quote the data."""

    feature: str
    kind: ChangeKind
    percent: int
    onset: int
    is_open: bool
    times: tuple[float | None, float | None, float | None]
    onset_time: float
    harm: Harm
    was_harmful: bool


class Past(msgspec.Struct, frozen=True, array_like=True):
    """What a new process needs in order to show a true history."""

    version: Literal[1] = 1
    alerts: int = 0
    dropped: int = 0
    pauses: dict[int, list[float]] = {}
    pauses_until: float = 0.0
    began_offsets: Offsets | None = None
    rows: Sequence[_Row] = ()

    @property
    def entries(self) -> list[Entry]:
        return [
            Entry(
                Incident(
                    row.feature,
                    row.kind,
                    row.percent / 100,
                    "",
                    row.onset,
                    0,
                    0,
                    None if row.is_open else 0,
                    *row.times,
                ),
                row.onset_time,
                row.harm,
                row.was_harmful,
            )
            for row in self.rows
        ]

    def packed(self, entries: Sequence[Entry], partitions: int) -> bytes:
        """With as many of the last `entries` as fit."""
        room, past, rows = min(MOST_BYTES, COMMIT_BYTES // partitions), self, list(map(_row, entries))
        if self.began_offsets and len(self._with(())) > room // 2:
            past = msgspec.structs.replace(self, began_offsets=None)
        count = len(rows)
        while len(packed := past._with(rows[len(rows) - count :], len(rows) - count)) > room and count:
            count = min(count * room // len(packed), count - 1)
        return packed

    def _with(self, rows: Sequence[_Row], dropped: int = 0) -> bytes:
        whole = msgspec.structs.replace(self, rows=rows, dropped=self.dropped + dropped)
        return zlib.compress(msgspec.msgpack.encode(whole))


def read_note(text: str) -> tuple[Note, Past]:
    """Nothing is known where the group is new, or another program set its offsets."""
    try:
        note = msgspec.json.decode(text, type=Note)
    except msgspec.DecodeError:
        return NOTHING, Past()
    try:
        return note, msgspec.msgpack.decode(zlib.decompress(note.history), type=Past)
    except (msgspec.DecodeError, zlib.error):
        return note, Past(alerts=int(note.time is not None))


def _row(entry: Entry) -> _Row:
    own = entry.incident
    return _Row(
        own.feature,
        own.kind,
        int(100 * own.magnitude),
        own.onset,
        entry.is_open,
        (own.began_time, own.time, own.ended_time),
        entry.onset_time,
        entry.harm,
        entry.was_harmful,
    )
