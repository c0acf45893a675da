"""Which template each change set was made from, and the resources of each stack."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from vpcmend.model.subject import prefix_of
from vpcmend.model.text import plain, quoted
from vpcmend_cli.audit.model import (
    CLOUDFORMATION,
    File,
    PlanAction,
    StackFile,
    apart,
    place_in_arn,
)
from vpcmend_cli.audit.readers.cloudformation import change_sets
from vpcmend_cli.audit.readers.cloudformation.documents import ChangeSet, Document
from vpcmend_cli.audit.readers.cloudformation.formats import ResourceChange, TemplateBody
from vpcmend_cli.audit.readers.cloudformation.intrinsics import Stack, is_literal
from vpcmend_cli.audit.readers.cloudformation.outputs import Outputs
from vpcmend_cli.audit.readers.cloudformation.resources import resource
from vpcmend_cli.audit.readers.cloudformation.templates import Template
from vpcmend_cli.audit.readers.cloudformation.types import NETWORK_TYPES
from vpcmend_cli.output.coverage import Coverage
from vpcmend_cli.sources.files import Input, InputError

Changes = Mapping[str, ResourceChange]


class _Deployment(NamedTuple):
    """A template, or a change set with its template if that was given."""

    file: File
    stack: Stack
    changes: Changes
    template: Template | None


def stacks_in(documents: Sequence[Document], coverage: Coverage) -> list[list[StackFile]]:
    """Returns the resources of the templates and change sets, grouped by stack."""
    templates = [document for document in documents if isinstance(document, Template)]
    deployments = []
    with_a_change_set = set()
    for document in documents:
        if isinstance(document, ChangeSet):
            template = _template_of(document, _with_parameters(templates, document, coverage))
            _note_pairing(document, template, coverage)
            if template:
                with_a_change_set.add(template.source)
            deployments.append(_from_change_set(document, template))
    deployments += [_from_template(template) for template in templates if template.source not in with_a_change_set]

    outputs = Outputs([deployment.stack for deployment in deployments], coverage.notes)
    for deployment in deployments:
        deployment.stack.find_output = outputs.find
    stacks = defaultdict(list)
    for deployment in deployments:
        file, stack, _, template = deployment
        if template:
            coverage.gaps += map(template.source.problem, template.gaps)
        coverage.gaps += _undeclared_references(file, stack)
        coverage.gaps += _broken_conditions(file, stack)
        stacks[(stack.name, stack.place) if stack.name else file].append(_stack_file(deployment))
    return list(stacks.values())


def _parameters(change_set: ChangeSet) -> dict[str, str]:
    given = change_set.output.parameters or ()
    return {parameter.parameter_key: parameter.resolved_value or parameter.parameter_value or "" for parameter in given}


def _with_parameters(templates: Sequence[Template], change_set: ChangeSet, coverage: Coverage) -> list[Template]:
    """Returns each template as it would be if the change set were made from it."""
    parameters = {name: value for name, value in _parameters(change_set).items() if value and is_literal(value)}
    found = []
    for template in templates:
        try:
            found.append(template.with_parameters(parameters))
        except InputError as error:
            coverage.errors.append(template.source.problem(f"with the parameters of {change_set.source.name}, {error}"))
    return found


def _note_pairing(change_set: ChangeSet, template: Template | None, coverage: Coverage) -> None:
    name = change_set.source.name
    changes = change_sets.changes_in(change_set.output).values()
    if template and not template.synthesized.stack:
        coverage.notes.append(plain(f"{name} is taken to be made from {template.source.name}"))
    elif not template and any(change.action != "Remove" and not change.after_context for change in changes):
        coverage.gaps.append(plain(f"{name}: only what it replaces or removes was judged: give its template too"))


def _undeclared_references(file: File, stack: Stack) -> Iterator[str]:
    for name, user in stack.dependencies.undeclared().items():
        yield plain(
            f"{file.name}: {user} refers to {quoted(name)}, which is not declared there, so that reference was not "
            "judged: correct the name, or give the processed template if a loop or a macro makes it"
        )


def _broken_conditions(file: File, stack: Stack) -> Iterator[str]:
    users = {
        declaration.condition: name
        for name, declaration in stack.body.resources.items()
        if declaration.condition and declaration.type in NETWORK_TYPES
    }
    for condition, user in users.items():
        if not stack.conditions.is_understood(condition):
            yield plain(
                f"{file.name}: the condition {quoted(condition)} of {user} is not declared there, or can't be read, so "
                "it was taken to be either true or false"
            )


def _stack_file(deployment: _Deployment) -> StackFile:
    file, stack, changes, _ = deployment
    resources = []
    for name, declaration in stack.body.resources.items():
        if name in changes or stack.conditions.can_hold((declaration.condition, True)):
            resources.append(resource(file, stack, name, changes.get(name)))
    return StackFile(file, tuple(resources))


def _template_of(change_set: ChangeSet, templates: Sequence[Template]) -> Template | None:
    """Returns the only template that CDK made for that stack, or else the only one that agrees with the changes."""
    output = change_set.output
    changes = change_sets.changes_in(output)
    place = place_in_arn(output.change_set_id)
    candidates = [template for template in templates if not apart(template.synthesized.place, place)]
    fitting = [template for template in candidates if template.synthesized.stack == output.stack_name]
    if not fitting:
        fitting = [template for template in candidates if not template.synthesized.stack and _fits(template, changes)]
    return fitting[0] if len(fitting) == 1 else None


def _fits(template: Template, changes: Changes) -> bool:
    """Whether the template has some of the changed resources, and contradicts none of the changes."""
    resources = template.body.resources
    if changes.keys().isdisjoint(resources):
        return False
    for name, change in changes.items():
        declared = resources.get(name)
        if change.action == "Remove":
            if declared and not declared.condition:
                return False
        # Only EC2's types are compared, since a transform adds resources of its own and changes the types of others.
        elif change.resource_type.startswith("AWS::EC2::") and (not declared or declared.type != change.resource_type):
            return False
    return True


def _from_template(template: Template) -> _Deployment:
    source, synthesized = template.source, template.synthesized
    stack = Stack(template.body, source.name, synthesized.stack, synthesized.place, {})
    return _Deployment(_file(source, stack, template, is_change_set=False), stack, {}, template)


def _from_change_set(change_set: ChangeSet, template: Template | None) -> _Deployment:
    output = change_set.output
    changes = change_sets.changes_in(output)
    body = template.body if template else TemplateBody()
    resources = {name: change_sets.declaration(change) for name, change in changes.items()} | body.resources
    body = msgspec.structs.replace(body, resources=resources)
    place = place_in_arn(output.change_set_id)
    stack = Stack(body, change_set.source.name, output.stack_name, place, _parameters(change_set))
    file = _file(change_set.source, stack, template, is_change_set=True)
    for name, change in changes.items():
        if change.physical_resource_id and change_sets.action(file, change) is not PlanAction.REPLACE:
            stack.ids[name] = change.physical_resource_id
    stack.ids |= {name: text for name, text in _ids_in_values(stack, changes) if name not in changes}
    return _Deployment(file, stack, changes, template)


def _file(source: Input, stack: Stack, template: Template | None, *, is_change_set: bool) -> File:
    return File(
        source.name,
        source.named,
        CLOUDFORMATION,
        plan=is_change_set,
        stack_name=stack.name,
        locate=template.locate if template else lambda logical_id: None,
        coexistence=stack.conditions.coexistence,
        dropped=template.dropped if template else (),
    )


def _ids_in_values(stack: Stack, changes: Changes) -> Iterator[tuple[str, str]]:
    """Yields logical ids with their physical ids. A change set shows an unchanged resource only in others' values."""
    for name, change in changes.items():
        declared = stack.body.resources[name].properties or {}
        for key, value in change_sets.properties_after(change).items():
            if isinstance(value, str) and prefix_of(value) and (other := stack.named_by(declared.get(key))):
                yield other, value
