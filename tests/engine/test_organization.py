import pytest

from tests.helpers import (
    REVERSED,
    digests,
    fixes,
    found,
    later,
    lose_events,
    new_vpn,
    one,
    own_calls,
    peer,
    take_over,
    told,
)
from vpcmend_sandbox.inbox import Inbox

REGIONS = ["us-east-1", "eu-west-1"]


class Organization:
    def __init__(self, box):
        self.api = box.cloud.client("organizations")
        self.id = self.api.create_organization()["Organization"]["Id"]
        self.root = self.api.list_roots()["Roots"][0]["Id"]

    def unit(self, name, parent=None):
        return self.api.create_organizational_unit(ParentId=parent or self.root, Name=name)["OrganizationalUnit"]["Id"]

    def account(self, unit):
        account = self.api.create_account(AccountName="member", Email="aws@example.com")["CreateAccountStatus"][
            "AccountId"
        ]
        self.move(account, self.root, unit)
        return account

    def move(self, account, source, destination):
        self.api.move_account(AccountId=account, SourceParentId=source, DestinationParentId=destination)

    def config(self, *units, **scope):
        return {"scope": {"organization_id": self.id, "organizational_units": list(units), **scope}}


@pytest.fixture
def org(world):
    return Organization(world)


@pytest.mark.slow
def test_fifty_accounts_in_two_regions_with_three_broken(world, org):
    unit = org.unit("workloads")
    accounts = [org.account(unit) for _ in range(50)]
    (no_role, disabled, denied), working = accounts[:3], accounts[3:]
    world.cloud.fail("sts:AssumeRole", "AccessDenied", account=no_role)
    world.cloud.fail("ec2:*", "AuthFailure", account=disabled, region="eu-west-1")
    world.cloud.fail("cloudtrail:*", "UnrecognizedClientException", account=disabled, region="eu-west-1")
    world.cloud.fail("ec2:Describe*", "UnauthorizedOperation", account=denied, region="us-east-1")
    world.deploy(org.config(unit, regions=REGIONS))
    assert len(own_calls(world, "AssumeRole")) < 2 * len(accounts)

    lose_events(world)
    planted = set()
    for number, account in enumerate(working):
        here, there = ({"account": account, "region": region} for region in (REGIONS if number % 2 else REGIONS[::-1]))
        planted.add(("vpn-tunnel-order", account, new_vpn(world, world.person(**here), REVERSED)))
        world.person("network", **there).customer_gateway()
        later(world, seconds=1)
        planted.add(("ownership-takeover", account, world.person("payments", **there).customer_gateway()))
    later(world, minutes=6)
    run = world.backfill({})["run"]
    world.finish_runs()

    standing = [f for f in world.findings() if f.status == "open" and f.severity != "info"]
    assert {(f.check, f.account, f.resource) for f in standing if f.check != "deployment-health"} == planted
    health = sorted((f.account, f.evidence["cause"]) for f in standing if f.check == "deployment-health")
    assert health == sorted([(no_role, "no-role"), (disabled, "region-disabled"), (denied, "denied")])
    _, digest = digests(world)
    assert (digest["run"], digest["open"]["high"], len(digest["incomplete"])) == (run, 47 + 3, 4)
    assert told(world) == []


def test_exclusions_and_modes_by_unit_and_account(world, org):
    workloads = org.unit("workloads")
    trial, legacy = org.unit("trial", workloads), org.unit("legacy", workloads)
    ordinary, tried, exempt, excluded, old = (
        org.account(unit) for unit in (workloads, trial, trial, workloads, legacy)
    )
    config = org.config(workloads, exclude_accounts=[excluded], exclude_organizational_units=[legacy])
    modes = {workloads: "notify", trial: "fix", exempt: "off"}
    world.deploy(config | {"checks": {"peering-dns": {"mode": "fix", "modes": modes}}})
    assert {*world.runtime.scope().accounts} == {"123456789012", ordinary, tried, exempt}
    for account in (ordinary, tried, exempt, excluded, old):
        peer(world.person(account=account))
    world.run(seconds=10)
    assert {(f.account, f.status) for f in found(world, "peering-dns")} == {(ordinary, "open"), (tried, "fixed")}
    assert {call.principal for call in fixes(world)} == {f"arn:aws:iam::{tried}:role/vpcmend-spoke"}


def test_a_new_account_gets_a_baseline_and_one_that_leaves_is_closed(world, org):
    unit, outside = org.unit("workloads"), org.unit("outside")
    account = org.account(outside)
    world.deploy(org.config(unit))
    new_vpn(world, world.person(account=account), REVERSED)
    org.move(account, outside, unit)
    world.skip(minutes=15)
    world.finish_runs()
    assert one(world, "vpn-tunnel-order").status == "open"
    assert digests(world)[-1]["accounts"] == [account]

    org.move(account, unit, outside)
    start = len(world.cloud.calls)
    world.skip(minutes=15)
    world.skip(minutes=1)
    world.skip(hours=2)
    assert {finding.status for finding in world.findings()} == {"resolved"}
    assert [call for call in own_calls(world, since=start) if call.account == account] == []
    assert told(world) == []


def test_a_suspended_account_is_one_finding(world, org):
    unit = org.unit("workloads")
    account = org.account(unit)
    world.deploy(org.config(unit, regions=REGIONS))
    org.api.close_account(AccountId=account)
    world.cloud.fail("sts:AssumeRole", "AccessDenied", account=account)
    world.deploy(org.config(unit, regions=REGIONS)).skip(hours=1)
    world.skip(hours=1)
    assert [(f.account, f.evidence["cause"]) for f in found(world, "deployment-health", "open")] == [
        (account, "suspended")
    ]


def test_members_are_trusted_and_whichever_sides_event_arrives_fixes_both(world):
    members = ["222222222222", "333333333333"]
    world.deploy({"trusted_accounts": [], "scope": {"accounts": members, "regions": REGIONS}})
    requester, accepter = world.person(account=members[0]), world.person(account=members[1], region="eu-west-1")
    for heard in members:
        world.cloud.lose = lambda record, heard=heard: record["recipientAccountId"] != heard
        peering = peer(requester, accepter)
        world.run(seconds=10)
        assert (requester.dns(peering, "requester"), accepter.dns(peering, "accepter")) == (True, True)
    assert found(world, "peering-acceptance") == []


def test_becoming_a_hub_keeps_the_table_and_a_team_can_filter_by_account(box):
    take_over(box)
    before = one(box, "ownership-takeover")
    box.deploy({"scope": {"accounts": ["222222222222"]}})
    assert one(box, "ownership-takeover") == before
    team = Inbox(box.cloud, box.deployment.people_topic, "team", {"account": ["222222222222"]})
    for account in ("123456789012", "222222222222"):
        person = box.person(account=account)
        new_vpn(box, person, REVERSED, device=person.customer_gateway("198.51.100.1"))
    box.backfill({})
    box.finish_runs()
    assert [message.attributes["check"] for message in team.take()] == ["vpn-tunnel-order", "digest"]


def test_baselines_sweeps_and_backfills_never_use_the_live_queue(box):
    box.backfill({})
    box.skip(hours=1)
    queues = {call.params["QueueUrl"] for call in own_calls(box, "SendMessage")}
    assert queues == {box.deployment.bulk_queue}
