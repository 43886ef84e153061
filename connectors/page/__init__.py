"""One self-contained HTML view: the sidecar's status page, and the report of a replay."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from connectors.page.charts import cell_chart, timeline_chart
from connectors.page.words import moment, percent, verdict
from connectors.paging import Paging
from connectors.pipeline import Snapshot
from monitor.results import REASONS

PLOTTED_FEATURES = 6


def render(snapshot: Snapshot, paging: Paging | None = None) -> str:
    # A reader wants to see the drift even when it is over.
    current = snapshot.status.drift_active or not snapshot.worst.drift_active
    shown = snapshot.status if current else snapshot.worst
    named = shown.alert.features if shown.alert else ()
    features = sorted(shown.features, key=lambda feature: (feature.name not in named, -feature.magnitude))
    return _template().render(
        snapshot=snapshot,
        status=snapshot.status,
        verdict=verdict(snapshot),
        paging=paging,
        reasons=[
            (why, count) for why, count in zip(REASONS, snapshot.decisions, strict=True) if why and count
        ],
        timeline=timeline_chart(snapshot),
        current=current,
        named=named,
        features=[(feature, cell_chart(feature)) for feature in features[:PLOTTED_FEATURES]],
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, moment=moment, count="{:,}".format)
    return environment.get_template("page.html")
