"""One self-contained HTML view: the sidecar's status page, and the report of a replay."""

from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from connectors.pipeline import Pipeline, Snapshot
from connectors.replay.paging import Paging
from connectors.web.page.charts import cell_chart, timeline_chart
from connectors.web.page.costs import cost_sentences, setting_of, tradeoff_plots
from connectors.web.page.words import moment, verdict
from connectors.web.redaction import without_values
from monitor.alerts.wording import percent
from monitor.results import REASONS
from monitor.tradeoff import TradeoffPoint

PLOTTED_FEATURES = 6


def status_page(pipeline: Pipeline, *, show_values: bool) -> str:
    return render(pipeline.snapshot if show_values else without_values(pipeline.snapshot))


def render(snapshot: Snapshot, paging: Paging | None = None, trials: Sequence[TradeoffPoint] = ()) -> str:
    status = snapshot.status
    # A reader wants to see a drift even when it is over.
    peaks = {} if snapshot.live and status.alert else {feature.name: feature for feature in snapshot.peaks}
    named = {*peaks, *(status.alert.features if status.alert else ())}
    features = sorted(
        (peaks.get(feature.name, feature) for feature in status.features),
        key=lambda feature: (feature.name not in named, -feature.magnitude),
    )
    return _template().render(
        snapshot=snapshot,
        status=status,
        verdict=verdict(snapshot),
        paging=paging,
        reasons=[
            (why, count) for why, count in zip(REASONS, snapshot.decisions, strict=True) if why and count
        ],
        timeline=timeline_chart(snapshot),
        cost_sentences=list(cost_sentences(snapshot, trials)),
        tried=list(map(setting_of, trials)),
        tradeoff=list(tradeoff_plots(trials, snapshot.settings.abstain_cost)) if trials else [],
        segments=sorted(status.segment_magnitudes, key=lambda pair: -pair[1]),
        at_peak=bool(peaks),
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
