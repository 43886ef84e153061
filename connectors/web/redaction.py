"""A snapshot without the data's categories, which may be e-mail addresses or customer ids."""

from dataclasses import replace

from connectors.pipeline import Snapshot
from monitor.status import FeatureStatus

FIXED_CELLS = 2
"""A categorical feature's last cells, for missing and new values, hold nothing from the data."""


def without_values(snapshot: Snapshot) -> Snapshot:
    def hidden(feature: FeatureStatus) -> FeatureStatus:
        if feature.name not in snapshot.categorical:
            return feature
        numbered = (f"category {number}" for number in range(1, len(feature.cells) - FIXED_CELLS + 1))
        return replace(feature, change="", cells=(*numbered, *feature.cells[-FIXED_CELLS:]))

    status = replace(snapshot.status, features=tuple(map(hidden, snapshot.status.features)))
    alerts = tuple(replace(alert, changes=(), segments=()) for alert in snapshot.alerts)
    return replace(snapshot, status=status, alerts=alerts, peaks=tuple(map(hidden, snapshot.peaks)))
