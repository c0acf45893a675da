"""A transit gateway with its spokes, and the calls that people make on them."""

from dataclasses import dataclass

from tests.simulation.agenda import DAY
from tests.simulation.plot import Effects, Plot
from tests.simulation.records import Caller
from vpcmend.model.subject import Place

ROUTED, DEFAULT = "10.0.0.0/8", "0.0.0.0/0"


@dataclass
class Spoke:
    """A VPC with a subnet in each of two zones, which share a route table."""

    place: Place
    number: int
    vpc: str
    subnets: list[str]
    table: str
    attachment: str = ""

    @property
    def cidr(self) -> str:
        return f"10.{self.number}.0.0/16"


class Hub:
    """Its spokes were built a day before the deployment or the story, and all reach each other."""

    def __init__(self, plot: Plot, place: Place, spokes: int = 2) -> None:
        self.plot, self.place, self.gateway = plot, place, plot.id("tgw")
        self.builder, self.other = plot.callers(2)
        plot.hub_changers.append(self.other.role)
        self.spokes: list[Spoke] = []
        with plot.earlier(DAY):
            self.table = self.new_table()
            for _ in range(spokes):
                self.new_spoke()

    def new_table(self) -> str:
        table = self.plot.id("tgw-rtb")
        self.plot.happen({(self.place, table): {"gateway": self.gateway}})
        return table

    def new_spoke(self, table: str = "", gaps: float = 0) -> Spoke:
        plot, table = self.plot, table or self.table
        place = plot.pick(*(place for place in plot.places if place.region == self.place.region))
        spoke = Spoke(place, len(self.spokes) + 1, plot.id("vpc"), [], plot.id("rtb"))
        self.spokes.append(spoke)
        plot.happen({(place, spoke.vpc): {"cidr": spoke.cidr}})
        spoke.subnets = [self._new_subnet(spoke, number, zone=number) for number in (1, 2)]
        plot.happen({(place, spoke.table): {"vpc": spoke.vpc, "cidr": spoke.cidr, "subnets": spoke.subnets}})
        self.attach(self.builder, spoke)
        plot.time += gaps
        self.associate(self.builder, spoke, table)
        plot.time += gaps
        self.propagate(self.builder, spoke, table)
        plot.time += gaps
        plot.route(place, self.builder, "CreateRoute", spoke.table, ROUTED, transitGatewayId=self.gateway)
        return spoke

    def _new_subnet(self, spoke: Spoke, number: int, zone: int) -> str:
        subnet = self.plot.id("subnet")
        settings = {"vpc": spoke.vpc, "cidr": f"10.{spoke.number}.{number}.0/24", "zone": zone}
        self.plot.happen({(spoke.place, subnet): settings})
        return subnet

    def add_way_out(self, spoke: Spoke) -> list[str]:
        """Gives a spoke a public subnet with two NAT gateways, and a default route to the first. Returns both."""
        plot, place = self.plot, spoke.place
        internet, table, gateways = plot.id("igw"), plot.id("rtb"), [plot.id("nat"), plot.id("nat")]
        with plot.earlier(DAY - 1):
            public = self._new_subnet(spoke, 9, zone=1)
            plot.happen(
                {
                    (place, internet): {"vpc": spoke.vpc},
                    (place, table): {"vpc": spoke.vpc, "cidr": spoke.cidr, "subnets": [public]},
                    **{(place, nat): {"vpc": spoke.vpc, "subnet": public, "address": "192.0.2.1"} for nat in gateways},
                }
            )
            plot.route(place, self.builder, "CreateRoute", table, DEFAULT, gatewayId=internet)
            plot.route(place, self.builder, "CreateRoute", spoke.table, DEFAULT, natGatewayId=gateways[0])
        return gateways

    def _on_attachment(self, spoke: Spoke, **settings: object) -> Effects:
        return {(place, spoke.attachment): settings for place in (self.place, spoke.place)}

    def attach(self, caller: Caller, spoke: Spoke) -> None:
        spoke.attachment = self.plot.id("tgw-attach")
        owners = {"hub": self.place.account, "owner": spoke.place.account}
        effects = self._on_attachment(spoke, gateway=self.gateway, vpc=spoke.vpc, subnets=spoke.subnets, **owners)
        effects[spoke.place, spoke.table] = {f"gone:{self.gateway}": None}
        request = {"TransitGatewayId": self.gateway, "VpcId": spoke.vpc}
        response = {"transitGatewayVpcAttachment": {"transitGatewayAttachmentId": spoke.attachment}}
        self.plot.call(spoke.place, caller, "CreateTransitGatewayVpcAttachment", request, response, effects=effects)

    def detach(self, caller: Caller, spoke: Spoke) -> None:
        effects = self._on_attachment(spoke, state="deleted", table=None)
        effects[self.place, self.table] = {f"propagation:{spoke.attachment}": None}
        effects[spoke.place, spoke.table] = {f"gone:{self.gateway}": True}
        request = {"TransitGatewayAttachmentId": spoke.attachment}
        response = {"transitGatewayVpcAttachment": {"transitGatewayId": self.gateway, "vpcId": spoke.vpc}}
        call = "DeleteTransitGatewayVpcAttachment"
        self.plot.detachments[spoke.table] = self.plot.call(
            spoke.place, caller, call, request, response, effects=effects
        )

    def use_subnets(self, caller: Caller, spoke: Spoke, subnets: list[str]) -> None:
        request, effects = {"TransitGatewayAttachmentId": spoke.attachment}, self._on_attachment(spoke, subnets=subnets)
        self.plot.call(spoke.place, caller, "ModifyTransitGatewayVpcAttachment", request, effects=effects)

    def associate(self, caller: Caller, spoke: Spoke, table: str, *, on: bool = True) -> str:
        call = f"{'Associate' if on else 'Disassociate'}TransitGatewayRouteTable"
        request = {"TransitGatewayRouteTableId": table, "TransitGatewayAttachmentId": spoke.attachment}
        effects = self._on_attachment(spoke, table=table if on else None)
        return self.plot.call(self.place, caller, call, request, effects=effects)

    def propagate(self, caller: Caller, spoke: Spoke, table: str, *, on: bool = True) -> str:
        call = f"{'Enable' if on else 'Disable'}TransitGatewayRouteTablePropagation"
        request = {"TransitGatewayRouteTableId": table, "TransitGatewayAttachmentId": spoke.attachment}
        effects = {(self.place, table): {f"propagation:{spoke.attachment}": spoke.cidr if on else None}}
        return self.plot.call(self.place, caller, call, request, effects=effects)

    def blackhole(self, caller: Caller, spoke: Spoke, *, on: bool) -> None:
        request = {"TransitGatewayRouteTableId": self.table, "DestinationCidrBlock": spoke.cidr}
        effects = {(self.place, self.table): {f"route:{spoke.cidr}": "blackhole" if on else None}}
        if on:
            self.plot.call(
                self.place, caller, "CreateTransitGatewayRoute", request | {"Blackhole": True}, effects=effects
            )
        else:
            self.plot.call(self.place, caller, "DeleteTransitGatewayRoute", request, effects=effects)

    def route(self, caller: Caller, spoke: Spoke, call: str, destination: str = ROUTED, **target: str) -> None:
        self.plot.route(spoke.place, caller, call, spoke.table, destination, **target)
