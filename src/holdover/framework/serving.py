"""The request that a host is serving, for the runs that start while it does."""

import types
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from msgspec import Struct

from holdover.framework.awaiting import in_place_of
from holdover.framework.generators import Pulled
from holdover.scopes import Names


class Request(Struct, eq=False):
    host: str
    names: Names
    authorises: bool = True  # the host tells callers apart by these names, so one with none is a caller as well
    unverified: tuple[str, ...] = ()  # the names that the host takes on its client's word
    single_user: bool = False
    over: bool = False


_current: ContextVar[Request | None] = ContextVar("holdover.request", default=None)
askers: list[Callable[[], Request | None]] = []  # for the hosts that keep the request in a context of their own


def current() -> Request | None:
    """A worker that one request started keeps its context, but serves others once that request is over."""
    request = _current.get()
    if request is None:
        return next(filter(None, (ask() for ask in askers)), None) if askers else None
    return None if request.over else request


def serve(request: Request | None, work: Any) -> Any:
    """Makes a host's coroutine or async generator do its work within the request."""
    if request is not None and type(work) is types.CoroutineType:
        return in_place_of(work, lambda started: _within(request, lambda: started, last=True))
    if request is not None and type(work) is types.AsyncGeneratorType:
        return Pulled(work, partial(_within, request), partial(setattr, request, "over", True))
    return work


async def _within(request: Request, work: Callable[[], Awaitable[Any]], *, last: bool = False) -> Any:
    token = _current.set(request)
    try:
        return await work()
    except BaseException:
        last = True
        raise
    finally:
        request.over |= last
        with suppress(ValueError):  # the collector closes a coroutine in whatever context it is in
            _current.reset(token)
