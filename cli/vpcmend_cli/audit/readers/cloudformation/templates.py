"""From a template's tree to its declarations, with its loops run and its repeated keys settled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from vpcmend.model.codec import fingerprint
from vpcmend_cli.audit.model import DroppedDeclaration, SourceLocation
from vpcmend_cli.audit.readers.cloudformation.assemblies import Synthesized
from vpcmend_cli.audit.readers.cloudformation.formats import Declaration, TemplateBody
from vpcmend_cli.audit.readers.cloudformation.loops import Loops, Made
from vpcmend_cli.audit.readers.cloudformation.syntax import Entry, Section
from vpcmend_cli.audit.readers.cloudformation.types import NETWORK_TYPES, TYPES
from vpcmend_cli.sources.files import Input, InputError, decoding


@dataclass(frozen=True, eq=False)
class Template:
    source: Input
    synthesized: Synthesized
    body: TemplateBody
    lines: Mapping[str, int]  # by logical id
    dropped: tuple[DroppedDeclaration, ...]
    gaps: Sequence[str]  # what can't be judged in it
    open_tree: Section | None  # as it was written, if a loop's items may depend on parameters
    noun = "template"

    def with_parameters(self, parameters: Mapping[str, str]) -> "Template":
        """Returns the template as its loops come out for a change set's parameters."""
        if not self.open_tree:
            return self
        return template_from(self.source, self.synthesized, self.open_tree, parameters, has_loops=True)

    def locate(self, logical_id: str) -> SourceLocation | None:
        if logical_id not in self.lines:
            return None
        path = (self.body.resources[logical_id].metadata or {}).get("aws:cdk:path")
        construct = str(path or self.synthesized.constructs.get(logical_id, ""))
        return SourceLocation(self.source.name, self.lines[logical_id], construct)


def template_from(
    source: Input, synthesized: Synthesized, tree: Section, parameters: Mapping[str, str], *, has_loops: bool
) -> Template:
    loops = Loops(tree.get("Mappings"), parameters, has_loops)
    with decoding():
        made = list(_resources(tree, loops))
        sections = {name: loops.expand(tree.get(name), {}) for name in ("Conditions", "Outputs")}
        body = msgspec.convert(tree | sections | {"Resources": {}}, TemplateBody, strict=False)
    body.parameters = (body.parameters or {}) | {name: {"Type": "String"} for name in loops.stand_ins}

    gaps = list(_gaps(tree, made, loops))
    kept = {entry.key: entry for entry, winner in made if not winner and not entry.key.startswith("Fn::")}
    body.resources = {name: _declaration(entry) for name, entry in kept.items()}
    lines = {name: entry.line for name, entry in kept.items()}
    dropped = tuple(_dropped(source, made, kept))
    return Template(source, synthesized, body, lines, dropped, gaps, tree if loops.unknown else None)


def _resources(tree: Section, loops: Loops) -> Iterator[Made]:
    """Yields every declaration, with those of an earlier `Resources` section that the last one overrides."""
    *earlier, last = (entry for entry in tree.entries if entry.key == "Resources")
    for section in earlier:
        if isinstance(section.value, Section):
            yield from loops.entries(section.value, {}, overridden_by=last)
    yield from loops.entries(last.value or Section(), {})


def _gaps(tree: Section, made: Sequence[Made], loops: Loops) -> Iterator[str]:
    if macro := next((entry.key for entry, _ in made if entry.key.startswith("Fn::")), ""):
        yield f"the resources that {macro} makes were not judged: give the processed template"
    transform = tree.get("Transform")
    for name in transform if isinstance(transform, list) else [transform]:
        if isinstance(name, str) and not name.startswith("AWS::"):
            yield f"whatever the macro {name} makes or changes was not judged: give the processed template"
    if any(_is_network(entry.value) for entry, _ in made):
        for loop in sorted(loops.unknown):
            yield f"{loop} was judged for one item of unknown value: give a change set too, for its parameters"


def _declaration(entry: Entry) -> Declaration:
    try:
        with decoding():
            declaration = msgspec.convert(entry.value, Declaration, strict=False)
    except InputError as error:
        raise InputError(f"its resource {entry.key} {error}".replace("at $.", "at ")) from None
    declaration.properties = declaration.properties or {}  # None is for a change set that doesn't show them
    return declaration


def _dropped(source: Input, made: Sequence[Made], kept: Mapping[str, Entry]) -> Iterator[DroppedDeclaration]:
    """Yields the network resources that are lost to a repeated key. A second copy of one that is kept is no loss."""
    for entry, winner in made:
        survivor = kept.get(entry.key)
        if survivor is entry or not _is_network(entry.value):
            continue
        if survivor and _essence(survivor.value) == _essence(entry.value):
            continue
        if repeat := winner or survivor:
            yield DroppedDeclaration(
                address=entry.key,
                type=entry.value["Type"],
                kind=TYPES[entry.value["Type"]].kind,
                location=SourceLocation(source.name, entry.line),
                repeated_key=repeat.key,
                repeated_at=repeat.line,
                fingerprint=fingerprint(_essence(entry.value)),
            )


def _is_network(written: Any) -> bool:
    return isinstance(written, dict) and written.get("Type") in NETWORK_TYPES


def _essence(written: Mapping[str, Any]) -> list[Any]:
    """Returns what makes a declaration the resource that it is, which its tags and its dependencies don't."""
    properties = written.get("Properties") or {}
    if isinstance(properties, dict):
        properties = {name: value for name, value in properties.items() if name != "Tags"}
    return [written.get("Type"), written.get("Condition"), properties]
