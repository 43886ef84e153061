"""Remembers each drifted feature at the height of its drift, so that a page can show it afterwards."""

from monitor.status import FeatureStatus, Status


def peaks_of(earlier: tuple[FeatureStatus, ...], status: Status) -> tuple[FeatureStatus, ...]:
    """One for each feature that an alert has named, strongest first."""
    named = [feature for feature in status.features if status.alert and feature.name in status.alert.features]
    peaks = {feature.name: feature for feature in sorted([*earlier, *named], key=_height)}
    return tuple(sorted(peaks.values(), key=lambda feature: -feature.magnitude))


def _height(feature: FeatureStatus) -> float:
    """Magnitude alone peaks in a drift's first blocks, when the plotted window is still mostly normal."""
    shares = zip(feature.live_shares, feature.reference_shares, strict=True)
    return feature.magnitude * sum(abs(live - reference) for live, reference in shares) ** 2
