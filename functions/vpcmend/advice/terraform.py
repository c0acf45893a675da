"""Cures for Terraform and OpenTofu, for the live checks and the audit alike."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from vpcmend.advice.addresses import Address, AddressSegment, module_address
from vpcmend.advice.commands import Variable, line
from vpcmend.advice.tool import Argument, Declared, Tool, Value
from vpcmend.model.advice import Operation, Step
from vpcmend.model.codec import fingerprint
from vpcmend.model.owners import Owner

ADDRESS = Variable("ADDRESS")
TOP_LEVEL = Declared(type="")
AS_BEFORE = "(what it is now, or null)"  # It doesn't parse, so it can't be pasted by mistake.


def literal(value: Value) -> str:
    """Writes a value in HCL. It escapes `${` and `%{`, which would start a template in a string."""
    return json.dumps(value, ensure_ascii=False).replace("${", "$${").replace("%{", "%%{")


def block(header: str, *contents: str) -> str:
    """Writes an HCL block. Each of its contents may have several lines."""
    body = [f"  {text}" for content in contents for text in content.split("\n")]
    return "\n".join([f"{header} {{", *body, "}"])


def leave_out(instance: AddressSegment) -> str:
    return (
        f"Leave {instance.key} out of the for_each of {instance.name} alone, with a filter such as "
        f"`if key != {instance.key}`. Don't take it out of a collection that other blocks use: that destroys theirs."
    )


class Terraform(Tool):
    source = "the configuration"

    def __init__(self, program: str) -> None:
        self.program = program
        self.name = "opentofu" if program == "tofu" else program

    def spell(self, argument: Argument) -> str:
        return argument.terraform

    def assignment(self, argument: Argument, value: Value) -> str:
        return f"{argument.terraform} = {literal(value)}"

    def owner_among(self, owners: Iterable[Owner], terraform_type: str) -> Owner | None:
        found = [owner for owner in owners if owner.is_imported and owner.is_a(terraform_type)]
        return found[0] if len(found) == 1 else None

    def within(self, resource: Declared) -> str:
        if not resource.address:
            return f"Where {self.source} has {resource} ({resource.type})"
        if Address.parse(resource.address).calls:
            return f"In {resource} (in a copy of its module, if that is shared or someone else's)"
        return f"In {resource}"

    def set(self, resource: Declared, argument: Argument, value: Value) -> Step:
        step = super().set(resource, argument, value)
        key = Address.parse(resource.address).label.key
        if not key:
            return step
        # Under for_each or count, a plain value would change the other instances too, and might replace them.
        instance = "count.index" if key.isdigit() else "each.key"
        code = f"{argument.terraform} = {instance} == {key} ? {literal(value)} : {AS_BEFORE}"
        return replace(step, text=f"{self.within(resource)}, set it for that instance alone:", code=code)

    def run(self, text: str, *words: str, stack: str = "") -> Step:
        return self.in_stack(text, line(self.program, *words), stack)

    def add(self, text: str, code: str, to: Declared = TOP_LEVEL) -> Step:
        return self.edit(text, to, Operation.ADD, value=code, code=code)

    def lifecycle(self, resource: Declared, *lines: str, why: str = "") -> Step:
        text = f"{why} {self.within(resource)}, add this, or merge it with the lifecycle block that is there:"
        return self.add(text.lstrip(), block("lifecycle", *lines), resource)

    def leave_alone(self, resource: Declared, argument: Argument) -> Step:
        name = argument.terraform
        if argument.key is None:
            return self.lifecycle(resource, f"ignore_changes = [{name}]")
        key = literal(argument.key)
        # The provider merges its default tags into tags_all.
        return self.lifecycle(resource, f"ignore_changes = [{name}[{key}], {name}_all[{key}]]")

    def wait_for(self, resource: Declared, other: str) -> Step:
        return Step(f"So that it doesn't happen again, give {resource} a depends_on for {other}.")

    def run_again(self, call: Step | None = None) -> Step:
        return self.run("Apply the configuration, unless the plan destroys something:", "apply")

    def protect(self, resource: Declared) -> list[Step]:
        return [self.lifecycle(resource, "prevent_destroy = true")]

    def on_address(self, text: str, resource: Declared, *words: str) -> list[Step]:
        """Returns a command that ends in the resource's address, after a step that finds the address if need be."""
        if resource.address:
            if resource.stack and not self.account:  # With an account, every command names its stack.
                text += f". Run this in the stack {resource.stack}"
            return [self.run(f"{text}:", *words, resource.address, stack=resource.stack)]
        # A data source or a peering's accepter has the same id.
        filters = f"{line('grep', '-F', f'{resource.type}.')} | grep -vF data.aws_"
        return [self._find(resource, filters), self.run(f"{text}:", *words, ADDRESS)]

    def _find(self, resource: Declared, filters: str) -> Step:
        listing = line(self.program, "state", "list", f"-id={resource.id}")
        note = " (with OpenTofu, type tofu)" if self.name == "terraform" else ""
        return self.in_stack(f"Find its address{note}:", f"{ADDRESS}=$({listing} | {filters})")

    def forget(self, resource: Declared) -> list[Step]:
        """Returns the steps that take a resource out of the state.

        They come before any edit, since a pipeline that applied the edit first would destroy the resource.
        """
        text = "First take it out of the state, which deletes nothing"
        if resource.address:
            stop = Step("If that fails, the address has changed: stop, and import the state again for new steps.")
            return [*self.on_address(text, resource, "state", "rm"), stop]
        stop = Step(
            "If the next command fails, stop. The resource is then in a module, or is made with count or "
            "for_each. Run `vpcmend owners import` on that state, and this finding will have the steps for it."
        )
        at_the_root = line("grep", "-x", f"{resource.type}[.][^[]*")
        return [self._find(resource, at_the_root), stop, self.run(f"{text}:", "state", "rm", ADDRESS)]

    def read_instead(self, resource: Declared, *more: str) -> list[Step]:
        """Returns the edits that replace a resource's block with a data source, and with the blocks in `more`."""
        name = Address.parse(resource.address).label.name or "shared"
        code = "\n".join([*more, _data_source(resource, name)])
        replaced = self.edit(
            f"Replace the block of {resource} with:", resource, Operation.REPLACE, value=code, code=code
        )
        return [replaced, self._repoint(resource, name)]

    def _repoint(self, resource: Declared, name: str) -> Step:
        data = f"data.{resource.type}.{name}"
        return self.edit(f"Make whatever referred to it refer to {data}.", resource, Operation.REPOINT, value=data)

    def release(self, resource: Declared) -> list[Step]:
        return [*self.forget(resource), *self.own_copy(resource), *self.share(resource), self.apply_without(resource)]

    def apply_without(self, resource: Declared) -> Step:
        check = "Apply it, unless the plan destroys something, or creates what you took out:"
        return self.run(check, "apply", stack=resource.stack)

    def share(self, resource: Declared, siblings: Sequence[str] | None = None) -> list[Step]:
        """Returns the edits after which a block reads this resource instead of making it, and makes all else as before.

        `siblings` are the keys of the block's other instances, if they are known.
        """
        address = Address.parse(resource.address)
        key = address.label.key
        if not key or (key.isdigit() and siblings == []):
            return self.read_instead(resource)
        return self._leave_out(resource, address, siblings)

    def _leave_out(self, resource: Declared, address: Address, siblings: Sequence[str] | None) -> list[Step]:
        label = address.label
        module = Declared(type="", address=address.module, stack=resource.stack)
        text = leave_out(label)
        moves = []
        if label.key.isdigit():
            text = (
                f"A lower count would renumber the later instances, and so replace them. Give that block a for_each "
                f"over its numbers but {label.key} instead, and a moved block for each of them."
            )
            old = f"{address.type}.{label.name}"
            moves = [block("moved", f"from = {old}[{key}]", f'to   = {old}["{key}"]') for key in siblings or ()]
        name = _name_for(label)
        return [
            self.edit(text, resource, Operation.REMOVE),
            self.add("Add this beside it:", "\n".join([*moves, _data_source(resource, name)]), module),
            self._repoint(resource, name),
        ]

    def own_copy(self, resource: Declared) -> list[Step]:
        """Returns the steps that copy each module around a resource, outermost first. One at the root needs none."""
        calls = Address.parse(resource.address).calls
        if not calls:
            return []
        steps = [self._copy_module(calls[:depth], resource.stack) for depth in range(1, len(calls) + 1)]
        return [*steps, self.run("Load the copy:", "get", stack=resource.stack)]

    def _copy_module(self, calls: tuple[AddressSegment, ...], stack: str) -> Step:
        call = calls[-1]
        module = Declared(type="", address=module_address(calls), stack=stack)
        text = (
            f"Don't edit the module of {module.address} where it is, which would change every use of it. Copy it "
            "into this stack, point that call's source at the copy, and make the edits there."
        )
        if not call.key:
            return self.edit(text, module, Operation.SPLIT_OFF, value=call.name)
        name = _name_for(call)
        text += f" This instance needs a call of its own for that, named {name}. {leave_out(call)} Add beside it:"
        code = block("moved", f"from = module.{call}", f"to   = module.{name}")
        return self.edit(text, module, Operation.SPLIT_OFF, value=name, code=code)

    def moved(self, old: str, new: str) -> Step:
        code = block("moved", f"from = {old}", f"to   = {new}")
        return self.add("If this is a rename, say so in the root module:", code)


def _name_for(instance: AddressSegment) -> str:
    """Returns a name for a block that holds just this instance. Two keys never get the same name."""
    key = instance.key.strip('"')
    suffix = key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else fingerprint(key)[:6]
    return f"{instance.name}_{suffix}"


def _data_source(resource: Declared, name: str) -> str:
    argument = "vpn_connection_id" if resource.type == "aws_vpn_connection" else "id"
    return block(f'data "{resource.type}" "{name}"', f"{argument} = {literal(resource.id)}")
