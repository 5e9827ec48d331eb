"""Appends records to a JSON Lines file that several processes may share."""

import errno
import io
import json
import os
import re
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from holdover import health
from holdover.errors import ConfigError
from holdover.records import Record

if sys.platform != "win32":
    import fcntl

# What may stand before a record: a byte-order mark from an editor, blanks, or zeros from a power cut.
PADDING = b"\xef\xbb\xbf\x00 \t\r\n"

_LOCK_PATIENCE = 0.25
_encode = msgspec.json.Encoder().encode
# A file lock belongs to the whole process, so threads need their own, shared by all journals.
_writing = threading.RLock()


class Journal:
    """A journal that is renamed to NAME.1, NAME.2 and so on when it is full. Nothing is ever deleted.

    The file is opened for each record. With no descriptor held, it does not matter if the program
    forks or closes every descriptor, or if another process rotates the file.
    """

    def __init__(self, path: Path, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._closed = False
        self._patience = _LOCK_PATIENCE
        try:
            self.path = path.absolute()
            if not self.path.parent.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
            with _writing, self._open() as file:
                head = b""
                if os.fstat(file.fileno()).st_size:
                    file.seek(0)
                    head = file.read(4096).lstrip(PADDING)
            if self.path.is_file():
                self.path = self.path.resolve()  # rotate the file itself, not a link to it
        except (OSError, ValueError) as error:
            health.raise_if_from_signal(error)
            cause = error.strerror if isinstance(error, OSError) else error
            raise ConfigError(f"cannot write the journal {path}: {cause}") from None
        if head[:1] not in (b"", b"{"):
            raise ConfigError(f"cannot write the journal {path}: the file exists and is not a journal")

    def write(self, record: Record) -> None:
        """Appends one record. A failure is counted and logged, never raised."""
        if self._closed:
            return
        line = _line(record)
        try:
            with _writing:
                while not self._append(line):
                    pass
        except OSError as error:
            health.raise_if_from_signal(error)
            health.failed("journal", f"cannot write the journal {self.path}: {error.strerror}")

    def close(self) -> None:
        """Ignores later records. Nothing is buffered, so nothing is lost if this is never called."""
        self._closed = True

    def _open(self) -> io.FileIO:
        return io.FileIO(self.path, "a+", opener=lambda path, flags: os.open(path, flags, 0o600))

    def _append(self, line: bytes) -> bool:
        """False if the file was full, and the line has to go into the next one."""
        with self._open() as file:
            locked = self._lock(file)
            status = os.fstat(file.fileno())
            if status.st_size:
                file.seek(status.st_size - 1)
                if file.read(1) != b"\n":
                    line = b"\n" + line
                if locked and status.st_size + len(line) > self._max_bytes and self._rotate(status):
                    return False
            if file.write(line) != len(line):
                raise OSError(errno.ENOSPC, "there was room for only part of a record")
        return True

    def _lock(self, file: io.FileIO) -> bool:
        """Locks the file until it is closed. An append is safe without the lock; a rotation is not."""
        if sys.platform == "win32":
            return False
        deadline = time.monotonic() + self._patience
        while True:
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                if time.monotonic() >= deadline:
                    self._patience = 0  # the holder may be suspended: do not make every record wait for it
                    return False
                time.sleep(0.0002)
            except OSError as error:
                health.raise_if_from_signal(error)
                health.warn_once(f"the journal {self.path} cannot be locked, so it will not be rotated")
                return False
            else:
                self._patience = _LOCK_PATIENCE
                return True

    def _rotate(self, full: os.stat_result) -> bool:
        try:
            with suppress(FileNotFoundError):
                if os.path.samestat(full, self.path.stat()):  # otherwise another process has just rotated it
                    self.path.rename(f"{self.path}.{max(rotated(self.path), default=0) + 1}")
        except OSError as error:
            health.raise_if_from_signal(error)
            health.failed("journal", f"cannot rotate the journal {self.path}, so it grows: {error.strerror}")
            return False
        return True


def rotated(path: Path) -> dict[int, Path]:
    """A journal's rotated files by number, oldest first."""
    live = Path(os.path.realpath(path))
    name = re.compile(re.escape(live.name) + r"\.([1-9][0-9]*)")
    numbers = sorted(int(match[1]) for entry in os.listdir(live.parent) if (match := name.fullmatch(entry)))
    return {number: Path(f"{live}.{number}") for number in numbers}


def _line(record: Record) -> bytes:
    try:
        return _encode(record) + b"\n"
    except UnicodeEncodeError:  # a file name that is not UTF-8
        text = json.dumps(msgspec.to_builtins(record), ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="replace") + b"\n"


def _renew_lock() -> None:
    global _writing
    _writing = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
