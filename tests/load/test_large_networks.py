"""The comparison of a large network: its verdict, the accounts that it reads, and the size of what it stores."""

from datetime import UTC, datetime
from random import Random

import pytest

from benchmarks.support.organization import HUB, Organization
from vpcmend.engine.networks.inventory import note_survey
from vpcmend.engine.store import networks
from vpcmend.engine.store.items import ComparisonStatus
from vpcmend.engine.store.keys import COMPARISON
from vpcmend.model.codec import encode
from vpcmend.model.resources import Attachment
from vpcmend.model.settings import ON
from vpcmend.model.subject import Place
from vpcmend.network.comparison.deviations import LOST_CHECK, Deviation, Ledger, Reason
from vpcmend.network.comparison.differences import EXISTS, Difference
from vpcmend.network.entries import RoutingEntry

ITEM_LIMIT = 400 * 1024 - 2048  # DynamoDB's, less room for the keys and the other attributes


def largest_item(organization):
    return max(len(item.body.encode()) for item in organization.table.items())


def only_finding(organization):
    organization.deliver_events()
    (finding,) = organization.compare()
    assert (finding.check, finding.severity) == ("path-lost", "high")
    return finding


def attachments(count):
    """Each is of another account, and their ids compress as badly as real ones."""
    random = Random(0)
    return [
        Attachment(
            id=f"tgw-attach-{random.getrandbits(68):017x}",
            attached=f"vpc-{random.getrandbits(68):017x}",
            gateway=f"tgw-{number // 5000:017x}",
            gateway_owner=HUB.account,
            owner=str(300_000_000_000 + number),
        )
        for number in range(count)
    ]


@pytest.mark.parametrize(("vpcs", "accounts"), [(60, 60), (1010, 505)])
def test_the_last_spoke_is_judged_like_the_first_from_its_own_account_and_a_few_others(vpcs, accounts):
    organization, spoke = Organization(vpcs, accounts), vpcs - 1
    organization.delete_routes(spoke)
    finding = only_finding(organization)

    in_its_segment = len(range(spoke, 0, -3))  # itself too
    others = in_its_segment - 1 + len(["the shared VPC", "the internet"])
    assert finding.title.startswith(f"vpc-{spoke:017x} can no longer reach the internet, ")
    assert finding.title.endswith(f" and {others - 2} more")
    assert organization.place_of(spoke) in organization.calls
    assert len(organization.calls) <= 3
    assert largest_item(organization) < ITEM_LIMIT


def test_a_change_in_the_hub_reads_a_few_accounts_although_it_cuts_off_every_one():
    organization = Organization(60, 60)
    organization.disable_propagations(range(60))
    assert "59 more" in only_finding(organization).title  # of the 60 VPCs and the internet
    assert len(organization.calls) <= 3


def test_an_outage_by_a_role_in_each_account_is_one_finding():
    organization = Organization(60, 60)
    for spoke in organization.spokes:
        organization.delete_routes(spoke, role=f"app-{spoke}")
    assert "59 more" in only_finding(organization).title


def test_a_huge_hub_fits_in_the_table_and_is_read_back_whole():
    organization, hub = Organization(2, 2), Place(HUB.account, "us-east-1")
    store, listings = organization.ctx.store, {Attachment: attachments(12_000)}
    note_survey(organization.ctx, organization.ctx.scope(), hub, listings)

    assert networks.CHUNK <= largest_item(organization) < ITEM_LIMIT
    version = networks.heads(store)[hub].latest
    assert networks.from_json(networks.inventories(store).get(str(hub), version)) == listings


def test_a_huge_loss_fits_in_the_table_and_every_one_of_its_links_is_known():
    organization, gone = Organization(2, 2), attachments(10_000)
    deviation = Deviation(
        check=LOST_CHECK,
        subject=HUB.account_subject,
        discriminator="",
        resource=gone[0].id,
        reason=Reason.LOST,
        since=datetime(2026, 3, 2, tzinfo=UTC),
        differences=tuple(Difference(RoutingEntry(HUB, one.id, EXISTS), ON, None, gone=one) for one in gone),
    )
    store, ledger = organization.ctx.store, Ledger((deviation,))
    version = networks.ledgers(store).put(networks.LEDGER, encode(ledger))
    store.swap(COMPARISON, None, ComparisonStatus(ledger=version, lost_links=networks.links_in(ledger)))

    assert networks.CHUNK <= largest_item(organization) < ITEM_LIMIT
    assert networks.lost_links(store, HUB).reported == {(one.gateway, one.attached) for one in gone}
