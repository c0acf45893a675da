"""Who did what to a network, in a few sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from vpcmend.advice.differences import clause
from vpcmend.model.settings import Setting
from vpcmend.model.text import counted, listed_briefly, when
from vpcmend.network.comparison.causes import ids_in
from vpcmend.network.comparison.differences import Difference

MAX_SENTENCES = 5
MAX_NAMED = 3  # attachments in one sentence


def story(differences: Sequence[Difference]) -> list[str]:
    """Returns a sentence for each of the first few changes, and one that counts the rest."""
    removals = {difference.entry.holder: difference for difference in differences if difference.is_removal}
    changes = _grouped([difference for difference in differences if not _went_with_a_removal(difference, removals)])
    told = changes if len(changes) <= MAX_SENTENCES else changes[: MAX_SENTENCES - 1]

    sentences, last_opening = [], ""
    for alike in told:
        opening, what = _opening(alike[0]), _clause(alike)
        if not opening:
            sentences.append(f"Something {what}. No record shows who.")
        elif opening == last_opening:
            sentences.append(f"They also {what}.")
        else:
            sentences.append(f"{opening} {what}.")
        last_opening = opening
    if untold := sum(len(alike) for alike in changes[len(told) :]):
        sentences.append(f"And {counted(untold, 'more change')}.")
    return sentences


def _went_with_a_removal(difference: Difference, removals: Mapping[str, Difference]) -> bool:
    """Returns whether AWS dropped the entry with a resource that was deleted, so that nobody changed it."""
    entry = difference.entry
    if difference.is_removal:
        return False
    if not difference.call:
        return bool(removals.keys() & ids_in(difference))
    holders = (entry.holder, entry.name) if entry.kind is Setting.PROPAGATION else (entry.holder,)
    deletions = (removals[holder].call for holder in holders if holder in removals)
    return any(deletion and deletion.event_id == difference.call.event_id for deletion in deletions)


def _grouped(differences: Sequence[Difference]) -> list[list[Difference]]:
    """Groups the propagations to one table that one caller changed alike. Any other difference stands alone."""
    groups: dict[tuple[str | None, ...], list[Difference]] = {}
    for difference in differences:
        key: tuple[str | None, ...] = difference.key
        if difference.entry.kind is Setting.PROPAGATION:
            key = (difference.entry.holder, difference.now, _opening(difference))
        groups.setdefault(key, []).append(difference)
    return list(groups.values())


def _opening(difference: Difference) -> str:
    call = difference.call
    return f"At {when(call.time)}, {call.actor}" if call else ""


def _clause(alike: Sequence[Difference]) -> str:
    first = alike[0]
    entry = first.entry
    if len(alike) > 1:
        attachments = listed_briefly((difference.entry.name for difference in alike), MAX_NAMED)
        entry = replace(entry, setting=Setting.PROPAGATION.key(attachments))
    return clause(entry, first.was, first.now)
