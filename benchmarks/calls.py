"""What an idle hour, a baseline and each common event use of AWS: `python -m benchmarks.calls`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from benchmarks.support import estate
from benchmarks.support.estate import Site
from benchmarks.support.figures import against, table
from benchmarks.support.meter import meter
from benchmarks.support.units import Units
from vpcmend.engine.store.keys import INVENTORY, NETWORK, SAVED, STALE
from vpcmend_sandbox import Sandbox
from vpcmend_sandbox.aws import REGION, Call
from vpcmend_sandbox.people import Person

RESOURCES = 100  # in each account and Region
REGIONS = (REGION, "eu-west-1")
STRANGER = "999999999999"
HUB, PLACE, BASELINE = "An idle hour: the hub", "An idle hour: each account and Region", "A baseline, with no history"
LOOKUPS = "cloudtrail:LookupEvents"
MAX_LOOKUPS, MAX_FOR_A_PEERING, MAX_FOR_A_WAIT = 3, 45, 50
COMPARING, ONCE_A_ROUND = "calls to compare the network", "once a round: "

# Keys are `service:Action`, `FUNCTION invocations`, `FUNCTION calls` and the phrases in `Recorder.recording`.
Usage = defaultdict[str, float]
Work = Callable[[Sandbox, Person, Site], None]


def combined(*terms: tuple[float, Mapping[str, float]]) -> Usage:
    """The sum of usages, each times its factor."""
    total: Usage = defaultdict(float)
    for factor, usage in terms:
        for name, amount in usage.items():
            total[name] += factor * amount
    return total


def calls_to(usage: Usage, service: str) -> float:
    return sum(amount for name, amount in usage.items() if name.startswith(f"{service}:"))


def is_once_a_round(call: Call) -> bool:
    """Whether a round makes the call however many changes it has: for its lease, its marks or the heads."""
    if call.action == "Query":
        return call.params["ExpressionAttributeValues"][":p"]["S"] in (STALE, INVENTORY)
    key = call.params.get("Key") or call.params.get("Item") or {}
    return bool(key.get("pk") == {"S": NETWORK})


class Recorder:
    def __init__(self, box: Sandbox) -> None:
        self._box, self._invocations, self._units = box, meter(box), Units()

    @contextmanager
    def recording(self) -> Iterator[Usage]:
        """Every invocation must fall within one, or the copy of the table goes out of date."""
        usage: Usage = defaultdict(float)
        before = self._totals()
        yield usage
        for invocation in self._invocations:
            usage[f"{invocation.function} invocations"] += 1
            usage[f"{invocation.function} calls"] += len(invocation.calls)
            usage[COMPARING] += len(invocation.comparing)
            usage["messages"] += invocation.messages
            usage["seconds asleep"] += invocation.slept
            shared = {id(call) for call in invocation.comparing if is_once_a_round(call)}
            for call in invocation.calls:
                usage[f"{call.service}:{call.action}"] += 1
                if call.action in ("Publish", "PublishBatch"):  # SNS bills each message of a batch.
                    usage["published"] += len(call.params.get("PublishBatchRequestEntries", [call]))
                read, written = self._units.read, self._units.written
                if call.service == "dynamodb":
                    self._units.count(call)
                if id(call) in shared:
                    usage[ONCE_A_ROUND + "queue calls"] += 1
                    usage[ONCE_A_ROUND + "read units"] += self._units.read - read
                    usage[ONCE_A_ROUND + "write units"] += self._units.written - written
        self._invocations.clear()
        usage |= combined((1, self._totals()), (-1, before))

    def _totals(self) -> dict[str, float]:
        return {
            "read units": self._units.read,
            "write units": self._units.written,
            "bytes stored": self._units.stored,
            "bytes of inventory heads": self._units.stored_in(INVENTORY),
            "bytes of inventories": self._units.stored_in(SAVED + INVENTORY),
            "bytes logged": len(self._box.logs.getvalue()),
        }


def tag(box: Sandbox, person: Person, site: Site) -> None:
    person.tag(site.device, {"Team": "network"})


def route(box: Sandbox, person: Person, site: Site) -> None:
    person.route(site.table, "10.1.1.0/24", VpcPeeringConnectionId=site.peering)


def endpoint(box: Sandbox, person: Person, site: Site) -> None:
    person.endpoint(site.vpc, "dynamodb")


def takeover(box: Sandbox, person: Person, site: Site) -> None:
    person.customer_gateway("203.0.113.10", {"Owner": "network"})
    box.run(minutes=2)
    box.person("payments-deploy", "terraform").customer_gateway("203.0.113.10", {"Owner": "payments"})


def peering(box: Sandbox, person: Person, site: Site) -> None:
    requested = person.request_peering(site.vpc, person.vpc("10.2.0.0/16"))
    box.run(seconds=5)
    person.accept(requested)


def request(box: Sandbox, person: Person, site: Site) -> None:
    person.request_peering(site.vpc, person.vpc("10.2.0.0/16"))


def request_to_a_stranger(box: Sandbox, person: Person, site: Site) -> None:
    stranger = box.person(account=STRANGER)
    person.request_peering(site.vpc, stranger.vpc("10.2.0.0/16"), stranger)


def withdraw_requests(box: Sandbox, person: Person, site: Site) -> None:
    for found in person.ec2.describe_vpc_peering_connections()["VpcPeeringConnections"]:
        if found["Status"]["Code"] == "pending-acceptance":
            person.ec2.delete_vpc_peering_connection(VpcPeeringConnectionId=found["VpcPeeringConnectionId"])


WAIT = "A peering waits 10 minutes for a watched accepter"
STRANGERS_WAIT, LONG_WAIT = "It waits as long for one that isn't watched", "Each later hour of that wait"
TAG, ROUTE, ENDPOINT = "A tag is set", "A route is added", "An endpoint is created"
TAKEOVER, PEERING = "A gateway is created, then taken over", "A peering is made, and both sides fixed"
EVENTS: dict[str, Work] = {
    TAG: tag,
    ROUTE: route,
    ENDPOINT: endpoint,
    TAKEOVER: takeover,
    PEERING: peering,
}


@dataclass(frozen=True)
class Deployed:
    box: Sandbox
    recorder: Recorder
    sites: list[Site]
    baseline: Usage

    def hour(self, work: Work | None = None, minutes: int = 60, step: int = 60) -> Usage:
        """A tick each minute, and so one sweep of each Region, which reads the work's records back from history.

        Delayed messages are delivered every `step` seconds.
        """
        box, start = self.box, self.box.clock.now()
        with self.recorder.recording() as usage:
            if work:
                work(box, box.person("network-deploy", "terraform"), self.sites.pop())
                box.run(seconds=10)
            for second in range(step, 60 * minutes + 1, step):
                box.clock.sleep(max(0, second - (box.clock.now() - start).total_seconds()))
                if second % 60 == 0:
                    box.tick()
                box.drain()
        return usage


@contextmanager
def deployed(regions: Iterable[str]) -> Iterator[Deployed]:
    with Sandbox() as box:
        regions = list(regions)
        sites = [estate.build(box, box.person("network-deploy", "terraform", region=r), RESOURCES) for r in regions]
        recorder = Recorder(box.deploy({"scope": {"regions": regions}}, baseline=False))
        with recorder.recording() as baseline:
            box.finish_runs()
        box.tick_every = timedelta.max  # from here on only `hour` ticks, so that no two hours differ by one
        deployment = Deployed(box, recorder, sites[0], baseline)
        deployment.hour(minutes=95)  # past the first sweep, and to where each hour has its own in the middle
        yield deployment


def measure() -> dict[str, Usage]:
    """Each is a difference: between hours with and without the event, or deployments with two Regions and one."""
    with deployed(REGIONS) as two:
        two_idle = two.hour()
    with deployed(REGIONS[:1]) as one:
        idle = one.hour()
        events = {name: combined((1, one.hour(work)), (-1, idle)) for name, work in EVENTS.items()}
        events |= measure_waits(one, idle)
    place = combined((1, two_idle), (-1, idle))
    return {HUB: combined((1, idle), (-1, place)), PLACE: place, BASELINE: one.baseline, **events}


def measure_waits(one: Deployed, idle_hour: Usage) -> dict[str, Usage]:
    """Each wait begins on the hour, so that no sweep falls in its first ten minutes. The last is left waiting."""
    one.hour()  # for the earlier events' last findings
    idle = one.hour(minutes=10)
    one.hour(minutes=50)
    watched = one.hour(request, minutes=10, step=5)
    one.hour(withdraw_requests, minutes=50)
    unwatched = one.hour(request_to_a_stranger, minutes=10, step=5)
    one.hour(minutes=110)  # until its finding has opened
    return {
        WAIT: combined((1, watched), (-1, idle)),
        STRANGERS_WAIT: combined((1, unwatched), (-1, idle)),
        LONG_WAIT: combined((1, one.hour()), (-1, idle_hour)),
    }


def report(usages: Mapping[str, Usage]) -> None:
    columns: dict[str, Callable[[Usage], float]] = {
        "Invocations": lambda usage: usage["tick invocations"] + usage["queue invocations"],
        "Calls": lambda usage: usage["tick calls"] + usage["queue calls"] - usage[COMPARING],
        "More, to compare": lambda usage: usage[COMPARING],
        "EC2": lambda usage: calls_to(usage, "ec2"),
        "CloudTrail": lambda usage: calls_to(usage, "cloudtrail"),
        "Of which lookups": lambda usage: usage[LOOKUPS],
        "DynamoDB": lambda usage: calls_to(usage, "dynamodb"),
        "SQS": lambda usage: calls_to(usage, "sqs"),
        "SNS": lambda usage: calls_to(usage, "sns"),
        "Read units": lambda usage: usage["read units"],
        "Write units": lambda usage: usage["write units"],
    }
    rows = (
        [name, *(f"{round(column(usage), 1) + 0:g}" for column in columns.values())] for name, usage in usages.items()
    )
    table(["", *columns], rows)
    lookups, peering_calls = usages[PLACE][LOOKUPS], columns["Calls"](usages[PEERING])
    print(f"\nLookups in an idle sweep: {lookups:g}; {against(lookups, MAX_LOOKUPS)}")
    print(f"Calls for the peering: {peering_calls:g}; {against(peering_calls, MAX_FOR_A_PEERING)}")
    for name in (WAIT, STRANGERS_WAIT):
        made, looks = columns["Calls"](usages[name]), usages[name]["ec2:DescribeVpcPeeringConnections"]
        print(f"{name}: {looks:g} looks, {made:g} calls; {against(made, MAX_FOR_A_WAIT)}")


if __name__ == "__main__":
    report(measure())
