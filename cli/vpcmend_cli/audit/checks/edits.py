"""Terraform to paste, for the advice of more than one check."""

from vpcmend.model.text import command
from vpcmend_cli.audit.model import GATEWAY, PEERING, VPN, Managed
from vpcmend_cli.audit.verdict import code

NOUNS = {GATEWAY: "customer gateway", VPN: "VPN", PEERING: "peering", "aws_vpc_endpoint": "endpoint"}


def release(resource: Managed) -> list[str]:
    """How a stack gives a resource up without destroying it."""
    state_rm = code(command(resource.file.tool, "state", "rm", resource.address))
    if "[" in resource.address:  # A removed block takes no instance key, and would release every instance.
        return [f"Take {resource.address} out of the configuration and, before the next apply, run:", *state_rm]
    block = code("removed {", f"  from = {resource.address}", "  lifecycle {", "    destroy = false", "  }", "}")
    return [f"Replace the block of {resource.address} with:", *block, "or delete the block and run:", *state_rm]


def data_source(kind: str, resource_id: str) -> list[str]:
    argument = "vpn_connection_id" if kind == VPN else "id"
    return code(f'data "{kind}" "shared" {{', f'  {argument} = "{resource_id}"', "}")


def moved(old: Managed, new: Managed) -> list[str]:
    block = code("moved {", f"  from = {old.address}", f"  to   = {new.address}", "}")
    return ["If this is a rename, say so, and nothing is destroyed:", *block]
