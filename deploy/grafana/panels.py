"""The kinds of panel that the dashboard is made of."""

from string import ascii_uppercase

from grafana_foundation_sdk.builders import barchart, common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = styles.DataSourceRef(type_val="prometheus", uid="${datasource}")
LEGEND = (
    common.VizLegendOptions()
    .show_legend(True)
    .display_mode(styles.LegendDisplayMode.LIST)
    .placement(styles.LegendPlacement.BOTTOM)
)


def figure(
    title: str, meaning: str, unit: str, expression: str, *, red_from: float | None, name: str = ""
) -> stat.Panel:
    """A number as it is now. With `name`, one for each series."""
    steps = [models.Threshold(color="text" if red_from is None else "green")]
    if red_from is not None:
        steps.append(models.Threshold(red_from, "red"))
    return (
        stat.Panel()
        .title(title)
        .description(meaning)
        .datasource(SOURCE)
        .unit(unit)
        .span(6 if name else 3)
        .height(5)
        .graph_mode(styles.BigValueGraphMode.NONE)
        .text_mode(styles.BigValueTextMode.VALUE_AND_NAME if name else styles.BigValueTextMode.VALUE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps))
        .with_target(_query(expression, name).instant())
    )


def history(title: str, meaning: str, unit: str, lines: dict[str, str], span: int = 8) -> timeseries.Panel:
    """`lines` maps each legend to its query."""
    panel = (
        timeseries.Panel()
        .title(title)
        .description(meaning)
        .datasource(SOURCE)
        .unit(unit)
        .span(span)
        .height(8)
        .fill_opacity(10)
        .axis_soft_min(0)
        .legend(LEGEND)
    )
    for letter, (legend, expression) in zip(ascii_uppercase, lines.items(), strict=False):
        panel.with_target(_query(expression, legend, letter).range())
    return panel


def paired_bars(title: str, meaning: str, expression: str) -> barchart.Panel:
    """A group of bars for each `cell`, with one bar for each `source`."""
    matrix = {"rowField": "cell", "columnField": "source", "valueField": "Value"}
    return (
        barchart.Panel()
        .title(title)
        .description(meaning)
        .datasource(SOURCE)
        .unit("percentunit")
        .span(12)
        .height(8)
        .legend(LEGEND)
        .show_value(styles.VisibilityMode.NEVER)
        .x_tick_label_rotation(-45)
        .x_tick_label_max_length(20)
        .with_target(_query(expression, "").instant().format(PromQueryFormat.TABLE))
        .with_transformation(models.DataTransformerConfig("sortBy", options={"sort": [{"field": "cell"}]}))
        .with_transformation(models.DataTransformerConfig("groupingToMatrix", options=matrix))
    )


def listing(title: str, meaning: str, columns: dict[str, tuple[str, str]], span: int = 24) -> table.Panel:
    """A row for each set of labels, by the first column. `columns` maps titles to units and queries."""
    names = {f"Value #{letter}": column for letter, column in zip(ascii_uppercase, columns, strict=False)}
    tidying = {"excludeByName": {"Time": True}, "renameByName": names}
    order = {"sort": [{"field": next(iter(columns)), "desc": True}]}
    panel = table.Panel().title(title).description(meaning).datasource(SOURCE).span(span).height(8)
    for letter, (column, (unit, expression)) in zip(ascii_uppercase, columns.items(), strict=False):
        panel.with_target(_query(expression, "", letter).instant().format(PromQueryFormat.TABLE))
        panel.override_by_name(column, [models.DynamicConfigValue("unit", unit)])
    return (
        panel.with_transformation(models.DataTransformerConfig("merge", options={}))
        .with_transformation(models.DataTransformerConfig("organize", options=tidying))
        .with_transformation(models.DataTransformerConfig("sortBy", options=order))
    )


def _query(expression: str, legend: str, letter: str = "A") -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(SOURCE).expr(expression).legend_format(legend).ref_id(letter)
