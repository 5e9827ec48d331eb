"""What a run may see without its being a leak: all that its task has received or been told."""

from array import array

from holdover.owners import Stamp
from holdover.text import words
from holdover.text.origins import BLANK, Ledger, Origin, Span

_MOST_TEXTS, _MOST_BYTES, _MOST_PIECES = 4_000, 1 << 20, 2_000
_EARLIER_WORDS, _OVERLAP = 20_000, 50


class Own:
    """A run shares this with its nested runs. It lasts only while they do, so the index's limits do not touch it."""

    def __init__(self, stamp: Stamp, ledger: Ledger) -> None:
        self.stamp, self.ledger = stamp, ledger
        self.met_before = bool(ledger.origins)  # this process has served the task already
        self.texts: dict[int, bytes] = {}  # the ids of their words, by hash()
        self.brought: list[Origin] = []  # the latest input
        self.asked: set[int] = set()  # the seeds of its last text
        self.leaked: set[int] = set()  # the seeds of what other tasks' text has reached it
        self._bytes = 0
        self._pieces: list[str] = []

    def add(self, key: int, ids: bytes = b"") -> None:
        texts = self.texts
        self._bytes += len(ids) - len(texts.pop(key, b""))
        texts[key] = ids
        while len(texts) > _MOST_TEXTS or (self._bytes > _MOST_BYTES and len(texts) > 1):
            self._bytes -= len(texts.pop(next(iter(texts))))

    def add_piece(self, text: str) -> None:
        self._pieces.append(text)
        if len(self._pieces) > _MOST_PIECES:
            text = "".join(self._pieces)
            self._pieces = self._pieces[-_OVERLAP:]
            self.add(hash(text), words.packed(words.split(text)))

    def finish(self, text: str) -> None:
        """Drops the pieces of a reply that is now known whole."""
        if self._pieces:
            rest = "".join(self._pieces).replace(text, "")
            self._pieces = [] if rest in text else [rest]

    def just_said(self, piece: str) -> bool:
        return bool(self._pieces) and self._pieces[-1] == piece

    @property
    def is_streaming(self) -> bool:
        return bool(self._pieces)

    def said(self, claims: list[Ledger]) -> bytes:
        """The ids of all its words, and of those that were claimed for it."""
        streamed = words.packed(words.split("".join(self._pieces)))
        earlier = [ledger.said(_EARLIER_WORDS) for ledger in (self.ledger, *claims)]
        return b"".join([*earlier, *self.texts.values(), streamed])

    def whose(self, origin: Origin) -> Stamp | None:
        """The likeliest owner of a text, or None if that is this task."""
        task = self.stamp.task
        if origin.ledger is self.ledger:
            return None
        owners = (origin.owner, *origin.others)
        others = [owner for owner in owners if not origin.is_for(owner, task)]
        if len(others) == len(owners):
            return max(others, key=lambda owner: (task.same_user(owner.task), task.same_tenant(owner.task)))
        # A batch holds the texts of all its tenants. Each is the property of the nested run that it was given to.
        if task.within and all(owner.task.id == task.within for owner in owners if owner not in others):
            return next((each for each in others if each.task.within == task.within and task.crosses(each.task)), None)
        return None

    def shown_at_once(self, span: Span, source: int) -> bool:
        """Notes that a document has words of the input that this run has just brought. True if they are a quotation."""
        origin = span.origin
        if origin not in self.brought or origin.others:
            return False
        if not span.loose_ends:
            origin.echoed_by = source
            return False
        blanks = array("I", [BLANK] * (span.end - span.start)).tobytes()
        origin.ids = origin.ids[: 4 * span.offset] + blanks + origin.ids[4 * span.offset + len(blanks) :]
        return True
