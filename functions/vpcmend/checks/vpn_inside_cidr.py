"""AWS lets inside ranges repeat across gateways, but one router can't put the same range on two tunnels."""

from collections import defaultdict
from datetime import timedelta

from vpcmend.checks._advice import aws
from vpcmend.model.case import Case, Check, NoOptions
from vpcmend.model.finding import Severity
from vpcmend.model.resources import CustomerGateway, Vpn
from vpcmend.model.subject import Kind, Subject
from vpcmend.model.text import listed
from vpcmend.model.tunnels import inside_range
from vpcmend.model.verdict import Report, Undecided, Verdict, Wake


def judge(case: Case[NoOptions]) -> Verdict:
    if case.subject.kind is Kind.VPN:
        gateway = case.get(CustomerGateway, case.identity.parts[0]) if case.identity else None
        if gateway and gateway.address:
            yield Wake(Subject(case.place, Kind.DEVICE, gateway.address))
        return

    address = case.subject.key
    users: dict[str, dict[str, str]] = defaultdict(dict)  # inside range -> VPN -> that tunnel's outside address
    for gateway in case.find(CustomerGateway, address=address) or ():
        for vpn in case.find(Vpn, customer_gateway=gateway.id) or ():
            tunnels = [inside_range(tunnel) for tunnel in vpn.xml] or vpn.options
            if not any(tunnel.ranges for tunnel in tunnels):
                yield Undecided()
            for tunnel in tunnels:
                for cidr in tunnel.ranges:
                    users[cidr][vpn.id] = tunnel.outside

    for vpns in sorted({tuple(sorted(sharing)) for sharing in users.values() if len(sharing) > 1}):
        shared = sorted(cidr for cidr, sharing in users.items() if tuple(sorted(sharing)) == vpns)
        creates = sorted((c for vpn in vpns for c in case.journal_of(vpn).creates(vpn)), key=lambda call: call.time)
        newest = creates[-1].resource if creates else vpns[-1]
        field = "TunnelInsideIpv6Cidr" if ":" in shared[0] else "TunnelInsideCidr"
        yield Report(
            discriminator=" ".join(vpns),
            severity=Severity.LOW,
            title=f"{listed(vpns)} use the same inside range on the device at {address}",
            detail=f"They share {listed(shared)}. Unless the device keeps them in separate VRFs, only one can work.",
            advice="Give one of them a free range. That takes the tunnel down for some minutes:"
            + aws(
                case.place, "modify-vpn-tunnel-options", "--vpn-connection-id", newest,
                "--vpn-tunnel-outside-ip-address", users[shared[0]][newest], "--tunnel-options", f"{field}=RANGE",
            ),
            resource=newest,
            calls=creates,
            evidence={"device": address, "vpns": list(vpns), "inside_cidrs": shared},
            as_of=creates[-1].time if creates else None,
        )  # fmt: skip


CHECK = Check(
    name="vpn-inside-cidr",
    judge=judge,
    listens={Kind.VPN: ("CreateVpnConnection", "ModifyVpnTunnelOptions", "DeleteVpnConnection"), Kind.DEVICE: ()},
    reads=(CustomerGateway,),
    lookback=lambda _: timedelta(0),
    needs_live_state=True,
)
