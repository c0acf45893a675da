"""A route whose target is in the argument for another kind of target."""

from collections.abc import Iterator, Sequence

from vpcmend.model.finding import Severity
from vpcmend.model.routing import parameter_for
from vpcmend.model.subject import prefix_of
from vpcmend_cli.audit.model import Holder, Managed, Route, Target
from vpcmend_cli.audit.verdict import Live, Verdict, code, located

FORGIVEN = ("nat", "eigw")  # GatewayId takes these, and Describe then reports them in their own fields


def judge(resources: Sequence[Managed], live: Live) -> Iterator[Verdict]:
    for resource in resources:
        if isinstance(resource, Route | Holder) and resource.remains:
            yield from (_verdict(resource, target) for target in resource.targets if _misfit(target))


def _misfit(target: Target) -> bool:
    if target.prefixes == ("vpce",) and not target.declared:
        return False  # Describe lists an endpoint's route under GatewayId.
    # Text that is no id at all (`local`, an ARN) has no prefix, and is AWS's to judge.
    return all(prefix and prefix not in target.parameter.prefixes for prefix in target.prefixes)


def _verdict(resource: Route | Holder, target: Target) -> Verdict:
    argument, prefix = target.parameter.terraform, target.prefixes[0]
    right = parameter_for(f"{prefix}-0")
    value = f'"{target.value}"' if prefix_of(target.value) else target.value
    accepted = not target.declared or (argument == "gateway_id" and prefix in FORGIVEN)
    if right:
        advice = [f"In {resource.address}, rename the argument {argument} to {right.terraform}, and keep its value:"]
        advice += code(f"{right.terraform} = {value}")
    elif prefix.startswith("tgw-"):
        advice = [f"In {resource.address}, replace {argument} with the id of the transit gateway itself:"]
        advice += code('transit_gateway_id = "<the tgw- id>"')
    else:
        advice = [f"No route can point to a {prefix}- id. In {resource.address}, give {argument} another value."]
    route = f"the route to {target.destination}" if target.destination else "a route"
    outcome = (
        "AWS accepts this but reports the target under its proper name, so every plan shows a change."
        if accepted
        else "Expect the apply to fail, with AWS saying that the target does not exist. The target is not the problem."
    )
    return Verdict(
        about=resource,
        resource=resource.table[0] if isinstance(resource, Route) and len(resource.table) == 1 else "",
        discriminator=f"{target.destination} {target.value}",
        severity=Severity.LOW if accepted else Severity.MEDIUM,
        title=f"A route has {right.noun if right else f'a {prefix}- id'} in {argument}",
        detail=f"In {located(resource)}, {route} passes {target.value} as {argument}, which takes "
        f"{target.parameter.noun}. {outcome}",
        advice=advice,
        evidence={
            "destination": target.destination,
            "argument": argument,
            "target": target.value,
            "right_argument": right.terraform if right else None,
        },
    )
