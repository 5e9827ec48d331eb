"""Reads journals as a stream."""

import heapq
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from holdover.contract.recent import Seen
from holdover.errors import HoldoverError
from holdover.outputs.journal import PADDING, rotated
from holdover.outputs.words import counted
from holdover.records import FLOWS, FORMAT_VERSION, Finding, Record

_LONGEST_LINE = 16 * 1024 * 1024
_PROGRESS_LINES = 4096
_MOST_FOREIGN_LINES = 100
_MOST_OPEN = 100
_RECORD_START = b'{"type":"'
_decode: Callable[[bytes], Record] = msgspec.json.Decoder(Record).decode
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class _Version(msgspec.Struct):
    type: str
    v: int


def read_journals(
    paths: Iterable[Path | str],
    *,
    on_notice: Callable[[str], None],
    on_progress: Callable[[int, int], None] | None = None,
) -> Iterator[Record]:
    """The records of the journals and their rotated files. One that is in several journals comes once.

    `on_notice` hears of the lines that were skipped, and `on_progress` of the bytes read and their total.
    """
    seen = Seen()
    try:
        journals = _journals([Path(path) for path in paths], on_notice, on_progress or (lambda done, total: None))
        for first in range(0, len(journals), _MOST_OPEN):
            # Merged by time, the copies of a record come close together, however long the journals are.
            for record in heapq.merge(*journals[first : first + _MOST_OPEN], key=attrgetter("time")):
                if seen.is_new(hash(record)):
                    yield record
    except OSError as error:
        raise HoldoverError(f"cannot read the journal {error.filename or ''}: {error.strerror}") from None


def journal_files(path: Path) -> list[Path]:
    """The files that make up a journal, oldest first; none if there is no such journal."""
    return [*_older(path), *([path] if os.path.exists(path) else [])]


def _older(path: Path) -> list[Path]:
    # A folder that cannot be listed is an error, since rotated files would be missed.
    with suppress(FileNotFoundError, NotADirectoryError):
        return list(rotated(path).values())
    return []


def _journals(
    paths: list[Path], on_notice: Callable[[str], None], on_progress: Callable[[int, int], None]
) -> list[Iterator[Record]]:
    statuses = [os.stat(file) for path in paths for file in journal_files(path) or [path]]
    total = sum({(status.st_dev, status.st_ino): status.st_size for status in statuses}.values())
    done = 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        on_progress(done, max(done, total))

    seen = set()

    def records(path: Path) -> Iterator[Record]:
        for name, file in _opened(path):
            status = os.fstat(file.fileno())
            if (identity := (status.st_dev, status.st_ino)) not in seen:
                seen.add(identity)
                yield from _read(name, file, on_notice, advance)

    older = {file for path in paths for file in _older(path)}
    return [records(path) for path in paths if Path(os.path.realpath(path)) not in older]


def _opened(path: Path) -> Iterator[tuple[Path, BinaryIO]]:
    with ExitStack() as stack:
        # Opened before the others are listed, so that a rotation in the meantime hides nothing.
        live = None
        with suppress(FileNotFoundError):
            live = stack.enter_context(path.open("rb"))
        for name in _older(path):
            with name.open("rb") as file:
                yield name, file
        if live:
            yield path, live


def _read(
    path: Path, file: BinaryIO, on_notice: Callable[[str], None], advance: Callable[[int], None]
) -> Iterator[Record]:
    skipped = first_skipped = foreign = size = 0
    any_record = cut = False
    for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), b""), 1):
        size += len(line)
        if not number % _PROGRESS_LINES:
            advance(size)
            size = 0
        try:
            record = _decode(line)
        except _UNREADABLE:
            if not (bare := line.strip(PADDING)):
                continue
            try:
                record = _decode(bare)
            except _UNREADABLE:
                with suppress(*_UNREADABLE):
                    _require_known(path, msgspec.json.decode(bare, type=_Version).v)
                foreign += not _RECORD_START.startswith(bare[: len(_RECORD_START)])
                if foreign > _MOST_FOREIGN_LINES and not any_record:
                    break
                if line.endswith(b"\n"):
                    skipped += 1
                    first_skipped = first_skipped or number
                else:
                    cut = True
                continue
        if record.v != FORMAT_VERSION:
            _require_known(path, record.v)
            record = _from_format_1(record)
        any_record = True
        yield record
    if not any_record and (foreign or skipped > 1):
        raise HoldoverError(f"{path} is not a holdover journal: expected one JSON record on each line, in UTF-8")
    advance(size)
    if skipped:
        on_notice(f"{path}: skipped {counted(skipped, 'damaged line')}, starting at line {first_skipped}")
    if cut:
        on_notice(f"{path}: skipped the last line, which is cut short (a crash, a full disk or a write in progress)")


def _from_format_1(record: Record) -> Record:
    """Fills in what the older fields imply. They do not say whether carried state was kept or only changed."""
    if isinstance(record, Finding) and record.kind in FLOWS:
        written = record.written and replace(record.written, tokens=record.wasted_tokens)
        return replace(record, evidence="flowed", written=written)
    return record


def _require_known(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise HoldoverError(
            f"{path} has records of format version {version}, and this holdover reads up to {FORMAT_VERSION}: "
            "upgrade holdover"
        )
