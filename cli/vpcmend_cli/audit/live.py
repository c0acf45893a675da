"""What `--live` reads from an account. It asks only for what the files give it a reason to compare."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from botocore.exceptions import ClientError

from vpcmend.model import resources as aws
from vpcmend.model.errors import NotAllowedError, VpcmendError
from vpcmend.model.owners import Owner, route_id
from vpcmend.model.routing_calls import LISTED
from vpcmend.model.settings import Setting
from vpcmend.model.subject import Place, prefix_of
from vpcmend.model.text import counted, plain
from vpcmend.network.topology import Finder, R
from vpcmend_cli.audit.estate import AWS, NO_STACK, Estate, LiveAccount
from vpcmend_cli.audit.kinds import Field, ResourceKind
from vpcmend_cli.audit.model import (
    NOWHERE,
    DeclaredEndpoint,
    Managed,
    PeeringPart,
    PlanAction,
    VpnConnection,
    apart,
    inside_argument,
    known_text,
    option_name,
    unique_key,
)
from vpcmend_cli.audit.reachability.parts import plans_that_change_routing
from vpcmend_cli.output.errors import explain
from vpcmend_cli.sources.account.caller import Caller, read_only
from vpcmend_cli.sources.deployment.client import DeploymentClient
from vpcmend_cli.sources.deployment.owners import owners_of

# What is read if the files create one of these kinds.
READS: dict[type[aws.Resource], tuple[ResourceKind, ...]] = {
    aws.CustomerGateway: (ResourceKind.CUSTOMER_GATEWAY,),
    aws.Vpn: (ResourceKind.VPN, ResourceKind.CUSTOMER_GATEWAY),
    aws.Peering: (ResourceKind.PEERING,),
    aws.Endpoint: (ResourceKind.ENDPOINT, ResourceKind.ENDPOINT_TABLE),
    aws.Vpc: (ResourceKind.PEERING, ResourceKind.SUBNET, ResourceKind.VPC_RANGE),
    aws.Subnet: (ResourceKind.SUBNET,),
    aws.RouteTable: (ResourceKind.ROUTE, ResourceKind.TABLE, ResourceKind.TABLE_ASSOCIATION),
    aws.TransitGateway: (ResourceKind.TRANSIT_ASSOCIATION,),
    aws.Attachment: (ResourceKind.ATTACHMENT, ResourceKind.TRANSIT_ASSOCIATION),
    aws.TransitTable: (ResourceKind.TRANSIT_ROUTE, ResourceKind.TRANSIT_PROPAGATION),
}
CLASSES: dict[ResourceKind, type[Managed]] = {ResourceKind.VPN: VpnConnection, ResourceKind.ENDPOINT: DeclaredEndpoint}
ENDED_STATES = ("failed", "rejected", "expired")


def read_live(
    estate: Estate, profile: str | None, region: str | None, deployment: str, notes: list[str]
) -> LiveAccount:
    """Reads the account, and adds a note for each thing that could not be compared."""
    caller = read_only(profile, region)
    account = _read_rivals(caller, estate, deployment, notes)
    if not (estate.config.intent.rules or plans_that_change_routing(estate)):
        return account
    try:
        return replace(account, network=_read_network(caller), find_hosts=_host_finder(caller, notes))
    except NotAllowedError as error:  # Half of a network would show losses that the other half prevents.
        notes.append(plain(f"paths were followed only through the files: {explain(error)}"))
        return account


def _read_network(caller: Caller) -> list[aws.Resource]:
    found: list[aws.Resource] = []
    for kind in (*LISTED, aws.TransitGateway):
        found += caller.ec2.describe(caller.place, kind)
    found = [resource for resource in found if not resource.deleted]
    tables = [table for table in found if isinstance(table, aws.AnyRouteTable)]
    if list_ids := sorted({list_id for table in tables for list_id in table.prefix_lists}):
        found += caller.ec2.describe(caller.place, aws.PrefixList, "id", list_ids)
    return found


def _host_finder(caller: Caller, notes: list[str]) -> Finder:
    def find(kind: type[R], place: Place, by: str, value: str) -> Sequence[R] | None:
        try:
            found = caller.ec2.describe(caller.place, kind, by, [value])
        except NotAllowedError as error:
            notes.append(plain(f"not compared with AWS: {explain(error)}"))
            return None
        return [resource for resource in found if getattr(resource, by) == value and not resource.deleted]

    return find


def _read_rivals(caller: Caller, estate: Estate, deployment: str, notes: list[str]) -> LiveAccount:
    """Reads what the files' resources could clash with, and who owns that."""
    described = list(_describe_account(caller, estate, notes))
    vpns = {vpn.id: vpn for vpn in described if isinstance(vpn, aws.Vpn)}
    notes += _not_compared(estate, vpns, caller.place)
    existing = [managed for resource in described for managed in _as_managed(resource, caller.place)]

    wanted_keys = {unique_key(new.kind, new.new) for new in estate.changing if new.creates} - {()}
    taken = [resource for resource in existing if unique_key(resource.kind, resource.old) in wanted_keys]
    # A route in another account or Region can be known only from the imported owners.
    described_ids = {resource.id for resource in described}
    remote_routes = [
        route
        for route in estate.created(ResourceKind.ROUTE)
        if route.action is PlanAction.CREATE and _route_id(route.new) and route.new[Field.PARENT] not in described_ids
    ]
    turns_dns_off = any(option.value is False for part in estate.of_class(PeeringPart) for option in part.options)
    if not (taken or remote_routes or turns_dns_off):
        return LiveAccount(vpns, existing)

    try:
        client = DeploymentClient.of(caller, deployment)
        owners = {resource: _owners(client, resource.id or _route_id(resource.old)) for resource in taken}
        for route in remote_routes:
            if others := [owner for owner in _owners(client, _route_id(route.new)) if owner.address != route.address]:
                in_aws = _build_managed(
                    ResourceKind.ROUTE, NOWHERE, parent=route.new[Field.PARENT], entry=route.new[Field.ENTRY]
                )
                existing.append(in_aws)
                owners[in_aws] = others
        return LiveAccount(vpns, existing, owners, _dns_fixes(client) if turns_dns_off else frozenset())
    except (VpcmendError, ClientError) as error:  # The rest of --live needs no deployment.
        notes.append(plain(f"not compared with vpcmend's {'fixes' if turns_dns_off else 'owners'}: {explain(error)}"))
        return LiveAccount(vpns, existing)


def _not_compared(estate: Estate, vpns: Mapping[str, aws.Vpn], place: Place) -> Iterator[str]:
    """Yields a note for the resources of the files that this account and Region don't show."""
    managed_vpns = {vpn.id for vpn in estate.remaining(ResourceKind.VPN) if vpn.id}
    if unseen := managed_vpns - {vpn.id for vpn in vpns.values() if vpn.xml}:
        yield f"not compared with AWS: {counted(len(unseen), 'VPN')} whose tunnels {place} doesn't show"
    compared_kinds = {kind for kinds in READS.values() for kind in kinds}
    if elsewhere := [new for new in estate.created(*compared_kinds) if apart(new.place, place)]:
        yield f"not compared with AWS: {counted(len(elsewhere), 'resource')} planned outside {place}"


def _describe_account(caller: Caller, estate: Estate, notes: list[str]) -> Iterator[aws.Resource]:
    for resource_class, kinds in READS.items():
        to_compare = estate.created(*kinds)
        if resource_class is aws.Vpn:
            to_compare += estate.remaining(ResourceKind.VPN)
        elif resource_class is aws.Endpoint:  # An update can give one another table.
            to_compare += [endpoint for endpoint in estate.remaining(ResourceKind.ENDPOINT) if endpoint.changes]
        try:
            described = _describe(caller, resource_class, to_compare)
        except NotAllowedError as error:
            # Only these two reads are required, so that a role which allows no others goes on working.
            if resource_class is aws.CustomerGateway or (
                resource_class is aws.Vpn and estate.of_kind(ResourceKind.VPN)
            ):
                raise
            notes.append(plain(f"not compared with AWS: {explain(error)}"))
            continue
        yield from (resource for resource in described if not resource.deleted and resource.state not in ENDED_STATES)


def _describe(
    caller: Caller, resource_class: type[aws.Resource], to_compare: Sequence[Managed]
) -> Sequence[aws.Resource]:
    if not to_compare:
        return []
    if resource_class is not aws.TransitTable:
        return caller.ec2.describe(caller.place, resource_class)
    # Each transit gateway route table takes calls of its own, so only those that the files name are read.
    parents = {known_text(resource.new.get(Field.PARENT)) for resource in to_compare}
    tables = sorted(parent for parent in parents if prefix_of(parent) == "tgw-rtb")
    return caller.ec2.describe(caller.place, resource_class, "id", tables) if tables else []


def _build_managed(kind: ResourceKind, place: Place, resource: aws.Resource | None = None, **fields: str) -> Managed:
    """Builds something that exists in AWS. A setting, such as a route, has no `resource` of its own."""
    values = {Field[name.upper()]: value for name, value in fields.items() if value}
    managed_class = CLASSES.get(kind, Managed)
    resource_id = resource.id if resource else ""
    return managed_class(
        file=AWS,
        address=resource_id,
        type="",
        kind=kind,
        id=resource_id,
        place=place,
        old=values,
        new=values,
        tags=resource.tags if resource else {},
        stack=NO_STACK,
    )


def _as_managed(resource: aws.Resource, place: Place) -> Iterator[Managed]:
    """Yields a described resource and its settings in the form that the files' resources have."""
    match resource:
        case aws.CustomerGateway(address=address, asn=asn, device=device):
            yield _build_managed(
                ResourceKind.CUSTOMER_GATEWAY, place, resource, address=address, asn=asn, device=device
            )
        case aws.Vpn():
            yield _vpn(resource, place)
        case aws.Peering(requester=requester, accepter=accepter):
            yield _build_managed(ResourceKind.PEERING, place, resource, vpc=requester.vpc, peer_vpc=accepter.vpc)
        case aws.Endpoint():
            yield _endpoint(resource, place)
        case aws.Vpc(cidrs=cidrs):
            yield _build_managed(ResourceKind.VPC, place, resource, range=cidrs[0] if cidrs else "")
            for cidr in cidrs[1:]:
                yield _build_managed(ResourceKind.VPC_RANGE, place, parent=resource.id, range=cidr)
        case aws.Subnet(cidrs=cidrs):
            cidr = cidrs[0] if cidrs else ""
            yield _build_managed(
                ResourceKind.SUBNET, place, resource, vpc=resource.vpc, range=cidr, zone=resource.zone_id
            )
        case aws.RouteTable():
            for destination, target in resource.targets.items():
                is_endpoint_route = destination.startswith("pl-") and target.startswith("vpce-")
                if target != "local" and not is_endpoint_route:
                    yield _build_managed(
                        ResourceKind.ROUTE, place, parent=resource.id, entry=destination, target=target
                    )
            for user in resource.associated_ids:
                yield _build_managed(ResourceKind.TABLE_ASSOCIATION, place, parent=user, target=resource.id)
        case aws.TransitGateway(default_table=table):
            flag = "true" if table else "false"
            yield _build_managed(
                ResourceKind.TRANSIT_GATEWAY, place, resource, associates=flag, association_table=table
            )
        case aws.Attachment():
            if resource.type == "vpc":
                yield _build_managed(
                    ResourceKind.ATTACHMENT, place, resource, vpc=resource.attached, gateway=resource.gateway
                )
            if resource.table:
                yield _build_managed(ResourceKind.TRANSIT_ASSOCIATION, place, parent=resource.id, target=resource.table)
        case aws.TransitTable():
            for destination, target in resource.targets.items():
                yield _build_managed(
                    ResourceKind.TRANSIT_ROUTE, place, parent=resource.id, entry=destination, target=target
                )
            for attachment in resource.propagating:
                yield _build_managed(ResourceKind.TRANSIT_PROPAGATION, place, parent=resource.id, entry=attachment)


def _vpn(actual: aws.Vpn, place: Place) -> VpnConnection:
    vpn = _build_managed(
        ResourceKind.VPN, place, actual, customer_gateway=actual.customer_gateway, gateway=actual.gateway
    )
    assert isinstance(vpn, VpnConnection)
    ranges = {}
    for tunnel, option in enumerate(actual.options, 1):
        if option.inside:
            ranges[inside_argument(tunnel)] = option.inside
        if option.inside_v6:
            ranges[inside_argument(tunnel, v6=True)] = option.inside_v6
    static = {option_name("StaticRoutesOnly"): hash("true")} if actual.static else {}
    vpn.inside = ranges
    vpn.options = {option_name(argument.terraform): hash(cidr) for argument, cidr in ranges.items()} | static
    vpn.asked = frozenset(static)
    return vpn


def _endpoint(actual: aws.Endpoint, place: Place) -> DeclaredEndpoint:
    endpoint = _build_managed(
        ResourceKind.ENDPOINT, place, actual, vpc=actual.vpc, service=actual.service, type=actual.type or "Gateway"
    )
    assert isinstance(endpoint, DeclaredEndpoint)
    endpoint.tables = actual.tables
    return endpoint


def _route_id(values: Mapping[Field, str]) -> str:
    table = known_text(values.get(Field.PARENT))
    destination = known_text(values.get(Field.ENTRY))
    return route_id(table, destination) if prefix_of(table) == "rtb" and destination else ""


def _owners(client: DeploymentClient, resource_id: str) -> Sequence[Owner]:
    if not resource_id:
        return []
    return list(dict.fromkeys(owner for _, owner in owners_of(client, resource_id)))


def _dns_fixes(client: DeploymentClient) -> frozenset[tuple[str, str]]:
    """Returns the peering and the side of each DNS fix that is in force."""
    edits = [record.fix.write.edit for record in client.findings() if record.fix and record.fix.in_force]
    fixes = set()
    for edit in edits:
        for side in ("requester", "accepter"):
            if Setting.DNS.key(side) in edit.new:
                fixes.add((edit.resource, side))
    return frozenset(fixes)
