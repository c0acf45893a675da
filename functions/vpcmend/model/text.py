"""Escaping text that other people wrote, and the wording that messages share."""

import shlex
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta


def plain(text: str) -> str:
    """Returns the text as one line, with newlines, terminal escapes and direction marks spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def quoted(text: str | None) -> str:
    return "(none)" if text is None else f'"{plain(text)}"'


def command(*words: str) -> str:
    """Joins words into a shell command, quoted so that each stays one word."""
    return " ".join(shlex.quote(word) if word.isprintable() else _ansi_quoted(word) for word in words)


def _ansi_quoted(word: str) -> str:
    """Quotes a word as $'...', in which a shell reads hexadecimal escapes."""
    escaped = []
    for byte in word.encode(errors="backslashreplace"):
        is_safe = 32 <= byte < 127 and byte not in b"\\'"
        escaped.append(chr(byte) if is_safe else f"\\x{byte:02x}")
    return f"$'{''.join(escaped)}'"


def with_particulars(summary: str, particulars: Iterable[str]) -> str:
    """Returns a finding's detail in two parts, with an empty line between. A mail puts its cure between them."""
    return "\n".join([summary, "", *particulars])


def stamp(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def when(time: datetime) -> str:
    """Words a time for a sentence. A finding can be read days later, so it has the date."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def worded_duration(length: timedelta) -> str:
    """Words a length of time in one unit, rounded down: "90 minutes", "3 days"."""
    seconds = int(length.total_seconds())
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size or (seconds == size and unit != "day"):
            return counted(seconds // size, unit)
    return counted(seconds, "second")


def listed(items: Iterable[str]) -> str:
    """Joins items as "a, b and c", and returns "none" if there are no items."""
    *others, last = list(items) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def and_more(number: int) -> str:
    return f"and {number:,} more"


def first_few(items: Sequence[str], most: int) -> list[str]:
    """Returns the first `most` items, then "and N more" if there are others."""
    shown = list(items[:most])
    if left_out := len(items) - len(shown):
        shown.append(and_more(left_out))
    return shown


def listed_briefly(items: Iterable[str], most: int = 5) -> str:
    """Joins items as `listed` does, but without repeats, and with a count in place of all but the first few."""
    distinct = list(dict.fromkeys(items))
    if len(distinct) <= most:
        return listed(distinct)
    return f"{', '.join(distinct[:most])} {and_more(len(distinct) - most)}"
