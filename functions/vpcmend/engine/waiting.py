"""Due times. The table has them first; a message only makes the tick's work happen sooner."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from vpcmend.engine.records import Head
from vpcmend.engine.runtime import Runtime, log, reason
from vpcmend.engine.store import HEAD, head_key
from vpcmend.model.errors import VpcmendError
from vpcmend.model.subject import Subject

FORMAT = 1
MOST_HOPS = 5  # Lambda cuts a chain that feeds itself through a queue at about 16
SOONER_THAN_THE_TICK = timedelta(minutes=1)

Address = tuple[str, str]  # an item's partition and sort keys


@dataclass(frozen=True)
class Due:
    """vpcmend's own message: these items may be due. It holds no work of its own, so losing it costs only time."""

    items: tuple[Address, ...]
    hops: int = 0

    def to_text(self) -> str:
        return json.dumps({"vpcmend": FORMAT, "due": self.items, "hops": self.hops})

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Due":
        if data["vpcmend"] != FORMAT:
            raise VpcmendError(f"the message has a format that this release doesn't read (it reads {FORMAT})")
        try:
            return cls(tuple((str(pk), str(sk)) for pk, sk in data["due"]), int(data["hops"]))
        except (KeyError, TypeError, ValueError):
            raise VpcmendError("the message claims to be vpcmend's own, but has no valid `due` and `hops`") from None


def hasten(rt: Runtime, due: Iterable[tuple[Address, datetime]], hops: int) -> None:
    if not rt.queues or hops >= MOST_HOPS:
        return
    now = rt.now()
    messages: dict[tuple[int, Address | None], list[Address]] = {}
    for address, time in due:
        if time - now < SOONER_THAN_THE_TICK:
            delay = max(0, math.ceil((time - now).total_seconds()))
            messages.setdefault((delay, None if address[1] == HEAD else address), []).append(address)
    for (delay, bulk), addresses in messages.items():
        try:
            rt.queues.send(Due(tuple(addresses), hops + 1).to_text(), bulk=bulk is not None, delay=delay)
        except Exception as error:  # noqa: BLE001
            log.warning("left to the tick, since the queue refused a message: %s", reason(error))


def held(lease: datetime | None, now: datetime) -> bool:
    return lease is not None and lease > now


def poke(rt: Runtime, subject: Subject) -> None:
    """Make a subject due now or, if a worker has it, as soon as that worker is done."""

    def change(head: Head | None) -> Head | None:
        head, now = head or Head(), rt.now()
        if held(head.lease, now):
            return None if head.poked else replace(head, poked=True)
        # Written even if it is due already: a worker that has read the journal, but has no lease yet, must start over.
        return replace(head, due=min(head.due or now, now))

    rt.store.update(head_key(subject), change)
