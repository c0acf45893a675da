"""A plan that destroys what someone else owns, or destroys and recreates what others depend on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from vpcmend.model.finding import Severity
from vpcmend.model.text import command, listed
from vpcmend_cli.audit.checks.edits import NOUNS, moved, release
from vpcmend_cli.audit.model import ENDPOINT, PEERING, VPN, Action, Cause, Managed
from vpcmend_cli.audit.verdict import Live, Verdict, cited, code, located, named

RISKS = {
    VPN: "The new VPN has new outside addresses, so both tunnels stay down until the far router is changed.",
    ENDPOINT: "Traffic through it stops until the new one is ready, and whatever names its id must be changed.",
    PEERING: "Routes to it become blackholes, and the new one must be accepted and have its DNS options set again.",
}


def judge(resources: Sequence[Managed], live: Live) -> Iterator[Verdict]:
    doomed = [resource for resource in resources if resource.destroys]
    ids = {resource.id for resource in doomed}
    keepers: dict[tuple[str, str], list[Managed]] = defaultdict(list)
    successors: dict[tuple[str, ...], list[Managed]] = defaultdict(list)
    for resource in resources:
        if resource.id in ids and resource.owns and not resource.destroys and not resource.deposed:
            keepers[resource.type, resource.id].append(resource)
        if resource.action is Action.CREATE and resource.new_identity:
            successors[resource.file.name, *resource.new_identity].append(resource)
    for resource in doomed:
        if owners := [other for other in keepers[resource.type, resource.id] if other.meets(resource)]:
            yield _owned_elsewhere(resource, owners)
        elif resource.type in RISKS and resource.action is Action.REPLACE:
            yield _replaced(resource, resource, *_why(resource))
        elif not resource.deposed and (new := successors[resource.file.name, *resource.old_identity]):
            yield _replaced(
                resource, new[0], f"The plan creates its like as {new[0].address}.", moved(resource, new[0])
            )


def _owned_elsewhere(resource: Managed, owners: Sequence[Managed]) -> Verdict:
    return Verdict(
        about=resource,
        others=owners,
        severity=Severity.CRITICAL,
        title=f"This plan destroys another owner's {NOUNS.get(resource.type, 'resource')}",
        detail=f"{located(resource)} is to be destroyed, but {resource.id} is also managed by {named(owners)}. "
        "The apply deletes it for both.",
        advice=["Don't apply this plan. Give the resource up without destroying it.", *release(resource)],
        evidence={"owners": cited(owners), "forced_by": [cause.argument for cause in resource.causes]},
    )


def _replaced(resource: Managed, new: Managed, why: str, advice: list[str]) -> Verdict:
    return Verdict(
        about=resource,
        others=[new],
        severity=Severity.HIGH if resource.type == VPN else Severity.MEDIUM,
        title=f"This plan destroys and recreates the {NOUNS[resource.type]}",
        detail=f"{located(resource)} is to be replaced. {why} {RISKS[resource.type]}",
        advice=advice,
        evidence={"forced_by": [cause.argument for cause in resource.causes]},
    )


def _why(resource: Managed) -> tuple[str, list[str]]:
    """What forces the replacement, and the edit that avoids it."""
    if resource.reason == "replace_because_tainted":
        untaint = command(resource.file.tool, "untaint", resource.address)
        return "It is tainted.", ["If it works as it is, clear the mark:", *code(untaint)]
    if resource.reason == "replace_by_request":
        return "The plan was made with -replace.", ["Unless that was meant, plan again without it."]
    if resource.reason == "replace_by_triggers":
        return "Its replace_triggered_by has fired.", [f"Unless that was meant, remove it from {resource.address}."]
    if not resource.causes:
        advice = f"Look for `forces replacement` in the output of `{resource.file.tool} plan`, and undo that change."
        return "The plan doesn't record what forces it.", [advice]
    old = [f"{cause.argument} = {_literal(cause.old)}" for cause in resource.causes if cause.old]
    ignored = ", ".join(cause.argument for cause in resource.causes)
    return f"The change of {listed(map(_change, resource.causes))} forces it.", [
        *([f"To keep it, put back in {resource.address}:", *code(*old)] if old else []),
        "Or have Terraform ignore the difference:" if old else f"To keep it, add to {resource.address}:",
        *code("lifecycle {", f"  ignore_changes = [{ignored}]", "}"),
    ]


def _change(cause: Cause) -> str:
    if cause.old and cause.new:
        return f"{cause.argument} (from {cause.old} to {cause.new})"
    return f"{cause.argument} (now {cause.old})" if cause.old else cause.argument


def _literal(value: str) -> str:
    return value if value in ("true", "false") else f'"{value}"'
