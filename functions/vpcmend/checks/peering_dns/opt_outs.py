"""An opt-out that was made before the fix, but that vpcmend could see only after it."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta

from vpcmend.checks.peering_dns.facts import DESCRIBE_LAG, MODIFY, TAG, Options, seen_from
from vpcmend.model.case import Case
from vpcmend.model.change import Change
from vpcmend.model.fix import TAKEN_BACK_WITHIN, Write
from vpcmend.model.journal import HISTORY_LAG, Journal
from vpcmend.model.muting import is_ignored
from vpcmend.model.resources import Peering, Resource, Side, Vpc
from vpcmend.model.settings import Setting
from vpcmend.model.subject import Place
from vpcmend.model.text import when
from vpcmend.model.verdict import LookAgain, TakeBack, Verdict

UNSEEN_FOR = HISTORY_LAG + timedelta(minutes=5)  # An older call showed in Describe or in history before the fix.


def judge_fix(case: Case[Options], peering: Peering, side: Side) -> Verdict:
    if not (fix := case.fix(side.name)) or not fix.can_be_taken_back(case.now):
        return
    write = fix.write
    set_by_hand = case.journal.changes
    if not case.scope.watches(side.place):  # No event comes from there, and Describe doesn't show an option set to off.
        yield LookAgain(write.made_by + HISTORY_LAG)
        set_by_hand = case.calls_in_history(
            MODIFY, side.place, write.intended_at - UNSEEN_FOR, write.made_by + TAKEN_BACK_WITHIN
        )
    last = Journal(call for call in set_by_hand if call.resource == peering.id).last_writes(side.dns_setting)
    if last and all(call.dns_resolution(side) for call in last):
        return  # Someone wants it on.

    for call in last:
        if not call.dns_resolution(side) and call.time <= write.made_by and not _is_overruled(case, call):
            yield TakeBack(side.name, f"{call.actor} had set the option to off at {when(call.time)}", write.edit.old)
            return
    for resource, place in _tag_holders(case, peering, side):
        if resource is not peering and _opts_out(case, resource, resource.tags):
            yield LookAgain(write.made_by + HISTORY_LAG)
        tagging = _earlier_tagging(case, resource, place, write)
        if tagging and not _is_overruled(case, tagging):
            choice = f"{tagging.actor} had tagged {resource.id} to keep it off at {when(tagging.time)}"
            yield TakeBack(side.name, choice, write.edit.old)
            return


def _is_overruled(case: Case[Options], opt_out: Change) -> bool:
    """Whether someone has tagged the peering to have the option on, since that opt-out."""
    taggings = case.journal.last_writes(Setting.TAG.key(TAG))
    return any(call.time > opt_out.time and (call.tags[TAG] or "").lower() == "on" for call in taggings)


def _tag_holders(case: Case[Options], peering: Peering, side: Side) -> Iterator[tuple[Resource, Place]]:
    """The resources whose tags can hold this side's fix, each with the place that shows those tags."""
    if side.place.account == case.place.account or is_ignored(peering.tags, case.check):
        yield peering, case.place
    if (there := seen_from(case, peering, side)) and there is not peering:
        yield there, side.place
    if vpc := case.get(Vpc, side.vpc, side.place):
        yield vpc, side.place


def _opts_out(case: Case[Options], resource: Resource, tags: Mapping[str, str | None]) -> bool:
    return (tags.get(TAG) or "").lower() == "off" or (isinstance(resource, Peering) and is_ignored(tags, case.check))


def _earlier_tagging(case: Case[Options], resource: Resource, place: Place, write: Write) -> Change | None:
    """The call that put an opt-out tag on the resource before the fix, if that tag is still there."""
    calls: Sequence[Change]
    if resource is case.present:
        calls = case.journal.changes
        just_tagged = any(call.tags and case.now < call.time + DESCRIBE_LAG for call in calls)
        tags = Journal(calls).tags(resource.id) if just_tagged else resource.tags
        if not _opts_out(case, resource, tags):
            return None
    elif _opts_out(case, resource, resource.tags):  # Its tag calls are not watched, so only history has their times.
        calls = case.calls_in_history("CreateTags", place, write.intended_at - UNSEEN_FOR, write.made_by)
    else:
        return None
    before = [call for call in calls if call.ok and call.resource == resource.id and call.time <= write.made_by]
    if not _opts_out(case, resource, Journal(before).tags(resource.id)):
        return None
    return next(call for call in reversed(before) if _opts_out(case, resource, call.tags))
