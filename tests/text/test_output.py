import pytest
from support.texts import OTHER, POLICY, SECRET, Run, filler, owners


def test_another_task_s_reply_is_a_leak_unless_this_task_s_model_said_it_too(index):
    first = Run(index).told(SECRET)

    assert owners(Run(index).returns(SECRET)) == {first.stamp}
    assert not Run(index).told(SECRET).returns(f"Answer: {SECRET}")


def test_an_output_that_echoed_its_own_input_is_a_leak_when_it_is_served_again(index):
    first = Run(index, SECRET)
    assert not first.returns(f"Filed: {SECRET}")

    assert owners(Run(index).returns(f"Filed: {SECRET}")) == {first.stamp}


def test_a_canned_answer_is_public_whoever_repeats_it(index):
    assert Run(index).streams(POLICY) is None
    Run(index, POLICY)

    assert not Run(index).returns(POLICY)
    assert Run(index).streams(POLICY) is None


def test_a_constant_is_public_though_a_model_said_it_first(index):
    Run(index).told(POLICY)

    assert not Run(index).returns(POLICY, literals=[POLICY])


@pytest.mark.parametrize("size", [1, 7])
@pytest.mark.parametrize("before", [0, 300, 320, 1_000])
def test_a_stream_is_stopped_within_the_first_words_of_a_leak(index, size, before):
    secret = f"{SECRET} {OTHER} {POLICY}"
    Run(index, secret)
    opening = f"{filler(before)}\n"

    assert len(opening) < Run(index).streams(opening + secret, size) < len(opening) + 90


@pytest.mark.parametrize("length", range(1_960, 2_010, 4))
def test_a_leak_that_begins_just_before_a_long_stream_is_cut_is_stopped_as_soon(index, length):
    secret = f"{SECRET} {OTHER} {POLICY}"
    Run(index, secret)
    opening = f"{filler(1_000)[:length]}\n"

    assert len(opening) < Run(index).streams(opening + secret, 1) < len(opening) + 90


def test_the_last_word_of_a_stream_is_checked_when_it_ends(index):
    Run(index, "ann@exampleorg")

    assert Run(index).streams("Write to: ann@exampleorg") == len("Write to: ann@exampleorg")


def test_a_reply_that_is_passed_on_as_it_streams_does_not_become_public(index):
    first = Run(index)
    first.reader.streamed(SECRET)
    assert first.streams(SECRET) is None
    first.told(SECRET)

    assert owners(Run(index).returns(SECRET)) == {first.stamp}


@pytest.mark.parametrize("after", [0, 5, 600])
def test_a_leak_is_found_between_pieces_that_the_model_streamed(index, after):
    first, run, found = Run(index, SECRET), Run(index), []
    for text, from_model in ((filler(600), True), (f"\n{SECRET}\n", False), (filler(after), True)):
        for at in range(0, len(text), 3):
            if from_model:
                run.reader.streamed(text[at : at + 3])
            found += run.reader.output([text[at : at + 3]], tuple, partial=True)

    assert owners(found + run.reader.output([], tuple)) == {first.stamp}
