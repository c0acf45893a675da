"""A template's text as a tree that knows the line of each key, and which keys are repeated.

CloudFormation takes the last of two equal keys. cfn-lint's parsers refuse such a template, so they aren't used.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"(?P<colon>\s*:)?')


class Entry(NamedTuple):
    key: str
    line: int
    value: Any


class Section(dict[str, Any]):
    """A mapping in which the last of two equal keys wins. `entries` has every key as it was written."""

    __slots__ = ("entries",)

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries = tuple(entries)
        for key, _, value in self.entries:
            self[key] = value


def from_json(text: str) -> Any:
    """Returns the tree of a text that is known to be valid JSON."""
    return _with_lines(json.loads(text, object_pairs_hook=tuple), _lines_of_keys(text))


def _with_lines(node: Any, lines: Iterator[int]) -> Any:
    if isinstance(node, tuple):
        return Section([Entry(key, next(lines), _with_lines(value, lines)) for key, value in node])
    if isinstance(node, list):
        return [_with_lines(item, lines) for item in node]
    return node


def _lines_of_keys(text: str) -> Iterator[int]:
    line, position = 1, 0
    for string in JSON_STRING.finditer(text):
        if string["colon"]:
            line += text.count("\n", position, string.start())
            position = string.start()
            yield line
