"""Parsing a template, or what `describe-change-set` prints. cfn-lint is slow to import, so that waits for one."""

import re
from dataclasses import dataclass
from typing import Any

import msgspec

from vpcmend_cli.audit.readers.cloudformation import change_sets
from vpcmend_cli.audit.readers.cloudformation.assemblies import Assemblies
from vpcmend_cli.audit.readers.cloudformation.formats import ChangeSetOutput
from vpcmend_cli.audit.readers.cloudformation.syntax import from_json
from vpcmend_cli.audit.readers.cloudformation.templates import Template, template_from
from vpcmend_cli.audit.readers.cloudformation.types import NETWORK_TYPES
from vpcmend_cli.audit.readers.errors import NOT_OURS, ForeignError
from vpcmend_cli.sources.files import JSON_NAME, MIB, Input, InputError, decoding, shallow
from vpcmend_cli.sources.memory import require_room

NAME = re.compile(r"\.(ya?ml|template|cfn|txt)(\.gz)?$", re.IGNORECASE)
TOP_KEY = rb"""(?:^|[\r\n])%s(["']?Resources["']? *:|ChangeSetId:)"""  # with the document's indentation
INDENTATION = re.compile(rb"(?: *+(?:#[^\r\n]*+|---)?[\r\n])*+( *)")  # of the first line that has content
JSON_RESOURCES = re.compile(rb'"Resources"\s*:\s*\{')
JSON_START = re.compile(rb'\s*\{\s*"')
EC2_TYPE = re.compile(rb"AWS::EC2::\w+(?![\w:])")  # and not a parameter's type, such as AWS::EC2::VPC::Id
MAX_TEMPLATE_MEMORY = 64 * MIB  # cfn-lint makes several copies. CloudFormation takes no template over 1 MB.
NO_CHANGES = ("didn't contain changes", "No updates are to be performed")


@dataclass(frozen=True, eq=False)
class ChangeSet:
    source: Input
    output: ChangeSetOutput
    noun = "change set"


Document = Template | ChangeSet


def may_be_one(source: Input) -> bool:
    return bool(NAME.search(source.name))


def is_yaml(data: bytes) -> bool:
    if JSON_START.match(data) or not (b"::" in data or b"ChangeSetId:" in data):
        return False
    first_line = INDENTATION.match(data)
    indentations = {b"", first_line[1] if first_line else b""}
    return any(re.search(TOP_KEY % indentation, data) for indentation in indentations)


def is_json(source: Input, data: bytes) -> bool:
    if JSON_START.match(data):
        return b'"ChangeSetId"' in data or (b'"Resources"' in data and b"::" in data)
    # One that starts with a comment is still meant as a template, and must not be taken for an unrelated file.
    return bool(JSON_NAME.search(source.name) and JSON_RESOURCES.search(data)) and has_network_types(data)


def has_network_types(data: bytes) -> bool:
    """Whether the text names a type of network resource, however broken it is."""
    return any(name.decode() in NETWORK_TYPES for name in set(EC2_TYPE.findall(data)))


def read(source: Input, data: bytes, assemblies: Assemblies, notes: list[str]) -> Document:
    with decoding():
        is_in_json = not is_yaml(data)
        tree = msgspec.json.decode(data) if is_in_json else _from_yaml(data)
        if isinstance(tree, dict) and "ChangeSetId" in tree and "StackName" in tree:
            require_room(data, MAX_TEMPLATE_MEMORY)
            return ChangeSet(source, _whole(msgspec.convert(shallow(tree), ChangeSetOutput, strict=False), notes))
        if not isinstance(tree, dict) or "Resources" not in tree or not isinstance(tree["Resources"] or {}, dict):
            raise ForeignError(NOT_OURS)
        require_room(data, MAX_TEMPLATE_MEMORY)
        shallow(tree)
        if is_in_json:
            tree = from_json(data.decode())
    return template_from(source, assemblies.about(source), tree, {}, has_loops=b"ForEach" in data)


def _whole(output: ChangeSetOutput, notes: list[str]) -> ChangeSetOutput:
    """Returns the change set, or raises if it is partial, failed or not ready."""
    if output.next_token:
        raise InputError("is only one page of a change set: describe it without --max-items or --no-paginate")
    if output.status == "FAILED" and not any(words in (output.status_reason or "") for words in NO_CHANGES):
        raise InputError("is a change set that has failed: its StatusReason says why")
    if output.status not in ("CREATE_COMPLETE", "FAILED"):
        raise InputError("is a change set that is not ready: run `wait change-set-create-complete` first")
    change_sets.check(output)
    notes += (
        f"the changes inside the nested stack {name} were not judged: they are in no change set, or in one of its own"
        for name, change in change_sets.changes_in(output).items()
        if change.resource_type == "AWS::CloudFormation::Stack"
    )
    return output


def _from_yaml(data: bytes) -> Any:
    from vpcmend_cli.audit.readers.cloudformation.yaml_syntax import from_yaml

    return from_yaml(data)
