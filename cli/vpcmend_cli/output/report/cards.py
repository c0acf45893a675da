"""What the map says of one resource."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from vpcmend.model.finding import Finding
from vpcmend.model.journal import Journal
from vpcmend.model.resources import Attachment, CustomerGateway, Peering, TransitTable, TunnelOption, Vpc, Vpn
from vpcmend.model.subject import prefix_of
from vpcmend.model.text import counted
from vpcmend.model.tunnels import tunnel_map
from vpcmend_cli.output.report.directory import Directory, noun_of
from vpcmend_cli.output.report.dns import dns_option, why_off
from vpcmend_cli.output.report.marks import Mark, Marks
from vpcmend_cli.output.report.traces import DrawnPath

WORKING = ("available", "active")
# A flag and its tone, for what is on, off or not known.
TUNNEL_FLAGS = {True: ("up", "good"), False: ("down", "bad"), None: ("?", "")}
DNS_FLAGS = {True: ("DNS on", "good"), False: ("DNS off", "bad"), None: ("DNS ?", "")}


@dataclass(frozen=True)
class Line:
    text: str
    flag: str = ""  # a word set apart before the text
    tone: str = ""  # of the flag: good, bad or none
    path: str = ""  # the id of the finding whose path it leads to


@dataclass
class Card:
    id: str
    noun: str
    name: str
    mark: Mark
    lines: list[Line] = field(default_factory=list)
    fault: str = ""  # its state, if it is not one in which it works
    is_described: bool = True  # else it is known only because something else names it
    anchor: str = ""  # its id in the page. A resource can have several cards, and only the first has this.

    @property
    def kind(self) -> str:
        return prefix_of(self.id)


class Cards:
    def __init__(
        self, directory: Directory, marks: Marks, paths: Mapping[str, DrawnPath], journals: Mapping[str, Journal]
    ) -> None:
        self._directory, self._marks, self._paths, self._journals = directory, marks, paths, journals

    def of(self, resource_id: str, *known: str) -> Card:
        """Returns a new card. One for a resource that no place lists has the `known` lines."""
        directory, mark = self._directory, self._marks.on(resource_id)
        card = Card(resource_id, noun_of(resource_id), directory.name(resource_id), mark)
        if views := directory.views(resource_id):
            place, resource = views[0]
            match resource:
                case Vpc():
                    card.lines = [Line(", ".join(resource.cidrs or resource.cidrs_v6)), Line(str(place))]
                case Peering():
                    card.lines = list(self._sides(resource, mark))
                case Vpn():
                    card.lines = _tunnels(resource, mark.own)
                case CustomerGateway():
                    facts = (resource.address, f"AS{resource.asn}" if resource.asn else "", resource.device)
                    card.lines = [Line(", ".join(filter(None, facts))), Line(str(place))]
                case TransitTable():
                    card.lines = [Line(counted(len(resource.routes), "route"))]
                case _:
                    card.lines = [Line(str(place))]
            if resource.state not in WORKING:
                card.fault = resource.state
        else:
            card.is_described = False
            card.lines = [Line(text) for text in known if text]
        card.lines += self._where_it_stops(resource_id, mark)
        return card

    def of_attached(self, attachment: Attachment) -> Card:
        """Returns the card of what is attached. Direct Connect and the like have only their attachment's."""
        owner = f"account {attachment.owner}" if attachment.owner else ""
        if prefix_of(attachment.attached) in ("vpc", "vpn"):
            card = self.of(attachment.attached, owner)
            card.name = card.name or self._directory.name(attachment.id)
        else:
            card = self.of(attachment.id)
            card.noun = f"{attachment.type.replace('-', ' ')} attachment".strip()
            card.lines.insert(0, Line(f"to {self._directory.label(attachment.attached)}"))
        if attachment.state not in WORKING:
            card.fault = f"attachment {attachment.state}"
        return card

    def _sides(self, peering: Peering, mark: Mark) -> Iterator[Line]:
        for side in peering.sides:
            option = dns_option(self._directory, peering, side)
            text = self._directory.label(side.vpc) or side.name
            if option is False:
                text += f": {why_off(self._directory, peering, side, mark, self._journals.get(peering.id, Journal()))}"
            yield Line(text, *DNS_FLAGS[option])

    def _where_it_stops(self, resource_id: str, mark: Mark) -> Iterator[Line]:
        """Yields a line about the most pressing path of a VPC or a VPN. One that centres on it comes first."""
        paths = [self._paths[finding.id] for finding in mark.own if finding.id in self._paths]
        if not paths or prefix_of(resource_id) not in ("vpc", "vpn"):
            return
        path = next((path for path in paths if resource_id in path.finding.evidence.get("affected", ())), paths[0])
        if stop := path.stop:
            yield Line(f"the {stop.noun} {stop.label}", "Stops at", "bad", path.finding.id)
        else:
            yield Line("show its hops", "Path:", "bad", path.finding.id)


def _requested_order(vpn: Vpn, findings: Sequence[Finding]) -> list[TunnelOption]:
    """Returns the order of a VPN's tunnels that its finding gives. That check may have seen the create request."""
    for finding in findings:
        rows = finding.evidence.get("tunnels")
        if finding.check == "vpn-tunnel-order" and finding.resource == vpn.id and isinstance(rows, list | tuple):
            return [TunnelOption(outside=row.get("outside_address", "")) for row in rows if isinstance(row, Mapping)]
    return []


def _tunnels(vpn: Vpn, findings: Sequence[Finding]) -> list[Line]:
    if order := tunnel_map(vpn, _requested_order(vpn, findings)):
        tunnels = [(f"#{row.requested_position}", row.outside_address) for row in order.rows]
    else:
        # Numbering them by position is the very mistake that vpn-tunnel-order reports.
        addresses = [tunnel.outside for tunnel in vpn.xml] or list(vpn.up)
        tunnels = [("#?", address) for address in addresses]
    lines = [Line(f"{label} {address}", *TUNNEL_FLAGS[vpn.up.get(address)]) for label, address in tunnels]
    return lines or [Line("AWS shows no tunnels")]
