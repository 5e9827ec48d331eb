"""Text as words, so that it is recognised after it has been pasted, escaped or reflowed."""

import re
import string
from array import array
from collections.abc import Iterator, Sequence

from xxhash import xxh32_intdigest

word_id = xxh32_intdigest

SEED = 4  # words in a row by which a text is looked up
MOST_CHARACTERS = 400_000
_LONG_LINE = 300

_ASCII_WORDS = bytes.maketrans(
    (string.ascii_uppercase + string.punctuation).encode(),
    (string.ascii_lowercase + " " * len(string.punctuation)).encode(),
)
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han have no spaces, so each character counts as a word.
UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]+")
_EMOJI = "\U0001f000-\U0001faff\ud800-\udfff"  # JSON spells them as surrogates
_OTHER_PUNCTUATION = re.compile(f"[\u00a0-\u00bf\u2000-\u206f\u3000-\u303f\uff00-\uff0f\uff1a-\uff20{_EMOJI}]")
_ENTITY = re.compile("&(?:amp|lt|gt|quot|apos|#34|#39|#x27);")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt]|\\{0,6}(?=\\[unrt]))")


def split(text: str, most: int | None = MOST_CHARACTERS) -> list[bytes]:
    """The words in its first `most` characters, without case or punctuation."""
    text = text[:most]
    if "\\" in text:  # as it is after json.dumps or repr
        text = _ESCAPE.sub(_unescaped, text)
    if "&" in text:
        text = _ENTITY.sub(" ", text)
    if not text.isascii():
        text = UNSPACED.sub(_spaced, _OTHER_PUNCTUATION.sub(" ", text.casefold()))
    return text.encode(errors="ignore").translate(_ASCII_WORDS).split()


def _unescaped(match: re.Match[str]) -> str:
    if match[1]:
        return chr(int(match[1], 16))
    return "" if match[0].endswith("\\") else " "  # text that was serialised twice has more backslashes


def _spaced(match: re.Match[str]) -> str:
    return f" {' '.join(match[0])} "


def lines(text: str) -> list[str]:
    """Its lines, also where JSON has escaped the breaks. A long line is taken by the sentence."""
    found = text.replace("\\n", "\n").split("\n") if "\\" in text else text.split("\n")
    if len(text) > _LONG_LINE:
        found = [part for line in found for part in (line.split(". ") if len(line) > _LONG_LINE else (line,))]
    return found


def ids(words: Sequence[bytes]) -> "array[int]":
    """A number for each word, which is the same in every process."""
    return array("I", list(map(word_id, words)))


def seeds(words: Sequence[bytes], step: int = 1) -> Iterator[tuple[bytes, ...]]:
    """Four words in a row, from every `step`th word. Tables hash them in whichever way suits them."""
    return zip(words[::step], words[1::step], words[2::step], words[3::step], strict=False)


class Allowance:
    """How much more text one call may read, so that it does not stall the program."""

    __slots__ = ("cut", "left")

    def __init__(self, *, unlimited: bool) -> None:
        self.left = 1 << 62 if unlimited else MOST_CHARACTERS
        self.cut = False

    def take(self, text: str) -> str:
        """As much of the text as is still allowed."""
        if len(text) > self.left:
            text, self.cut = text[: self.left], True
        self.left -= len(text)
        return text
