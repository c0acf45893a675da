"""Working out which other subjects must be reconciled because of this one."""

from dataclasses import replace
from typing import NamedTuple

from vpcmend.engine.context import Context
from vpcmend.engine.reconcile.state import ReconcileState
from vpcmend.model.codec import fingerprint
from vpcmend.model.journal import Link
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Kind, Subject
from vpcmend.model.text import stamp

MAX_LINKS = 2  # of one resource: for its create and its delete


class Wakes(NamedTuple):
    subjects: list[Subject]
    about: str  # a hash of the news


def plan_wakes(ctx: Context, scope: Scope, state: ReconcileState) -> Wakes:
    """The subjects to wake.

    Others are woken only when there is news. Otherwise a peering's two sides would wake each other for ever.
    """
    subject, status, journal = state.subject, state.status, state.journal
    links = _links(ctx, state)
    candidates = {*state.followup.wake, *(identity for identity, _ in links)}
    if state.followup.refusals:
        candidates.add(subject.place.account_subject)
    # In a run that ends in a digest, each place has a job of its own, which must be the one to find what is there.
    stays_here = state.job is not None and state.job.policy.ends_in_digest
    others = sorted(
        other
        for other in candidates - {subject}
        if scope.watches(other.place) and not (stays_here and other.place != subject.place)
    )
    about = fingerprint(
        sorted(map(str, others)),
        [change.key for change in journal.changes],
        [link.key for link in journal.of(Link)],
        status.sightings,
    )
    if not others or about == status.woken_about:
        return Wakes([], status.woken_about)
    return Wakes(others, about)


def with_links(ctx: Context, scope: Scope, state: ReconcileState) -> tuple[ReconcileState, list[tuple[Subject, Link]]]:
    """The entries that have yet to tie the resource to its identity, and the state as it is once they are written."""
    links = _links(ctx, state) if scope.watches(state.subject.place) else []
    linked = fingerprint([(str(other), stamp(link.time)) for other, link in links])
    if not links or linked == state.status.linked:
        return state, []
    return replace(state, status=replace(state.status, linked=linked)), links


def _links(ctx: Context, state: ReconcileState) -> list[tuple[Subject, Link]]:
    """An entry for the journal of the resource's identity at the time of its create, and one at that of its delete."""
    subject, journal = state.subject, state.journal
    identity = state.status.identity.at(subject.place) if state.status.identity else None
    if not identity or identity.kind not in ctx.watch.listens:
        return []
    calls = [*journal.creates(subject.key)[:1], journal.deletion(subject.key)]
    return [(identity, Link(call.time, subject.key)) for call in calls if call]


def worth_waking(ctx: Context, state: ReconcileState, wakes: Wakes) -> tuple[ReconcileState, list[Subject]]:
    """The subjects to wake, less an identity that has only ever had this resource and so has nothing to compare.

    Call it once the links are written. Of two resources that are linked at the same time, one then sees the other.
    """
    subject, status = state.subject, state.status
    own = status.identity.at(subject.place) if status.identity else None
    if not own or own not in wakes.subjects or own in state.followup.wake or ctx.watch.listens.get(own.kind):
        return state, wakes.subjects
    # A pair of VPCs is judged by its peerings' creates and deletes. So only a new link is a reason to ask again.
    is_known_to_be_alone = own.kind is Kind.VPC_PAIR and bool(status.linked) and status.alone_with == status.linked
    if not is_known_to_be_alone and not _holds_only(ctx, own, subject):
        return state, wakes.subjects
    state = replace(state, status=replace(status, alone_with=status.linked))
    return state, [other for other in wakes.subjects if other != own]


def _holds_only(ctx: Context, identity: Subject, resource: Subject) -> bool:
    contents = ctx.store.load(identity, most=MAX_LINKS + 1)
    only_this_one = all(isinstance(entry, Link) and entry.resource == resource.key for entry in contents.entries)
    return contents.complete and only_this_one and not contents.status
