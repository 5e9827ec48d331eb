"""Standing between an async generator and its consumer."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from functools import partial
from types import AsyncGeneratorType
from typing import Any

Pull = Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]]


class Pulled(AsyncGenerator[Any, Any]):
    """Passes each pull of a generator through `around`, and tells `closed` if the consumer gives it up.

    It is no generator itself, so the event loop finalizes the one within exactly as it would without holdover.
    """

    def __init__(self, source: Any, around: Pull, closed: Callable[[], object]) -> None:
        self._source, self._around, self._closed = source, around, closed

    async def __anext__(self) -> Any:
        return await self._around(self._source.__anext__)

    async def asend(self, value: Any) -> Any:
        return await self._around(partial(self._source.asend, value))

    async def athrow(self, *error: Any) -> Any:
        return await self._around(partial(self._source.athrow, *error))

    async def aclose(self) -> None:
        try:
            await self._source.aclose()
        finally:
            self._closed()

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # for inspect.isasyncgen
        return AsyncGeneratorType

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_source"), name)
