"""Keyed digests: the only form in which anything made from a user's data leaves the process."""

import os
import re
from functools import lru_cache
from hashlib import blake2b

_UUID = re.compile(r"#{8}-?#{4}-?#{4}-?#{4}-?#{12}".replace("#", "[0-9a-fA-F]"))
_SERVICE_ID = re.compile(r"(?:resp|conv|thread)_([0-9a-f]{1,128})")
_ADDRESS = re.compile(r"\b((?:rediss?|valkeys?|unix):/*)(?=.*[@?]).*", re.IGNORECASE)
_HASH_LENGTHS = (32, 40, 56, 64, 96, 128)  # a hash of an address can be matched to a guess
KEY_LENGTH = len(os.environ.get("HOLDOVER_KEY", "").strip())
_key = blake2b(os.fsencode(os.environ.get("HOLDOVER_KEY", "")) or os.urandom(32), digest_size=32).digest()
_keyed = blake2b(key=_key, digest_size=8)


def digest(value: str) -> str:
    """Sixteen hex digits that cannot be matched to a guess without the key."""
    hasher = _keyed.copy()
    hasher.update(value.encode(errors="surrogatepass"))
    return hasher.hexdigest()


def secret(purpose: str) -> bytes:
    """A key for one purpose, from which the key itself cannot be worked out."""
    return blake2b(purpose.encode(), key=_key, digest_size=32).digest()


def without_passwords(text: str) -> str:
    """The text, cut off where a store's address begins, if that may hold a password."""
    return _ADDRESS.sub(r"\1***", text)


KEY_ID = digest("which key")[:8]  # tells keys apart, and says nothing of them


def looks_service_issued(value: str) -> bool:
    """Whether an id that no response was seen to issue has the form of one, with no room for words."""
    match = _SERVICE_ID.fullmatch(value)
    return match is not None and len(match[1]) not in _HASH_LENGTHS


@lru_cache(maxsize=1024)
def without_uuids(name: str) -> str:
    """The name with generated ids taken out, so that it is the same on every build."""
    return _UUID.sub("*", name)
