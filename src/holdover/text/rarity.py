"""How unlikely it is that somebody else would say the same words, in bits."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import log2
from struct import pack

from holdover.text.words import UNSPACED

COUNTED_WORDS = 64  # of one text, so that a long one neither costs much nor outweighs the rest
GRAMS = 21_000  # in each of two generations; just under a size at which a dict doubles
_MOST_UNCOUNTED = 1_000  # texts; about what the two hold
# How many sightings it takes for the traffic to count as much as the guess before it.
_TRUST_IN_SPELLING, _TRUST_IN_SHORTER_CONTEXT = 2_000, 4
_NOVELTY = 0.25  # however well known some words are, something new may follow them
_SMALL_TALK = 0.5  # until there is traffic, so much is taken off a match that has none but the commonest words
# Scripts without spaces, set so that a sentence is worth about as much as its English translation.
_THAI, _HIRAGANA, _KATAKANA, _HAN = "\u0e00", "\u3040", "\u30a0", "\u3400"
_CHARACTERS = (_HAN, 6), (_KATAKANA, 4), (_HIRAGANA, 2), (_THAI, 2.5)  # the bits of each, from that one on
_EAST_ASIAN, _SOUTH_EAST_ASIAN = 0.8, 0.55

# The small change of conversation in a few languages. Any other word is judged by its spelling, until traffic knows it.
_COMMON_WORDS = """
a about after again all also am an and any anything are as at be been before but by can could d day did do does don
else find fine for from get go good got great had has have he hello help her here hi him his how i if in is it just know
let like ll m many may me more much my need no not now of ok okay on one or our out please re right s see she should so
some sorry sounds still sure t tell than thank thanks that the their them then there they this time to today too up us
ve very want was we welcome well were what when where which who why will with would yes you your
afternoon bye evening goodbye morning nice question
al ayuda bien buen buenas bueno buenos como con de del día días el en es eso está favor gracias hola la las lo los mi
muchas muy para por pregunta puede que qué quiero se sí su tardes tengo todo un una y
à accord ai aide au avec beaucoup bonjour bonne c ce dans des du est et il j je journée le les merci mon ne oui pas
plaît pour revoir sur très une votre vous
alles auch auf bitte danke dank das dem den der die ein eine einen frage für gut guten habe hallo hilfe ich ihnen ihre
ist ja kann mein meine mir mit morgen nein nicht noch schönen sie tag und vielen war wie zu
ajuda boa bom da dia e em eu muito não o obrigada obrigado olá os pela sim tarde um uma você
aiuto buongiorno che ciao di è grazie mille non per bedankt een het hulp ik niet van voor för hej hjälpen mycket så tack
bardzo dobry dziękuję dzień pomoc za avusta hei kiitos paljon çok eder ederim günler iyi lütfen merhaba misiniz teşekkür
yardım atas banyak bantuannya kasih saya selamat terima asante kwa msaada sana wako bạn cảm chào nhiều ơn rất tôi xin
большое в вам вас всего вы да день доброго добрый за здравствуйте и как мне на не нет пожалуйста помощь с спасибо что
это я
السلام الله المساعدة جزيلا شكرا على عليكم فضلك في لا لك مرحبا من نعم هل وبركاته ورحمة
आप आपका कर क्या धन्यवाद नमस्ते बहुत मदद मेरी मैं सकते है हैं 감사합니다 네 안녕하세요 알겠습니다
你 您 好 的 了 我 是 在 吗 不 有 没 请 问 非 常 感 谢 帮 助 再 见 願
"""  # noqa: RUF001
_COMMON = frozenset(_COMMON_WORDS.encode().split())
_SMALL_CHANGE = _COMMON.union(chr(code).encode() for code in range(ord(_HIRAGANA), ord(_KATAKANA)))  # mostly grammar


def first_guess(word: bytes) -> float:
    """What a word is worth before there is any traffic."""
    if word in _COMMON:
        return 4
    if word.isalpha():
        return min(3 + 1.2 * len(word), 14)
    if word.isdigit() and len(word) == 4 and word.startswith((b"19", b"20")):
        return 4  # a year
    letters = word.decode()
    if word.isascii() or "@" in letters:
        return min(3.3 * len(letters), 64)
    if UNSPACED.match(letters):
        return next(bits for first, bits in _CHARACTERS if letters >= first)
    digits = sum(map(str.isdigit, letters))
    return min(3 + 1.2 * (len(letters) - digits), 14) + min(3.3 * digits, 50)


def _share(word: bytes) -> float:
    """Two characters foretell less than two words do, so their bits overstate how unlikely a text is."""
    if word.isascii() or not UNSPACED.match(letter := word.decode()):
        return 1
    return _EAST_ASIAN if letter >= _HIRAGANA else _SOUTH_EAST_ASIAN


class Rarity:
    """How often tasks have lately said each word, pair and triple."""

    def __init__(self) -> None:
        self._new: Counter[int] = Counter()
        self._old: Counter[int] = Counter()
        self._new_words = self._old_words = 0
        self._uncounted: deque[Sequence[int]] = deque(maxlen=_MOST_UNCOUNTED)  # until a match is to be scored

    def count(self, ids: Sequence[int]) -> None:
        self._uncounted.append(ids[:COUNTED_WORDS])

    def _count(self, ids: Sequence[int]) -> None:
        if len(self._new) > GRAMS:
            self._old, self._old_words = self._new, self._new_words
            self._new, self._new_words = Counter(), 0
        said = list(ids)
        rest = said[1:]
        pairs, triples = zip(said, rest, strict=False), zip(said, rest, said[2:], strict=False)
        self._new.update([*said, *map(hash, pairs), *map(hash, triples)])
        self._new_words += len(said)

    def bits(self, words: Sequence[bytes], ids: Sequence[int], owners: bytes) -> Iterator[float]:
        """The surprisal of each word after the two before it. What their owner has said, `owners`, is left out."""
        with suppress(IndexError):  # the store's thread scores too, and may take the last one
            while self._uncounted:
                self._count(self._uncounted.popleft())
        new, old = self._new.get, self._old.get

        def others(*gram: int) -> int:
            key = hash(gram) if len(gram) > 1 else gram[0]
            count = new(key, 0) + old(key, 0)
            return count and max(count - owners.count(pack(f"{len(gram)}I", *gram)), 0)

        total = max(self._new_words + self._old_words - len(owners) // 4, 0)
        guessed = _TRUST_IN_SPELLING / (total + _TRUST_IN_SPELLING)
        weight = 1 - _SMALL_TALK * guessed if _SMALL_CHANGE.issuperset(words) else 1
        last = before = last_count = last_pair = 0
        for word, this in zip(words, ids, strict=True):
            count = others(this)
            pair = count and last_count and others(last, this)
            triple = pair and last_pair and others(before, last, this)
            chance = (count + _TRUST_IN_SPELLING * 2 ** -first_guess(word)) / (total + _TRUST_IN_SPELLING)
            for followed, context in ((pair, last_count), (triple, last_pair)):
                trust = _TRUST_IN_SHORTER_CONTEXT + context * _NOVELTY
                chance = (followed + trust * chance) / (context + trust)
            yield max(-log2(chance), 0) * weight * _share(word)
            before, last, last_count, last_pair = last, this, count, pair
