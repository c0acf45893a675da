"""Looking at a resource whose next change will log nothing, such as a peering that waits for a stranger.

As in a sweep, a Describe that shows no change spares the subject its reconcile. That judges nothing, so it takes no
lease.
"""

from collections.abc import Mapping
from dataclasses import replace

from vpcmend.engine.context import Context, log, reason
from vpcmend.engine.reconcile.observe import own_query
from vpcmend.engine.reconcile.reads import BatchReader
from vpcmend.engine.schedule import TICK_EVERY, send_wakeups
from vpcmend.engine.store.items import SubjectStatus
from vpcmend.engine.store.keys import status_key
from vpcmend.engine.store.single_items import Stored
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Subject


def changed_since_last_seen(
    ctx: Context, scope: Scope, polled: Mapping[Subject, Stored[SubjectStatus]], hops: int
) -> list[Subject]:
    """The subjects that need a reconcile, because their resource has changed or can't be read."""
    reader = BatchReader(ctx, scope)
    queries = {query: subject for subject in polled if (query := own_query(subject))}
    while unanswered := reader.unanswered(queries):
        reader.read_next({query for query in queries if query in unanswered})

    unchanged = set()
    for query, subject in queries.items():
        found = reader.world.resources.get(query)
        last_seen = {name: state.value for name, state in polled[subject].value.states.items()}
        if found and found[0].states() == last_seen:
            unchanged.add(subject)
            _put_off(ctx, subject, polled[subject], hops)
    return [subject for subject in polled if subject not in unchanged]


def _put_off(ctx: Context, subject: Subject, stored: Stored[SubjectStatus], hops: int) -> None:
    """See to the next look. To be looked at on every tick, the subject only has to stay due."""
    status, now = stored.value, ctx.now()
    if not status.poll or status.poll.every <= TICK_EVERY:
        waited = now - (status.seen_at or now)
        if waited < TICK_EVERY / 2:  # The wait is young, so its pause doubles until the ticks take over.
            send_wakeups(ctx, [(status_key(subject).address, now + waited)], hops)
        return
    later = replace(status, seen_at=now, poll=replace(status.poll, at=now + status.poll.every))
    try:
        ctx.store.swap(status_key(subject), stored, later)  # If someone else has written it, their due time stands.
    except Exception as error:  # noqa: BLE001 - it is still due
        log.warning("%s is left to the next tick: %s", subject, reason(error))
