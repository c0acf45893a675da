"""Two resources that each believe that they own one gateway, VPN or peering, or are about to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from vpcmend.model.finding import Severity
from vpcmend.model.resources import CustomerGateway
from vpcmend.model.text import listed
from vpcmend_cli.audit.checks.edits import NOUNS, data_source, moved, release
from vpcmend_cli.audit.model import ADOPTABLE, GATEWAY, Action, Device, Gateway, Managed, VpnConnection, apart, each
from vpcmend_cli.audit.verdict import Live, Verdict, cited, code, located, named

TAKES_OVER = "This plan takes over a customer gateway instead of creating one"
CONSEQUENCE = "AWS answers such a create with the existing gateway, and a destroy by either owner then deletes it."


def judge(resources: Sequence[Managed], live: Live) -> Iterator[Verdict]:
    yield from _shared_ids(resources)
    yield from _planned_twins(resources, live)


def _shared_ids(resources: Sequence[Managed]) -> Iterator[Verdict]:
    holders: dict[str, dict[tuple[int, str], Managed]] = defaultdict(dict)
    users: dict[str, set[str]] = defaultdict(set)
    for resource in resources:
        if resource.type in ADOPTABLE and resource.owns and not resource.deposed:
            holders[resource.id].setdefault((resource.stack, resource.previous_address or resource.address), resource)
        if isinstance(resource, VpnConnection) and resource.id:
            users[resource.gateway].add(resource.id)
    for resource_id, found in holders.items():
        # No file says who was first, so the edit goes to the one that is importing it, or else the last one given.
        first, *rest = sorted(found.values(), key=lambda owner: (owner.imported, owner.destroys))
        if rivals := [other for other in rest if other.meets(first)]:
            owners, noun, vpns = [first, *rivals], NOUNS[first.type], sorted(users[resource_id])
            yield Verdict(
                about=rivals[-1],
                others=owners,
                severity=Severity.HIGH,
                title=f"{len(owners)} Terraform resources own one {noun}",
                detail=f"{named(owners)} each manage {resource_id}. They overwrite each other's tags, and a destroy "
                "of any one deletes it for all." + (f" It carries {listed(vpns[:10])}." if vpns else ""),
                advice=[
                    f"Keep one owner, and release the {noun} everywhere else. To keep {located(first)}, edit the "
                    f"stack of {rivals[-1].file.name}.",
                    *release(rivals[-1]),
                    "Refer to it there through a data source:",
                    *data_source(first.type, resource_id),
                ],
                evidence={"owners": cited(owners), "vpns": vpns},
            )


def _planned_twins(resources: Sequence[Managed], live: Live) -> Iterator[Verdict]:
    holders: dict[Device, list[Gateway]] = defaultdict(list)
    for gateway in resources:
        if isinstance(gateway, Gateway) and gateway.held and gateway.owns:
            holders[gateway.held].append(gateway)
    existing = {Device(g.address, g.asn, g.device): g for g in live.gateways if not g.deleted}
    known = {(gateway.stack, gateway.id) for gateway in resources if gateway.type == GATEWAY}
    # A plan that was left beside its result has made its creates, and the state shows what came of them.
    made = {(gateway.stack, gateway.address) for gateway in each(Gateway, resources) if not gateway.file.plan}
    for new in each(Gateway, resources):
        if new.wanted is None or (new.action is Action.CREATE and (new.stack, new.address) in made):
            continue
        twins = holders[new.wanted]
        twin = next((other for other in twins if _collides(new, other)), None)
        found = existing.get(new.wanted)
        if twin:
            yield _twin(new, new.wanted, twin)
        elif found and not apart(new.place, live.place) and (new.stack, found.id) not in known:
            yield _exists(new, new.wanted, found)
        if new not in twins:
            twins.append(new)


def _collides(new: Gateway, other: Gateway) -> bool:
    if other is new:  # A replacement that creates first is handed the gateway that it then deletes.
        return new.creates_first
    if not new.meets(other) or apart(new.place, other.place):
        return False
    # One stack has two providers in a Region in order to reach two accounts.
    return new.file is not other.file or _same_account(new, other)


def _same_account(new: Gateway, other: Gateway) -> bool:
    if new.file is other.file and new.provider == other.provider:
        return True
    return bool(new.place.account) and new.place.account == other.place.account


def _twin(new: Gateway, device: Device, twin: Gateway) -> Verdict:
    held = twin.id if twin.held == device else ""
    if twin is new:
        what, advice = "the gateway that it replaces", ["Remove create_before_destroy from its lifecycle block."]
    elif twin.action is Action.DELETE and twin.file is new.file:
        what, advice = f"{twin.address}, which the same plan destroys", moved(twin, new)
    else:
        what, advice = located(twin), _alternatives(new, held, twin.address)
    doubt = "" if _same_account(new, twin) else " The files don't show the account of both: this holds if it is one."
    if held and twin.address == new.address and twin.file is not new.file:
        doubt += " If that state is the result of this very plan, the plan is out of date: make a new one."
    return Verdict(
        about=new,
        others=[twin],
        resource=held,
        discriminator="create",
        severity=Severity.HIGH,
        title=TAKES_OVER,
        detail=f"{_same(new, device)} {what}. {CONSEQUENCE}{doubt}",
        advice=advice,
        evidence={"owners": cited([twin, new])},
    )


def _exists(new: Gateway, device: Device, found: CustomerGateway) -> Verdict:
    return Verdict(
        about=new,
        resource=found.id,
        discriminator="create",
        severity=Severity.HIGH,
        title=TAKES_OVER,
        detail=f"{_same(new, device)} {found.id}, which exists in AWS. {CONSEQUENCE}",
        advice=_alternatives(new, found.id, ""),
        evidence={"owners": cited([new]), "live": True},
    )


def _same(new: Gateway, device: Device) -> str:
    name = f"device name {device.name}" if device.name else "lack of a device name"
    return f"{located(new)} has the same address ({device.address}), ASN ({device.asn}) and {name} as"


def _alternatives(new: Gateway, existing: str, address: str) -> list[str]:
    own = [f"For a gateway of its own, add to {new.address}:", *code('device_name = "<a name that no other uses>"')]
    if not existing:
        return [*own, f"To share one, delete this block, and refer to {address} or to a data source for it."]
    return [*own, "To share the existing one, replace the block with:", *data_source(GATEWAY, existing)]
