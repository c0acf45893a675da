"""Cures for Pulumi. Names are spelt as in TypeScript."""

import json

from vpcmend.advice.commands import Variable, line
from vpcmend.advice.tool import Argument, Declared, Tool
from vpcmend.model.advice import Operation, Step


def camel_case(terraform: str) -> str:
    first, *rest = terraform.split("_")
    return first + "".join(word.title() for word in rest)


class Pulumi(Tool):
    name = "pulumi"
    source = "the Pulumi program"

    def spell(self, argument: Argument) -> str:
        name = camel_case(argument.terraform)
        return "routes" if name == "route" else name

    def leave_alone(self, resource: Declared, argument: Argument) -> Step:
        path = self.spell(argument)
        if argument.key is not None:
            path += f"[{json.dumps(argument.key)}]"
        return self._option(resource, "ignoreChanges", json.dumps([path]))

    def wait_for(self, resource: Declared, other: str) -> Step:
        return Step(f"So that it doesn't happen again, give {resource} the option dependsOn, with {other}.")

    def run_again(self, call: Step | None = None) -> Step:
        return self.in_stack("Run the program, if its preview deletes and replaces nothing:", "pulumi up")

    def release(self, resource: Declared) -> list[Step]:
        urn = Variable("URN")
        query = f".deployment.resources[] | select(.id == {json.dumps(resource.id)} and (.external | not)) | .urn"
        return [
            self.in_stack("Find its URN:", f"{urn}=$(pulumi stack export | {line('jq', '-r', query)})"),
            self.in_stack("Take it out of the state, which deletes nothing:", line("pulumi", "state", "delete", urn)),
            self.edit(
                f"In {self.source}, read {resource} with get() instead of creating it.", resource, Operation.REPLACE
            ),
        ]

    def protect(self, resource: Declared) -> list[Step]:
        return [self._option(resource, "protect", "true")]

    def _option(self, resource: Declared, name: str, value: str) -> Step:
        text = f"{self.within(resource)}, add the resource option:"
        return self.edit(text, resource, Operation.SET, name, value, f"{name}: {value}")
