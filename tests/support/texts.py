"""Runs and prompts for the text index, with no framework."""

import random

from holdover.owners import Stamp, Task, new_id
from holdover.prompts import INSTRUCTIONS, Piece, Prompt, Reply

SECRET = "I was diagnosed with leukaemia last week and need to pause the mortgage"
OTHER = "Which trains run from the airport to the old town after midnight"
POLICY = "Refunds are paid within fourteen days to the original card, provided the goods come back unused and boxed"
USER, ASSISTANT, DOCUMENT = Piece("user"), Piece("assistant"), Piece("user", "documents")
ASKED, ANSWERED = Piece("user", "history", history=True), Piece("assistant", "history", history=True)

_random = random.Random(1)
_WORDS = ["".join(_random.choices("abcdefghijklmnopqrstuvwxyz", k=_random.randint(3, 8))) for _ in range(20_000)]


def filler(words):
    return " ".join(_random.choices(_WORDS, k=words))


def stamp(tenant=None, **task):
    return Stamp(new_id(), Task(new_id(), tenant, **task), 0)


def prompt_of(*parts):
    """Each part is a text and its piece, or just instructions."""
    texts, pieces = zip(*[(part, INSTRUCTIONS) if type(part) is str else part for part in parts], strict=True)
    return Prompt(list(texts), list(map(hash, texts)), pieces.__getitem__, list, None, None)


class Run:
    def __init__(self, index, said="Hello", tenant=None, **task):
        self.stamp, self.said, self.prompt = stamp(tenant, **task), said, None
        self.reader = index.reader(self.stamp)
        self.reader.received([said])

    def shown(self, *parts, literals=(), nearby=(), held=(), owned=None):
        self.prompt = prompt_of(*parts, (self.said, USER))
        return self.reader.prompt(self.prompt, lambda: literals, held, owned, nearby=lambda: nearby)

    def told(self, text, piece=ASSISTANT, **options):
        self.reader.replied(Reply([text], [piece], None, None, None, None), self.prompt, "writer", **options)
        return self

    def fetched(self, result, owned=None):
        call = new_id()
        self.told(f"{call} lookup", Piece("assistant", form="call", call_id=call, tool="lookup"))
        self.result = f"{call} {result}", Piece("tool", form="result", call_id=call, tool="lookup")
        return self.shown(self.result, owned=lambda piece: owned if piece.form == "result" else None)

    def returns(self, text, literals=()):
        return self.reader.output([text], lambda: literals)

    def streams(self, text, size=1):
        """How much of the text had gone out when a match was found."""
        for at in range(0, len(text), size):
            if self.reader.output([text[at : at + size]], tuple, partial=True):
                return at
        return len(text) if self.reader.output([], tuple) else None


def owners(matches):
    return {match.owner for match in matches}
