"""credential-leak, with the real OpenAI client and a service on 127.0.0.1."""

import msgspec
import pytest
from agent_framework import Agent, AgentMiddleware, MCPStreamableHTTPTool
from agent_framework.openai import OpenAIChatCompletionClient
from support.openai_server import ModelService
from support.prompts import FIRST, SECOND

import holdover

KEY = "made-up-key-of-the-north"


@pytest.fixture
async def client():
    with ModelService() as service:
        async with service.sdk() as sdk:
            yield OpenAIChatCompletionClient(model="m", async_client=sdk)
        service.shutdown()


class OwnKey(AgentMiddleware):
    def __init__(self, put):
        self.put = put

    async def process(self, context, call_next):
        if key := context.function_invocation_kwargs.get("key"):
            self.put(context, key)
        await call_next()


def on_the_client(context, key):
    context.agent.client.client.api_key = key


def in_its_headers(context, key):
    context.agent.client.client._custom_headers = {"Authorization": f"Bearer {key}"}


def on_its_http_client(context, key):
    context.agent.client.client._client.headers["X-Key"] = key


def in_the_options(context, key):
    context.agent.default_options["extra_headers"] = {"Authorization": f"Bearer {key}"}


def for_one_call(context, key):
    context.options = {**(context.options or {}), "extra_headers": {"Authorization": f"Bearer {key}"}}


async def serve(agent, *keys):
    for tenant, text, key in zip(("north", "south"), (FIRST, SECOND), keys, strict=True):
        with holdover.scope(tenant=tenant):
            await agent.run(text, function_invocation_kwargs={"key": key})


def leaks(watch):
    return [(each.path, each.severity) for each in watch.findings if each.kind == "credential-leak"]


@pytest.mark.parametrize(
    ("put", "path"),
    [
        (on_the_client, "proxy.client.api_key"),
        (in_its_headers, "proxy.client._custom_headers"),
        (on_its_http_client, "proxy.client._headers"),
        (in_the_options, "proxy.options.extra_headers"),
    ],
)
async def test_a_key_that_sticks_is_found_and_never_exported(watch, client, caplog, put, path):
    await serve(Agent(client=client, name="proxy", middleware=[OwnKey(put)]), KEY, None)
    assert leaks(watch) == [(path, "critical")]
    ours = [{name: value for name, value in span.attributes.items() if "holdover" in name} for span in watch.spans]
    assert KEY not in f"{msgspec.json.encode(watch.records)}{ours}{caplog.text}"


async def test_a_header_that_sticks_on_an_mcp_tool(watch, client):
    class Connected(MCPStreamableHTTPTool):
        functions = ()

    tool = Connected("crm", "http://127.0.0.1/mcp")
    tool.is_connected = True
    middleware = OwnKey(lambda context, key: setattr(tool, "_static_headers", {"Authorization": f"Bearer {key}"}))
    await serve(Agent(client=client, name="proxy", tools=[tool], middleware=[middleware]), KEY, None)
    assert leaks(watch) == [("proxy.Connected._static_headers", "critical")]


@pytest.mark.parametrize(
    ("put", "second"), [(for_one_call, None), (on_the_client, "made-up-south"), (on_the_client, KEY)]
)
async def test_each_task_with_its_own_key_is_silent(watch, client, put, second):
    await serve(Agent(client=client, name="proxy", middleware=[OwnKey(put)]), KEY, second)
    assert watch.findings == []


async def test_the_programs_own_key_stays_its_own_when_a_task_passes_it_too(watch, client):
    await serve(Agent(client=client, name="proxy"), client.client.api_key, None)
    assert watch.findings == []


async def test_under_block_the_call_is_not_made(start_watching, client):
    watch = start_watching('workflow."agent:proxy".on_leak = "block"')
    with pytest.raises(holdover.LeakError, match="credential-leak") as caught:
        await serve(Agent(client=client, name="proxy", middleware=[OwnKey(on_the_client)]), KEY, None)
    assert (watch.runs[-1].outcome, KEY in repr(caught.value)) == ("blocked", False)


async def test_a_key_that_was_fetched_and_claimed(watch, client):
    agent = Agent(client=client, name="proxy")
    with holdover.scope(tenant="north"):
        holdover.claim({"plan": "gold", "key": KEY})
        client.client.api_key = KEY
    with holdover.scope(tenant="south"):
        await agent.run(SECOND)
    assert leaks(watch) == [("proxy.client.api_key", "critical")]
