"""How unlikely it is that somebody else would say the same words, in bits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import log2
from struct import pack

from holdover.text.words import UNSPACED

COUNTED_WORDS = 64  # of one text, so that a long one neither costs much nor outweighs the rest
GRAMS = 21_000  # in each of two generations; just under a size at which a dict doubles
# How many sightings it takes for the traffic to count as much as the guess before it.
_TRUST_IN_SPELLING, _TRUST_IN_SHORTER_CONTEXT = 2_000, 4
_NOVELTY = 0.25  # however well known some words are, something new may follow them

# The small change of conversation in a few languages. Any other word is judged by its spelling, until traffic knows it.
_COMMON_WORDS = """
a about after again all also am an and any anything are as at be been before but by can could d day did do does don
else find fine for from get go good got great had has have he hello help her here hi him his how i if in is it just know
let like ll m many may me more much my need no not now of ok okay on one or our out please re right s see she should so
some sorry sounds still sure t tell than thank thanks that the their them then there they this time to today too up us
ve very want was we welcome well were what when where which who why will with would yes you your
al ayuda bien buenas buenos como con de del días el en es está favor gracias hola la las lo los mi muchas muy para por
puede que qué quiero se sí su un una y à au avec beaucoup bonjour ce dans des du est et il je le les merci mon ne oui
pas plaît pour sur une vous auf bitte danke dank das dem den der die ein eine für guten habe hallo hilfe ich ihnen ist
ja kann mein meine mir mit nein nicht sie tag und vielen wie zu bom da dia e em eu muito não o obrigada obrigado olá
os sim um uma você buongiorno che ciao di è grazie mille non per bedankt een het ik niet van
большое в вас вы да день добрый здравствуйте и как мне на не нет пожалуйста с спасибо что это я
"""  # noqa: RUF001
_COMMON = frozenset(_COMMON_WORDS.encode().split())


def first_guess(word: bytes) -> float:
    """What a word is worth before there is any traffic."""
    if word in _COMMON:
        return 4
    if word.isalpha():
        return min(3 + 1.2 * len(word), 14)
    if word.isdigit() and len(word) == 4 and word.startswith((b"19", b"20")):
        return 4  # a year
    if word.isascii():
        return min(3.3 * len(word), 64)
    letters = word.decode()
    if UNSPACED.match(letters):
        return 5 if letters >= "\u3400" else 2  # a Han character says more than a letter or a syllable
    return min(3 + 1.2 * len(letters), 14)


class Rarity:
    """How often tasks have lately said each word, pair and triple."""

    def __init__(self) -> None:
        self._new: Counter[int] = Counter()
        self._old: Counter[int] = Counter()
        self._new_words = self._old_words = 0

    def count(self, ids: Sequence[int]) -> None:
        if len(self._new) > GRAMS:
            self._old, self._old_words = self._new, self._new_words
            self._new, self._new_words = Counter(), 0
        said = list(ids[:COUNTED_WORDS])
        rest = said[1:]
        pairs, triples = zip(said, rest, strict=False), zip(said, rest, said[2:], strict=False)
        self._new.update([*said, *map(hash, pairs), *map(hash, triples)])
        self._new_words += len(said)

    def bits(self, words: Sequence[bytes], ids: Sequence[int], owners: bytes) -> Iterator[float]:
        """The surprisal of each word after the two before it. What their owner has said, `owners`, is left out."""
        new, old = self._new.get, self._old.get

        def others(*gram: int) -> int:
            key = hash(gram) if len(gram) > 1 else gram[0]
            count = new(key, 0) + old(key, 0)
            return count and max(count - owners.count(pack(f"{len(gram)}I", *gram)), 0)

        total = max(self._new_words + self._old_words - len(owners) // 4, 0)
        last = before = last_count = last_pair = 0
        for word, this in zip(words, ids, strict=True):
            count = others(this)
            pair = count and last_count and others(last, this)
            triple = pair and last_pair and others(before, last, this)
            chance = (count + _TRUST_IN_SPELLING * 2 ** -first_guess(word)) / (total + _TRUST_IN_SPELLING)
            for followed, context in ((pair, last_count), (triple, last_pair)):
                trust = _TRUST_IN_SHORTER_CONTEXT + context * _NOVELTY
                chance = (followed + trust * chance) / (context + trust)
            yield max(-log2(chance), 0)
            before, last, last_count, last_pair = last, this, count, pair
