"""What a cure can ask of the tool that made a call."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import NamedTuple, Self

from vpcmend.model.advice import Operation, SourceEdit, Step
from vpcmend.model.frozen import frozen
from vpcmend.model.owners import Owner
from vpcmend.model.subject import Place

Value = str | bool | list[str]


class Argument(NamedTuple):
    api: str  # CloudFormation spells it the same way
    terraform: str
    key: str | None = None  # of a map such as the tags, if only that entry is meant


@frozen(kw_only=True)
class Declared:
    """A resource as it is declared to the tool that manages it."""

    type: str  # in Terraform's words
    id: str = ""  # empty for one that could not be created
    what: str = ""  # what to call it, if not by its id
    place: Place = Place("", "")
    address: str = ""  # these two are known from an import, from CloudFormation's tags, or from a state
    stack: str = ""

    def __str__(self) -> str:
        if self.address and self.stack:
            return f"{self.address} in the stack {self.stack}"
        return self.address or self.what or self.id


class Tool(ABC):
    """Words the steps of a cure for one tool. The defaults suit any declarative tool, and a subclass is more exact."""

    name: str
    source: str  # what its declarations are in
    account = ""  # in which it is run, if that is known
    runner = ""  # the role or user that runs it, likewise

    def run_in(self, account: str, by: str = "") -> Self:
        tool = copy(self)
        tool.account, tool.runner = account, by
        return tool

    def in_stack(self, text: str, command: str, stack: str = "") -> Step:
        """Returns a command for a stack's folder. A record names no stack, so that may be known only by who runs it."""
        if self.account:
            where = f"the stack {stack}" if stack else f"the stack of {self.runner or 'its owner'}"
            text = f"{text.rstrip(':.')}. Run in {where}, in account {self.account}:"
        return Step(text, command, account=self.account, stack=stack)

    def spell(self, argument: Argument) -> str:
        """Returns the tool's name for an argument."""
        return argument.api

    def assignment(self, argument: Argument, value: Value) -> str:
        return f"{self.spell(argument)}: {json.dumps(value)}"

    def owner_among(self, owners: Iterable[Owner], terraform_type: str) -> Owner | None:
        """Returns the owner that is a declaration of this tool's, if there is just one."""
        return None

    def edit(
        self, text: str, resource: Declared, operation: Operation, argument: str = "", value: str = "", code: str = ""
    ) -> Step:
        change = SourceEdit(
            tool=self.name, operation=operation, type=resource.type, address=resource.address, argument=argument,
            value=value,
        )  # fmt: skip
        return Step(text, edit=change, code=code, stack=resource.stack)

    def within(self, resource: Declared) -> str:
        """Returns the start of a sentence that says where to edit the resource."""
        return f"In {resource}" if resource.address else f"Where {self.source} has {resource}"

    def rename(self, resource: Declared, old: Argument, new: Argument) -> Step:
        old_name, new_name = self.spell(old), self.spell(new)
        text = f"{self.within(resource)}, rename {old_name} to {new_name}, and keep its value:"
        return self.edit(text, resource, Operation.RENAME, old_name, new_name, f"{old_name} -> {new_name}")

    def set(self, resource: Declared, argument: Argument, value: Value) -> Step:
        text = f"{self.within(resource)}, set:"
        code = self.assignment(argument, value)
        return self.edit(text, resource, Operation.SET, self.spell(argument), json.dumps(value), code)

    def unset(self, resource: Declared, argument: Argument) -> Step:
        name = self.spell(argument)
        return self.edit(f"{self.within(resource)}, remove {name} if it is there.", resource, Operation.UNSET, name)

    def also_unset(self, resource: Declared, argument: Argument) -> Step:
        """Returns the step that removes an argument, to follow an edit that has said where the resource is."""
        text = f"In the same place, remove {self.spell(argument)} if it is there."
        return replace(self.unset(resource, argument), text=text)

    def drop(self, resource: Declared) -> Step:
        """Returns the step that removes a declaration. Use it only if the create failed, so that nothing is deleted."""
        return self.edit(f"Take {resource} out of {self.source}.", resource, Operation.REMOVE)

    def leave_alone(self, resource: Declared, argument: Argument) -> Step:
        """Returns the step that stops the tool from undoing what others do to one argument."""
        entry = "" if argument.key is None else f"the entry {json.dumps(argument.key)} of "
        return Step(f"{self.within(resource)}, make {entry}{self.spell(argument)} agree with the other writer.")

    def wait_for(self, resource: Declared, other: str) -> Step:
        return Step(f"So that it doesn't happen again, make {resource} wait for {other} in {self.source}.")

    @abstractmethod
    def run_again(self, call: Step | None = None) -> Step:
        """Returns the step that retries a call.

        `call` is that call as a command, which suits only a tool that keeps no state.
        """

    @abstractmethod
    def release(self, resource: Declared) -> list[Step]:
        """Returns the steps by which the tool stops managing a resource without deleting it."""

    def protect(self, resource: Declared) -> list[Step]:
        """Returns the steps that make the tool refuse any run that would replace or delete the resource."""
        return []
