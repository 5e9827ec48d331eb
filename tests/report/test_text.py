"""The block that the terminal, the log and pytest show."""

from typing import get_args

import pytest
from report.made_records import finding, replans, run, side

from holdover.outputs import text
from holdover.records import FLOWS, Lowered, Reason, Unchecked, Waste


def block(*records, **options):
    return text.block(text.root_causes(records)[0], **options)


def row(label, *records):
    return next((line[13:] for line in block(*records).splitlines() if line[:13].strip() == label), None)


def test_evidence_is_shown_where_the_record_has_it():
    assert "evidence   kept: state within reach" in block(finding(0, 1, evidence="kept"))
    assert "31 bits" in block(finding(0, 1, evidence="flowed", score=31))
    assert "evidence" not in block(finding(0, 1))
    assert "another task" not in row("evidence", finding(1, 1, kind="failed-reset", evidence="kept"))


def test_each_note_says_why_it_is_only_a_note():
    reasons = [*get_args(Lowered), None]
    blocks = {block(finding(0, 1, severity="note", lowered=lowered)) for lowered in reasons}
    assert len(blocks) == len(reasons)
    assert all("not counted as a leak: " in each for each in blocks)


def test_notes_come_last_and_stay_out_of_a_leak_with_their_cause():
    note = finding(0, 1, severity="note", path="hits", crossed_tenants=True)
    leak, noted = text.root_causes([note, note, finding(0, 1)])
    assert (leak.count, noted.count) == (1, 2)
    assert "hits" not in text.block(leak)


@pytest.mark.parametrize("reason", get_args(Reason))
def test_every_reason_for_not_checking_has_words(reason):
    [line] = text.unchecked_lines({Unchecked(reason, "a\x1b.b"): 2, Unchecked(reason): 1})
    assert line.startswith(r"a\x1b.b: ")
    assert line.endswith("(3 times)")


def test_unchecked_lines_put_faults_and_frequent_paths_first():
    counts = {Unchecked("deferred", f"p{n}"): n for n in range(1, 9)} | {Unchecked("store"): 1}
    store, deferred = text.unchecked_lines(counts)
    assert store == "the shared store gave no answer (1 time)"
    assert deferred.startswith("p8, p7, p6, p5, p4, p3, and 2 more: ")
    assert text.unchecked_lines({}) == []


def test_the_line_that_wrote_is_shown_once_with_its_code():
    wrote = {"line": "app.py:12", "code": "self.seen.append(text)"}
    shown = block(finding(0, 1, **wrote), finding(0, 1, kind="prompt-leak", **wrote), finding(0, 1, path="other"))
    assert shown.count("app.py:12     self.seen.append(text)") == 1


@pytest.mark.parametrize("kind", FLOWS)
def test_a_blocked_leak_says_that_it_was_stopped(kind):
    leak = {"kind": kind, "evidence": "flowed", "detail": "about 36 tokens reached the model in writer"}
    stopped = finding(0, 1, blocked=True, wasted_tokens=36, **leak)
    assert "stopped" in block(stopped).splitlines()[0]
    assert not any(words in block(stopped) for words in ("reached", "went to", "got through", "wasted"))
    mixed = block(stopped, finding(0, 2, **leak))
    assert "stopped" not in mixed.splitlines()[0]
    assert "1 finding blocked, but 1 leak got through" in mixed


@pytest.mark.parametrize(
    ("writer", "heir", "words"),
    [
        ((None, None), (None, None), "tenant unknown"),
        (("north", None), (None, None), "tenant unknown (tenant north)"),
        (("north", None), ("north", "bob"), "for the same tenant (tenant north)"),
        (("north", "ann"), ("south", "ann"), "for another tenant (tenant north / user ann)"),
        (("north", "ann"), ("north", "bob"), "for another user of the same tenant (tenant north / user ann)"),
        (("north", "ann"), ("north", "ann"), "for the same user of the same tenant (tenant north / user ann)"),
        ((None, "ann"), (None, "bob"), "for another user, tenant unknown (user ann)"),
    ],
)
def test_the_two_owners_are_named_and_compared(writer, heir, words):
    written, inherited = (side(n, tenant=tenant, user=user) for n, (tenant, user) in enumerate((writer, heir)))
    leak = finding(0, 1, written=written, inherited=inherited)
    assert row("written", leak).endswith(f"earlier, {words}")
    assert all(name in row("inherited", leak) for name in heir if name)


def test_further_owners_are_counted():
    others = (side(5, tenant="east"), side(6, tenant="east"), side(7))
    assert row("also", finding(0, 1, also_written=others)) == "data of 3 further tasks (tenant east)"


def test_the_allow_hint_has_every_path_that_an_exception_covers():
    kept = [finding(0, 1, path=f"p{n}", severity="critical", evidence="kept") for n in range(9)]
    never = [
        finding(0, 1, path="sent", kind="prompt-leak", severity="critical", evidence="flowed"),
        finding(0, 1, path="contract.reset", kind="contract-breach"),
    ]
    hint = row("allow", *kept, *never, finding(0, 1, path="own", kind="prompt-leak", evidence="flowed"))
    assert "[[allow]]" in hint
    assert hint.split('"')[1::2] == [*(f"p{n}" for n in range(9)), "own"]
    assert row("allow", *never) is None


def test_every_path_is_listed_on_request():
    findings = [finding(0, 1, path=f"p{n}") for n in range(9)]
    assert "and 3 more" in block(*findings)
    assert block(*findings, every_path=True).count("2 items") == 9


def test_figures_are_the_whole_runs():
    growth = finding(
        None, 1, kind="token-growth", detail="114 input tokens grew to 382 over 2 replans", wasted_tokens=268
    )
    ended = run(1, replan_calls=replans(writer=range(114, 1455, 134)), wasted=(Waste("token-growth", "reused", 7360),))
    assert row("wasted", growth) == "about 268 input tokens"
    assert row("wasted", growth, ended) == "about 7,360 input tokens"
    assert row("path", growth, ended).endswith("114 input tokens grew to 1,454 over 10 replans")


def test_figures_are_those_of_the_pair_that_is_named():
    def leak(heir, tokens, **changes):
        return [
            finding(0, heir, detail=f"{heir} messages"),
            finding(0, heir, kind="prompt-leak", detail=f"{tokens} tokens", wasted_tokens=tokens, **changes),
            run(heir),
        ]

    records = [finding(0, 1, path="early"), *leak(1, 38), *leak(2, 468, severity="critical"), *leak(3, 5)]
    assert row("inherited", *records).startswith("run r2")
    assert "writer.seen     2 messages; 468 tokens\n" in block(*records)
    assert "early     2 items (in run r1)" in block(*records)
    assert row("wasted", *records) == "about 511 input tokens in all runs, 468 in run r2"
