"""What a run hands to its caller, whole or in pieces."""

from holdover.events import OutputSent
from holdover.framework import messages
from holdover.framework.watching import Watched, Wiring
from holdover.health import guarded
from holdover.state import code

_SMALL = 64  # characters: a shorter output may be one piece of a longer text


def blocks(wiring: Wiring, name: str) -> bool:
    contract = wiring.engine.settings.contract(name)
    return contract is not None and contract.on_leak == "block"


def sending(watched: Watched, value: object, executor: str | None) -> int:
    """Raises LeakError if the value must not be sent. Returns its size if it is a piece that no model has said."""
    doubt = _check(watched, value, executor)
    watched.enforce()
    return doubt or 0


async def sending_with_store(watched: Watched, value: object, executor: str | None) -> int:
    """As `sending`, but a contract that blocks also hears the shared store first."""
    doubt = _check(watched, value, executor)
    await watched.enforce_with_store()
    return doubt or 0


def stream_ended(watched: Watched) -> int:
    if watched.streaming is not None:
        executor, watched.streaming = watched.streaming, None
        watched.output(OutputSent(executor, [], relayed=watched.relays))
        watched.enforce()
    return 0


@guarded
def _check(watched: Watched, value: object, executor: str | None) -> int:
    texts = messages.said_in(value)
    if watched.said and texts in watched.said:
        watched.said.remove(texts)
        return 0
    size = sum(map(len, texts))
    is_update = code.class_name(type(value)) == "AgentResponseUpdate"
    is_piece = is_update or (type(value) is str and size < _SMALL)
    if size:
        watched.output(OutputSent(executor, texts, is_piece, is_update and watched.relays))
        watched.streaming = (executor or "") if is_piece else None
    if is_piece and watched.run.verdict.blocks and (store := watched.wiring.engine.store) and not watched.relays:
        store.piece(watched.run, executor, "".join(texts))
    return max(size, 1) * is_piece
