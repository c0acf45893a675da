"""The calls that changed the network, with the paths that each one broke, opened or took past a firewall."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vpcmend.advice.paths import edit_clause
from vpcmend.engine.identity import DeploymentIdentity
from vpcmend.engine.store.repository import Store
from vpcmend.model.change import Change
from vpcmend.model.finding import Finding
from vpcmend.model.resources import Subnet
from vpcmend.model.subject import Place, prefix_of
from vpcmend.model.text import stamp
from vpcmend.network import associations
from vpcmend.network.comparison.deviations import LOST_CHECK, Reason
from vpcmend.network.edits import Edit
from vpcmend.network.history import RoutingHistory
from vpcmend_cli.output.history import author_of
from vpcmend_cli.paths.effects import Effect, Pairs, effects_in
from vpcmend_cli.paths.reading import NetworkReader
from vpcmend_cli.paths.suspects import ACL_CALLS, LINK_REMOVALS, LIST_CALLS
from vpcmend_cli.paths.wording import call_clause
from vpcmend_cli.sources.stored_calls import Memberships

# The calls that can cut a path. The effect of one is not judged unless records show what it replaced.
CAN_CUT = (
    "ReplaceRoute", "DeleteRoute", "ReplaceTransitGatewayRoute", "DeleteTransitGatewayRoute",
    associations.DISASSOCIATE, associations.REPLACE, "ModifyTransitGatewayVpcAttachment",
    "DeleteTransitGatewayPeeringAttachment", "DeleteVpnConnectionRoute", "ModifyVpnConnection", "DeleteVpnConnection",
    "RevokeSecurityGroupIngress", "RevokeSecurityGroupEgress", "ModifySecurityGroupRules",
    *ACL_CALLS, *LIST_CALLS, *LINK_REMOVALS,
)  # fmt: skip


@dataclass(frozen=True)
class NetworkChange:
    call: Change
    author: str
    what: str
    about: frozenset[str]  # every id that it concerns, with the VPCs and gateways that those are part of
    effect: Effect
    is_judged: bool  # otherwise it may have broken paths that are not listed

    def concerns(self, resource: str) -> bool:
        return resource in self.about or any(resource in pairs.networks for pairs in self.effect)

    def to_json(self) -> dict[str, Any]:
        call, effects = self.call, self.effect._asdict()
        return {
            "time": stamp(call.time),
            "account": call.place.account,
            "region": call.place.region,
            "call": call.call,
            "resource": call.resource,
            "what": self.what,
            "actor": call.actor.principal,
            "session": call.actor.session_name,
            "tool": call.actor.tool,
            "event_id": call.event_id,
            **{name: [{"from": near, "to": far} for near, far in pairs.listed] for name, pairs in effects.items()},
            "pairs": {name: pairs.total for name, pairs in effects.items()},
            "judged": self.is_judged,
        }


def explain_calls(
    calls: Sequence[Change],
    stores: Mapping[Place, Store],
    reader: NetworkReader,
    history: RoutingHistory,
    identity: DeploymentIdentity,
) -> Iterator[NetworkChange]:
    """Yields each call with what it did. The calls are in order, oldest first.

    The model works the paths out. The findings add the ones that it can't, such as those in another account.
    """
    memberships = Memberships(stores)
    edits = _edits_by_call(history, calls)
    effects: dict[str, Effect] = {}
    judged_in_full: set[str] = set()
    for network in reader.connected_to({edit.routing_entry.place for edit in edits.values()}):
        here = effects_in(history, sorted(filter(reader.may_read, network)), calls[0].time, edits.keys())
        effects |= here
        if all(map(reader.may_read, network)):
            judged_in_full.update(here)
    reported = _effects_in_findings(stores, [call for call in calls if call.key not in judged_in_full])

    for call in calls:
        about = memberships.of(call)
        what = edit_clause(edits[call.key]) if call.key in edits else call_clause(call)
        effect = effects.get(call.key) or _effect_of_deleting_a_link(call, about)
        is_judged = call.key in effects or effect != Effect() or call.call not in CAN_CUT
        for other in reported.get(call.event_id, ()):
            effect, is_judged = _larger(effect, other), True
        if call.key in edits:
            about |= _vpc_of_user(history, edits[call.key])
        yield NetworkChange(call, author_of(call, identity), what, about, effect, is_judged)


def _edits_by_call(history: RoutingHistory, calls: Sequence[Change]) -> dict[str, Edit]:
    """Returns the edit that each of these calls made, by the call's key."""
    keys = {call.key for call in calls if call.call != associations.CREATE_SUBNET}
    places = {call.place for call in calls if call.settings or call.call in associations.CALLS}
    edits = (edit for place in sorted(places) for edit in history.edits_since(place, calls[0].time))
    return {edit.call.key: edit for edit in edits if edit.call and edit.call.key in keys and not edit.orphaned}


def _vpc_of_user(history: RoutingHistory, edit: Edit) -> set[str]:
    """Returns the subnet, the gateway or the VPC whose table an edit changed, with its VPC. A record may name none."""
    entry = edit.routing_entry
    subnet = history.net.get(Subnet, entry.place, entry.holder) if prefix_of(entry.holder) == "subnet" else None
    return {entry.holder, subnet.vpc} if subnet else {entry.holder}


def _effects_in_findings(stores: Mapping[Place, Store], calls: Collection[Change]) -> dict[str, list[Effect]]:
    """Returns the paths that findings list, by event id. A finding's go to the first of these calls that it names."""
    event_ids = {call.event_id for call in calls}
    effects: dict[str, list[Effect]] = {}
    distinct_stores = {id(store): store for store in stores.values()}  # A deployment has one for all its places.
    for store in distinct_stores.values():
        for record in store.findings():
            finding = record.reported
            event_id = next((actor.event_id for actor in finding.actors if actor.event_id in event_ids), None)
            if event_id and (effect := _effect_in(finding)) != Effect():
                effects.setdefault(event_id, []).append(effect)
    return effects


def _effect_in(finding: Finding) -> Effect:
    evidence = finding.evidence
    listed = evidence.get("cut_off" if finding.check == LOST_CHECK else "open", ())
    if not listed:
        return Effect()
    pairs = Pairs.of([(pair["from"], pair["to"]) for pair in listed], evidence.get("pairs", 0))
    if finding.check == LOST_CHECK:
        return Effect(broke=pairs)
    return Effect(bypassed=pairs) if evidence["reason"] == Reason.BYPASSED else Effect(opened=pairs)


def _larger(ours: Effect, theirs: Effect) -> Effect:
    """Returns the fuller of two accounts of each kind of path. The second is the deployment's, which sees more."""
    return Effect(*(one if one.total > other.total else other for one, other in zip(ours, theirs, strict=True)))


def _effect_of_deleting_a_link(call: Change, about: frozenset[str]) -> Effect:
    """Returns the two ends of the link that the call deleted, with a VPC first, as broken."""
    if call.call not in ("DeleteVpcPeeringConnection", "DeleteTransitGatewayVpcAttachment", "DetachVpnGateway"):
        return Effect()
    vpcs = sorted(resource for resource in about if prefix_of(resource) == "vpc")
    gateways = sorted(resource for resource in about if prefix_of(resource) in ("tgw", "vgw"))
    ends = vpcs + gateways
    return Effect(broke=Pairs.of([(ends[0], ends[1])])) if len(ends) == 2 else Effect()
