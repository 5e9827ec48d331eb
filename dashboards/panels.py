"""The kinds of panel that the dashboards are made of, each with its look."""

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, table, tempo, timeseries
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat
from grafana_foundation_sdk.models.tempo import SearchTableType

METRICS = style.DataSourceRef(type_val="prometheus", uid="${datasource}")
TRACES = style.DataSourceRef(type_val="tempo", uid="${traces}")
TRACES_PANEL = 100  # the alerts' traces_url opens this panel
TRACE_LINK = "/d/holdover-trace?var-traces=${traces}&var-trace=${__data.fields.traceIdHidden}"

Colors = tuple[str, dict[float, str]]  # the base color, and the color from each value up
NEUTRAL: Colors = "blue", {}
ANY_IS_BAD: Colors = "green", {1e-9: "red"}
ANY_IS_SUSPECT: Colors = "green", {1e-9: "orange"}
ALL_IS_GOOD: Colors = "red", {1: "green"}


def number(
    title: str, description: str, query: str, colors: Colors, *, width: int, unit: str = "short", zero: str = ""
) -> stat.Panel:
    # No data must not look like no leak.
    silent = model.ValueMappingResult(text="No data", color="#6e6e6e")
    null = model.DashboardSpecialValueMapOptions(match=model.SpecialValueMatch.NULL_AND_NAN, result=silent)
    named = [model.ValueMap(options={"0": model.ValueMappingResult(text=zero)})] if zero else []
    return (
        _panel(stat.Panel(), title, description, unit, width, 5)
        .with_target(_instant(query))
        .thresholds(_thresholds(colors))
        .mappings([model.SpecialValueMap(options=null), *named])
        .color_mode(style.BigValueColorMode.BACKGROUND_SOLID)
        .graph_mode(style.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    )


def bars(
    title: str, description: str, query: str, colors: Colors, *, width: int, unit: str = "short", order: str = "Value"
) -> bargauge.Panel:
    """One bar for each series, named by its labels and sorted by `order`: a label, or the value."""
    return (
        _panel(bargauge.Panel(), title, description, unit, width, 9)
        .with_target(_instant(query).format(PromQueryFormat.TABLE))
        .with_transformation(_transformation("sortBy", sort=[{"field": order}]))
        .thresholds(_thresholds(colors))
        .min(0)
        .orientation(style.VizOrientation.HORIZONTAL)
        .display_mode(style.BarGaugeDisplayMode.BASIC)
        .reduce_options(common.ReduceDataOptions().values(True).limit(100).calcs([]))
    )


def rows(title: str, description: str, query: str, columns: list[str], *, width: int, empty: str) -> table.Panel:
    """A table of these labels. The last column names the value, and the largest comes first."""
    *labels, value = columns
    order = {name: index for index, name in enumerate([*labels, "Value"])}
    layout = _transformation("organize", excludeByName={"Time": True}, indexByName=order, renameByName={"Value": value})
    alarming = {"critical": "red", "warning": "orange", "failed": "red", "unproven": "orange", "held": "green"}
    colors = model.ValueMap(options={word: model.ValueMappingResult(color=color) for word, color in alarming.items()})
    colored = [
        model.DynamicConfigValue(id_val="mappings", value=[colors]),
        model.DynamicConfigValue(id_val="custom.cellOptions", value={"type": "color-background"}),
    ]
    return (
        _panel(table.Panel(), title, description, "short", width, 9)
        .with_target(_instant(f"{query} > 0").format(PromQueryFormat.TABLE))
        .with_transformation(layout)
        .sort_by([common.TableSortByFieldState().display_name(value).desc(True)])
        .override_by_regexp("severity|outcome", colored)
        .no_value(empty)
    )


def history(
    title: str, description: str, query: str, label: str, *, width: int, unit: str = "short", exemplars: bool = False
) -> timeseries.Panel:
    """Stacked bars, one for each $__interval."""
    target = prometheus.Dataquery().ref_id("A").expr(query).range().legend_format(f"{{{{{label}}}}}")
    legend = common.VizLegendOptions().show_legend(True).display_mode(style.LegendDisplayMode.LIST)
    return (
        _panel(timeseries.Panel(), title, description, unit, width, 9)
        .with_target(target.exemplar(exemplars))
        .interval("1m")
        .max_data_points(120)
        .min(0)
        .draw_style(style.GraphDrawStyle.BARS)
        .fill_opacity(80)
        .stacking(common.StackingConfig().mode(style.StackingMode.NORMAL))
        .legend(legend.placement(style.LegendPlacement.BOTTOM))
    )


def traces(title: str, description: str, query: str) -> table.Panel:
    """A table of spans. The data source's own links lead to Explore, which a Viewer may not open."""
    link = model.DynamicConfigValue(id_val="links", value=[{"title": "Open the trace", "url": TRACE_LINK}])
    return (
        _panel(table.Panel(), title, description, "none", 24, 10)
        .id(TRACES_PANEL)
        .datasource(TRACES)
        .with_target(_traceql(query).limit(20).table_type(SearchTableType.SPANS))
        .override_by_name("spanID", [link])
        .no_value("No leaking trace was kept")
    )


def one_trace(title: str, description: str, trace_id: str) -> dashboard.Panel:
    panel = _panel(dashboard.Panel().type("traces"), title, description, "none", 24, 24)
    return panel.datasource(TRACES).with_target(_traceql(trace_id))


def _traceql(query: str) -> tempo.Dataquery:
    return tempo.Dataquery().ref_id("A").query_type("traceql").query(query)


def _panel(panel, title: str, description: str, unit: str, width: int, height: int):
    panel.title(title).description(description).datasource(METRICS).unit(unit).span(width).height(height)
    # One leak in 1,000 runs must not round to 100%.
    return panel.decimals(2) if unit == "percentunit" else panel


def _instant(query: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id("A").expr(query).instant()


def _transformation(name: str, **options: object) -> model.DataTransformerConfig:
    return model.DataTransformerConfig(id_val=name, options=options)


def _thresholds(colors: Colors) -> dashboard.ThresholdsConfig:
    base, above = colors
    steps = [model.Threshold(value=value, color=color) for value, color in {None: base, **above}.items()]
    return dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)
