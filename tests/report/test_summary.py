"""What is kept of many records, and how it is laid out."""

import pickle
from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st
from report.made_records import GRAPH, finding, one_leak, replans, report_of, reset, run, side

from holdover.contract.tally import MOST_NAMES
from holdover.outputs.report.chart import draw_chart
from holdover.outputs.report.graph import lay_out
from holdover.outputs.report.summary import MOST_CAUSES, MOST_WORKFLOWS
from holdover.records import Graph, Unchecked


def arrows(records):
    rows, lines = report_of(records).summary.workflows()[0].timeline.draw()
    return [(rows[line.from_row].run, rows[line.to_row].run) for line in lines]


def test_memory_stops_growing_even_if_every_name_is_new():
    def kept(count):
        records = (
            record
            for n in range(count)
            for record in (finding(n, n + 1, cause_id=f"c{n}", workflow=f"w{n}"), run(n, workflow=f"w{n}"))
        )
        return len(pickle.dumps(report_of(records).summary))

    assert kept(20_000) < kept(5_000) * 1.1


def test_a_flood_of_warnings_does_not_crowd_out_a_critical_finding():
    flood = [finding(0, n, cause_id=f"c{n}") for n in range(1, MOST_CAUSES + 11)]
    records = [*flood, finding(0, 999, cause_id="late", severity="critical")]
    summary = report_of(records).summary
    assert summary.causes()[0].worst.cause_id == "late"
    assert summary.findings_left_out == 10
    assert summary.verdict.startswith("More than")
    assert ("r0", "r999") in arrows(records)


def test_a_note_is_counted_and_leaves_its_run_clean():
    summary = report_of([run(0), finding(0, 1, severity="note", wasted_tokens=9), run(1)]).summary
    assert (summary.notes, len(summary.noted()), summary.causes()) == (1, 1, [])
    assert (summary.status, summary.runs, summary.wasted_tokens) == ("clean", {"clean": 2}, 0)
    assert summary.workflows()[0].status == "clean"


def test_no_verdict_is_clean_over_a_gap():
    damaged = report_of([run(0)])
    damaged.notice("j.jsonl: 2 damaged lines")
    for report in (damaged, report_of([run(0), reset()]), report_of([run(0, unchecked=(Unchecked("store"),))])):
        assert report.summary.status == "unchecked"
        assert "checked" in report.summary.verdict


def test_what_was_not_checked_is_counted_whole_in_bounded_space():
    summary = report_of(run(n, unchecked=(Unchecked("opaque", f"p{n}"),)) for n in range(1000)).summary
    assert (summary.unchecked.total(), len(summary.unchecked)) == (1000, MOST_NAMES + 1)


def test_clean_workflows_do_not_crowd_out_one_that_leaks():
    summary = report_of([*(run(n, workflow=f"w{n}") for n in range(5, MOST_WORKFLOWS + 8)), *one_leak()[1:]]).summary
    assert summary.workflows()[0].name == "support"
    assert summary.runs_left_out == 3


def test_the_line_starts_at_a_writer_that_is_long_gone_unfinished_or_unknown():
    assert arrows([*map(run, range(5000)), finding(0, 5000), run(5000)]) == [("r0", "r5000")]
    assert arrows([finding(0, 1), run(1), run(0)]) == [("r0", "r1")]
    assert arrows([finding(0, 1, written=side(0, run="")), run(1)]) == [("", "r1")]
    assert arrows([finding(1, 1, kind="failed-reset"), run(1)]) == []


def test_the_timeline_has_the_leak_that_the_card_names():
    nameless = [record for n in range(1, 9) for record in (finding(n - 1, n, severity="critical"), run(n))]
    records = [*nameless, run(9), finding(9, 10, severity="critical", crossed_tenants=True), run(10)]
    assert report_of(records).summary.causes()[0].worst.inherited.run == "r10"
    assert ("r9", "r10") in arrows(records)


def test_a_workflow_that_leaks_late_keeps_its_earlier_runs():
    clean = [run(n, workflow=f"w{n}") for n in range(150)]
    summary = report_of([*clean, finding(149, 150, workflow="w149"), run(150, workflow="w149")]).summary
    assert (len(summary.workflows()), summary.workflows()[0].runs) == (150, {"clean": 1, "warning": 1})


@given(st.sets(st.builds("{}{}{}".format, *[st.sampled_from(["", "a", "b", "x" * 30, "語" * 30])] * 3)))
def test_different_executors_get_different_labels(names):
    labels = [node.label for node in lay_out(Graph(tuple(names), ()), ()).nodes[:40]]
    assert len(set(labels)) == len(labels)
    assert all(len(label) < 30 for label in labels)


def test_a_label_keeps_the_part_that_differs():
    names = [f"customer_support_pipeline_{part}_review_stage_executor" for part in ("east", "west")]
    east, west = lay_out(Graph(tuple(names), ()), ()).nodes
    assert "east" in east.label
    assert "west" in west.label


def test_the_graph_that_leaked_outlasts_a_later_one():
    records = [*one_leak(), run(2, graph=Graph(("other",), ()))]
    assert report_of(records).summary.workflows()[0].graph == GRAPH


def test_the_chart_shows_the_steepest_run():
    tokens = ([100, 110], [100, 400, 800], [900, 950])
    records = [run(n, replan_calls=replans(calm=[5, 5], coder=each)) for n, each in enumerate(tokens)]
    chart = draw_chart(report_of(records).summary.workflows()[0].steepest)
    assert (chart.run, chart.series[0].agent) == ("r1", "coder")
    assert [point.y for point in chart.series[0].points] == [87.5, 50, 0]


def test_impossible_numbers_still_give_a_page(tmp_path):
    records = [run(0, time=1e300), run(1, started=-1e300, replan_calls=replans(a=[0, -5])), *map(run, range(2, 20))]
    report_of(records).write_html(tmp_path / "page.html")
    assert "All 20 runs" in (tmp_path / "page.html").read_text()


@settings(deadline=None, max_examples=60)
@given(st.lists(st.tuples(*[st.sampled_from(["", "a", "b" * 40, "日本語", *"cdefg"])] * 2), max_size=30))
def test_any_graph_is_drawn_whole_with_no_overlap(edges):
    layout = lay_out(Graph((), tuple(edges)), ())
    assert {node.name for node in layout.nodes} == {name for edge in edges for name in edge}
    assert sum(edge.down + edge.up for edge in layout.edges) == len(set(edges))
    for node in layout.nodes:
        assert node.width / 2 < node.x < layout.width - node.width / 2
    for one, other in combinations(layout.nodes, 2):
        assert one.y != other.y or abs(one.x - other.x) > (one.width + other.width) / 2


def test_a_huge_graph_is_cut_down_around_the_leak():
    names = tuple(f"e{n}" for n in range(3000))
    layout = lay_out(Graph(names, tuple((names[n], names[n + 1]) for n in range(2999))), {"e2000"})
    assert {"e1999", "e2000", "e2001"} <= {node.name for node in layout.nodes}
    assert layout.executors_left_out == 3000 - len(layout.nodes) > 0
