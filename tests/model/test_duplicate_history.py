import pytest
from agent_framework import Agent, FileHistoryProvider, InMemoryHistoryProvider, Message
from offline import OfflineModel
from support.prompts import FIRST, finish, only

import holdover

pytestmark = pytest.mark.filterwarnings("ignore:.*is experimental")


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
