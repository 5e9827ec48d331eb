"""The block that the terminal, the log and pytest show."""

from typing import get_args

import pytest
from report.made_records import finding

from holdover.outputs import text
from holdover.records import Lowered, Reason, Unchecked


def block(*findings):
    return text.block(text.root_causes(findings)[0])


def test_evidence_is_shown_where_the_record_has_it():
    assert "evidence   kept: state within reach" in block(finding(0, 1, evidence="kept"))
    assert "31 bits" in block(finding(0, 1, evidence="flowed", score=31))
    assert "evidence" not in block(finding(0, 1))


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
