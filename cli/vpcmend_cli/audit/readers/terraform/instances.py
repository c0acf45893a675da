"""One resource instance, the same whichever format it came from, and what its values can be traced to."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from vpcmend.advice.terraform import literal
from vpcmend_cli.audit.model import PlanAction
from vpcmend_cli.audit.readers.terraform.formats import Key, ResourceBlock
from vpcmend_cli.sources.files import TooLargeError, walk

MAX_ITEMS = 100_000  # in a list that is read, each of which becomes an object


@dataclass(slots=True)
class Attributes:
    """An object's attributes. One of an unexpected type reads as absent, since providers change their schemas."""

    data: Mapping[str, Any] = field(default_factory=dict)
    unknown: Any = None  # Terraform's mirror of `data`, with true for what only the apply will tell
    sensitive: frozenset[str] = frozenset()
    hidden: set[str] = field(default_factory=set)  # each sensitive value that has been read

    def text(self, name: str) -> str:
        value = self.data.get(name)
        if type(value) is int:
            value = str(value)
        elif not isinstance(value, str):
            return ""
        if value and name in self.sensitive:
            self.hidden.add(value)
        return value

    def flag(self, name: str) -> bool | None:
        """Returns a boolean, or None where it is unknown or sensitive. Version 3 writes booleans as text."""
        return None if self.is_unknown(name) or name in self.sensitive else self.data.get(name) in (True, "true")

    def is_unknown(self, name: str) -> bool:
        return self._unknown(name) is True

    def knows_all_of(self, name: str) -> bool:
        return not any(mark is True for mark in walk(self._unknown(name)))

    def texts(self, name: str) -> tuple[str, ...]:
        found = tuple(item for item in self.items(name) if isinstance(item, str))
        if name in self.sensitive:
            self.hidden.update(found)
        return found

    def items(self, name: str) -> list[Any]:
        value = self.data.get(name)
        if not isinstance(value, list):
            return []
        if len(value) > MAX_ITEMS:
            raise TooLargeError(f"has a resource whose {name} is a list of more than {MAX_ITEMS:,} items")
        return value

    def blocks(self, name: str) -> list["Attributes"]:
        mirror = self._unknown(name)
        unknown = dict(enumerate(mirror)) if isinstance(mirror, list) else {}
        return [
            Attributes(block, unknown.get(position), frozenset(block if name in self.sensitive else ()), self.hidden)
            for position, block in enumerate(self.items(name))
            if isinstance(block, dict)
        ]

    def mapping(self, name: str) -> dict[str, str]:
        value = self.data.get(name)
        return {key: text for key, text in value.items() if isinstance(text, str)} if isinstance(value, dict) else {}

    def _unknown(self, name: str) -> Any:
        return self.unknown.get(name) if isinstance(self.unknown, dict) else None


@dataclass(kw_only=True, eq=False, slots=True)
class Instance:
    module: str  # module.a["x"].module.b
    type: str
    name: str
    index: Key
    managed: bool
    before: Attributes
    after: Attributes  # in a state, the same as `before`
    provider: str = ""
    action: PlanAction = PlanAction.KEEP
    deposed: bool = False
    # Only a plan has the rest.
    block: ResourceBlock | None = None
    stored: Attributes | None = None  # before the refresh, where that differs
    imported: bool = False
    previous_address: str = ""
    creates_first: bool = False
    forced_by: tuple[str, ...] = ()
    reason: str = ""

    @property
    def label(self) -> str:
        """How its own module refers to its block."""
        return f"{'' if self.managed else 'data.'}{self.type}.{self.name}"

    @property
    def address(self) -> str:
        return instance_address(self.module, self.label, self.index)

    @property
    def current(self) -> Attributes:
        return self.after if self.after.data else self.before


@dataclass(frozen=True)
class AttributeRef:
    """An attribute of an instance, which an expression refers to."""

    instance: Instance
    attribute: str  # empty after a splat or a computed index, where the plan doesn't say

    @property
    def unknown(self) -> bool:
        return self.instance.after.is_unknown(self.attribute or "id")

    def __str__(self) -> str:
        return f"{self.instance.address}.{self.attribute or 'id'}"


@dataclass(frozen=True)
class Provenance:
    """The attributes that a value may be computed from."""

    sources: tuple[AttributeRef, ...] = ()
    opaque: bool = False  # part of the way was hidden, so there may be others
    waits: bool = False  # it passed through an output with depends_on
    guessed: bool = False  # an index was taken to be the instance's own, or the value may be only a part of a source

    @property
    def only(self) -> AttributeRef | None:
        """The one attribute that an unknown value is sure to come from."""
        return self.unknowns[0] if len(self.unknowns) == 1 and not self.guessed else None

    @property
    def unknowns(self) -> tuple[AttributeRef, ...]:
        """What may give a value that is unknown until the apply; nothing where that can't be told."""
        return () if self.opaque else tuple(source for source in self.sources if source.unknown)


OPAQUE = Provenance(opaque=True)


def join_provenances(traces: Iterable[Provenance]) -> Provenance:
    parts = list(traces)
    if len(parts) == 1:
        return parts[0]
    sources = tuple(dict.fromkeys(source for part in parts for source in part.sources))
    return Provenance(sources, any(p.opaque for p in parts), any(p.waits for p in parts), any(p.guessed for p in parts))


def parse_key(text: str) -> Key:
    try:
        key: Key = json.loads(text) if text else None
    except ValueError:  # HCL has escapes that JSON lacks. No instance matches, so nothing is concluded.
        return text
    return key


def instance_address(module: str, label: str, key: Key) -> str:
    address = f"{module}.{label}" if module else label
    if key is None:
        return address
    return f"{address}[{literal(key) if isinstance(key, str) else key}]"


def sensitive_names(*mirrors: Any) -> frozenset[str]:
    """Returns the names of the attributes with a sensitive value anywhere inside."""
    names = []
    for mirror in mirrors:
        if isinstance(mirror, dict):
            for name, marks in mirror.items():
                if marks and any(mark is True for mark in walk(marks)):
                    names.append(name)
    return frozenset(names)
