"""The way in: a reader for each run, claims, and the search of state."""

from collections.abc import Iterable, Sequence
from itertools import filterfalse

from holdover.owners import Stamp
from holdover.text import score, words
from holdover.text.origins import Origin
from holdover.text.rarity import first_guess
from holdover.text.reader import Reader
from holdover.text.score import Match
from holdover.text.tables import Tables

_SEARCHED_WORDS = 1_000


class TextIndex:
    """Which task owns which text. If it is `unlimited`, it reads texts of any length in full."""

    def __init__(self, *, unlimited: bool = False) -> None:
        self.tables = Tables(unlimited=unlimited)

    def reader(self, stamp: Stamp, parent: Reader | None = None) -> Reader:
        """A reader for one run. A nested run of the same task gives its `parent`."""
        return Reader(self.tables, stamp, parent)

    def claim(self, texts: Iterable[str], owner: Stamp) -> bool:
        """Files texts as a tenant's or a user's, even if they were public so far. False if they were cut off."""
        tables, allowance = self.tables, self.tables.allowance()
        name = "" if owner.task.tenant or owner.task.user else f"claimed for {owner.task.conversation}"
        ledger = tables.ledger(owner.task, name)
        tables.keep(ledger, name)
        for text in texts:
            if said := words.split(allowance.take(text, words.FILING_FEE), None):
                tables.bring(hash(text), said, words.ids(said), "claim", owner, ledger)
            # An account number is its owner's without the sentence around it.
            for word in filterfalse(bytes.isalpha, said[:_SEARCHED_WORDS]) if len(said) > 1 else ():
                if first_guess(word) >= score.THRESHOLD:
                    tables.bring(hash(word), [word], words.ids([word]), "claim", owner, ledger)
            if allowance.cut:
                return False
        return True

    def in_state(self, texts: Sequence[str], among: Sequence[Stamp] | None = None) -> list[Match]:
        """Which of these runs' tasks, or of all, have data in the texts."""
        tables = self.tables

        def whose(origin: Origin) -> Stamp | None:
            if among is None:
                return origin.owner if origin.kind != "claim" else None
            owners = (origin.owner, *origin.others)
            return next((run for owner in owners for run in among if origin.is_for(owner, run.task)), None)

        scan, spans = tables.scan(tables.allowance().take("\n".join(texts)))
        found = list(score.clues([span for span in spans if whose(span.origin)], scan.words, whose))
        return [match for match, _ in score.matches(score.weighed(found, tables.rarity))]
