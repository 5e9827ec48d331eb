"""The tables are bounded, and what matters survives traffic."""

import base64
import gc
import itertools
import random
import subprocess
import sys

import pytest
from support.texts import ASKED, DOCUMENT, POLICY, SECRET, Run, filler, owners, stamp

from holdover.text import TextIndex, public, tables, words
from holdover.text.origins import Origin


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(tables, "SAID_BYTES", 200_000)
    monkeypatch.setattr(tables, "LEDGER_BYTES", 20_000)
    monkeypatch.setattr(public, "LINES", 100)
    return TextIndex()


def test_large_inputs_do_not_push_out_short_ones(small):
    Run(small, SECRET)
    for _ in range(30):
        Run(small, filler(2_000))

    assert Run(small).shown(SECRET)


def test_one_task_does_not_push_out_the_others(small):
    Run(small, SECRET)
    batch = Run(small)
    for _ in range(500):
        batch.told(filler(20))

    assert Run(small).shown(SECRET)


def test_many_tasks_push_out_the_oldest_and_leave_nothing_of_them(small):
    def origins():
        gc.collect()
        return sum(type(each) is Origin for each in gc.get_objects())

    before = origins()
    Run(small, SECRET)
    for number in range(1_000):
        run = Run(small, filler(12), session=str(number))
        run.reader.close()

    assert origins() - before < 100
    assert not Run(small).shown(SECRET)
    assert Run(small).shown(run.said)


def test_public_text_that_is_in_use_survives_a_flood_of_documents(small):
    for _ in range(2):
        Run(small).shown(POLICY)
    for _ in range(50):
        Run(small).shown(("\n".join(filler(6) for _ in range(20)), DOCUMENT))
    Run(small, POLICY)

    assert not Run(small).shown(POLICY)


def test_a_sentence_from_a_long_input_is_found_in_a_long_prompt(index):
    said = filler(10_000).split()
    Run(index, " ".join(said))

    for start in range(5_000, 5_010):
        assert Run(index).shown(f"{filler(2_500)}. {' '.join(said[start : start + 13])}.")


def test_a_leak_is_found_wherever_it_turns_up_in_a_long_history(index):
    Run(index, SECRET)
    history = [(filler(8), ASKED) for _ in range(200)]

    def turn(*messages):
        run = Run(index, session="long")
        found = run.shown(*messages)
        run.reader.close()
        return bool(found)

    assert [turn(*history), turn(*history), turn(*history[5:])] == [False] * 3
    assert turn(*history[5:], (SECRET, ASKED))
    assert turn((SECRET, ASKED), *history[6:])


@pytest.mark.parametrize("unlimited", [False, True])
def test_a_very_long_text_is_read_in_full_or_said_to_be_cut(unlimited):
    index, long = TextIndex(unlimited=unlimited), "padding " * (words.MOST_CHARACTERS // 8)
    Run(index, SECRET)

    for _ in range(3):
        run = Run(index, session="chat")
        assert (bool(run.shown((long + SECRET, ASKED))), run.reader.cut) == (unlimited, not unlimited)
    assert index.claim([long + POLICY], stamp("north")) == unlimited


def test_word_ids_are_the_same_in_every_process():
    code = f"from holdover.text.words import packed, split; print(packed(split({SECRET!r})).hex())"

    assert (
        subprocess.check_output([sys.executable, "-c", code], text=True).strip()
        == words.packed(words.split(SECRET)).hex()
    )


@pytest.mark.parametrize("form", ["{}", '{{"image": "{}", "seen": true}}'])
def test_a_file_in_a_data_uri_is_one_word(index, form):
    photo, logo = (f"data:image/png;base64,{base64.b64encode(random.randbytes(500_000)).decode()}" for _ in range(2))
    first = Run(index, form.format(photo))
    second, third = Run(index), Run(index)

    assert not second.shown((form.format(logo), ASKED))
    assert owners(third.shown((form.format(photo), ASKED))) == {first.stamp}
    assert not (first.reader.cut or second.reader.cut or third.reader.cut)


def test_the_text_after_a_data_uri_is_read(index):
    first = Run(index, SECRET)

    assert owners(Run(index).shown(f"![scan](data:image/png;base64,{'QUJD' * 200_000}) {SECRET}")) == {first.stamp}


def test_an_interrupt_at_any_line_leaves_the_tables_usable(monkeypatch):
    monkeypatch.setattr(tables, "SAID_BYTES", 60_000)
    monkeypatch.setattr(tables, "LEDGER_BYTES", 5_000)
    monkeypatch.setattr(public, "_DOCUMENT_SEEDS", 100)
    index, tracer = TextIndex(), sys.gettrace()

    def turn():
        run = Run(index, filler(8), session=filler(1))
        run.shown((filler(8), DOCUMENT))
        run.told(filler(8)).reader.close()

    def interrupted(after):
        lines = itertools.count()

        def trace(frame, event, _):
            if event == "line" and "holdover" in frame.f_globals["__name__"] and next(lines) == after:
                raise TimeoutError
            return trace

        sys.settrace(trace)
        try:
            turn()
        except TimeoutError:
            return True
        finally:
            sys.settrace(tracer)
        return False

    for after in itertools.takewhile(interrupted, itertools.count()):  # noqa: B007
        turn()
    first = Run(index, SECRET)

    assert after > 300
    assert owners(Run(index).shown(SECRET)) == {first.stamp}
