"""The order in which a VPN's tunnels were asked for, from CloudTrail's history."""

from vpcmend.blueprint.watch import RETENTION
from vpcmend.model.change import Change, NewVpn
from vpcmend.model.errors import BlockedError
from vpcmend.model.resources import TunnelOption
from vpcmend.trail import UnreadableError, read_record
from vpcmend_cli import account
from vpcmend_cli.account import Caller
from vpcmend_cli.console import warn


def requested_tunnels(caller: Caller, vpn_id: str) -> tuple[TunnelOption, ...]:
    history, now, token = caller.history, account.clock.now(), ""
    creates: list[Change] = []
    try:
        while True:
            records, token = history.page(caller.place, "CreateVpnConnection", now - RETENTION, now, token)
            creates += [
                c for record in records if vpn_id in str(record) for c in read_record(record) if c.resource == vpn_id
            ]
            if not token:
                break
    except (BlockedError, UnreadableError) as error:
        warn(f"going by TunnelOptions, since {error}")
    first = min(creates, key=lambda create: create.time, default=None)
    return first.detail.tunnels if first and isinstance(first.detail, NewVpn) else ()
