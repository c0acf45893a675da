"""Fitting a headline into a mail's subject. Long Names and ids give way first, so that the sentence keeps its point."""

import re
from collections.abc import Iterator

from vpcmend.model.names import NOUNS
from vpcmend.notices.prose import clip, size

_SERVICE_PREFIX = re.compile(r"\bcom\.amazonaws\.[a-z0-9-]+\.")
_NOUN = re.compile(rf'\b[Tt]he (?:{"|".join(NOUNS.values())}) (?=")')
_PLURAL_NOUN = re.compile(rf'\b[Tt]he (?:{"|".join(NOUNS.values())})s (?=")')
_SAME_NOUN_TWICE = re.compile(rf'\b([Tt]he) ({"|".join(NOUNS.values())}) ("[^"]*") and the \2 (?=")')
_NAME_OR_WORD = re.compile(r'"[^"]*"|[^\s,]+')
_LISTED = r'(?:"[^"]*"|[^\s,"]+\.\.\.[^\s,"]+)'  # a Name that is quoted or has been shortened
_LIST = re.compile(rf"({_LISTED})((?:, {_LISTED})*) and (?:(\d[\d,]*) more|the internet|{_LISTED})")
_ADDRESS = re.compile(r"[0-9a-f.:]+(/\d+)?")
_PARAMETER = re.compile(r"[A-Z][A-Za-z0-9]{,31}")  # AWS's own words, such as PrivateDnsEnabled
_AFTERTHOUGHT = re.compile(r", (?:on|since|still|where|which) [^,]*$")  # The sentence stands without it.
LONGEST, SHORTEST = 70, 13  # characters. No word of a sentence is longer, and it leaves both ends of a Name or an id.


def fit(line: str, limit: int) -> str:
    """Returns the line in at most `limit` bytes."""
    for version in _ever_shorter(clip(line, 1000)):
        if size(version) <= limit:
            return version
    cut = clip(version, limit)
    return f"{cut.rpartition(' ')[0]}..." if " " in cut[limit // 2 :] else cut


def _ever_shorter(line: str) -> Iterator[str]:
    """Yields the line, and then leaves more and more out of it, starting with what is missed least."""
    yield line
    line = _SERVICE_PREFIX.sub("", line)
    yield line
    line = _SAME_NOUN_TWICE.sub(r"\1 \2s \3 and ", line)
    yield line
    for noun in reversed(list(_NOUN.finditer(line))):
        line = line[: noun.start()] + line[noun.end() :]
        yield line
    for sentence in dict.fromkeys((line, _AFTERTHOUGHT.sub("", line))):
        for longest in range(LONGEST, SHORTEST - 1, -1):
            line = _with_words_of(longest, sentence)
            yield line
    line = _PLURAL_NOUN.sub("", line)
    yield line
    yield _LIST.sub(_first_and_count, line)


def _first_and_count(names: re.Match[str]) -> str:
    first, middle, unnamed = names.groups("1")
    return f"{first} and {len(re.findall(_LISTED, middle)) + int(unnamed.replace(',', '')):,} more"


def _with_words_of(longest: int, line: str) -> str:
    """Returns the line with the middle taken out of each longer word. Names tend to differ at their ends."""

    def shorten(match: re.Match[str]) -> str:
        word = match[0]
        if len(word) <= longest or _ADDRESS.fullmatch(word) or _PARAMETER.fullmatch(word):
            return word
        tail = (longest - 3) // 2
        return f"{word[: longest - 3 - tail]}...{word[-tail:]}"

    return _NAME_OR_WORD.sub(shorten, line)
