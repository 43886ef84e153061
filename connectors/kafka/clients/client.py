"""The small interface that both Kafka libraries are put behind.

Every call returns within a few times TIMEOUT. It raises InputError for what only a change of settings or
rights can mend, and KafkaTrouble for the rest.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from connectors.kafka.clients.batch import Batch, Offsets, Outgoing
from connectors.kafka.clients.connection import Connection

READ_AT_MOST = 4096
"""Messages per read: enough to spread the cost of a turn of the loop, few enough to stay in cache."""
READ_BYTES = 2 * 2**20
"""Of values per read, once decompressed."""
FETCH_BYTES = 256 * 1024
"""Per partition and fetch. Small fetches keep the partitions of a backlog in step."""
BATCH_BYTES = 256 * 1024
LARGEST_RECORD = 64 * 1024 * 1024
"""Above any usual broker limit, so that the output topic decides what is too large."""
REQUEST_BYTES = 1_000_000
"""A write is no larger, unless one record is. Azure Event Hubs hangs up on a request above 1,046,528."""
IDLE_MS = 180_000
"""Connections are closed and metadata is renewed after this. Azure drops a connection idle for 240 s."""
SESSION_MS = 10_000
"""A dead replica's partitions wait this long for a new owner."""
HEARTBEAT_MS = 500
"""A rebalance halts the group until every replica has heard of it."""


def partition_bytes(partitions: int) -> int:
    """What a reader may hold of each partition: 2 MB, since a batch arrives whole, within 32 MB for all."""
    return min(2 * 2**20, 32 * 2**20 // max(partitions, 1))


class KafkaTrouble(ConnectionError):
    """A failure that a new connection may mend."""


class Commit(NamedTuple):
    """A group's position in one partition."""

    offset: int
    note: str = ""
    """The metadata that Kafka keeps beside a group's offset."""


Commits = dict[int, Commit]
"""By partition."""


class Consumer(Protocol):
    """A connection for one topic. Use each either to read or to be a member of the group."""

    def beginnings(self, partitions: Collection[int]) -> Offsets: ...

    def ends(self, partitions: Collection[int]) -> Offsets: ...

    def offsets_at(self, partitions: Collection[int], millisecond: int) -> Offsets:
        """The first message at or after that time, for each partition that has one."""

    def follow_input(self) -> None:
        """Fit fetches to the topic, and take it for trouble if retention deletes what is yet to be read.

        Call before any use, then read often or close: statistics pile up.
        """

    def assign(self, starts: Offsets) -> None:
        """Read just these partitions, from these offsets."""

    def pause(self, partitions: Collection[int], paused: bool) -> None: ...

    def read(self, wait: float) -> Batch:
        """What has arrived, waiting that many seconds at most for a first message."""

    def position(self, partition: int) -> int | None:
        """The next offset to read, past any transaction markers; None until the broker has answered."""

    def unread(self, partition: int) -> int | None:
        """How many messages are known to be waiting; None until the broker has said."""

    def join(self) -> None:
        """Ask to join the group. A member holds partitions but fetches nothing."""

    def membership(self) -> "Membership | None":
        """Take part in any rebalance, waiting a little. None while one goes on; a new object after each."""

    def committed(self, partitions: Collection[int]) -> Commits: ...

    def commit(self, commits: Commits) -> None: ...

    def close(self) -> None:
        """The next use connects again."""


class Membership:
    """One generation of the group."""

    def __init__(self, partitions: Collection[int], proof: object) -> None:
        self.partitions = sorted(partitions)
        self.proof = proof
        """The library's group metadata. The broker refuses a transaction that shows an old one."""


class Producer(Protocol):
    """A connection that writes records."""

    def send(self, outgoing: Sequence[Outgoing]) -> None:
        """Return only when the brokers have confirmed every record."""

    def transact(self, outgoing: Sequence[Outgoing], topic: str, commits: Commits, proof: object) -> None:
        """Write the records and commit the offsets, all or nothing."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Topic:
    """What the cluster says of a topic."""

    partitions: int
    rights: frozenset[str]
    """This client's allowed operations, such as READ. Empty where the cluster does not say."""
    id: str
    """Differs once the topic is deleted and created again. Constant where the cluster has no topic ids."""


class Admin(Protocol):
    """A connection that describes topics and groups."""

    def topic(self, name: str) -> Topic: ...

    def group_rights(self, group: str) -> frozenset[str]: ...

    def close(self) -> None: ...


class Library(Protocol):
    """A module with one library's clients. Open the Admin first: it explains why a connection fails."""

    def Admin(self, connection: Connection) -> Admin: ...

    def Consumer(self, connection: Connection, topic: str, group: str) -> Consumer: ...

    def Producer(self, connection: Connection, transactional_id: str | None) -> Producer: ...


def library_of(connection: Connection) -> Library:
    return cast(Library, import_module(f"connectors.kafka.clients.{connection.client.replace('-', '_')}"))
