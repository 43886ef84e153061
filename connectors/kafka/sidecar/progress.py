"""Where the group left off in a replica's partitions, and what there is to commit since."""

import logging
from collections.abc import Callable

from connectors.kafka.clients.batch import Offsets
from connectors.kafka.clients.client import Commit, Commits, Consumer, Topic
from connectors.kafka.reading.rewind import Extent
from monitor.arrays import Ints

log = logging.getLogger(__name__)

RECREATED = "The input topic was deleted and created again. Deciding it from its start."


class StartOffsets:
    """Gives a group its offsets when it is new, and when its topic is. One for the life of a sidecar."""

    def __init__(self, start_from: str | None) -> None:
        self._skips_the_past = start_from == "latest"
        self._topic_id: str | None = None
        self._owned: list[int] = []

    @property
    def has_joined(self) -> bool:
        return self._topic_id is not None

    def commit(
        self, member: Consumer, topic: Topic, owned: list[int], was_recreated: Callable[[], bool] = bool
    ) -> None:
        """Call after each rebalance, before the group's offsets are read.

        `was_recreated` is asked of a group without offsets, since Kafka deletes them with their topic.
        """
        every = range(topic.partitions)
        is_recreated = self.has_joined and topic.id != self._topic_id
        committed = member.committed(every)
        starts: Offsets = {}
        if is_recreated:
            log.warning(RECREATED)
            # Kafka drops a deleted topic's offsets, but any replica may have committed old ones since.
            suspect = {*self._owned, *owned}
            starts = member.beginnings([at for at in every if at in suspect or at not in committed])
        elif owned and not committed and self._skips_the_past:
            is_recreated = was_recreated()
            # Asked again, since another replica may have begun meanwhile. Its offsets then stand.
            if not (committed := member.committed(every)):
                if is_recreated:
                    log.warning(RECREATED)
                # For the other replicas too, or they would take their partitions for new ones.
                starts = member.beginnings(every) if is_recreated else member.ends(every)
        if starts:
            member.commit({at: Commit(offset) for at, offset in starts.items()})
        self._skips_the_past &= not (committed or starts)
        self._topic_id, self._owned = topic.id, owned


class Progress:
    """The committed offsets of a replica's partitions."""

    def __init__(self, owned: list[int], committed: Commits, extent: Extent) -> None:
        self._committed: Commits = {}
        for at in owned:
            wanted, note = committed.get(at, Commit(extent.beginnings[at]))
            first = min(max(wanted, extent.beginnings[at]), extent.ends[at])
            if first != wanted:
                message = "Partition %d no longer holds offset %d, where the group left off. Resuming at %d."
                log.error(message, at, wanted, first)
            self._committed[at] = Commit(first, note)

    @property
    def offsets(self) -> Offsets:
        return {at: commit.offset for at, commit in self._committed.items()}

    @property
    def note(self) -> str:
        """The lowest partition's, so that the primary replica goes on from the last primary."""
        return self._committed[min(self._committed)].note if self._committed else ""

    def pending(self, undecided_from: Ints, note: str) -> Commits:
        now = {at: Commit(undecided_from.item(at), note) for at in self._committed}
        return {at: commit for at, commit in now.items() if commit != self._committed[at]}

    def confirm(self, commits: Commits) -> None:
        self._committed |= commits
