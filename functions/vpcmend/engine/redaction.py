"""Keeping a VPN's pre-shared keys out of the table when someone notes one in a tag.

A tag call's record doesn't show that a value is a key. Only Describe does.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from vpcmend.engine.context import Context, log
from vpcmend.engine.schedule import mark_due
from vpcmend.engine.store.keys import STATUS, changes_partition
from vpcmend.model.change import Change, TagRemoval
from vpcmend.model.errors import NotKnownError
from vpcmend.model.journal import Journal, Sighting
from vpcmend.model.redaction import KnownKeys, could_hold_a_key
from vpcmend.model.resources import Vpn
from vpcmend.model.settings import Setting, parse_key
from vpcmend.model.subject import Subject, prefix_of

SETS_KEYS = ("CreateVpnConnection", "ModifyVpnTunnelOptions", "ModifyVpnConnection")
RECENT = timedelta(hours=2)  # By then a sweep has found the call, even if its event was lost.

# The stored fields that can quote a tag, beside the tags themselves.
QUOTING_TAGS = (
    "title",
    "detail",
    "advice",
    "text",
    "command",
    "code",
    "name",
    "key",
    "old",
    "new",
    "values",
    "setting",
)


def without_keys(ctx: Context, changes: Sequence[Change]) -> list[Change]:
    """The calls, with keys masked in those that tag a VPN or its gateway. One call can tag other resources too."""
    tagging = [change for change in changes if change.tags_a_vpn_or_its_gateway]
    keys = KnownKeys()
    suspect = [change for change in tagging if _could_hold_a_key(change)]
    for place in sorted({change.place for change in suspect}):
        tagged = {change.resource for change in suspect if change.place == place}
        by = "id" if all(prefix_of(resource) == "vpn" for resource in tagged) else ""
        try:
            vpns = ctx.describe(place, Vpn, by, tagged if by else ())
        except NotKnownError as error:  # `erase_keys` masks them once the VPN can be read.
            log.info("%s: the keys of a tagged VPN are not known: %s", place, error)
            continue
        for vpn in vpns:
            keys |= vpn.keys
    events = {change.event_id for change in tagging}
    return [change.without(keys) if change.event_id in events else change for change in changes]


def _could_hold_a_key(change: Change) -> bool:
    texts = [*change.tags.keys(), *change.tags.values()]
    if isinstance(change.detail, TagRemoval):
        texts += change.detail.only_if.values()
    return could_hold_a_key(*texts)


def erase_keys(ctx: Context, subject: Subject, vpn: Vpn, journal: Journal) -> bool:
    """Mask the VPN's keys in what was stored before they were known to be keys. Returns whether there were any."""
    if any(change.call in SETS_KEYS and ctx.now() - change.time < RECENT for change in journal.changes):
        _erase_from_gateways(ctx, subject, vpn)
    if not _holds_a_key(journal, vpn.keys):
        return False
    _mask_journal(ctx, subject, journal, vpn.keys)
    return True


def _holds_a_key(journal: Journal, keys: KnownKeys) -> bool:
    tags = [change.tags for change in journal.changes]
    tags += [Setting.TAG.among(sighting.states) for sighting in journal.of(Sighting)]
    texts = {text for written in tags for text in (*written.keys(), *written.values()) if text}
    return any(keys.mask(text) != text for text in texts)


def _mask_journal(ctx: Context, subject: Subject, journal: Journal, keys: KnownKeys) -> None:
    # A create, which can have tags, is filed under other subjects too. The subject's own items are masked last,
    # so that after a crash they still show that there is work to do.
    others = {other for create in journal.creates(subject.key) for other in ctx.watch.subjects(create)} - {subject}
    for partition in (changes_partition(subject.place), *sorted(map(str, others)), str(subject)):
        _mask_partition(ctx, partition, keys)


def _erase_from_gateways(ctx: Context, subject: Subject, vpn: Vpn) -> None:
    """A gateway is made and tagged before its VPN, so a tag that was stored then may be a key now."""
    for gateway in filter(None, map(subject.place.subject, (vpn.customer_gateway, vpn.gateway))):
        journal = ctx.store.journal(gateway)
        if _holds_a_key(journal, vpn.keys):
            _mask_journal(ctx, gateway, journal, vpn.keys)
            mark_due(ctx, gateway)  # Its status has its tags as well, until it is described again.


def _mask_partition(ctx: Context, partition: str, keys: KnownKeys) -> None:
    changed = []
    for item in ctx.store.table.read(partition):
        body = json.loads(item.body)
        if item.sk != STATUS and (masked := _mask_body(keys, body)) != body:
            changed.append(replace(item, body=json.dumps(masked)))
    ctx.store.table.put(changed)


def _mask_body(keys: KnownKeys, value: Any, quotes_tags: bool = False) -> Any:
    """A stored body with the keys masked in tags and in prose. A key such as 12345678 can be part of an id too."""
    match value:
        case str():
            return keys.mask(value) if quotes_tags else value
        case list():
            return [_mask_body(keys, item, quotes_tags) for item in value]
        case dict():
            masked = {}
            for name, item in value.items():
                is_tag = parse_key(name)[0] is Setting.TAG
                masked[keys.mask(name) if is_tag else name] = _mask_body(keys, item, is_tag or name in QUOTING_TAGS)
            return masked
    return value
