"""Is the subject's resource there, and what has changed since it was last seen?"""

from dataclasses import replace
from datetime import datetime, timedelta

from vpcmend.engine.dossier import Dossier
from vpcmend.engine.runtime import Runtime
from vpcmend.model.case import World
from vpcmend.model.journal import Journal, Sighting, State
from vpcmend.model.resources import BY_KIND, Query, Resource
from vpcmend.model.subject import Subject

SETTLES_WITHIN = timedelta(minutes=5)  # EC2 is eventually consistent: for this long, "not found" proves nothing


def own_query(subject: Subject) -> Query | None:
    kind = BY_KIND.get(subject.kind)
    return Query(subject.place, kind.__name__, "id", subject.key) if kind else None


def observe(rt: Runtime, dossier: Dossier, found: tuple[Resource, ...] | None, world: World) -> None:
    head, journal, now = dossier.head, dossier.journal, rt.now()
    creates = journal.creates(dossier.subject.key)
    deletion = journal.deletion(dossier.subject.key)
    deleted = deletion is not None and not any(create.time > deletion.time for create in creates)
    resource = found[0] if found else None
    identity = head.identity or (resource and resource.identity) or (creates[0].identity if creates else None)
    head = dossier.head = replace(head, identity=identity)

    if deleted or (resource and resource.deleted):
        dossier.head = replace(head, gone=True)
    elif resource:
        dossier.present = resource
        _note_states(dossier, resource, now)
    elif found is not None:
        missing_since = head.missing_since or now
        signs = [change.time for change in journal.changes if change.ok] + [missing_since] * bool(head.states)
        last_sign = max(signs, default=None)
        gone = last_sign is None or now - last_sign >= SETTLES_WITHIN
        dossier.head = replace(head, missing_since=missing_since, gone=gone)
        if not gone:
            dossier.again.append(now + max(timedelta(seconds=2), (now - missing_since) / 2))
            if query := own_query(dossier.subject):
                world.resources[query] = None


def _note_states(dossier: Dossier, resource: Resource, now: datetime) -> None:
    head, states = dossier.head, resource.states()
    # A resource that is new to vpcmend did not exist at the last whole inventory.
    after = head.seen_at or (dossier.place.listed_at.get(type(resource).__name__) if dossier.place else None)
    was = {name: state.value for name, state in head.states.items()}
    changed = {name: states.get(name) for name in sorted({*was, *states}) if was.get(name) != states.get(name)}
    if changed:
        dossier.sighting = Sighting(now, head.sightings, changed)
        dossier.journal = Journal([*dossier.journal.entries, dossier.sighting])
    dossier.head = replace(
        head,
        states={
            name: State(value, now, after) if name in changed else head.states[name] for name, value in states.items()
        },
        sightings=head.sightings + bool(changed),
        seen_at=now,
        missing_since=None,
        gone=False,
    )
