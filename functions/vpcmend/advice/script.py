"""Cures for callers that keep no state: scripts, the AWS CLI and the console."""

from dataclasses import replace

from vpcmend.advice.commands import line, option
from vpcmend.advice.tool import Argument, Declared, Tool, Value
from vpcmend.model.advice import Step


class Script(Tool):
    name = "script"
    source = "the script or runbook"

    def run_again(self, call: Step | None = None) -> Step:
        if call is None:
            return Step("Repeat the original call, by its script or by hand.")
        return replace(call, text=call.text or "Make the call again:")

    def release(self, resource: Declared) -> list[Step]:
        return [Step(f"Make sure that {self.source} doesn't delete {resource} when it cleans up.")]


class AwsCli(Script):
    name = "aws-cli"

    def spell(self, argument: Argument) -> str:
        return option(argument.api)

    def assignment(self, argument: Argument, value: Value) -> str:
        if isinstance(value, bool):
            return option(argument.api if value else f"No{argument.api}")
        values = [value] if isinstance(value, str) else value
        return line(self.spell(argument), *values)
