"""One way to read both styles in which EC2 logs a call.

Flat records have lowerCamel keys and lists under `items`. Wrapped ones sit under `<Call>Request`, have PascalCase keys,
write a list of one as the bare element, and have had their text coerced to numbers and booleans.
"""

from collections.abc import Iterator
from ipaddress import ip_network
from typing import Any

from vpcmend.model.subject import ACCOUNT_ID, REGION_NAME, RESOURCE_ID


class ShapeError(Exception):
    """Names a field, and never its value."""


class Node:
    def __init__(self, value: Any, name: str = "record") -> None:
        self.value = value
        self.name = name

    def __bool__(self) -> bool:
        return self.value not in (None, "", {}, [])

    def __getitem__(self, names: str | tuple[str, ...]) -> "Node":
        """The first of these keys that is there, in any letter case."""
        names = (names,) if isinstance(names, str) else names
        if isinstance(self.value, dict):
            for name in names:
                if name in self.value:
                    return Node(self.value[name], name)
                for key, value in self.value.items():
                    if key.lower() == name.lower():
                        return Node(value, name)
        return Node(None, names[0])

    def __iter__(self) -> Iterator["Node"]:
        inner = self["items", "item"]
        if inner.value is not None:
            yield from Node(inner.value, self.name)
        elif isinstance(self.value, list):
            positioned = all(isinstance(item, dict) and type(item.get("tag")) is int for item in self.value)
            for item in sorted(self.value, key=lambda item: item["tag"]) if positioned else self.value:
                yield Node(item.get("content", item) if isinstance(item, dict) else item, self.name)
        elif self:
            yield from Node([self.value], self.name)

    def unwrapped(self, key: str) -> "Node":
        return self[key] if self[key].value is not None else self

    def walk(self, path: str = "") -> Iterator[tuple[str, "Node"]]:
        """Every scalar below, with the keys that lead to it."""
        if isinstance(self.value, list):
            for item in self:
                yield from item.walk(path)
        elif isinstance(self.value, dict):
            for key, value in self.value.items():
                if not (key == "tag" and type(value) is int):
                    step = "" if key in ("items", "item", "content") else f".{key[:1].upper()}{key[1:]}"
                    yield from Node(value, key).walk(path + step)
        elif self.value is not None:
            yield path.removeprefix("."), self

    @property
    def text(self) -> str:
        if isinstance(self.value, dict | list) and self:
            raise ShapeError(f"{self.name} is not text")
        if isinstance(self.value, bool):
            return str(self.value).lower()
        return str(self.value) if self else ""

    def matching(self, pattern: Any, what: str, text: str | None = None) -> str:
        text = self.text if text is None else text
        if not pattern.fullmatch(text):
            raise ShapeError(f"{self.name} is {'not ' + what if self else 'missing'}")
        return text

    @property
    def id(self) -> str:
        return self.matching(RESOURCE_ID, "a resource id")

    @property
    def account(self) -> str:
        """As a number, an account id has lost its leading zeros."""
        return self.matching(ACCOUNT_ID, "an account id", self.text.zfill(12) if type(self.value) is int else None)

    @property
    def region(self) -> str:
        return self.matching(REGION_NAME, "a Region")

    @property
    def cidr(self) -> str:
        try:
            return self.text and str(ip_network(self.text, strict=False))
        except ValueError:
            raise ShapeError(f"{self.name} is not an address range") from None
