"""What each resource of a template refers to, and so waits for."""

import re
from collections.abc import Iterator

from vpcmend_cli.audit.readers.cloudformation.formats import Declaration, TemplateBody
from vpcmend_cli.audit.readers.cloudformation.types import TYPES
from vpcmend_cli.sources.files import walk

PLACEHOLDER = re.compile(r"\$\{([^!}.]+)")
REFERRING = frozenset(("Ref", "Fn::GetAtt", "Fn::Sub"))


class Dependencies:
    def __init__(self, body: TemplateBody) -> None:
        self._resources = body.resources
        self._declared = body.resources.keys() | (body.parameters or {}).keys()
        self._needs: dict[str, list[str]] = {}

    def waits_for(self, logical_id: str) -> frozenset[str] | None:
        """Returns every resource that this one depends on, directly or through others.

        It is None if one of them is not declared, as when a loop over an unknown list makes it.
        """
        found: set[str] = set()
        pending = [logical_id]
        while pending:
            needed = set(self._direct_needs(pending.pop()))
            if not needed <= self._resources.keys():
                return None
            pending += needed - found
            found |= needed
        return frozenset(found)

    def undeclared(self) -> dict[str, str]:
        """Returns each name that a network resource refers to and the template lacks, with one resource that does."""
        found: dict[str, str] = {}
        for logical_id, declaration in self._resources.items():
            if declaration.type in TYPES:
                found |= {name: logical_id for name in self._direct_needs(logical_id) if name not in self._resources}
        return found

    def _direct_needs(self, logical_id: str) -> list[str]:
        """Returns the names that a resource mentions, apart from parameters."""
        if logical_id not in self._needs:
            names = _mentions(self._resources[logical_id])
            self._needs[logical_id] = [name for name in names if name in self._resources or self._is_undeclared(name)]
        return self._needs[logical_id]

    def _is_undeclared(self, name: str) -> bool:
        return name not in self._declared and not name.startswith("AWS::")


def _mentions(declaration: Declaration) -> Iterator[str]:
    """Yields each name that a resource depends on or refers to."""
    if isinstance(declaration.depends_on, str) and declaration.depends_on:
        yield declaration.depends_on
    else:
        yield from declaration.depends_on or ()
    # DependsOn can't name a resource that may not exist, so templates wait for one by a Ref under Metadata.
    for node in walk([declaration.properties, declaration.metadata]):
        if not isinstance(node, dict) or REFERRING.isdisjoint(node):
            continue
        match node:
            case {"Ref": str(name)} | {"Fn::GetAtt": str(name) | [str(name), *_]}:
                yield name.partition(".")[0]
            case {"Fn::Sub": [str(text), dict(variables)]}:
                yield from (name for name in PLACEHOLDER.findall(text) if name not in variables)
            case {"Fn::Sub": str(text) | [str(text), *_]}:
                yield from PLACEHOLDER.findall(text)
