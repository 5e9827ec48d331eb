"""Who a run is for, as the program says it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import NamedTuple


class Names(NamedTuple):
    tenant: str | None = None
    user: str | None = None
    conversation: str | None = None


_NOBODY = Names()
current: ContextVar[Names] = ContextVar("holdover.scope", default=_NOBODY)


@contextmanager
def scope(*, tenant: object = None, user: object = None, conversation: object = None) -> Iterator[None]:
    """Names the tenant, the user and the conversation of the runs that start inside the block.

    Runs of one conversation may share state; runs of different tenants or users never may. Values are
    compared as text. What is left out comes from an enclosing scope, and then from OpenTelemetry baggage.
    """
    outer = current.get()
    token = current.set(
        Names(*(as_name(given) or around for given, around in zip((tenant, user, conversation), outer, strict=True)))
    )
    try:
        yield
    finally:
        with suppress(ValueError):  # the collector is closing a generator, in the context of some other request
            current.reset(token)


def as_name(value: object) -> str | None:
    return None if value is None else str(value) or None
