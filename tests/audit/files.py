"""Builders of states and plans, in the shapes that Terraform writes."""

import json
from dataclasses import dataclass, field
from typing import Any

UNKNOWN = object()
KEY = "planted_psk_5c1e"
ACCOUNT, PEER_ACCOUNT = "111111111111", "222222222222"
PEERING = "aws_vpc_peering_connection"


@dataclass
class Resource:
    label: str  # aws_vpc.main, or data.aws_vpc.main
    values: dict[str, Any]
    index: Any = None
    module: str = ""
    sensitive: tuple[str, ...] = ()
    provider: str = "aws"
    # For plans.
    actions: tuple[str, ...] = ("no-op",)
    changes: dict[str, Any] = field(default_factory=dict)
    expressions: dict[str, Any] = field(default_factory=dict)
    extra: dict[str, Any] = field(default_factory=dict)  # more keys for its resource_changes entry, and its change

    def header(self):
        *data, kind, name = self.label.split(".")
        return {"mode": "data" if data else "managed", "type": kind, "name": name}

    def but(self, **fields):
        return Resource(**{**vars(self), **fields})

    def new(self, **values):
        """As a plan creates it."""
        made = {name: value for name, value in self.values.items() if name != "arn"} | {"id": UNKNOWN} | values
        return self.but(values=made, actions=("create",))

    def doing(self, *actions, changes=None, **extra):
        return self.but(actions=actions, changes=changes or {}, extra=extra)

    def written(self, **expressions):
        return self.but(expressions=expressions)


def ref(*targets):
    return {"references": [step for target in targets for step in (target, target.rpartition(".")[0])]}


def arn(resource_id, account=ACCOUNT, region="eu-west-1"):
    return {"id": resource_id, "arn": f"arn:aws:ec2:{region}:{account}:thing/{resource_id}", "region": region}


def vpc(resource_id="vpc-01", **place):
    return Resource("aws_vpc.main", arn(resource_id, **place))


def gateway(name="office", resource_id="cgw-01", account=ACCOUNT, region="eu-west-1", **values):
    device = {"ip_address": "198.51.100.1", "bgp_asn": "65010", "device_name": "", "type": "ipsec.1"}
    return Resource(f"aws_customer_gateway.{name}", arn(resource_id, account, region) | device | values)


def vpn(first=10, second=11, **values):
    """Its ranges are 169.254.10.0/30 and 169.254.11.0/30; `first` and `second` say where its addresses lie."""
    tunnels = {}
    for n, octet in enumerate((first, second), 1):
        tunnels |= {
            f"tunnel{n}_inside_cidr": f"169.254.{9 + n}.0/30",
            f"tunnel{n}_address": f"203.0.113.{octet}",
            f"tunnel{n}_vgw_inside_address": f"169.254.{octet}.1",
            f"tunnel{n}_cgw_inside_address": f"169.254.{octet}.2",
            f"tunnel{n}_preshared_key": KEY,
        }
    ends = {"customer_gateway_id": "cgw-01", "vpn_gateway_id": "vgw-01", "customer_gateway_configuration": xml(11, 10)}
    return Resource("aws_vpn_connection.office", arn("vpn-01") | tunnels | ends | values)


def xml(*octets):
    def end(tag, octet, host):
        addresses = {"outside": f"203.0.113.{octet}", "inside": f"169.254.{octet}.{host}"}
        addresses["inside_ipv6"] = f"fd00:{octet}::{host}"
        inner = (f"<tunnel_{k}_address><ip_address>{v}</ip_address></tunnel_{k}_address>" for k, v in addresses.items())
        return f"<{tag}>{''.join(inner)}</{tag}>"

    key = f"<ike><pre_shared_key>{KEY}</pre_shared_key></ike>"
    tunnels = (
        f"<ipsec_tunnel>{end('customer_gateway', n, 2)}{end('vpn_gateway', n, 1)}{key}</ipsec_tunnel>" for n in octets
    )
    return f"<vpn_connection>{''.join(tunnels)}</vpn_connection>"


def dns(on):
    return [{"allow_remote_vpc_dns_resolution": on}]


def peering(suffix="", **values):
    seen = {"id": "pcx-01", "region": "eu-west-1", "requester": dns(False), "accepter": dns(False)}
    if suffix != "_options":
        seen |= {"accept_status": "active", "vpc_id": "vpc-01", "peer_vpc_id": "vpc-02"}
        seen |= {"peer_owner_id": ACCOUNT, "peer_region": "eu-west-1"}
    link = {"vpc_peering_connection_id": "pcx-01"} if suffix else {}
    return Resource(f"{PEERING}{suffix}.link", seen | link | values)


def table(*routes):
    return Resource("aws_route_table.private", arn("rtb-01") | {"route": list(routes)})


def route(**target):
    where = {"id": "r-rtb-011", "route_table_id": "rtb-01", "destination_cidr_block": "10.9.0.0/16"}
    return Resource("aws_route.out", where | target)


def endpoint(*tables):
    service = {"vpc_id": "vpc-01", "service_name": "com.amazonaws.eu-west-1.s3", "vpc_endpoint_type": "Gateway"}
    return Resource("aws_vpc_endpoint.s3", arn("vpce-01") | service | {"route_table_ids": list(tables)})


def state(*resources, lineage="one", serial=1):
    def entry(r):
        marks = [[{"type": "get_attr", "value": name}] for name in r.sensitive]
        instance = {"index_key": r.index, "attributes": r.values, "sensitive_attributes": marks}
        return r.header() | {"module": r.module, "provider": r.provider, "instances": [instance]}

    return {"version": 4, "lineage": lineage, "serial": serial, "resources": [entry(r) for r in resources]}


def old_state(*resources):
    def flat(prefix, value):
        if isinstance(value, list):
            return flat(prefix, {"#": len(value), **{str(700 + n): item for n, item in enumerate(value)}})
        if isinstance(value, dict):
            return {k: v for name, inner in value.items() for k, v in flat(f"{prefix}{name}.", inner).items()}
        return {prefix[:-1]: value if isinstance(value, str) else json.dumps(value)}

    def module(r):
        key = r.label + ("" if r.index is None else f".{r.index}")
        primary = {"id": r.values["id"], "attributes": flat("", r.values)}
        return {"path": ["root", *r.module.split(".")[1::2]], "resources": {key: {"primary": primary}}}

    return {"version": 3, "lineage": "old", "serial": 1, "modules": [module(r) for r in resources]}


def shown(*resources):
    def module(r):
        entry = r.header() | {
            "index": r.index,
            "values": r.values,
            "sensitive_values": dict.fromkeys(r.sensitive, True),
        }
        return {"address": r.module, "resources": [entry]}

    return {"format_version": "1.0", "values": {"root_module": {"child_modules": [module(r) for r in resources]}}}


def plan(*resources, providers=None):
    def change(r):
        after = r.values | r.changes | ({"id": UNKNOWN} if "create" in r.actions else {})
        marks = dict.fromkeys(r.sensitive, True)
        body = {
            "actions": r.actions,
            "before": None if r.actions == ("create",) else r.values,
            "after": None if r.actions in (("delete",), ("forget",)) else _known(after),
            "after_unknown": _mirror(after),
            "before_sensitive": marks,
            "after_sensitive": marks,
        }
        return r.header() | {"module_address": r.module, "index": r.index, "change": body | r.extra} | r.extra

    blocks = [r.header() | {"provider_config_key": r.provider, "expressions": r.expressions} for r in resources]
    roles = {
        key: {"expressions": {"assume_role": [{"role_arn": {"constant_value": f"arn:aws:iam::{account}:role/x"}}]}}
        for key, account in (providers or {}).items()
    }
    return {
        "format_version": "1.2",
        "planned_values": {},
        "resource_changes": [change(r) for r in resources],
        "configuration": {"provider_config": roles, "root_module": {"resources": blocks}},
    }


def _known(value):
    if isinstance(value, dict):
        return {name: _known(inner) for name, inner in value.items() if inner is not UNKNOWN}
    return [_known(item) for item in value] if isinstance(value, list) else value


def _mirror(value):
    if isinstance(value, dict):
        return {name: _mirror(inner) for name, inner in value.items()}
    return [_mirror(item) for item in value] if isinstance(value, list) else value is UNKNOWN
