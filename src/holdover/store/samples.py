"""Which seeds of a text are filed, and which are looked up. Their words decide, so that all processes agree."""

from collections.abc import Iterable, Sequence

from xxhash import xxh3_64_intdigest

from holdover.prompts import Piece
from holdover.store.entries import SEEDS, WHOLES
from holdover.text import words
from holdover.text.origins import BLANK
from holdover.text.page import CALLER
from holdover.text.rarity import first_guess
from holdover.text.words import SEED

_WIDTH = 4 * SEED  # bytes
BLANK_ID = BLANK.to_bytes(4)
_OFTEN, _SELDOM = 4, 16  # one seed in so many. Those that are seldom chosen are among those that are often chosen.
_OPENING_WORDS = 64  # of a text, which are sampled often
_FEW_WORDS, _MANY_WORDS = 200, 4_000  # up to the first, every seed is looked up
_RARE_LETTERS = 6
_RESULT_WORDS = 24  # only the start of a tool's result is filed


def whole(ids: bytes, *, result: bool = False) -> bytes:
    return WHOLES.of(ids[: 4 * _RESULT_WORDS] if result else ids)


def filed(ids: bytes, opening: Sequence[bytes]) -> set[bytes]:
    """The keys of a sample of its seeds, and of its first and last. `opening` has the words, if they begin a text."""
    seeds = [ids[at : at + _WIDTH] for at in range(0, len(ids) - _WIDTH + 1, 4)]
    # A template's other seeds lead to whoever used it last.
    chosen = {seeds[max(at - SEED + 1, 0)] for at in words.identifiers(opening, 0)} if seeds else set()
    if BLANK_ID in ids:
        seeds = [seed for seed in seeds if BLANK not in memoryview(seed).cast("I")]
        chosen.intersection_update(seeds)
    dense = _OPENING_WORDS if opening else 0
    chosen.update(seeds[:1], seeds[-1:])
    chosen.update([seed for seed in seeds[:dense] if not xxh3_64_intdigest(seed) % _OFTEN])
    chosen.update([seed for seed in seeds[dense:] if not xxh3_64_intdigest(seed) % _SELDOM])
    return set(map(SEEDS.of, chosen))


def filed_short(said: Sequence[bytes]) -> set[bytes]:
    """A text that is shorter than a seed goes under its rarest word."""
    rare = [word for word in said if len(word) >= _RARE_LETTERS]
    return {SEEDS.of(words.packed([max(rare, key=first_guess)]))} if rare else set()


def asked(lines: list[str], said: list[bytes], ids: bytes, *, thorough: bool) -> dict[bytes, int]:
    """The keys to look up, each with the hash under which the text index knows that seed or word."""
    count = len(said) - SEED + 1
    starts: Iterable[int] = range(count)
    single: Iterable[bytes] = said
    if not thorough and len(said) > _FEW_WORDS:
        rate, ends = _OFTEN if len(said) <= _MANY_WORDS else _SELDOM, words.line_ends("\n".join(lines))
        starts = [at for at in starts if not xxh3_64_intdigest(ids[4 * at : 4 * at + _WIDTH]) % rate]
        starts += [at for at in (0, *ends) if at < count]
        codes = [at for at, word in enumerate(said) if not word.isalpha() and len(word) > 3][:_MANY_WORDS]
        starts += [max(at - SEED + 1, 0) for at in codes]
        single = [said[at] for at in codes]
        single += [word for at, end in zip((0, *ends), ends, strict=False) if end - at < SEED for word in said[at:end]]
    key = SEEDS.of
    found = {key(ids[4 * at : 4 * at + _WIDTH]): hash(tuple(said[at : at + SEED])) for at in starts}
    found.update({key(words.packed([word])): hash(word) for word in set(single) if len(word) >= _RARE_LETTERS})
    return found


def source(piece: Piece) -> bytes:
    """Stands for a provider, a tool or the output, as `Shown.source` does within a process."""
    return WHOLES.of_text(f"{piece.source} {piece.role == CALLER} {piece.form == 'result' and piece.tool}")
