"""Writes the Grafana dashboards: python dashboards/generate.py [FOLDER]"""

import sys
from pathlib import Path

from boards import health, leaks, replans, trace
from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as model
from panels import METRICS
from queries import PREFIX, PROCESS


def label_variable(label: str, series: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .label(label.capitalize())
        .datasource(METRICS)
        .query(f"label_values({PREFIX}{series}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".+")
        .current(model.VariableOption(text="All", value="$__all"))
    )


def build(name: str, title: str, panels: list) -> model.Dashboard:
    siblings = dashboard.DashboardLink("holdover").type(model.DashboardLinkType.DASHBOARDS).tags(["holdover"])
    siblings.build().placement = None  # the builder's default folds the links into a menu
    board = (
        dashboard.Dashboard(f"holdover / {title}")
        .uid(f"holdover-{name}")
        .tags(["holdover"])
        .readonly()
        .time("now-1h", "now")
        .refresh("30s")
        .link(siblings.include_vars(True).keep_time(True))
    )
    if name == "trace":
        board.tags([]).refresh("").with_variable(dashboard.TextBoxVariable("trace").label("Trace id"))
    else:
        board.with_variable(dashboard.DatasourceVariable("datasource").label("Metrics").type("prometheus"))
        board.with_variable(label_variable("job", "missing_hooks"))
        board.with_variable(label_variable("workflow", f"findings_total{{{PROCESS}}}"))
    if name in ("leaks", "trace"):
        board.with_variable(dashboard.DatasourceVariable("traces").label("Traces").type("tempo"))
    for position, panel in enumerate(panels, 1):
        board.with_panel(panel.id(panel.build().id_val or position))
    return board.build()


def main(folder: Path) -> None:
    encoder = JSONEncoder(sort_keys=True, indent=2)
    for panels, title in ((leaks, "Leaks"), (replans, "Replans and cost"), (health, "Health"), (trace, "Trace")):
        name = panels.__name__
        (folder / f"{name}.json").write_text(encoder.encode(build(name, title, panels())) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
