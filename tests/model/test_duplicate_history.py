import json

import pytest
from agent_framework import (
    Agent,
    ChatResponse,
    Content,
    ContextProvider,
    FileHistoryProvider,
    HistoryProvider,
    InMemoryHistoryProvider,
    Message,
    WorkflowBuilder,
    WorkflowContext,
    chat_middleware,
    executor,
)
from offline import OfflineModel
from support.prompts import FIRST, finish, only

import holdover

pytestmark = pytest.mark.filterwarnings("ignore:.*is experimental")

ANSWER = "The lease can be renewed on the same terms, if you write to the landlord."
PASSAGE = "Handbook: staff may carry over five days of leave, which lapse at the end of March."


async def chat(turns, *providers, reply=None, stream=False):
    model = OfflineModel(reply)
    agent = Agent(client=model, name="guide", context_providers=providers)
    session = agent.create_session()
    for turn in turns:
        await finish(agent, turn, session=session, stream=stream)
    return model.prompts[-1]


@pytest.mark.parametrize("stream", [False, True])
async def test_two_loading_providers_are_both_named_and_the_copies_are_costed(watch, tmp_path, stream):
    providers = InMemoryHistoryProvider("memory"), FileHistoryProvider(tmp_path, source_id="files")
    with holdover.scope(tenant="acme"):
        prompt = await chat([FIRST, "why?"], *providers, stream=stream)

    finding = only(watch, "duplicate-history")
    assert prompt[:2] == prompt[2:4]
    assert (finding.sources, finding.severity, finding.path) == (("memory", "files"), "warning", "guide.prompt")
    assert finding.wasted_tokens == pytest.approx(len("".join(prompt[:2])) / 4, abs=1)
    assert watch.metric("wasted_tokens", kind="duplicate-history") == finding.wasted_tokens


async def test_every_turn_s_finding_has_one_cause(watch, tmp_path):
    await chat([FIRST, "why?", "and then?"], InMemoryHistoryProvider(), FileHistoryProvider(tmp_path))

    second, third = watch.findings
    assert second.cause_id == third.cause_id
    assert second.wasted_tokens < third.wasted_tokens


async def test_a_provider_that_only_saves_is_silent(watch, tmp_path):
    prompt = await chat([FIRST, "why?"], InMemoryHistoryProvider(), FileHistoryProvider(tmp_path, load_messages=False))

    assert prompt.count(FIRST) == 1
    assert watch.findings == []


@pytest.mark.parametrize("keeps_replies", [True, False])
async def test_a_user_and_a_model_that_repeat_themselves_are_silent(watch, keeps_replies):
    history = InMemoryHistoryProvider(store_outputs=keeps_replies)
    prompt = await chat(
        [FIRST] * 3, history, reply=lambda prompt: "Your request, number 5512309, is with our lease team."
    )

    assert prompt.count(FIRST) > 1
    assert watch.findings == []


async def test_a_user_who_pastes_the_reply_back_is_silent(watch):
    reply = "Your request, number 5512309, is with our lease team."
    prompt = await chat([FIRST, reply], reply=lambda prompt: reply if len(prompt) == 1 else "Yes.")

    assert prompt.count(reply) == 2
    assert watch.findings == []


class Appends(InMemoryHistoryProvider):
    async def save_messages(self, session_id, messages, *, state, **kwargs):
        state["messages"] = [*state.get("messages", []), *messages, *messages]


async def test_a_store_that_saves_twice_is_named_as_both_sources(watch):
    await chat([FIRST, "why?"], Appends("store"))

    finding = only(watch, "duplicate-history")
    assert finding.sources == ("store", "store")
    assert "save each message once" in finding.fix


async def test_a_message_with_several_parts_does_not_shift_the_sources(watch):
    parts = Message("user", [FIRST, "and see the attachment"])
    await chat([parts, [Message("user", []), "why?"]], InMemoryHistoryProvider("one"), InMemoryHistoryProvider("two"))

    finding = only(watch, "duplicate-history")
    assert finding.sources == ("one", "two")
    assert finding.detail.startswith("3 repeated")


def causes(watch):
    return {finding.cause_code for finding in watch.findings}


def messages(*texts):
    """A transcript that the user opens."""
    return [Message(("user", "assistant")[at % 2], [text]) for at, text in enumerate(texts)]


class Table(HistoryProvider):
    """A store that keeps only roles and texts, and that other processes write to as well."""

    def __init__(self, source_id="table", rows=(), **settings):
        super().__init__(source_id, **settings)
        self.rows = list(rows)

    async def get_messages(self, session_id, **kwargs):
        return [Message(row.role, [row.text]) for row in self.rows]

    async def save_messages(self, session_id, messages, **kwargs):
        self.rows += messages


class Shows(ContextProvider):
    """Adds the next of these lists of messages to each turn."""

    def __init__(self, *turns):
        super().__init__("shows")
        self.turns = iter(turns)

    async def before_run(self, *, agent, session, context, state):
        context.extend_messages(self, next(self.turns))


@pytest.mark.parametrize(
    ("here", "elsewhere"),
    [
        ((FIRST, ANSWER), (FIRST, "As I said before.")),
        ((FIRST, ANSWER), ("And the garage?", ANSWER)),
        (("yes", "Done.", "no", "Fine."), ("yes", "Fine.")),
        (("thanks", "You're welcome."), ("thanks", "You're welcome.")),
        ((FIRST, ANSWER), ("And the garage?", "The same.", FIRST, ANSWER)),
    ],
)
async def test_a_turn_that_another_process_served_may_say_something_again(watch, here, elsewhere):
    table, replies = Table(), iter([*here[1::2], "Goodbye."])
    agent = Agent(client=OfflineModel(lambda prompt: next(replies)), name="guide", context_providers=[table])
    session = agent.create_session()
    for turn in here[::2]:
        await agent.run(turn, session=session)
    table.rows += messages(*elsewhere)
    await agent.run("thanks", session=session)

    assert watch.findings == []


async def test_what_was_said_before_a_restart_may_be_said_again(watch):
    table = Table(rows=messages(FIRST, ANSWER, FIRST, ANSWER))
    prompt = await chat([FIRST, FIRST, "thanks"], table, reply=lambda prompt: ANSWER)

    assert prompt.count(ANSWER) == 4
    assert watch.findings == []


async def test_two_histories_from_before_a_restart(watch):
    await chat(["why?"], *(Table(name, messages("hello", "Good day.")) for name in ("one", "two", "three")))

    assert causes(watch) == {"duplicate-providers"}
    assert watch.findings[0].detail.startswith("4 repeated")


async def test_two_histories_of_different_chats_may_share_a_stock_reply(watch):
    await chat(["why?"], Table("one", messages("hello", ANSWER)), Table("two", messages("good day", ANSWER)))

    assert watch.findings == []


async def test_a_transcript_sent_into_a_session_from_before_a_restart(watch):
    await chat([messages("hello", "Good day.", "why?")], Table(rows=messages("hello", "Good day.")))

    assert causes(watch) == {"duplicate-input"}


async def test_a_preamble_may_have_been_said_to_another_process(watch):
    table = Table(rows=[Message("user", [PASSAGE]), *messages("hello", "Good day.")])
    await chat([[PASSAGE, "why?"]], table)

    assert watch.findings == []


@pytest.mark.parametrize(("question", "reply"), [(FIRST, ANSWER), ("go on", "Done.")])
async def test_a_cache_may_give_a_reply_again(watch, question, reply):
    @chat_middleware
    async def cache(context, call_next):
        if len(context.messages) == 3:
            context.result = ChatResponse(messages=Message("assistant", [reply]))
        else:
            await call_next()

    model = OfflineModel(lambda prompt: reply)
    agent = Agent(client=model, name="guide", context_providers=[Table()], middleware=[cache])
    session = agent.create_session()
    for turn in [question] * 3:
        await agent.run(turn, session=session)

    assert model.prompts[1:] == [[question, reply, question, reply, question]]
    assert watch.findings == []


async def test_a_reply_that_is_saved_twice(watch):
    class Doubles(Table):
        async def save_messages(self, session_id, messages, **kwargs):
            self.rows += [*messages, messages[-1]]

    await chat([FIRST, "why?"], Doubles())

    assert causes(watch) == {"duplicate-stored"}


async def test_a_short_word_that_opens_the_next_input_too_is_silent(watch):
    await chat(["yes", ["yes", "and the garage"]])

    assert watch.findings == []


async def test_a_provider_may_recall_one_message_that_the_history_has(watch):
    prompt = await chat([FIRST, "why?"], InMemoryHistoryProvider(), Shows([], messages(FIRST)))

    assert prompt.count(FIRST) == 2
    assert watch.findings == []


async def test_an_example_may_match_a_turn_from_before_a_restart(watch):
    await chat(["why?"], Table(rows=messages(FIRST, ANSWER)), Shows(messages(FIRST, ANSWER)))

    assert watch.findings == []


async def test_a_provider_may_give_one_text_twice(watch):
    await chat([FIRST], Shows(messages(PASSAGE, "Noted.", PASSAGE)))

    assert watch.findings == []


@pytest.mark.parametrize("history", [InMemoryHistoryProvider, Table])
async def test_a_passage_that_is_saved_with_each_turn(watch, history):
    await chat([FIRST, "why?", "thanks"], history("kept", store_context_messages=True), Shows(*[messages(PASSAGE)] * 3))

    assert causes(watch) == {"duplicate-context"}
    assert {finding.sources for finding in watch.findings} == {("kept", "shows")}
    assert [finding.wasted_tokens for finding in watch.findings] == [21, 42]


async def in_a_workflow(work):
    @executor(id="desk")
    async def desk(text: str, ctx: WorkflowContext[None, str]) -> None:
        await work(text)

    await WorkflowBuilder(start_executor=desk).build().run(FIRST)


async def test_a_program_may_put_its_task_again(watch):
    model = OfflineModel()
    agent = Agent(client=model, name="guide")

    async def work(text):
        transcript = []
        for turn in (text, text, text, "Which was best?"):
            transcript.append(Message("user", [turn]))
            transcript += (await agent.run(transcript)).messages

    await in_a_workflow(work)

    assert model.prompts[-1].count(FIRST) == 3
    assert watch.findings == []


async def test_a_program_may_pass_a_reply_back_as_the_next_question(watch):
    model = OfflineModel()
    agent = Agent(client=model, name="guide")

    async def work(text):
        session = agent.create_session()
        await agent.run((await agent.run(text, session=session)).text, session=session)

    await in_a_workflow(work)

    assert model.prompts[-1][1] == model.prompts[-1][2]
    assert watch.findings == []


async def test_a_program_s_own_instruction_may_go_to_several_agents_and_then_be_listed(watch):
    order = "Please look into this and report what you find."

    async def work(text):
        log = []
        for name in ("legal", "tax"):
            reply = await Agent(client=OfflineModel(lambda prompt, name=name: name), name=name).run(order)
            log += [order, reply.text]
        await Agent(client=OfflineModel(), name="chair").run(messages(*log, "Sum up."))

    await in_a_workflow(work)

    assert watch.findings == []


async def test_a_named_conversation_does_not_hide_a_merge(watch):
    async def work(text):
        agent = Agent(client=OfflineModel(), name="guide")
        left, right = (await agent.run(text)).text, (await agent.run(text)).text
        await agent.run(messages(text, left, text, right))

    with holdover.scope(conversation="chat"):
        await in_a_workflow(work)

    assert causes(watch) == {"duplicate-merge"}


@pytest.mark.parametrize("paste", ["User: {}\nAssistant: {}\nUser: why?".format, lambda *said: json.dumps(said)])
async def test_a_transcript_that_is_pasted_beside_its_originals(watch, paste):
    answer = f"{ANSWER}\nShall I draft the letter?"
    await chat(["hello", FIRST, paste(FIRST, answer)], reply=lambda prompt: answer if len(prompt) == 3 else "Well.")

    finding = only(watch, "duplicate-history")
    assert (finding.cause_code, finding.sources) == ("duplicate-pasted", ("in_memory", "input"))
    assert finding.detail.startswith("2 repeated")
    assert len(FIRST) / 4 < finding.wasted_tokens < len(FIRST + answer) / 4 + 1


async def test_a_paste_is_found_when_the_reply_took_a_tool_call(watch):
    def look_up() -> str:
        """Reads the manual."""
        return PASSAGE

    replies = iter([Content.from_function_call("call_1", "look_up", arguments="{}"), ANSWER, "Because."])
    agent = Agent(client=OfflineModel(lambda prompt: next(replies)), name="guide", tools=[look_up])
    session = agent.create_session()
    for turn in (FIRST, f"{FIRST} / {ANSWER} / why?"):
        await agent.run(turn, session=session)

    assert causes(watch) == {"duplicate-pasted"}


@pytest.mark.parametrize(
    "said",
    [
        (FIRST, ANSWER, f'You said "{ANSWER}" Are you sure?', "Yes."),
        ("hello", "Hello.", "I said hello and you said Hello.", "Yes."),
    ],
)
async def test_a_user_may_quote_a_reply_or_a_few_words(watch, said):
    await chat(said[::2], reply=lambda prompt: said[len(prompt)])

    assert watch.findings == []


async def test_a_model_may_answer_from_an_entry_that_has_the_user_s_very_question(watch):
    entry = messages(f"Q: {FIRST}\nA: {ANSWER}")
    await chat([FIRST, "why?"], InMemoryHistoryProvider(), Shows(entry, entry), reply=lambda prompt: ANSWER)

    assert watch.findings == []


async def test_a_model_may_quote_the_exchange_of_another(watch):
    async def work(text):
        await Agent(client=OfflineModel(lambda prompt: ANSWER), name="guide").run(text)
        scribe = Agent(client=OfflineModel(), name="scribe")
        await scribe.run(messages(text, ANSWER, "Take the minutes.", f"Asked: {text} Answered: {ANSWER}", "Thanks."))

    await in_a_workflow(work)

    assert watch.findings == []
