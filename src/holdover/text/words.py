"""Text as words, so that it is recognised after it has been pasted, escaped or reflowed."""

import re
import string
from array import array
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from struct import pack

from xxhash import xxh3_64_hexdigest, xxh32_intdigest

word_id = xxh32_intdigest

SEED = 4  # words in a row by which a text is looked up
MOST_CHARACTERS = 400_000
FILING_FEE = 100
_LONG_LINE = 300
_TEMPLATE_WORDS, _MOST_IDENTIFIERS = 400, 6
_BASE64, _AFTER_BASE64 = ";base64,", " \n\r\t\"'<>)],\\"

_ASCII = bytes(range(128))
_PUNCTUATION = string.punctuation.replace("@", "")  # an address is far rarer than the words in it
_ASCII_WORDS = bytes.maketrans(
    (string.ascii_uppercase + _PUNCTUATION).encode(), (string.ascii_lowercase + " " * len(_PUNCTUATION)).encode()
)
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han have no spaces, so each character counts as a word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
UNSPACED = re.compile(f"[{_UNSPACED}]")
# Arabic, Persian, Devanagari, Bengali and full-width digits
_DIGITS = {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966, 0x9E6, 0xFF10) for digit in range(10)}
# The quotes, stops and commas of Spanish, Greek, Armenian, Arabic, Indic scripts, Ethiopic and East Asia
_STOPS = (
    "\xa1\xab\xbb\xbf\u037e\u0589\u060c\u061b\u061f\u06d4\u0964\u0965\u1362-\u1368\u2018-\u201f"
    "\u3001-\u3011\uff01-\uff0f\uff1a-\uff1f\uff5b-\uff64"
)
_FREQUENT_STOPS = tuple("\u060c\u3001\u3002\uff01\uff0c\uff1f")
# With emoji, which JSON spells as surrogates
_SYMBOLS = "\xa0-\xbf\u2000-\u206f\u20a0-\u20cf\u2190-\u2bff\u3000-\u303f\ufe0f\uff20\U0001f000-\U0001faff\ud800-\udfff"
_UNUSUAL = re.compile(
    f"[{_UNSPACED}{_SYMBOLS}{_STOPS}{''.join(_DIGITS)}]"  # `re` finds one class much faster than alternatives
    f"(?:(?<=[{_UNSPACED}])([{_UNSPACED} ]*)|(?<=[{_SYMBOLS}])[{_SYMBOLS}]*|)"
)
_PAUSE = re.compile(rf"""[.,:!?"'()\[\]<>|=*{_STOPS}]|; | - """)
_NUMBER = re.compile(rb"\d{4}")
_MEDIA_TYPE = re.compile(r"data:[\w/+.;=-]*$")
_ENTITY = re.compile("&(?:amp|lt|gt|quot|apos|#34|#39|#x27);")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt]|\\{0,6}(?=\\[unrt]))")


def split(text: str, most: int | None = MOST_CHARACTERS) -> list[bytes]:
    """The words in its first `most` characters, without case or punctuation."""
    return _normalised(text[:most]).split()


def line_ends(text: str) -> list[int]:
    """How many words there are up to the end of each line."""
    return list(accumulate(map(len, map(bytes.split, _normalised(text).split(b"\n")))))


def _normalised(text: str) -> bytes:
    if "\\" in text:  # as it is after json.dumps or repr
        text = _ESCAPE.sub(_unescaped, text)
    if "&" in text:
        text = _ENTITY.sub(" ", text)
    if not text.isascii():
        odd = text.encode(errors="surrogatepass").translate(None, _ASCII)
        if len(odd) * 8 < len(text) and len(few := set(odd.decode(errors="surrogatepass"))) < 32:
            for character in few:  # some accents and curly quotes: far quicker than going through it all
                text = text.replace(character, _plain_character(character))
        else:
            text = _plain(text)
    return text.encode(errors="ignore").translate(_ASCII_WORDS)


def _unescaped(match: re.Match[str]) -> str:
    if match[1]:
        return chr(max(int(match[1], 16), ord(" ")))
    return "" if match[0].endswith("\\") else " "  # text that was serialised twice has more backslashes


def _plain(text: str) -> str:
    for stop in _FREQUENT_STOPS:  # spares a call for each of them
        text = text.replace(stop, " ")
    return _UNUSUAL.sub(_usual, text.casefold())


_plain_character = lru_cache(1_000)(_plain)


def _usual(match: re.Match[str]) -> str:
    return match[0].replace("", " ") if match.lastindex else _DIGITS.get(match[0], " ")


def lines(text: str) -> list[str]:
    """Its lines, apart from their labels, also where JSON has escaped the breaks. A long one goes by the sentence."""
    if "\\" in text:
        text = text.replace("\\n", "\n")
    found = (text.replace(": ", "\n") if ":" in text else text).split("\n")
    if len(text) > _LONG_LINE and ". " in text and max(map(len, found)) > _LONG_LINE:
        found = [part for line in found for part in (line.split(". ") if len(line) > _LONG_LINE else (line,))]
    return found


def pauses(line: str) -> set[int]:
    """After how many of its words a line begins, ends or has punctuation."""
    return {0, *accumulate(len(split(clause, None)) for clause in _PAUSE.split(line))}


def identifiers(words: Sequence[bytes], first: int) -> list[int]:
    """Where its first few numbers, codes and addresses are, from the word at `first` on."""
    some = enumerate(words[first:_TEMPLATE_WORDS], first)
    codes = [at for at, word in some if not word.isalpha() and len(word) > 3 and (word[0] < 128 or word[-1] < 128)]
    # Korean joins its endings to a number, and Arabic its prefixes.
    return [at for at in codes if words[at].isascii() or _NUMBER.search(words[at])][:_MOST_IDENTIFIERS]


def ids(words: Sequence[bytes]) -> "array[int]":
    """A number for each word, which is the same in every process."""
    return array("I", packed(words))


def packed(words: Sequence[bytes]) -> bytes:
    """Their ids in four bytes each, so that `in` finds one text in another."""
    return pack(f"{len(words)}I", *map(word_id, words))


def seeds(words: Sequence[bytes], step: int = 1) -> Iterator[tuple[bytes, ...]]:
    """Four words in a row, from every `step`th word. Tables hash them in whichever way suits them."""
    return zip(words[::step], words[1::step], words[2::step], words[3::step], strict=False)


def _without_files(text: str) -> str:
    """Puts one word, its digest, in place of each data: URI that spells out a file."""
    kept, *parts = text.split(_BASE64)
    done: list[str] = []
    for part in parts:
        end = len(part)
        for mark in _AFTER_BASE64:  # a regular expression would take ten times as long
            end = found if (found := part.find(mark, 0, end)) >= 0 else end
        if end > _LONG_LINE and (file := part[:end]).isascii():
            done += kept[:-100], _MEDIA_TYPE.sub("", kept[-100:])
            kept = f" {xxh3_64_hexdigest(file.encode())}{part[end:]}"
        else:
            done += kept, _BASE64
            kept = part
    return "".join([*done, kept])


class Allowance:
    """How many more bytes of text one call may read, so that it does not stall the program."""

    __slots__ = ("cut", "left")

    def __init__(self, *, unlimited: bool) -> None:
        self.left = 1 << 62 if unlimited else MOST_CHARACTERS
        self.cut = False

    def take(self, text: str, fee: int = 0) -> str:
        """As much of the text as is still allowed. The `fee` is for work that even a short text needs."""
        if len(text) > _LONG_LINE and ";" in text:
            text = _without_files(text)
        self.left = max(self.left - fee, 0)
        size = len(text) if text.isascii() else len(text[: self.left + 1].encode(errors="replace"))
        if size > self.left:
            text, self.cut = text[: self.left].encode(errors="replace")[: self.left].decode(errors="ignore"), True
        self.left = max(self.left - size, 0)
        return text
