"""What a peering's DNS option is on one side, and why it is off."""

from vpcmend.checks.peering_dns.facts import TAG
from vpcmend.model.change import short_principal
from vpcmend.model.finding import Status
from vpcmend.model.journal import Action, Journal, Verb
from vpcmend.model.muting import IGNORE_TAG, is_ignored
from vpcmend.model.resources import Peering, Side
from vpcmend.model.text import when
from vpcmend_cli.output.report.directory import Directory
from vpcmend_cli.output.report.marks import UNDONE, Mark, state_of

CHECK = "peering-dns"


def dns_option(directory: Directory, peering: Peering, side: Side) -> bool | None:
    """Returns the option, if possible as the side's own account and Region show it."""
    for _, view in sorted(directory.views(peering.id), key=lambda view: view.place != side.place):
        if isinstance(view, Peering) and (option := view.side(side.name).dns_resolution) is not None:
            return option
    return None


def why_off(directory: Directory, peering: Peering, side: Side, mark: Mark, journal: Journal) -> str:
    if peering.state != "active":
        return "it can be set only once the peering is active"
    findings = [one for one in mark.own if one.check == CHECK and one.evidence.get("side") == side.name]
    undone = [finding.id for finding in findings if state_of(finding) == UNDONE]
    if request := _undo_in_force(journal, side, undone):
        return f"the fix was undone by {_operator(request.by)} at {when(request.time)}"
    calls = journal.last_writes(side.dns_setting)
    if calls and calls[0].dns_resolution(side) is False:
        how = "the fix was undone" if undone else "set"
        return f"{how} by {calls[0].byline}"
    if undone:
        return "the fix was undone"
    for holder, noun in ((peering.id, "the peering"), (side.vpc, "the VPC")):
        for place, resource in directory.views(holder):
            if resource.tags.get(TAG, "").lower() == "off" and place.account == side.place.account:
                return f"{noun} has the tag {TAG} = off"
            if holder == peering.id and is_ignored(resource.tags, CHECK):
                return f"{noun} has the tag {IGNORE_TAG}"
    if journal.dns_was_on(side):
        return "it was on, and no record shows who turned it off"
    if side.place not in directory.state.places:
        return f"it is for account {side.place.account} to set, in {side.place.region}"
    if any(finding.status in (Status.OPEN, Status.MUTED) for finding in findings):
        return "AWS's default; its finding says how to turn it on"
    return "AWS's default; no record shows that anyone chose it"


def _undo_in_force(journal: Journal, side: Side, findings: list[str]) -> Action | None:
    """Returns the request to undo one of the findings, unless someone has turned the option on since.

    The call that carries it out is made by vpcmend's own role, so only the request shows whose choice it was.
    """
    requests = [action for action in journal.of(Action) if action.verb is Verb.UNDO and action.finding in findings]
    if not requests:
        return None
    later_calls = (call for call in journal.writes(side.dns_setting) if call.time > requests[-1].time)
    return None if any(call.dns_resolution(side) for call in later_calls) else requests[-1]


def _operator(arn: str) -> str:
    """Returns `dana (Admin)` for a role's session, and `user/dana` for a user."""
    _, is_a_session, names = arn.partition(":assumed-role/")
    if not is_a_session:
        return short_principal(arn)
    role, _, session = names.partition("/")
    return f"{session} ({role})"
