"""Cures for Crossplane, whose AWS provider wraps Terraform's."""

from vpcmend.advice.commands import line
from vpcmend.advice.pulumi import camel_case
from vpcmend.advice.tool import Argument, Declared, Tool
from vpcmend.model.advice import Operation, Step


class Crossplane(Tool):
    name = "crossplane"
    source = "the manifest"

    def spell(self, argument: Argument) -> str:
        return camel_case(argument.terraform)

    def leave_alone(self, resource: Declared, argument: Argument) -> Step:
        name = self.spell(argument)
        late = "to spec.initProvider, and leave LateInitialize out of spec.managementPolicies"
        if argument.terraform != "route":
            return Step(f"{self.within(resource)}, move {name} from spec.forProvider {late}.")
        # Only the community provider's RouteTable has this field.
        text = (
            f"{self.within(resource)}, give each of its routes a Route resource, and set this in spec.forProvider. If "
            f"your provider has no such field, move {name} {late}:"
        )
        return self.edit(text, resource, Operation.SET, "ignoreRoutes", "true", "ignoreRoutes: true")

    def wait_for(self, resource: Declared, other: str) -> Step:
        return Step(f"Crossplane tries again by itself, so {resource} follows once {other} is ready.")

    def run_again(self, call: Step | None = None) -> Step:
        return Step("Apply any change to the manifest. Crossplane then makes the call itself.")

    def release(self, resource: Declared) -> list[Step]:
        text = f"Set this in the spec of {resource}, so that Crossplane only reads it:"
        policy = '["Observe"]'
        return [
            Step(
                "Find its managed resource, in the cluster that runs Crossplane:",
                f"kubectl get managed | {line('grep', '-F', resource.id)}",
            ),
            self.edit(text, resource, Operation.SET, "managementPolicies", policy, f"managementPolicies: {policy}"),
        ]
