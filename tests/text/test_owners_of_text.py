"""Whose a text is: a task's, several tasks', or nobody's."""

import json

import pytest
from support.texts import ASKED, DOCUMENT, OTHER, POLICY, SECRET, Run, filler, owners, stamp

IBAN = "DE89370400440532013000"
PAYSLIP = "Employee {} was paid in May by bank transfer, less the statutory deductions for tax and national insurance"


def test_a_task_may_see_what_it_said_on_an_earlier_turn_whoever_has_said_it_since(index):
    Run(index, SECRET, session="mine").reader.close()
    Run(index, f"Well, {SECRET}", session="theirs")

    assert not Run(index, session="mine").shown(f"Earlier: {SECRET}")


def test_one_session_id_under_two_tenants_is_two_tasks(index):
    first = Run(index, SECRET, "north", session="chat")

    assert owners(Run(index, "Hello", "south", session="chat").shown((SECRET, ASKED))) == {first.stamp}


def test_of_several_owners_the_most_innocent_is_named(index):
    same_user = Run(index, SECRET, "north", user="ann")
    Run(index, SECRET)

    assert owners(Run(index, "Hello", "north", user="ann").shown(SECRET)) == {same_user.stamp}


def test_options_are_no_leak_to_their_run_and_are_not_its_property(index):
    first, second = Run(index, SECRET), Run(index)
    second.reader.received([SECRET, OTHER], indexed=False)

    assert not second.shown(f"Known: {SECRET}")
    assert owners(Run(index).shown(f"{SECRET}. {OTHER}")) == {first.stamp}


def test_a_nested_run_may_see_what_its_parent_received(index):
    Run(index, SECRET)
    parent = Run(index, f"Please note: {SECRET}")
    nested = index.reader(parent.stamp, parent.reader)

    assert not nested.output([SECRET], tuple)


def test_a_batch_s_text_belongs_to_the_tenant_that_it_was_given_to(index):
    batch = Run(index, POLICY)
    batch.reader.received([SECRET, OTHER])
    north = Run(index, SECRET, "north", within=batch.stamp.task.id)

    assert owners(Run(index, OTHER, "south", within=batch.stamp.task.id).shown(POLICY, (SECRET, ASKED))) == {
        north.stamp
    }
    assert not Run(index, SECRET, "west", within=batch.stamp.task.id).shown(POLICY, f"Do this: {SECRET}")


def test_an_echo_of_a_leak_stays_the_first_owner_s(index):
    first, second = Run(index, SECRET), Run(index)
    assert second.shown(SECRET)
    second.told(f"You said {SECRET}")

    assert owners(second.shown(SECRET)) == owners(Run(index).shown(f"You said {SECRET}")) == {first.stamp}


def test_an_unfinished_stream_is_the_run_s_own(index):
    Run(index).told(POLICY)
    run = Run(index)
    for character in POLICY:
        run.reader.streamed(character)

    assert not run.shown(f"Polish this: {POLICY}")
    assert Run(index).shown(f"Polish this: {POLICY}")


def test_a_line_that_a_prompt_held_first_is_public(index):
    Run(index).shown(f"For example: {POLICY}")
    Run(index, POLICY)

    assert not Run(index).shown(f"Another example: {POLICY}\n{filler(40)}")


def test_what_a_reply_quotes_from_its_documents_is_public_and_the_rest_is_not(index):
    first = Run(index)
    first.shown((f"{filler(9)} {POLICY} {filler(9)}", DOCUMENT))
    first.told(f"{POLICY}. {SECRET}")

    assert not Run(index).shown(f"Remember that {POLICY}")
    assert owners(Run(index).shown(SECRET)) == {first.stamp}


def test_a_user_who_quotes_the_instructions_does_not_own_them(index):
    first = Run(index, f"Your site says {POLICY}. {SECRET}")
    first.shown(f"{POLICY} for customer one")

    assert not Run(index).shown(f"{POLICY} for customer two")
    assert owners(Run(index).shown(first.said)) == {first.stamp}


@pytest.mark.parametrize("saves_first", [False, True])
def test_a_listed_question_is_public_but_one_that_is_saved_and_recalled_is_not(index, saves_first):
    Run(index, OTHER).shown((OTHER, DOCUMENT))
    recalled = [("When do you open?", DOCUMENT)] * saves_first

    assert bool(Run(index, "When do you open?").shown((OTHER, DOCUMENT), *recalled)) == saves_first


def test_a_memory_does_not_make_a_text_public_by_showing_it_to_its_owner(index):
    Run(index, SECRET, session="chat").reader.close()
    assert not Run(index, session="chat").shown(f"Remember: {SECRET}")

    assert Run(index).shown(f"Remember: {SECRET}")


def test_constants_are_public_unless_a_script_plays_its_users_with_them(index):
    Run(index, f"Is it true that {POLICY}?")
    Run(index, SECRET).told(f"{OTHER}, asks the station master")

    assert not Run(index).shown(POLICY, nearby=[POLICY])
    assert not Run(index).shown(f"{OTHER}, asks the station master", literals=[f"{OTHER}, asks the station master"])
    assert Run(index).shown(f"{OTHER}, asks the station master", nearby=[f"{OTHER}, asks the station master"])
    assert Run(index).shown(SECRET[:60], nearby=[SECRET])


def test_a_public_agent_s_reply_is_nobody_s(index):
    Run(index).told(POLICY, public=True)

    assert not Run(index).shown(POLICY)


@pytest.mark.parametrize(("private", "leaks"), [(True, True), (None, False), (False, False)])
def test_only_a_private_source_s_result_belongs_to_the_first_to_get_it(index, private, leaks):
    first = Run(index)
    assert not first.fetched(PAYSLIP.format(4471902), private)

    assert not Run(index).fetched(PAYSLIP.format(5530117), private)
    assert owners(Run(index).fetched(PAYSLIP.format(4471902), private)) == ({first.stamp} if leaks else set())


def test_a_result_that_is_replayed_with_its_call_id_is_a_leak(index):
    first = Run(index)
    first.fetched(PAYSLIP.format(4471902))

    assert owners(Run(index).shown(first.result, literals=[PAYSLIP])) == {first.stamp}


@pytest.mark.parametrize(
    ("claimed", "shown"), [(IBAN, IBAN), ("12 Harbour Road, Dundee",) * 2, (f"Pay it into {IBAN} by Friday", IBAN)]
)
def test_a_claim_is_found_in_json_even_if_it_was_public(index, claimed, shown):
    record, owner = json.dumps({"value": shown, "open": True}), stamp("north")
    for _ in range(3):
        assert not Run(index, tenant="south").shown(record)
    assert index.claim(["north", claimed], owner)

    assert not Run(index, tenant="north", user="ann").shown(record)
    assert owners(Run(index, tenant="south").shown(record)) == {owner}


def test_a_claim_for_a_user_is_not_a_colleague_s(index):
    index.claim([IBAN], stamp("north", user="ann"))

    assert [bool(Run(index, tenant="north", user=user).shown(IBAN)) for user in ("ann", "bob")] == [False, True]


def test_a_claimed_record_s_dates_and_common_values_raise_no_alarm(index):
    for tenant in range(10):
        index.claim(["2024-03-15", "overdue", POLICY], stamp(str(tenant)))

    assert not Run(index, tenant="0").shown(f"Today: 2024-03-15. Status: overdue. {POLICY}")


def test_state_is_searched_for_the_given_runs_only(index):
    first, second, third = Run(index, SECRET), Run(index, OTHER), Run(index, POLICY)

    (match,) = index.in_state(["note", f"Known: {SECRET}", OTHER], [first.stamp, third.stamp])

    assert (match.owner, match.origins) == (first.stamp, {hash(SECRET)})
    assert owners(index.in_state([OTHER], [second.stamp])) == {second.stamp}


def test_a_resumed_task_may_see_its_input_whoever_has_said_it_since(index):
    first = Run(index, SECRET)
    first.reader.close()
    Run(index, f"Well, {SECRET}")

    assert not index.reader(first.stamp).output([f"Earlier: {SECRET}"], tuple)


def test_single_words_of_one_owner_do_not_add_up_across_a_document(index):
    for text in ("Manchester", "restaurants", "vegetarian"):
        Run(index, text, session="chat")
        index.claim([text], stamp("north"))

    assert not Run(index).shown("Most of the restaurants in Manchester have a vegetarian menu")


def test_a_reply_that_only_repeats_the_input_adds_nothing_to_it(index):
    first = Run(index, SECRET).told(SECRET.upper())

    assert [(match.owner, match.speaker) for match in Run(index).shown(SECRET.upper())] == [(first.stamp, None)]


def test_a_claim_that_names_only_a_conversation_is_that_conversation_s(index):
    index.claim([IBAN], stamp(conversation="mine"))

    assert [bool(Run(index, conversation=name).shown(IBAN)) for name in ("mine", "theirs")] == [False, True]
