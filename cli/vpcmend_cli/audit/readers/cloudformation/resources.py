"""From a template's declarations, and a change set's changes to them, to the values that the checks read."""

from collections.abc import Iterator
from typing import Any

from vpcmend.advice.tool import Argument
from vpcmend.model.routing import PARAMETERS
from vpcmend_cli.audit import model
from vpcmend_cli.audit.kinds import Field, ResourceKind
from vpcmend_cli.audit.model import File, Managed, PlanAction, known_text, option_name
from vpcmend_cli.audit.readers.cloudformation import change_sets, endpoints
from vpcmend_cli.audit.readers.cloudformation.formats import Declaration, Object, ResourceChange
from vpcmend_cli.audit.readers.cloudformation.intrinsics import Stack
from vpcmend_cli.audit.readers.cloudformation.targets import targets_of
from vpcmend_cli.audit.readers.cloudformation.types import DEFAULTS, TYPES, UNKNOWN_TYPE, CloudFormationType

TUNNELS = "VpnTunnelOptionsSpecifications"
NO_OPTIONS = ("Type", "Tags", "CustomerGatewayId", "VpnGatewayId", "TransitGatewayId", "PreSharedKeyStorage", TUNNELS)
FLAGS = {"enable": "true", "disable": "false"}
ATTACHMENT_OPTIONS = {Field.APPLIANCE_MODE: "ApplianceModeSupport", Field.IPV6: "Ipv6Support"}


def resource(file: File, stack: Stack, logical_id: str, change: ResourceChange | None) -> Managed:
    declaration = stack.body.resources[logical_id]
    resource_type = TYPES.get(declaration.type, UNKNOWN_TYPE)
    action = change_sets.action(file, change)
    properties = declaration.properties
    condition = declaration.condition
    new = (
        {} if action in (PlanAction.DELETE, PlanAction.FORGET) else _fields(stack, resource_type, properties, condition)
    )
    old = new if action is PlanAction.KEEP else {}
    if change and action is not PlanAction.CREATE:
        old = _fields(stack, resource_type, change_sets.properties_before(change, properties), condition)
    parent = (new or old).get(Field.PARENT)
    common: dict[str, Any] = {
        "file": file,
        "address": logical_id,
        "type": declaration.type,
        "kind": resource_type.kind,
        "id": (change.physical_resource_id or "") if change else stack.ids.get(logical_id, ""),
        "action": action,
        "place": stack.place,
        "old": old,
        "new": new,
        "parents": (parent,) if parent else (),
        "tags": dict(_tags(declaration)) if resource_type.kind is not ResourceKind.OTHER else {},
        "condition": condition if not change and stack.conditions.can_hold((condition, False)) else "",
        "written_condition": condition,
        "imported": change is not None and change.action == "Import",
        "creates_first": True,
        "causes": change_sets.causes(change) if change else (),
    }
    match resource_type.kind:
        case ResourceKind.ROUTE:
            targets = tuple(targets_of(stack, declaration, known_text(new.get(Field.ENTRY)))) if new else ()
            written = {p.api: None for p in PARAMETERS if p.api in (properties or {})}
            return model.DeclaredRoute(
                **common, targets=targets, written=written, waits_for=stack.dependencies.waits_for(logical_id)
            )
        case ResourceKind.VPN:
            options = dict(_options(stack, declaration))
            hashed = {name: hash(value.lower()) for name, value in options.items() if value not in ("", "false")}
            changed = change_sets.changed_vpn_options(change) if change and action is PlanAction.UPDATE else {}
            return model.VpnConnection(
                **common, inside=dict(_inside(options)), options=hashed, asked=frozenset(hashed), changed=changed
            )
        case ResourceKind.PEERING:
            dns = tuple(_dns_options(stack, declaration, change, action))
            return model.TemplatePeering(**common, peering=stack.key(logical_id), auto_accept=True, dns=dns)
        case ResourceKind.ATTACHMENT | ResourceKind.ENDPOINT:
            subnets = [stack.value(subnet) for subnet in _as_list((properties or {}).get("SubnetIds"))]
            common["subnets"] = tuple(filter(None, subnets))
            if resource_type.kind is ResourceKind.ENDPOINT:
                return model.DeclaredEndpoint(**common, **endpoints.fields_of(stack, declaration))
    return Managed(**common)


def _fields(
    stack: Stack, resource_type: CloudFormationType, properties: Object | None, condition: str
) -> dict[Field, str]:
    """Returns the fields that the checks compare. A change set with no template and no values shows none."""
    if properties is None:
        return {}
    found = dict(DEFAULTS.get(resource_type.kind, {}))
    for field, names in resource_type.fields.items():
        for name in names:
            if name in properties and (value := stack.value(properties[name], condition)):
                found[field] = FLAGS.get(value, value) if field in (Field.ASSOCIATES, Field.PROPAGATES) else value
                break
    if resource_type.kind is ResourceKind.ATTACHMENT and isinstance(options := properties.get("Options"), dict):
        for field, name in ATTACHMENT_OPTIONS.items():
            if name in options and (value := stack.value(options[name], condition)):
                found[field] = FLAGS.get(value, value)
    return found


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _tags(declaration: Declaration) -> Iterator[tuple[str, str]]:
    tags = (declaration.properties or {}).get("Tags")
    if not isinstance(tags, list):
        return
    for tag in tags:
        match tag:
            case {"Key": str(key), "Value": str(value)}:
                yield key, value


def _dns_options(
    stack: Stack, peering: Declaration, change: ResourceChange | None, action: PlanAction
) -> Iterator[model.DnsOption]:
    """Yields the DNS option of each side that declares one."""
    is_new = action in (PlanAction.CREATE, PlanAction.REPLACE, PlanAction.DECLARE)
    changed = {detail.target.name for detail in change.details or ()} if change else set()
    for side, name in model.PEERING_OPTIONS.items():
        _, options = stack.settled((peering.properties or {}).get(name), peering.condition)
        if isinstance(options, dict) and (value := stack.value(options.get(model.DNS_OPTION), peering.condition)):
            is_on = {"true": True, "false": False}.get(known_text(value).lower())
            yield model.DnsOption(side, is_on, changes=is_new or name in changed)


def _options(stack: Stack, vpn: Declaration) -> Iterator[tuple[str, str]]:
    properties = vpn.properties or {}
    given = {name: value for name, value in properties.items() if name not in NO_OPTIONS}
    for number, tunnel in enumerate(_as_list(properties.get(TUNNELS)), 1):
        if isinstance(tunnel, dict):
            given |= {f"{number}{name}": value for name, value in tunnel.items()}
    return ((option_name(name), stack.value(value, vpn.condition)) for name, value in given.items())


def _inside(options: dict[str, str]) -> Iterator[tuple[Argument, str]]:
    for argument in model.INSIDE_ARGUMENTS:
        if cidr := known_text(options.get(option_name(argument.terraform))):
            yield argument, cidr
