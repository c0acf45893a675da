"""Expanding `Fn::ForEach`.

cfn-lint's transform doesn't serve: where it doesn't know a collection, it takes a default or makes up random items, and
a finding can't rest on those. Here such a loop runs once, for an item whose value is unknown. That still shows each
fault that any item would have.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from vpcmend_cli.audit.readers.cloudformation.syntax import Entry, Section
from vpcmend_cli.sources.files import MIB, InputError, TooLargeError

LOOP = "Fn::ForEach::"
PLACEHOLDER = re.compile(r"([$&])\{([^{}]+)\}")
NAMING_KEYS = ("Ref", "Fn::GetAtt", "DependsOn", "Condition")  # Their values must come out as plain names.
MAX_SIZE = 16 * MIB  # of what a template's loops make. CloudFormation takes no result over 1 MB.
VALUE_SIZE = 64  # what each value counts for, beside its text


class Item(NamedTuple):
    """What a loop's identifier stands for in one pass: a text, or else the name of a stand-in parameter."""

    text: str
    is_known: bool = True


Items = Mapping[str, Item]  # by identifier


class Made(NamedTuple):
    """An entry of a section after its loops have run."""

    entry: Entry
    overridden_by: Entry | None  # the later entry with the same key as this one, or as a loop that made it


class Loops:
    def __init__(self, mappings: Any, parameters: Mapping[str, str], has_any: bool) -> None:
        self._has_any = has_any  # Few templates have a loop, and the others needn't be searched.
        self._mappings = mappings
        self._parameters = parameters
        self._size = 0
        self.stand_ins: set[str] = set()  # the parameters that stand for unknown items
        self.unknown: set[str] = set()  # the loops whose collections are not known

    def entries(self, section: Section, items: Items, overridden_by: Entry | None = None) -> Iterator[Made]:
        """Yields every entry that a section has or makes, with those that a repeated key overrides."""
        last = {entry.key: entry for entry in section.entries}
        for entry in section.entries:
            winner = overridden_by
            if not winner and last[entry.key] is not entry:
                winner = last[entry.key]
            if entry.key.startswith(LOOP):
                for fragment, inner_items in self._passes(entry, items):
                    yield from self.entries(fragment, inner_items, winner)
                continue
            value = self.expand(entry.value, items)
            if items and entry.key in NAMING_KEYS:
                value = _as_names(value)
            yield Made(Entry(self._fill(entry.key, items), entry.line, value), winner)

    def expand(self, node: Any, items: Items) -> Any:
        """Returns the tree with its loops run, and with the items of the loops around it filled in."""
        if items:
            self._spend(VALUE_SIZE)
        elif not self._has_any:
            return node
        match node:
            case {"Ref": str(name)} if name in items:
                item = items[name]
                return item.text if item.is_known else {"Ref": item.text}
            case {"Fn::Sub": str(text)} if items:
                text = self._fill(text, items)
                return {"Fn::Sub": text} if "${" in text else text
            case {"Fn::Sub": [str(text), Section() as variables]} if items:
                visible = {name: item for name, item in items.items() if name not in variables}
                return {"Fn::Sub": [self._fill(text, visible), self.expand(variables, items)]}
            case {"Fn::If": [condition, *branches]} if items:
                return {"Fn::If": [_as_names(self.expand(condition, items)), *self.expand(branches, items)]}
            case Section():
                return {entry.key: entry.value for entry, winner in self.entries(node, items) if not winner}
            case list():
                return [self.expand(item, items) for item in node]
            case str() if items:
                text = self._fill(node, items)
                return {"Fn::Sub": text} if text != node and "${" in text else text
        return node

    def _passes(self, loop: Entry, items: Items) -> Iterator[tuple[Section, Items]]:
        match loop.value:
            case [identifier, collection, Section() as fragment] if isinstance(name := self._known(identifier), str):
                for item in self._items(loop, name, self.expand(collection, items), items):
                    self._spend(VALUE_SIZE)
                    yield fragment, {**items, name: item}
            case _:
                raise InputError(f"has a loop at line {loop.line} that is not an identifier, a list and a mapping")

    def _items(self, loop: Entry, identifier: str, collection: Any, outer: Items) -> list[Item]:
        values = self._known(collection)
        if isinstance(values, str):  # A change set gives a list parameter as one text.
            values = [value.strip() for value in values.split(",")]
        if isinstance(values, list):
            texts = [self._known(value) for value in values]
            if all(isinstance(text, str) for text in texts):
                return [Item(text) for text in texts]

        # Two loops over one parameter have the same items, unless one is inside the other.
        match collection:
            case {"Ref": str(parameter)}:
                stand_in = f"Each{parameter}"
            case _:
                stand_in = f"Each{identifier}Of{loop.key.removeprefix(LOOP)}"
        if Item(stand_in, is_known=False) in outer.values():
            stand_in += identifier
        self.stand_ins.add(stand_in)
        self.unknown.add(loop.key)
        return [Item(stand_in, is_known=False)]

    def _known(self, expression: Any) -> Any:
        """Returns the text or the list that an expression gives, or None if that is not known."""
        match expression:
            case bool():
                return str(expression).lower()
            case str() | int() | float():
                return str(expression)
            case list():
                return expression
            case {"Ref": str(name)}:
                return self._parameters.get(name)
            case {"Fn::Split": [str(separator), whole]} if separator and isinstance(text := self._known(whole), str):
                return text.split(separator)
            case {"Fn::FindInMap": [_, _, _, *_] as keys}:
                found = self._mappings
                for key in map(self._known, keys[:3]):
                    found = found.get(key) if isinstance(found, dict) and isinstance(key, str) else None
                return None if isinstance(found, dict) else self._known(found)
        return None

    def _fill(self, text: str, items: Items) -> str:
        """Returns the text with each `${identifier}` and `&{identifier}` replaced."""

        def replacement(placeholder: re.Match[str]) -> str:
            sign, identifier = placeholder.groups()
            if identifier not in items:
                return placeholder[0]
            item = items[identifier]
            self._spend(len(item.text))
            if not item.is_known:
                return f"${{{item.text}}}"
            return item.text if sign == "$" else re.sub("[^A-Za-z0-9]", "", item.text)

        if not items:
            return text
        self._spend(len(text))
        return PLACEHOLDER.sub(replacement, text)

    def _spend(self, size: int) -> None:
        self._size += size
        if self._size > MAX_SIZE:
            raise TooLargeError("has loops that make far more than CloudFormation takes in one template")


def _as_names(node: Any) -> Any:
    """Returns a name, or a list of them. One that holds an unknown item keeps its placeholder, as its key does."""
    match node:
        case {"Fn::Sub": str(text) | [str(text), _]}:
            return text
        case {"Ref": str(name)}:
            return f"${{{name}}}"
        case list():
            return [_as_names(item) for item in node]
    return node
