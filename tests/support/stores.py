"""Real Redis servers on loopback, and an agent whose prompts a test decides."""

import os
import socket
import subprocess
import time

import redis
from agent_framework import Agent, ContextProvider, HistoryProvider, Message
from offline import OfflineModel
from support.programs import require_program

import holdover

KEY = "a key that was made up for these tests"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


class Redis:
    """STORE_SERVER names another program, such as valkey-server."""

    def __init__(self, folder, *options, **client):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis("127.0.0.1", self.port, **client)
        program = os.environ.get("STORE_SERVER") or require_program("redis-server", "valkey-server")
        self._command = [program, "--bind", "127.0.0.1", "--port", self.port, "--save", "", "--dir", folder, *options]
        self.start()

    def start(self):
        self.process = subprocess.Popen(list(map(str, self._command)), stdout=subprocess.DEVNULL)
        until(self._listens)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.client.close()
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Notes(ContextProvider):
    def __init__(self, text):
        super().__init__("notes")
        self.text = text

    async def before_run(self, *, agent, session, context, state):
        context.extend_instructions(self.source_id, self.text)


class Past(HistoryProvider):
    """The texts are the user's and the model's in turn."""

    def __init__(self, texts):
        super().__init__("past")
        self.texts = texts

    async def get_messages(self, session_id, **kwargs):
        return [Message(("user", "assistant")[at % 2], [text]) for at, text in enumerate(self.texts)]

    async def save_messages(self, session_id, messages, **kwargs):
        pass


async def ask(tenant, text="Hello", *, notes=None, past=None, reply="Noted.", model=None, session=None, **options):
    """One turn of an agent that is built for it."""
    providers = [*([Notes(notes)] if notes else []), *([Past(past)] if past else [])]
    scope = {name: options.pop(name, None) for name in ("user", "conversation")}
    stream, service_id = options.pop("stream", False), options.pop("service_id", None)
    agent = Agent(model or OfflineModel(lambda _: reply), name="desk", context_providers=providers, **options)
    made = agent.create_session(session_id=session)
    made.service_session_id = service_id
    with holdover.scope(tenant=tenant, **scope):
        running = agent.run(text, session=made, stream=stream)
        return await (running.get_final_response() if stream else running)
