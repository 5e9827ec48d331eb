"""Under `on_leak = "block"`: delays the small pieces of a stream until enough has followed to tell whose text it is."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any

from holdover.errors import LeakError
from holdover.framework import borrowed_context

_CHARACTERS_AHEAD = 400
_PATIENCE = 0.25  # seconds for the next piece: the program may be waiting for its caller to react to this one


class HeldBack:
    """`doubt` gives the size of the piece that has just been pulled, or 0 if a model of this task said it."""

    def __init__(self, source: Any, doubt: Callable[[], int]) -> None:
        self._source, self._doubt = source, doubt
        self._held: deque[tuple[object, int]] = deque()
        self._pull: asyncio.Future[tuple[object, int]] | None = None

    def __aiter__(self) -> "HeldBack":
        return self

    async def __anext__(self) -> object:
        if not self._held:
            pull, self._pull = self._pull, None
            self._held.append(await (pull or self._next()))
        held = self._held
        while held[0][1] and held[-1][1] and sum(size for _, size in held) - held[0][1] < _CHARACTERS_AHEAD:
            pull = self._pull = self._pull or borrowed_context.start(self._next)
            try:
                await asyncio.wait([pull], timeout=_PATIENCE)
            except asyncio.CancelledError:
                pull.cancel()
                raise
            if not pull.done() or pull.cancelled():
                held.extend([(held.popleft()[0], 0) for _ in range(len(held))])
            elif isinstance(error := pull.exception(), LeakError):
                held.clear()
                raise error
            elif error:  # its end, or its failure, comes after what it has given
                break
            else:
                held.append(pull.result())
                self._pull = None
        return held.popleft()[0]

    async def _next(self) -> tuple[object, int]:
        return await self._source.__anext__(), self._doubt()

    async def aclose(self) -> None:
        if self._pull and self._pull.cancel():
            await asyncio.wait([self._pull])
        if close := getattr(self._source, "aclose", None) or getattr(self._source, "close", None):
            await close()
