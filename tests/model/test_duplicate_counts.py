"""The check for duplicates by itself: on prompts that are spelled out, and on very many turns."""

import gc
import tracemalloc

import pytest
from msgspec.structs import replace
from support.prompts import FIRST

from holdover.checks import duplicate_history
from holdover.owners import Task
from holdover.prompts import INPUT, Piece, Prompt, Reply
from holdover.trackers.said import MOST_TEXTS, Transcripts

ANSWER = "The lease can be renewed on the same terms, if you write to the landlord."
PASSAGE = "Handbook: staff may carry over five days of leave, which lapse at the end of March."


def prompt_of(texts, source="table", service_id=None, piece=None):
    """A history that the user opens, and one new message."""
    sources = [source] * (len(texts) - 1) + [INPUT]

    def piece_at(at):
        return Piece(("user", "assistant")[at % 2], sources[at], sources[at] != INPUT)

    return Prompt(texts, list(map(hash, texts)), piece or piece_at, lambda: sources, service_id, hash(texts[-1]))


def check(prompt, said, form="agent", inherited=False):
    return duplicate_history.check(prompt, said, "guide", form=form, inherited=inherited, shown=str.upper)


def answer(said, prompt, text, service_id=None):
    said.replied(Reply([text], [Piece("assistant")], service_id, None, None, None), "guide", prompt)


def after_one_turn(transcripts=None, **names):
    said = (transcripts or Transcripts()).of(Task("first", **names), None)
    said.received([FIRST])
    answer(said, prompt_of([FIRST]), ANSWER)
    return said


DOUBLED = [FIRST, ANSWER, FIRST, ANSWER, "why?"]


@pytest.mark.parametrize(
    ("source", "form", "code"),
    [
        (INPUT, "workflow", "duplicate-merge"),
        (INPUT, "declarative", "duplicate-framework"),
        ("table", "declarative", "duplicate-stored"),
    ],
)
def test_the_framework_is_blamed_for_the_input_that_it_makes(source, form, code):
    evidence = check(prompt_of(DOUBLED, source), after_one_turn(), form)

    assert (evidence.cause.code, evidence.sources) == (code, (source.upper(),) * 2)


def spelled(*parts, service_id=None):
    pieces, texts = zip(*parts, strict=True)
    sources = [piece.source for piece in pieces]
    return Prompt(list(texts), list(map(hash, texts)), pieces.__getitem__, lambda: sources, service_id, hash(texts[-1]))


USER, MODEL, RESULT = Piece("user"), Piece("assistant"), Piece("tool", form="result", with_call=True)
OLD_USER, OLD_MODEL, OLD_RESULT = (replace(each, source="table", history=True) for each in (USER, MODEL, RESULT))
TURN = [(OLD_USER, FIRST), (OLD_MODEL, ANSWER)]
NOTE, SUMMARY = (replace(OLD_USER, role="system"), "Sent from a phone."), f"[Tool results: {PASSAGE}]"
PROMPTS = {
    "a doubled turn with a note and an emptied tool call": ([TURN[0], NOTE, (OLD_MODEL, ""), TURN[1]] * 2, "stored"),
    "a summary that was saved, and is made again": ([TURN[0], (MODEL, SUMMARY), (OLD_MODEL, SUMMARY)], "framework"),
    "summaries that are alike": ([TURN[0], (MODEL, SUMMARY), TURN[1], (MODEL, SUMMARY), (OLD_USER, "ok")], None),
    "the program's preamble to each turn": ([(OLD_USER, PASSAGE), *TURN, (USER, PASSAGE)], None),
    "a tool's result, from a model that reuses call ids": ([(OLD_RESULT, PASSAGE), *TURN[:1], (RESULT, PASSAGE)], None),
    "a tool that reads the chat": ([*TURN, (RESULT, f"{FIRST} {ANSWER}")], None),
}


@pytest.mark.parametrize(("parts", "code"), PROMPTS.values(), ids=PROMPTS)
def test_a_second_turn(parts, code):
    evidence = check(spelled(*parts, (USER, "why?")), after_one_turn())

    assert (evidence and evidence.cause.code) == (code and f"duplicate-{code}")


@pytest.mark.parametrize("echoed", ["conv_1", None])
def test_what_the_service_holds_counts_as_sent(echoed):
    said = Transcripts().of(Task("one"), None)
    said.received([FIRST])
    for question, reply in [(FIRST, ANSWER), ("Go on.", "One."), ("Go on.", "Two.")]:
        answer(said, spelled((USER, question), service_id="conv_1"), reply, echoed)

    assert check(spelled((USER, FIRST), service_id="conv_1"), said) is None
    assert check(spelled(*TURN, (USER, "why?"), service_id="conv_2"), said) is None
    evidence = check(spelled(*TURN, (USER, "why?"), service_id="conv_1"), said)
    assert (evidence.cause.code, evidence.sources) == ("duplicate-service", ("TABLE", "SERVICE"))


def test_tasks_with_no_names_are_apart_and_a_nested_run_is_not():
    transcripts = Transcripts()
    after_one_turn(transcripts)
    outer = transcripts.of(Task("second"), None)

    assert check(prompt_of(DOUBLED), outer) is None
    assert transcripts.of(Task("second"), outer) is outer


def test_copies_in_another_task_s_state_are_left_to_its_own_finding():
    assert check(prompt_of(DOUBLED), after_one_turn(), inherited=True) is None


@pytest.mark.parametrize("name", ["session", "conversation"])
@pytest.mark.parametrize(("tenant", "found"), [("acme", True), ("other", False)])
def test_a_later_turn_has_the_counts_of_its_own_tenant_alone(name, tenant, found):
    transcripts = Transcripts()
    after_one_turn(transcripts, tenant="acme", **{name: "one"})
    said = transcripts.of(Task("second", tenant, **{name: "one"}), None)

    assert bool(check(prompt_of(DOUBLED), said)) == found


def test_a_chat_that_outgrows_its_counts_is_silent():
    said, texts = Transcripts().of(Task("one"), None), []
    for turn in range(3 * MOST_TEXTS):
        texts.append(f"Please read me page {turn % MOST_TEXTS} of the contract.")
        said.received(texts[-1:])
        assert check(prompt_of(texts), said) is None
        answer(said, prompt_of(texts), reply := f"This is what page {turn % MOST_TEXTS} of the contract says.")
        texts.append(reply)


def test_the_next_turn_of_a_long_chat_looks_at_no_message():
    said, texts = Transcripts().of(Task("one"), None), [f"Message {at % 400}" for at in range(1_000)]
    assert check(prompt_of([*texts, "go on"]), said) is None
    answer(said, prompt_of([*texts, "go on"]), ANSWER)

    assert check(prompt_of([*texts, "go on", ANSWER, "go on"], piece=pytest.fail), said) is None


@pytest.mark.parametrize(("tasks", "turns"), [(6_000, 1), (400, 70), (1, 10_000)])
def test_the_tables_are_bounded(tasks, turns):
    tracemalloc.start()
    try:
        transcripts = Transcripts()
        for task in range(tasks):
            said = transcripts.of(Task(str(task)), None)
            for turn in range(turns):
                said.received([f"{task} {turn}?"])
                prompt = prompt_of([f"{task} {turn}?"], service_id=f"resp_{task:024}{turn - 1:024}")
                answer(said, prompt, f"{task} {turn}.", f"resp_{task:024}{turn:024}")
        gc.collect()
        full, _ = tracemalloc.get_traced_memory()
        del transcripts, said
        gc.collect()
        size = full - tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()

    assert 0 < size < (2**20 if tasks == 1 else 4.5 * 2**20)


def test_one_exchange_that_another_process_served_again_later_is_silent():
    said, other = after_one_turn(), ["Is there parking?", "There are two spaces behind the building."]
    said.received(other[:1])
    answer(said, prompt_of([FIRST, ANSWER, other[0]]), other[1])

    assert check(prompt_of([FIRST, ANSWER, *other, FIRST, ANSWER, "why?"]), said) is None
    assert check(prompt_of([FIRST, ANSWER, *other, FIRST, ANSWER, *other, "why?"]), said) is not None
