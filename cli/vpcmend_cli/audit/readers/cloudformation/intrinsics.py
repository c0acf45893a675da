"""The values of a template's properties. cfn-lint works out its string functions.

A parameter has a value only if a change set gives it one. Its default proves nothing, since a deploy can override it.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from ipaddress import ip_network
from itertools import count, islice
from typing import Any, NamedTuple

from cfnlint.jsonschema import CfnTemplateValidator
from cfnlint.template import Template as Linted

from vpcmend.model.codec import fingerprint
from vpcmend.model.subject import Place
from vpcmend_cli.audit.kinds import ResourceKind
from vpcmend_cli.audit.model import UnknownValue, place
from vpcmend_cli.audit.readers.cloudformation.conditions import conditions_of
from vpcmend_cli.audit.readers.cloudformation.dependencies import Dependencies
from vpcmend_cli.audit.readers.cloudformation.formats import TemplateBody
from vpcmend_cli.audit.readers.cloudformation.types import OWN_IDS, TYPES, UNKNOWN_TYPE
from vpcmend_cli.sources.files import walk

NO_VALUE = {"Ref": "AWS::NoValue"}
SOME_REGION = "(Region)"  # so that the end of a service's name can be read wherever the stack goes
NOT_LITERAL = ("{{resolve:", "{{changeSet:", "****")
# Nothing that holds one of these has a known value. cfn-lint would guess a branch, the zones, or a lookup's default.
UNDECIDED = frozenset(("Fn::If", "Fn::GetAZs", "Fn::GetAtt", "Fn::ImportValue", "Fn::GetStackOutput", "DefaultValue"))
MAX_BLOCKS = 256  # that Fn::Cidr makes
ROLE_ACCOUNT = re.compile(r":iam::([0-9]{12}):")
MAX_LINKS = 10  # of a chain of outputs that pass a value on, so that a circle of them ends


class OutputReference(NamedTuple):
    """An output of another stack: an export, or else any output of a stack that is named."""

    name: str
    stack: str  # empty for an export
    place: Place
    description: str  # the same for two references only if they are sure to mean one output


class Stack:
    """One template, as far as it is known how it is deployed."""

    def __init__(
        self, body: TemplateBody, file_name: str, name: str, place: Place, parameters: Mapping[str, str]
    ) -> None:
        self.body = body
        self.name = name
        self.place = place
        self.file_name = file_name  # which tells its unknown values from any other stack's
        pseudo = {"AWS::Region": place.region, "AWS::AccountId": place.account, "AWS::StackName": name}
        self._given = {key: text for key, text in {**pseudo, **parameters}.items() if text and is_literal(text)}
        self._serials = count(1)
        self.conditions = conditions_of(
            _with_values(body.conditions or {}, self._given), body.parameters, body.mappings
        )
        self.dependencies = Dependencies(body)
        self.ids: dict[str, str] = {}  # by logical id, of those that a change set shows and leaves in place
        self.find_output: Callable[[OutputReference], tuple[Stack, Any] | None] = lambda reference: None

    def key(self, logical_id: str) -> str:
        return self.ids.get(logical_id) or UnknownValue(f"{self.file_name}#{logical_id}")

    def kind(self, logical_id: str) -> ResourceKind:
        return TYPES.get(self.body.resources[logical_id].type, UNKNOWN_TYPE).kind

    def value(self, expression: Any, condition: str = "") -> str:
        """Returns an expression's value in a resource with that condition, or an empty string if it is not set."""
        if isinstance(expression, str) and is_literal(expression):
            return expression
        stack, expression = self.settled(expression, condition)
        if expression is None or expression == NO_VALUE:
            return ""
        if logical_id := stack.named_by(expression):
            return stack.key(logical_id)
        if (text := stack._text(expression)) is not None:
            return text
        if reference := stack._output_reference(expression):
            return UnknownValue(f"#{reference.description}")
        match expression:
            case {"Ref": str(name)} | {"Fn::GetAtt": str(name)}:
                return UnknownValue(f"{stack.file_name}#{name}")
            case {"Fn::GetAtt": [str(name), str(attribute)]}:
                return UnknownValue(f"{stack.file_name}#{name}.{attribute}")
        # A change set shows every value that it doesn't know by the same words.
        serial = next(self._serials) if not is_literal(str(expression)) else 0
        return UnknownValue(f"{stack.file_name}#a computed value ({fingerprint(expression, serial)[:8]})")

    def settled(self, expression: Any, condition: str, links: int = 0) -> "tuple[Stack, Any]":
        """Follows each Fn::If that has one outcome, and each use of a stack's output. Returns where that leads."""
        match expression:
            case {"Fn::If": [str(), _, _]} if len(outcomes := list(self.branches(expression, condition))) == 1:
                return self.settled(outcomes[0], condition, links)
        reference = self._output_reference(expression)
        if reference and links < MAX_LINKS and (output := self.find_output(reference)):
            owner, value = output
            return owner.settled(value, "", links + 1)
        return self, expression

    def _output_reference(self, expression: Any) -> OutputReference | None:
        match expression:
            case {"Fn::ImportValue": export} if name := self._text(export):
                return OutputReference(name, "", self.place, f"the export {name}")
            case {"Fn::GetStackOutput": dict(arguments)}:
                return self._stack_output(arguments)
        return None

    def _stack_output(self, arguments: Mapping[str, Any]) -> OutputReference | None:
        """Returns what Fn::GetStackOutput refers to, unless the stack, the output or their place is unknown."""
        stack, name = self._text(arguments.get("StackName")), self._text(arguments.get("OutputName"))
        if not stack or not name:
            return None
        account, region = self.place.account, self.place.region
        if arguments.get("Region") not in (None, NO_VALUE, {"Ref": "AWS::Region"}):
            if not (given_region := self._text(arguments["Region"])):
                return None
            region = given_region
        if arguments.get("RoleArn") not in (None, NO_VALUE):
            # The rest of the ARN is often unknown, since CDK leaves the partition to a pseudo parameter.
            if not (role := ROLE_ACCOUNT.search(str(_with_values(arguments["RoleArn"], self._given)))):
                return None
            account = role[1]
        description = f"the output {name} of the stack {stack}"
        if where := "/".join(filter(None, (account, region))):
            description += f" in {where}"
        return OutputReference(name, stack, place(account, region), description)

    def branches(self, expression: Any, condition: str) -> Iterator[Any]:
        """Yields the expression itself, or each branch of an Fn::If that can be taken."""
        match expression:
            case {"Fn::If": [str(test), if_true, if_false]}:
                for outcome, branch in ((True, if_true), (False, if_false)):
                    if self.conditions.can_hold((condition, True), (test, outcome)):
                        yield from self.branches(branch, condition)
            case _:
                yield expression

    def named_by(self, expression: Any) -> str:
        """Returns the logical id of the resource whose id the expression gives, if it gives one."""
        match expression:
            case {"Fn::GetAtt": str(dotted)}:
                return self.named_by({"Fn::GetAtt": dotted.split(".", 1)})
            case {"Fn::Sub": str(text)} if whole := re.fullmatch(r"\$\{([^!}]+)\}", text):
                return self.named_by({"Fn::GetAtt" if "." in whole[1] else "Ref": whole[1]})
            case {"Ref": str(name)} if name in self.body.resources:
                return name
            case {"Fn::GetAtt": [str(name), str(attribute)]} if name in self.body.resources:
                return name if attribute in ("Id", OWN_IDS.get(self.kind(name))) else ""
        return ""

    def _text(self, expression: Any) -> str | None:
        """Returns the expression's value as text, or None if it depends on anything unknown."""
        if isinstance(expression, dict) and "Cidr" in str(expression):
            expression = self._with_ranges(expression)
        if isinstance(expression, dict):
            if any(isinstance(node, dict) and not UNDECIDED.isdisjoint(node) for node in walk(expression)):
                return None
            given = _with_values(expression, self._given)
            results = [(value, error) for value, _, error in self._validator.resolve_value(given)]
            if len(results) != 1 or results[0][1]:
                return None
            expression = results[0][0]
        if isinstance(expression, bool):
            return str(expression).lower()
        if isinstance(expression, float) and expression.is_integer():
            return str(int(expression))
        return str(expression) if isinstance(expression, str | int) and is_literal(str(expression)) else None

    def _with_ranges(self, node: Any) -> Any:
        """Fills in each Fn::Cidr and the range of a VPC in the template, which cfn-lint doesn't work out."""
        match node:
            case {"Fn::GetAtt": str(dotted)} if "." in dotted:
                return self._with_ranges({"Fn::GetAtt": dotted.split(".", 1)})
            case {"Fn::GetAtt": [str(name), "CidrBlock"]} if name in self.body.resources:
                own = (self.body.resources[name].properties or {}).get("CidrBlock")
                return own if own and "Fn::GetAtt" not in str(own) else node  # which could lead round in a circle
            case {"Fn::Cidr": [_, _, _] as arguments}:
                return _blocks(*(self._text(argument) or "" for argument in arguments)) or node
            case dict():
                return {key: self._with_ranges(value) for key, value in node.items()}
            case list():
                return [self._with_ranges(item) for item in node]
        return node

    @cached_property
    def _validator(self) -> Any:
        linted = _with_mappings(json.dumps(self.body.mappings or {}))
        context = linted.context.evolve(ref_values=self._given, resolve_pseudo_parameters=False)
        return CfnTemplateValidator({}, cfn=linted, context=context)


@lru_cache(maxsize=64)
def _with_mappings(mappings: str) -> Linted:
    """Returns a template that has only these mappings. One is slow to make, and most templates have none."""
    return Linted(None, {"Mappings": json.loads(mappings)})


def is_literal(text: str) -> bool:
    return not any(mark in text for mark in NOT_LITERAL)


def _blocks(whole: str, how_many: str, host_bits: str) -> list[str]:
    """Returns the result of Fn::Cidr, or nothing if an argument is unknown or one that CloudFormation will refuse."""
    try:
        network = ip_network(whole, strict=False)
        blocks = network.subnets(new_prefix=network.max_prefixlen - int(host_bits))
        return [str(block) for block in islice(blocks, min(int(how_many), MAX_BLOCKS))]
    except ValueError:
        return []


def _with_values(node: Any, given: Mapping[str, str]) -> Any:
    """Returns the tree with the known parameters and pseudo parameters filled in."""
    match node:
        case {"Ref": str(name)} if name in given:
            return given[name]
        case {"Fn::Join": [str(glue), list(parts)]}:
            parts = [SOME_REGION if part == {"Ref": "AWS::Region"} else part for part in _with_values(parts, given)]
            return {"Fn::Join": [glue, parts]}
        case {"Fn::Sub": str(text)}:
            for name, value in {"AWS::Region": SOME_REGION, **given}.items():
                text = text.replace(f"${{{name}}}", value)
            return {"Fn::Sub": text}
        case dict():
            return {key: _with_values(value, given) for key, value in node.items()}
        case list():
            return [_with_values(item, given) for item in node]
    return node
