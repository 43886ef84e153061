"""A snapshot without the data's categories, which may be e-mail addresses or customer ids."""

from dataclasses import replace

from connectors.history import Entry
from connectors.snapshot import Snapshot
from monitor.status import FeatureStatus

FIXED_CELLS = 2
"""A categorical feature's last cells, for missing and new values, hold nothing from the data."""


def without_values(snapshot: Snapshot) -> Snapshot:
    """Categories and segments are numbered, and sentences that may quote one are left out."""

    def feature_of(feature: FeatureStatus) -> FeatureStatus:
        if feature.name not in snapshot.categorical:
            return feature
        numbered = (f"category {number}" for number in range(1, len(feature.cells) - FIXED_CELLS + 1))
        return replace(feature, change="", cells=(*numbered, *feature.cells[-FIXED_CELLS:]))

    def entry_of(entry: Entry) -> Entry:
        # After a new reference, an old incident's feature may be gone, and its kind with it.
        if entry.incident.feature in plain:
            return entry
        return replace(entry, incident=replace(entry.incident, change=""))

    status = snapshot.status
    plain = {feature.name for feature in status.features} - snapshot.categorical
    names = sorted(name for name, _ in status.segment_magnitudes)
    is_data = snapshot.segment in snapshot.categorical
    aliases = {name: f"segment {number}" if is_data else name for number, name in enumerate(names, 1)}
    alert = status.alert and replace(
        status.alert,
        changes=(),
        incidents=(),
        segments=tuple(aliases[name] for name in status.alert.segments),
    )
    status = replace(
        status,
        alert=alert,
        incidents=(),
        features=tuple(map(feature_of, status.features)),
        segment_magnitudes=tuple((aliases[name], own) for name, own in status.segment_magnitudes),
    )
    peaks, incidents = tuple(map(feature_of, snapshot.peaks)), tuple(map(entry_of, snapshot.incidents))
    return replace(snapshot, status=status, alerts=(), peaks=peaks, incidents=incidents)
