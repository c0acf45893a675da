"""SQS with Lambda's polling, and the topics."""

import itertools
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from tests.simulation.faults import MOST_DELAY, Faults, Invocation
from tests.simulation.table import Ledger
from vpcmend.blueprint.parts import RECEIVES_BEFORE_DEAD_LETTER, VISIBILITY
from vpcmend.model.notice import Channel


@dataclass(eq=False)
class Message:
    id: str
    body: str
    event_id: str = ""
    receives: int = 0


class Queue:
    def __init__(self, faults: Faults, batch: int, workers: int, work: Callable[[list[Message]], set[str]]) -> None:
        """`work` returns the ids of the messages that failed."""
        self._faults, self._agenda, self._batch, self._idle, self._work = faults, faults.agenda, batch, workers, work
        self._ready: list[Message] = []
        self._ids = itertools.count()
        self.held: set[Message] = set()
        self.bodies: list[str] = []  # of vpcmend's own messages
        self.dead_letters: list[Message] = []

    def send(self, body: str, delay: float, event_id: str = "") -> None:
        self.held.add(message := Message(f"{self._batch}-{next(self._ids)}", body, event_id))
        self._agenda.at(self._agenda.time + delay, partial(self._show, message))

    def _show(self, message: Message) -> None:
        self._ready.append(message)
        self._agenda.at(self._agenda.time + self._faults.random.choice((0, 0, 0.05, 0.5)), self._poll)

    def _poll(self) -> None:
        if self._ready and self._idle:
            if self._faults.active:
                self._faults.random.shuffle(self._ready)
            batch, self._ready = self._ready[: self._batch], self._ready[self._batch :]
            self._idle -= 1
            self._agenda.spawn(partial(self._receive, batch))

    def _receive(self, batch: list[Message]) -> None:
        visible_again = self._agenda.time + VISIBILITY.total_seconds()
        failed = self._work(batch)
        for message in batch:
            message.receives += 1
            if message.id in failed and message.receives < RECEIVES_BEFORE_DEAD_LETTER:
                self._agenda.at(visible_again, partial(self._show, message))
            else:
                self.held.remove(message)
                self.dead_letters += [message] * (message.id in failed)
        self._idle += 1
        self._agenda.at(self._agenda.time, self._poll)


class FaultyQueues:
    def __init__(self, live: Queue, bulk: Queue, invocation: Invocation) -> None:
        self._live, self._bulk, self._invocation = live, bulk, invocation

    def send(self, body: str, *, bulk: bool, delay: int = 0) -> None:
        queue, faults = self._bulk if bulk else self._live, self._invocation.faults

        def enqueue() -> None:
            queue.bodies.append(body)
            for _ in range(1 + faults.strikes("duplicated message")):
                queue.send(body, delay + faults.lag("delayed message", MOST_DELAY / 15))

        self._invocation.call("queue.send", (delay, body), enqueue)


@dataclass
class Delivery:
    channel: Channel
    text: str
    about: str  # a finding's id, or "digest"
    status: str
    severity: str
    version: int  # how many states the finding had had by then
    excused: bool = False  # its sender can't have known that it arrived, or couldn't note that it had

    def excuse(self) -> None:
        self.excused = True


class FaultyOutlets:
    def __init__(self, deliveries: list[Delivery], ledger: Ledger, invocation: Invocation) -> None:
        self._deliveries, self._ledger, self._invocation = deliveries, ledger, invocation

    def publish(self, channel: Channel, subject: str, body: str, attributes: Mapping[str, Any]) -> None:
        check, status, severity = (attributes[name]["StringValue"] for name in ("check", "status", "severity"))
        if check == "digest":
            about = check
        else:
            about = json.loads(body)["id"] if channel is Channel.PROGRAMS else re.findall(r"\b[0-9a-f]{16}\b", body)[-1]
        copies: list[Delivery] = []

        def deliver() -> None:
            version = len(self._ledger.states.get(about, ()))
            text = f"{subject}\n{body}\n{attributes}"
            copies.append(Delivery(channel, text, about, status, severity, version, excused=True))
            self._deliveries.append(copies[-1])

        self._invocation.call("topic.publish", (channel.value, about, status, severity), deliver)
        copies[-1].excused = False  # the only copy whose reply arrived
        self._invocation.unsaved.append(copies[-1].excuse)

    def subscriptions(self) -> list[tuple[str, bool]]:
        return self._invocation.call("topic.subscriptions", "", lambda: [("network@example.com", True)])
