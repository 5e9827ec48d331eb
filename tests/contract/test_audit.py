import tomllib
import tracemalloc
from datetime import date, datetime

import msgspec
import pytest
from support.contracts import COMPLETE, DAY, finding, healthy, reset, run, stored

from holdover.contract import audit as audit_module
from holdover.contract import recent
from holdover.contract.audit import Audit
from holdover.contract.model import Settings
from holdover.contract.results import Tasks
from holdover.records import ANSWERS, FLOWS, KINDS, Unchecked

OPAQUE = Unchecked("opaque", "writer.frame")
TODAY = date(2030, 3, 20)
NOON = datetime(2030, 3, 20, 12).timestamp()


def audit(records, *, everywhere=(), verify=None, **changes):
    """Audits COMPLETE with some answers changed, or left out if they are None."""
    document = tomllib.loads(COMPLETE)
    document["workflow"]["support"].update(changes)
    auditor = Audit(msgspec.convert({**document, "allow": everywhere}, Settings), TODAY, verify)
    for record in records:
        auditor.add(record)
    return auditor.result()


def verdict(result, answer):
    return result.workflows[0].answers[ANSWERS.index(answer)]


def carried(*paths, **fields):
    return run(start="carried", carried=paths, **fields)


def test_a_kept_contract_holds_in_all_seven_answers():
    result = audit(healthy())
    assert [(item.answer, item.status) for item in result.workflows[0].answers] == [(a, "held") for a in ANSWERS]
    assert result.status == "held"


def test_with_no_runs_nothing_is_held():
    result = audit([run(workflow="Suport")])
    assert {item.status for item in result.workflows[0].answers} == {result.status} == {"no-evidence"}
    assert [(entry.name, entry.hint) for entry in result.unmatched] == [("support", '; did you mean "Suport"?')]
    assert [workflow.name for workflow in result.without_contract] == ["Suport"]
    assert not result.exceptions[0].unused


def test_no_contract_is_not_held():
    assert Audit(Settings(), TODAY).result().status == "no-evidence"


@pytest.mark.parametrize("answer", ANSWERS)
def test_an_answer_left_out_is_not_held(answer):
    result = audit(healthy(), **{answer: None})
    assert (verdict(result, answer).declared, verdict(result, answer).status) == (None, "no-evidence")
    assert result.status == "no-evidence"


def test_one_task_shows_nothing_about_the_next():
    result = audit([run(task="t"), run(task="t")], creation="per-task", reset="new-instance")
    assert {verdict(result, answer).status for answer in ("creation", "carries_forward", "reset")} == {"no-evidence"}


@pytest.mark.parametrize(
    ("answer", "value", "record", "status"),
    [
        ("creation", "per-task", run(), "held"),
        ("creation", "per-task", run(reused=True), "broken"),
        ("creation", "per-conversation", run(continued=True), "held"),
        ("creation", "per-conversation", run(reused=True), "broken"),
        ("creation", "per-task", finding("contract-breach", answer="creation"), "broken"),
        ("shared_executors", ["a"], run(shared_executors=("a",)), "held"),
        ("shared_executors", ["a"], run(shared_executors=("a", "b")), "broken"),
        ("shared_executors", [], finding("contract-breach", answer="shared_executors", executor="a"), "broken"),
        ("reset", "new-instance", run(), "held"),
        ("reset", "new-instance", run(reused=True), "broken"),
        ("reset", "before-task", run(reused=True), "no-evidence"),
        ("reset", "before-task", reset(trigger="replan"), "no-evidence"),
        ("reset", "before-task", reset(), "held"),
        ("reset", "before-task", reset(held=False), "broken"),
        ("reset", "before-task", reset(held=False, left=("writer.seen",)), "broken"),
        ("reset", "before-task", reset(held=False, left=("classifier.cache",)), "held"),
        ("reset", "before-task", carried("writer.seen", reused=True), "broken"),
        ("retention", None, stored("resp_1"), "broken"),
        ("retention", {"days": 30, "owner": " "}, stored("resp_1"), "broken"),
        ("retention", {"owner": "privacy-team"}, stored("resp_1"), "no-evidence"),
        ("review", {"by": TODAY, "owner": "platform-team"}, run(), "held"),
        ("review", {"by": date(2030, 3, 19), "owner": "platform-team"}, run(), "broken"),
        ("review", {"by": TODAY}, run(), "no-evidence"),
    ],
)
def test_each_answer_is_held_against_the_records(answer, value, record, status):
    assert verdict(audit([run(), run(), record], **{answer: value}), answer).status == status


@pytest.mark.parametrize(
    ("record", "broken"),
    [
        (run(continued=True), {"nothing"}),
        (run(permitted=("writer.seen",)), {"nothing", "conversation"}),
        (carried("writer.seen"), {"nothing", "conversation", "tenant"}),
        (carried("classifier.cache.entries"), set()),
        (run(allowed=("withdrawn.*",)), {"nothing", "conversation", "tenant"}),
        (finding("carried-state"), {"nothing", "conversation", "tenant"}),
        (finding("carried-state", path="classifier.cache"), set()),
        (finding("prompt-leak"), {"nothing", "conversation"}),
        (finding("service-carryover"), {"nothing", "conversation"}),
        (finding("prompt-leak", severity="critical", path="classifier.cache"), {"nothing", "conversation", "tenant"}),
        (finding("prompt-leak", path="classifier.cache"), set()),
        (finding("contract-breach", answer="carries_forward"), {"nothing"}),
        (finding("token-growth"), set()),
    ],
)
@pytest.mark.parametrize("level", ["nothing", "conversation", "tenant"])
def test_what_each_level_lets_through(record, broken, level):
    result = audit([*healthy(), record], carries_forward=level)
    assert verdict(result, "carries_forward").status == ("broken" if level in broken else "held")


@pytest.mark.parametrize(
    ("first", "second", "status"), [("a", "a", "held"), ("a", "b", "broken"), (None, None, "broken")]
)
def test_one_instance_for_each_tenant(first, second, status):
    records = [run(instance="i", tenant=first), run(instance="i", tenant=second, reused=True)]
    assert verdict(audit(records, reset="new-instance", carries_forward="tenant"), "reset").status == status


def test_unchecked_state_is_no_evidence():
    assert verdict(audit([*healthy(), run(start="unchecked")]), "carries_forward").status == "no-evidence"


def test_a_broken_answer_says_where_to_look():
    reason = verdict(audit([carried("writer.seen", run="9c07"), carried("writer.seen")]), "carries_forward").reason
    assert reason == "runs that inherited another task's state: 2 (writer.seen), first in run 9c07"


@pytest.mark.parametrize("answer", ["creation", "shared_executors", "reset", "retention", "review"])
def test_a_breach_of_an_earlier_contract_is_mentioned_and_does_not_break_this_one(answer):
    found = verdict(audit([*healthy(), finding("contract-breach", answer=answer, executor="classifier")]), answer)
    assert found.status == "held"
    assert found.reason.endswith("breaches of an earlier contract: 1")


def test_a_task_is_clean_only_if_all_its_runs_are():
    records = [
        run(task="a"),
        carried("x", task="a"),
        run(task="a"),
        run(task="b"),
        run(task="b"),
        run(start="unchecked"),
    ]
    assert audit(records).workflows[0].tasks == Tasks(total=3, clean=1, carried=1, unchecked=1)


@pytest.mark.parametrize("kind", KINDS)
def test_a_note_breaks_nothing_and_is_counted(kind):
    result = audit([*healthy(), finding(kind, severity="note", lowered="same-user")])
    assert (result.status, result.workflows[0].findings, result.workflows[0].notes) == ("held", 0, 1)


@pytest.mark.parametrize("kind", FLOWS)
def test_no_exception_covers_a_critical_flow(kind):
    assert audit([*healthy(), finding(kind, severity="critical", path="classifier.cache")]).status == "broken"


@pytest.mark.parametrize(
    ("record", "status"),
    [
        (run(permitted=("writer.seen",), user="u"), "held"),
        (run(permitted=("writer.seen",), tenant="t"), "broken"),
        (finding("output-leak"), "broken"),
    ],
)
def test_what_may_carry_forward_for_a_user(record, status):
    assert audit([*healthy(), record], carries_forward="user").status == status


@pytest.mark.parametrize(
    ("second", "status"),
    [(("t", "a"), "held"), (("t", "b"), "broken"), (("other", "a"), "broken"), (("t", None), "broken")],
)
def test_one_instance_for_each_user(second, status):
    records = [
        run(instance="i", tenant="t", user="a"),
        run(instance="i", tenant=second[0], user=second[1], reused=True),
    ]
    assert verdict(audit(records, reset="new-instance", carries_forward="user"), "reset").status == status


@pytest.mark.parametrize(
    ("record", "answer", "status"),
    [
        (reset(held=False, unchecked=(OPAQUE,)), "reset", "no-evidence"),
        (reset(held=False, unchecked=(OPAQUE,), left=("writer.seen",)), "reset", "broken"),
        (reset(held=False, unchecked=(OPAQUE,), left=("classifier.cache",)), "reset", "no-evidence"),
        (reset(held=False, unchecked=(Unchecked("opaque", "classifier.cache"),)), "reset", "held"),
        (reset(held=False, unchecked=(Unchecked("framework", "classifier.cache"),)), "reset", "no-evidence"),
        (reset(held=False, unchecked=(OPAQUE,), trigger="replan"), "carries_forward", "no-evidence"),
        (run(unchecked=(Unchecked("long-text"),)), "carries_forward", "no-evidence"),
        (carried("classifier.cache", unchecked=(OPAQUE,)), "carries_forward", "no-evidence"),
        (run(start="unchecked", unchecked=(Unchecked("opaque", "classifier.cache"),)), "carries_forward", "held"),
    ],
)
def test_what_was_not_read_proves_nothing_unless_it_is_waived(record, answer, status):
    result = audit([*healthy(), record])
    assert verdict(result, answer).status == result.status == status


def test_exceptions_are_counted_and_dated():
    everywhere = [{"path": "*.memo", "reason": "r"}, {"path": "old", "reason": "r", "review": "2030-03-19"}]
    result = audit(
        [*healthy(), carried("classifier.cache"), carried("a.memo", workflow="other")], everywhere=everywhere
    )
    assert [(use.workflow, use.path, use.hits, use.unused, use.overdue, use.review) for use in result.exceptions] == [
        ("support", "classifier.cache", 2, False, False, date(2999, 6, 1)),
        (None, "*.memo", 1, False, False, date(2999, 6, 1)),
        (None, "old", 0, True, True, date(2030, 3, 19)),
    ]
    assert verdict(result, "review").status == "broken"


def test_objects_past_their_retention_are_listed_once_with_the_owner():
    ages = [("resp_new", 30), ("conv_old", 31), ("conv_old", 31), ("resp_older", 40)]
    result = audit([*healthy(), *(stored(id, time=NOON - days * DAY) for id, days in ages)])
    assert [(item.id, item.days_over, item.owner, item.existence) for item in result.expired] == [
        ("conv_old", 1, "privacy-team", "unverified"),
        ("resp_older", 10, "privacy-team", "unverified"),
    ]
    assert verdict(result, "retention").status == "no-evidence"


def test_every_expired_object_is_verified_even_past_the_most_that_are_listed(monkeypatch):
    monkeypatch.setattr(audit_module, "MOST_LISTED", 5)
    result = audit(
        [*healthy(), *(stored(f"resp_{number}", time=0) for number in range(600))],
        verify=lambda batch: ["exists" if item.id == "resp_599" else "not-found" for item in batch],
    )
    assert (result.expired[0].id, len(result.expired), result.expired_unlisted) == ("resp_599", 6, 594)
    assert verdict(result, "retention").status == "broken"


def test_memory_does_not_grow_with_the_journal(monkeypatch):
    monkeypatch.setattr(recent, "REMEMBERED", 100)
    monkeypatch.setattr(audit_module, "MOST_LISTED", 100)

    def peak(count):
        tracemalloc.start()
        try:
            audit(record for n in range(count) for record in (carried(f"p{n}"), stored(f"resp_{n}", time=0)))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # Keeping so much as one number for each record would take more than twice this.
    assert (peak(30_000) - peak(10_000)) / 40_000 < 16
