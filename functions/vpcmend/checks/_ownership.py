"""Telling, from a resource's journal, which creates returned something that was already there."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from vpcmend.model.case import Case
from vpcmend.model.change import DELETES, TAG_CALLS, Change
from vpcmend.model.finding import finding_id
from vpcmend.model.journal import Journal, Sighting, Verb
from vpcmend.model.subject import Kind

TAKEOVER = "ownership-takeover"

# An SDK's retries, and the tag calls that belong to a create, fall within this. So does the lead that a sighting
# can have over the record of the create.
MINUTE = timedelta(seconds=60)

CALLS = {
    Kind.CUSTOMER_GATEWAY: ("CreateCustomerGateway", "DeleteCustomerGateway", "CreateVpnConnection", *TAG_CALLS),
    Kind.VPN: ("CreateVpnConnection", "DeleteVpnConnection", "ModifyVpnTunnelOptions", *TAG_CALLS),
    Kind.PEERING: (
        "CreateVpcPeeringConnection", "AcceptVpcPeeringConnection", "DeleteVpcPeeringConnection",
        "ModifyVpcPeeringConnectionOptions", "CreateRoute", "ReplaceRoute", *TAG_CALLS,
    ),
}  # fmt: skip


@dataclass(frozen=True)
class Takeover:
    create: Change
    first: Change | None  # the earliest other create
    existed_at: datetime

    @property
    def owner(self) -> Change | None:
        """The first create, if it came before everything else that is known of the resource."""
        first = self.first
        return first if first and first.time < self.create.time and first.time <= self.existed_at else None

    def made(self, change: Change) -> bool:
        """Whether a call is the second party's."""
        taker = self.create.actor
        if change.time < self.create.time or change.actor.principal != taker.principal or change is self.first:
            return False
        if not self.first or self.first.actor.principal != taker.principal:
            return True
        # One role serves both stacks, so only the role session or the timing tells them apart.
        own_session = taker.session != self.first.actor.session
        return change.actor.session == taker.session and (own_session or change.time - self.create.time <= MINUTE)


def takeovers(case: Case[Any]) -> list[Takeover]:
    journal, resource = case.journal, case.subject.key
    found = []
    creates = journal.creates(resource)
    for position, create in enumerate(creates):
        reborn = _last_delete(journal, create, creates[0])
        before = [c for c in creates[:position] if not reborn or c.time > reborn]
        if any(_repeats(journal, earlier, create) for earlier in before):
            continue
        proofs = [time for time in _signs_of_life(journal, create) if not reborn or time > reborn + MINUTE]
        if proofs := proofs + [c.time for c in before]:
            found.append(Takeover(create, before[0] if before else None, min(proofs)))
    return found


def resolved_at(case: Case[Any]) -> datetime | None:
    action = case.journal.last_action(finding_id(TAKEOVER, case.subject), Verb.RESOLVE)
    return action.time if action else None


def _last_delete(journal: Journal, create: Change, first: Change) -> datetime | None:
    return max(
        (
            delete.time
            for delete in journal.calls(*DELETES)
            if delete.ok
            and (
                delete.time < create.time
                or (delete.time == create.time and delete.actor.principal == first.actor.principal)
            )
        ),
        default=None,
    )


def _signs_of_life(journal: Journal, create: Change) -> list[datetime]:
    named = [
        change.time
        for change in journal.changes
        if change.time < create.time
        and not change.error.endswith("NotFound")
        and not (change.actor.session == create.actor.session and create.time - change.time <= MINUTE)
    ]
    return named + [seen.time for seen in journal.of(Sighting) if seen.time <= create.time - MINUTE]


def _repeats(journal: Journal, earlier: Change, later: Change) -> bool:
    """An SDK's retry, or a script run twice: one owner either way."""
    if earlier.actor.principal != later.actor.principal or _tag_values_differ(journal, earlier, later):
        return False
    if earlier.actor.session == later.actor.session and later.time - earlier.time <= MINUTE:
        return True
    return not earlier.actor.iac and not later.actor.iac and earlier.settings == later.settings


def _tag_values_differ(journal: Journal, *creates: Change) -> bool:
    following = [
        call
        for call in journal.calls("CreateTags")
        for create in creates
        if call.ok and call.actor.session == create.actor.session and create.time <= call.time <= create.time + MINUTE
    ]
    tags = {tag for call in (*creates, *following) for tag in call.settings.items()}
    return len(tags) > len(dict(tags))
