"""Who a run is for, as the program says it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

current: ContextVar[tuple[str | None, str | None]] = ContextVar("holdover.scope", default=(None, None))


@contextmanager
def scope(*, tenant: object = None, conversation: object = None) -> Iterator[None]:
    """Names the tenant and the conversation of the runs that start inside the block.

    Runs of one conversation may share state; runs of different tenants never may. Values are compared
    as text. What is left out comes from an enclosing scope, and then from OpenTelemetry baggage.
    """
    outer = current.get()
    current.set((_text(tenant) or outer[0], _text(conversation) or outer[1]))
    try:
        yield
    finally:
        # Not a token reset: that raises when a generator is closed from another context.
        current.set(outer)


def _text(value: object) -> str | None:
    return None if value is None else str(value)
