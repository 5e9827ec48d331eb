"""A chat client that the program calls with no agent around it."""

import pytest
from agent_framework import Agent, Content, Message
from offline import OfflineModel
from support.flows import FIRST, SECOND

import holdover

streamed_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


async def say(model, history, text, stream=False, **options):
    history.append(Message("user", [text]))
    result = model.get_response(list(history), stream=stream, options=options)
    history += (await (result.get_final_response() if stream else result)).messages


async def test_with_nobody_named_it_is_not_watched(watch):
    await say(OfflineModel(), [], FIRST)
    assert watch.runs == []


@streamed_or_not
@pytest.mark.parametrize(
    ("first", "second", "severity"),
    [
        ({"tenant": "a"}, {"tenant": "a"}, None),
        ({"user": "u"}, {"user": "u"}, None),
        ({"conversation": "1"}, {"conversation": "1"}, None),
        ({"tenant": "a"}, {"tenant": "b"}, "critical"),
        ({"tenant": "a", "user": "u"}, {"tenant": "a", "user": "v"}, "critical"),
        ({"tenant": "a", "conversation": "1"}, {"tenant": "a", "conversation": "2"}, "warning"),
    ],
)
async def test_one_list_of_messages(watch, first, second, severity, stream):
    model, history = OfflineModel(), [Message("system", ["You answer questions for the customers of a removals firm."])]
    for names, text in ((first, FIRST), (second, SECOND)):
        with holdover.scope(**names):
            await say(model, history, text, stream)
    assert [(run.workflow, run.outcome, run.start) for run in watch.runs] == [
        ("agent:OfflineModel", "completed", "clean")
    ] * 2
    assert [(each.kind, each.severity) for each in watch.findings] == [("prompt-leak", severity)] * bool(severity)
    assert all("called with at tests/hosts/test_direct_calls.py:" in each.cause for each in watch.findings)


async def test_a_title_for_the_callers_own_chat(watch):
    model = OfflineModel()
    with holdover.scope(tenant="a"):
        reply = await Agent(client=model).run(FIRST)
        await say(model, [Message("user", [FIRST]), *reply.messages], "Give this chat a title")
    assert (len(watch.runs), watch.findings) == (2, [])


async def test_a_call_of_a_tool(watch):
    def hours() -> str:
        return "The office is open from nine in the morning to five in the evening on every weekday."

    call = Content.from_function_call(call_id="call_1", name="hours", arguments={})
    model = OfflineModel(lambda prompt: call if len(prompt) == 1 else prompt[-1])
    for tenant, text in (("a", FIRST), ("b", SECOND)):
        with holdover.scope(tenant=tenant):
            await say(model, [], text, tools=[hours])
    assert (sum(run.model_calls for run in watch.runs), watch.findings) == (4, [])


async def test_blocking(start_watching):
    start_watching('[workflow."agent:OfflineModel"]\non_leak = "block"')
    model, history = OfflineModel(), []
    with holdover.scope(tenant="a"):
        await say(model, history, FIRST)
    with holdover.scope(tenant="b"), pytest.raises(holdover.LeakError):
        await say(model, history, SECOND)
    assert len(model.prompts) == 1
