"""Asks the model service whether it still has a conversation or a response. It only ever sends GET."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from operator import attrgetter
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from holdover.contract.audit import Verifier
from holdover.contract.results import Existence
from holdover.errors import HoldoverError
from holdover.records import ServiceObject

if TYPE_CHECKING:
    from openai import OpenAI

_AT_ONCE = 8
_TIMEOUT = 20
# Each kind's prefix, and the part of the client that asks. "Not found" for another form of id would prove nothing.
_KINDS = {
    "conversation": ("conv_", "conversations"),
    "response": ("resp_", "responses"),
    "completion": ("chatcmpl-", "chat.completions"),
}
_ID = re.compile(r"[\w-]+", re.ASCII)


@contextmanager
def openai_verifier(on_notice: Callable[[str], None]) -> Iterator[Verifier]:
    """Uses the openai package's own settings: OPENAI_API_KEY, OPENAI_BASE_URL and the rest."""
    try:
        import openai
    except ImportError:
        raise HoldoverError("--verify needs the openai package: pip install openai") from None
    try:
        client = openai.OpenAI(timeout=_TIMEOUT)
    except openai.OpenAIError:
        raise HoldoverError("--verify needs a key for the model service: set OPENAI_API_KEY") from None
    with client, ThreadPoolExecutor(_AT_ONCE) as pool:

        def verify(objects: Sequence[ServiceObject]) -> list[Existence]:
            return list(pool.map(lambda stored: _ask(client, stored, on_notice), objects))

        yield verify


def _ask(client: "OpenAI", stored: ServiceObject, on_notice: Callable[[str], None]) -> Existence:
    import openai

    prefix, resource = _KINDS.get(stored.object, ("", ""))
    host = client.base_url.host
    if stored.digested or not (prefix and stored.id.startswith(prefix) and _ID.fullmatch(stored.id)):
        on_notice("--verify can ask only about ids that start with conv_, resp_ or chatcmpl-, and not a remote agent's")
        return "unverified"
    # The key goes only where the user points it, never to an address that a journal holds.
    if stored.service and _address(stored.service) != _address(str(client.base_url)):
        on_notice(f"--verify did not ask {host} about what {stored.service} issued; set OPENAI_BASE_URL to that")
        return "unverified"
    try:
        # Streaming leaves the body unread: it holds users' text, and the status says enough.
        with attrgetter(resource)(client).with_streaming_response.retrieve(stored.id) as response:
            if "json" in response.headers.get("content-type", ""):
                return "exists"
        on_notice(f"--verify: {host} does not answer in JSON; check OPENAI_BASE_URL")
    except openai.AuthenticationError:
        raise HoldoverError(f"--verify: {host} refused the key (HTTP 401); check OPENAI_API_KEY") from None
    except openai.APIConnectionError:
        raise HoldoverError(f"--verify: no answer from {host}; check the network and OPENAI_BASE_URL") from None
    except openai.APIStatusError as error:
        if error.status_code == 404 and _is_about(stored.id, error.body):
            if not stored.service:
                on_notice(f"--verify: some records do not name their service; make sure that it was {host}")
            return "not-found"
        hint = "; check OPENAI_BASE_URL" if error.status_code == 404 else ""
        on_notice(f"--verify: {host} answered HTTP {error.status_code}, so some objects are unverified{hint}")
    return "unverified"


def _address(url: str) -> object:
    try:
        parts = urlsplit(url)
        return parts.hostname, parts.port or {"http": 80, "https": 443}.get(parts.scheme), parts.path.rstrip("/")
    except ValueError:
        return None


def _is_about(id: str, body: object) -> bool:
    """A wrong path is a 404 as well. It names no id, or only as a part of the URL."""
    message = str(body.get("message")) if isinstance(body, dict) else ""
    return id in message and f"/{id}" not in message
