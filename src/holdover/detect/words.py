"""Text as hashes of overlapping word windows, so that it is recognised after it has been pasted or reflowed."""

import re
import string

WINDOW = 5
MOST_CHARACTERS = 400_000  # of one text; the rest is matched only as part of the whole

_ASCII_WORDS = bytes.maketrans(
    (string.ascii_uppercase + string.punctuation).encode(),
    (string.ascii_lowercase + " " * len(string.punctuation)).encode(),
)
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han have no spaces, so each character counts as a word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_EMOJI = "\U0001f000-\U0001faff\ud800-\udfff"  # JSON spells them as surrogates
_OTHER_PUNCTUATION = re.compile(f"[\u00a0-\u00bf\u2000-\u206f\u3000-\u303f\uff00-\uff0f\uff1a-\uff20{_EMOJI}]")
_ENTITY = re.compile("&(?:amp|lt|gt|quot|apos|#34|#39|#x27);")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]|\\{1,7}(?=\\[unrt])")
_IDENTIFIER = re.compile(r"\d(?:\d{4}|(?<=[A-Za-z]{2}\d)\d{2}|\d{2}[A-Za-z]{2})|@(?<=\w@)\w")


def split(text: str) -> list[bytes]:
    """Its words, without case or punctuation."""
    text = text[:MOST_CHARACTERS]
    if "\\" in text:  # as it is after json.dumps or repr
        text = _ESCAPE.sub(_unescaped, text)
    if "&" in text:
        text = _ENTITY.sub(" ", text)
    if not text.isascii():
        text = _UNSPACED_CHARACTER.sub(r" \g<0> ", _OTHER_PUNCTUATION.sub(" ", text.casefold()))
    return text.encode(errors="ignore").translate(_ASCII_WORDS).split()


def _unescaped(match: re.Match[str]) -> str:
    if match[1]:
        return chr(int(match[1], 16))
    return "" if match[0].endswith("\\") else " "  # text that was serialised twice has more backslashes


def windows_of(said: list[bytes]) -> list[int]:
    return list(map(hash, zip(said, said[1:], said[2:], said[3:], said[4:], strict=False)))


def windows(text: str) -> list[int]:
    return windows_of(split(text))


def tokens_per_word(text: str) -> int:
    return 1 if text.isascii() or not _UNSPACED_CHARACTER.search(text) else 2


def has_identifier(text: str) -> bool:
    """Whether it holds an order number, an address or the like, which two people do not say by chance."""
    return _IDENTIFIER.search(text, 0, 2_000) is not None


def is_substantial(text: str) -> bool:
    """Whether meeting this very text again says anything. "yes" and "Thank you" do not."""
    if len(text) >= 24:
        return True
    return (len(text) >= 12 and text.count(" ") >= 2) or (
        len(text) >= 6 and (has_identifier(text) or tokens_per_word(text) > 1)
    )


def within(text: str, known: set[int]) -> bool:
    """Whether this text, or a stretch of it, is among the known hashes."""
    return is_substantial(text) and (hash(text) in known or not known.isdisjoint(windows(text)))
