"""SQS with Lambda's polling, and the topics."""

import itertools
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from tests.simulation.faults import MAX_DELAY, Faults, InjectedError, Invocation
from tests.simulation.table import Ledger
from vpcmend.blueprint.parts import RECEIVES_BEFORE_DEAD_LETTER, VISIBILITY
from vpcmend.engine.store.keys import FINDING, RUN
from vpcmend.model.finding import Severity
from vpcmend.model.notice import Channel
from vpcmend.model.ports import Publication
from vpcmend_sandbox.aws.queue import MemoryQueue, Message, Redrive

DIGEST = "digest "
GROUP_ENTRY = re.compile(r"^- (?:Now |Already ended, was )?([\w ,]+): .*, finding ([0-9a-f]{16})$", re.MULTILINE)


class Queue(MemoryQueue):
    """With Lambda's pollers, which are slow to notice a message and, while there are faults, take them in any order."""

    def __init__(self, faults: Faults, batch: int, workers: int, work: Callable[[list[Message]], set[str]]) -> None:
        """`work` returns the ids of the messages that failed."""
        super().__init__(lambda: faults.agenda.time)
        self._faults, self._agenda, self._batch, self._idle, self._work = faults, faults.agenda, batch, workers, work
        self._redrive = Redrive(MemoryQueue(self._now), RECEIVES_BEFORE_DEAD_LETTER)
        self._noticed: list[Message] = []
        self._ids = itertools.count()
        self.sent: list[tuple[float, str]] = []  # vpcmend's own messages, without the copies that faults make

    @property
    def dead_letters(self) -> list[Message]:
        return list(self._redrive.dead_letters.messages.values())

    def send(self, body: str, delay: float, event_id: str = "") -> Message:
        message = super().send(body, delay, {"event_id": event_id}, id=f"{self._batch}-{next(self._ids)}")
        self._agenda.at(message.visible_at, partial(self._notice, message))
        return message

    def visible(self) -> list[Message]:
        if self._faults.active:
            self._faults.random.shuffle(self._noticed)
        return self._noticed

    def _notice(self, message: Message) -> None:
        self._noticed.append(message)
        self._agenda.at(self._agenda.time + self._faults.random.choice((0, 0, 0.05, 0.5)), self._poll)

    def _poll(self) -> None:
        if self._noticed and self._idle:
            batch = self.receive(self._batch, VISIBILITY.total_seconds())
            del self._noticed[: len(batch)]
            self._idle -= 1
            self._agenda.spawn(partial(self._work_on, batch))

    def _work_on(self, batch: list[Message]) -> None:
        failed = self._work(batch)
        for message in batch:
            if message.id not in failed:
                self.delete(message.id)
            elif not self.redrive_if_spent(message, self._redrive):
                self._agenda.at(message.visible_at, partial(self._notice, message))
        self._idle += 1
        self._agenda.at(self._agenda.time, self._poll)


class FaultyQueues:
    def __init__(self, live: Queue, bulk: Queue, invocation: Invocation) -> None:
        self._live, self._bulk, self._invocation = live, bulk, invocation

    def send(self, body: str, *, bulk: bool, delay: int = 0) -> None:
        queue, faults = self._bulk if bulk else self._live, self._invocation.faults

        first_try = iter([True])

        def enqueue() -> None:
            if next(first_try, False):
                queue.sent.append((faults.agenda.time, body))
            for _ in range(1 + faults.strikes("duplicated message")):
                queue.send(body, delay + faults.lag("delayed message", MAX_DELAY / 15))

        self._invocation.call("queue.send", (delay, body), enqueue)


class Mention(NamedTuple):
    about: str  # a finding's id, or "digest" and a run's id
    status: str
    severity: str  # empty unless it is open


@dataclass(eq=False)
class Delivery:
    """One message on one topic."""

    channel: Channel
    time: float
    text: str
    mentions: list[Mention]
    versions: list[int]  # how many states each of those findings had had by then
    held_up: bool  # a slow or retried call came between its turn and its arrival
    excused: bool = True  # its sender can't have known that it arrived, or couldn't note that it had

    def excuse(self) -> None:
        self.excused = True


def _mentions(channel: Channel, body: str, attributes: Mapping[str, Any]) -> list[Mention]:
    """Read from the message, as a subscriber would have to."""
    check, status, severity = (attributes[name]["StringValue"] for name in ("check", "status", "severity"))
    if check == "digest":
        run = json.loads(body)["digest"]["run"] if channel is Channel.PROGRAMS else re.findall(r"Run: +(\S+),", body)[0]
        return [Mention(DIGEST + run, "", "")]
    if channel is Channel.PROGRAMS:
        about = json.loads(body)["id"]
    elif entries := GROUP_ENTRY.findall(body):
        ends = dict.fromkeys(("Fixed", "Undo failed", "Fix undone", "Fix taken back"), "fixed")
        ends |= dict.fromkeys(("Resolved", "Ended, not repaired", "Lapsed"), "resolved")
        begun = [Mention(about, "open", label.lower()) for label, about in entries if label not in ends]
        ended = [Mention(about, ends[label], "") for label, about in entries if label in ends]
        return sorted(begun, key=lambda mention: Severity(mention.severity).rank) + ended
    else:
        about = re.findall(r"^Finding ([0-9a-f]{16}) ", body, re.MULTILINE)[0]
    return [Mention(about, status, severity if status == "open" else "")]


class FaultyOutlets:
    def __init__(self, deliveries: list[Delivery], ledger: Ledger, invocation: Invocation) -> None:
        self._deliveries, self._ledger, self._invocation = deliveries, ledger, invocation

    def publish(self, channel: Channel, subject: str, body: str, attributes: Mapping[str, Any]) -> None:
        self._publish(channel, [Publication(subject, body, attributes)])

    def publish_together(self, channel: Channel, messages: Sequence[Publication]) -> dict[int, Exception]:
        """SNS can refuse any of the messages of a call that succeeds."""
        faults, positions = self._invocation.faults, range(len(messages))
        refused = [position for position in positions if faults.strikes("failed", 10)]
        try:
            self._publish(channel, [messages[position] for position in positions if position not in refused])
        except InjectedError as error:
            return dict.fromkeys(positions, error)
        return dict.fromkeys(refused, InjectedError("the message was refused"))

    def _publish(self, channel: Channel, messages: Sequence[Publication]) -> None:
        mentioned = [_mentions(channel, message.body, message.attributes) for message in messages]
        latest_copies: list[Delivery] = []

        def deliver() -> None:
            now = self._invocation.faults.agenda.time
            held_up = now - self._invocation.held_up_until < 0.1  # the two calls from its turn to here take less
            latest_copies.clear()
            for (subject, body, attributes), mentions in zip(messages, mentioned, strict=True):
                versions = [len(self._ledger.states.get(mention.about, ())) for mention in mentions]
                text = f"{subject}\n{body}\n{attributes}"
                latest_copies.append(Delivery(channel, now, text, mentions, versions, held_up))
            self._deliveries.extend(latest_copies)

        self._invocation.call("topic.publish", (channel.value, mentioned), deliver)
        for copy in latest_copies:
            copy.excused = False  # the only copy whose reply arrived
            for about in (mention.about for mention in copy.mentions):
                # It is noted in its run, in its finding or, if it came from a batch, in the batch's note of that.
                in_batch = [f"#{about}#"] if channel.is_for_people else []
                marks = (RUN,) if about.startswith(DIGEST) else (FINDING + about, *in_batch)
                self._invocation.unsaved.append((marks, copy.excuse))

    def subscriptions(self, channel: Channel) -> list[tuple[str, bool]]:
        return self._invocation.call("topic.subscriptions", "", lambda: [("network@example.com", True)])
