"""From instances to the values that the checks read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vpcmend.model.subject import Place
from vpcmend.model.text import listed_briefly
from vpcmend_cli.audit import model
from vpcmend_cli.audit.kinds import Field, ResourceKind
from vpcmend_cli.audit.model import File, Managed, PlanAction, ReplacementReason
from vpcmend_cli.audit.readers.terraform import endpoints, inline, peerings, places, routes, vpns
from vpcmend_cli.audit.readers.terraform.fields import Fields, declared_flags
from vpcmend_cli.audit.readers.terraform.instances import Attributes, Instance
from vpcmend_cli.audit.readers.terraform.references import References
from vpcmend_cli.audit.readers.terraform.types import FIREWALL, TARGETS, TRANSIT, TerraformType, type_of

# The only arguments whose values a finding may show beside a replacement.
SHOWN = (
    "amazon_side_asn", "bgp_asn", "customer_gateway_id", "device_name", "enable_acceleration", "ip_address",
    "outside_ip_address_type", "peer_owner_id", "peer_region", "peer_vpc_id", "private_dns_enabled", "region",
    "service_name", "service_region", "static_routes_only", "transit_gateway_id", "tunnel1_inside_cidr",
    "tunnel1_inside_ipv6_cidr", "tunnel2_inside_cidr", "tunnel2_inside_ipv6_cidr", "tunnel_inside_ip_version", "type",
    "vpc_endpoint_type", "vpc_id", "vpn_gateway_id", "multicast_support",
)  # fmt: skip
REASONS = {
    "replace_because_tainted": ReplacementReason.TAINTED,
    "replace_by_request": ReplacementReason.ASKED_FOR,
    "replace_by_triggers": ReplacementReason.TRIGGERED,
}
AWSCC = tuple(f"awscc_ec2_{word}" for word in ("customer_gateway", "route", "subnet", "transit_gateway", "vpc", "vpn"))
LOOKED_UP = ("aws_vpc", TRANSIT)  # the data sources whose attributes are those of the resource


def to_managed(
    file: File, instances: Sequence[Instance], references: References, providers: Mapping[str, Place], notes: list[str]
) -> model.StackFile:
    reader = _Converter(file, references, Fields(file, references), places.locate(instances, providers), notes)
    data_sources = (instance for instance in instances if not instance.managed and instance.type in LOOKED_UP)
    looked_up = (instance for instance in data_sources if instance.before.text("id"))
    if unknown := [instance.address for instance in instances if instance.managed and instance.type.startswith(AWSCC)]:
        notes.append(f"{listed_briefly(unknown)}: the checks don't know the awscc provider's types")
    return model.StackFile(
        file,
        tuple(reader.resource(instance) for instance in instances if instance.managed),
        tuple(map(reader.resource, looked_up)),
    )


@dataclass
class _Converter:
    file: File
    references: References
    fields: Fields
    places: Mapping[Instance, Place]
    notes: list[str]

    def resource(self, instance: Instance) -> Managed:
        values = instance.current
        references = self.references
        resource_type = type_of(instance.type, values.data)
        common = self._common(instance, resource_type)
        match resource_type.kind:
            case ResourceKind.VPN:
                ranges = vpns.ranges(instance)
                xml = vpns.listed_tunnels(instance, ranges, self.notes)
                options = vpns.options(instance, references)
                return model.VpnConnection(
                    **common,
                    ranges=ranges,
                    tunnels=vpns.tunnels(instance, xml),
                    xml_order=tuple(tunnel.outside for tunnel in xml),
                    inside=vpns.inside_ranges(instance),
                    options=options,
                    asked=vpns.asked(instance, options, references),
                    changed=vpns.changed_options(instance),
                )
            case ResourceKind.PEERING | ResourceKind.PEERING_ACCEPTER | ResourceKind.PEERING_OPTIONS:
                return model.PeeringPart(
                    **common,
                    peering=peerings.peering_of(instance, self.file, references),
                    status=instance.before.text("accept_status"),
                    auto_accept=values.flag("auto_accept") is not False,
                    peer=model.place(values.text("peer_owner_id"), values.text("peer_region")),
                    options=peerings.options(instance, references),
                    follows=peerings.follows(instance, references),
                )
            case ResourceKind.ROUTE:
                targets = routes.standalone_targets(instance, references)
                inputs = {}
                if targets and instance.block:
                    written = [argument for argument in TARGETS if argument in instance.block.expressions]
                    inputs = {argument: references.input_for(instance, argument) for argument in written}
                return model.DeclaredRoute(**common, targets=targets, written=inputs)
            case ResourceKind.TABLE:
                common["id"] = common["id"] or values.text("default_route_table_id")
                declared = inline.declares(instance, resource_type.inline[0], references)
                return Managed(**common, targets=routes.inline_targets(instance, declared, references))
            case ResourceKind.ATTACHMENT | ResourceKind.ATTACHMENT_ACCEPTER | ResourceKind.ENDPOINT:
                common |= {
                    "subnets": self.fields.members(instance, "subnet_ids"),
                    "old_subnets": instance.before.texts("subnet_ids"),
                    "declares": declared_flags(instance, references),
                }
                if resource_type.kind is ResourceKind.ENDPOINT:
                    return model.DeclaredEndpoint(**common, **endpoints.fields_of(instance, self.fields, references))
            case ResourceKind.OTHER if instance.type == FIREWALL:
                return Managed(**common, firewall_endpoints=_firewall_endpoints(instance.before))
        return Managed(**common)

    def _common(self, instance: Instance, resource_type: TerraformType) -> dict[str, Any]:
        """Returns the fields of `Managed` that every kind of resource has."""
        before, after = instance.before, instance.after
        values = instance.current
        old = self.fields.read(instance, before, resource_type.fields)
        resource_id = before.text("id")
        common = {
            "file": self.file,
            "address": instance.address,
            "type": instance.type,
            "kind": resource_type.kind,
            "id": resource_id,
            "stored_id": resource_id,
            "action": instance.action,
            "place": self.places[instance],
            "provider": instance.provider,
            "old": old,
            "new": old if after is before else self.fields.read(instance, after, resource_type.fields),
            "inline": {
                argument.kind: inline.read(instance, argument, self.references) for argument in resource_type.inline
            },
            "parents": self.fields.link(instance, resource_type.fields.get(Field.PARENT, ())),
            "tags": _tags(values),
            "hidden": before.hidden,
            "adopts": instance.type.startswith("aws_default_"),
            "deposed": instance.deposed,
            "tag_hashes": frozenset([_tag_hash(values)]),
        }
        if not self.file.plan:
            return common
        knows_tags = instance.action is PlanAction.UPDATE and not after.is_unknown("tags_all")
        return common | {
            "stored_id": "" if instance.imported else (instance.stored or before).text("id"),
            "old_tags": _tags(before),
            "dropped_tags": frozenset(_tags(before).keys() - _tags(after).keys() if knows_tags else ()),
            "imported": instance.imported,
            "previous_address": instance.previous_address,
            "creates_first": instance.creates_first,
            "causes": tuple(_cause(instance, argument, self.references) for argument in instance.forced_by),
            "reason": REASONS.get(instance.reason),
            "tag_hashes": frozenset(
                _tag_hash(moment) for moment in (instance.stored, before, after) if moment and moment.data
            ),
        }


def _firewall_endpoints(firewall: Attributes) -> dict[str, str]:
    zones = [zone for status in firewall.blocks("firewall_status") for zone in status.blocks("sync_states")]
    attachments = [attachment for zone in zones for attachment in zone.blocks("attachment")]
    return {attachment.text("endpoint_id"): attachment.text("subnet_id") for attachment in attachments}


def _tags(values: Attributes) -> dict[str, str]:
    # The provider copies `tags` into `tags_all` without their sensitivity.
    is_secret = "tags" in values.sensitive or "tags_all" in values.sensitive
    return {} if is_secret else values.mapping("tags_all") | values.mapping("tags")


def _cause(instance: Instance, argument: str, references: References) -> model.ReplacementCause:
    def value_to_show(values: Attributes) -> str:
        if argument not in SHOWN or argument in instance.before.sensitive:
            return ""
        value = values.data.get(argument)
        return str(value).lower() if isinstance(value, bool) else values.text(argument)

    old, new = value_to_show(instance.before), value_to_show(instance.after)
    # An argument that is left out can be unknown too, if AWS chooses its value.
    unknown = instance.after.is_unknown(argument) and bool(references.trace(instance, argument).sources)
    return model.ReplacementCause(argument, old, new, unknown, references.input_for(instance, argument))


def _tag_hash(values: Attributes) -> int:
    return hash(frozenset(values.mapping("tags").items()))
