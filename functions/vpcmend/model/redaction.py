"""Finding a VPN's pre-shared keys in text, such as a tag in which someone has noted one, without holding the keys."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

from vpcmend.model.frozen import frozen

V = TypeVar("V", str, str | None)

MASK = "[pre-shared key]"
KEY = re.compile(r"[A-Za-z0-9._]{8,}")  # AWS allows no other characters in a key, and no fewer.
NAMES_A_KEY = re.compile(r"(?<![a-z])psks?(?![a-z])|pre.?shared", re.IGNORECASE)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@frozen
class KnownKeys:
    """Hashes of pre-shared keys, by which the keys can be found in text and masked."""

    digests: tuple[tuple[int, str], ...] = ()  # each key's length and hash

    @classmethod
    def of(cls, keys: Iterable[str]) -> "KnownKeys":
        # The configuration XML has REDACTED in place of a key that is in Secrets Manager.
        digests = {(len(key), _digest(key)) for key in keys if KEY.fullmatch(key) and key != "REDACTED"}
        return cls(tuple(sorted(digests)))

    def __or__(self, other: "KnownKeys") -> "KnownKeys":
        return KnownKeys(tuple(sorted({*self.digests, *other.digests})))

    def mask(self, text: str) -> str:
        return KEY.sub(lambda match: self._mask_word(match[0]), text) if self.digests else text

    def _mask_word(self, word: str) -> str:
        digests = set(self.digests)
        for length in sorted({length for length, _ in digests}, reverse=True):
            parts = {word[start : start + length] for start in range(len(word) - length + 1)}
            for part in parts:
                if (length, _digest(part)) in digests:
                    word = word.replace(part, MASK)
        return word

    def mask_tags(self, tags: Mapping[str, V]) -> dict[str, V]:
        """Returns the tags with the known keys masked in their names and values."""
        masked: dict[str, V] = {}
        for name, value in tags.items():
            if value:
                # A tag whose name says that it holds a key is masked whole, since not every key can be known.
                value = MASK if NAMES_A_KEY.search(name) else self.mask(value)
            masked[self.mask(name)] = value
        return masked


def could_hold_a_key(*texts: str | None) -> bool:
    return any(text and KEY.search(text) for text in texts)


def is_masked(*texts: str | None) -> bool:
    return any(text and MASK in text for text in texts)
