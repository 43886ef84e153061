"""Remembers each drifted feature at the height of its drift, so that a page can show it afterwards."""

from monitor.status import FeatureStatus, Status


def peaks_of(earlier: tuple[FeatureStatus, ...], status: Status) -> tuple[FeatureStatus, ...]:
    """One for each feature that has had an incident, strongest first."""
    names = {incident.feature for incident in status.incidents}
    named = [feature for feature in status.features if feature.name in names]
    peaks = {feature.name: feature for feature in sorted([*earlier, *named], key=_height)}
    return tuple(sorted(peaks.values(), key=lambda feature: -feature.magnitude))


def _height(feature: FeatureStatus) -> float:
    """Magnitude alone peaks in a drift's first blocks, when the plotted window is still mostly normal."""
    shares = zip(feature.live_shares, feature.reference_shares, strict=True)
    return feature.magnitude * sum(abs(live - reference) for live, reference in shares) ** 2
