"""The sandbox with what a test of load needs: meters, functions that can be killed, and topics that keep a list."""

import itertools
import json
import sys
import uuid
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from vpcmend.aws.cloudtrail import PACE
from vpcmend.blueprint.parts import BULK_BATCH, LIVE_BATCH
from vpcmend.model.ports import LookupKey
from vpcmend.model.text import stamp
from vpcmend_sandbox import Sandbox
from vpcmend_sandbox.aws import ACCOUNT, REGION


class Killed(BaseException):
    """As when Lambda cuts a function off."""


@dataclass
class Published:
    time: datetime
    channel: str
    subject: str
    body: str
    attributes: dict


class Topics:
    def __init__(self, clock):
        self._clock, self.published = clock, []

    def publish(self, channel, subject, body, attributes):
        assert len(body.encode()) + len(json.dumps(attributes)) <= 256 * 1024 and len(subject.encode()) < 100
        values = {name: value["StringValue"] for name, value in attributes.items()}
        self.published.append(Published(self._clock.now(), channel, subject, body, values))

    def publish_together(self, channel, messages):
        for message in messages:
            self.publish(channel, *message)
        return {}

    def subscriptions(self, channel):
        return [("network@example.com", True)]

    def on(self, channel):
        return [message for message in self.published if message.channel == channel]


class Rig(Sandbox):
    def deploy(self, config=None, *, baseline=True, table=None):
        """With a `table`, the functions use that one directly, and not the deployment's through the boto3 adapter."""
        super().deploy(config, baseline=False, subscribe=False)
        self.topics, self.table = Topics(self.clock), table or self.store.table
        self.kills, self.most_waiting, self._subscribed = 0, 0, True
        for wiring in self.functions.wirings.values():
            wiring.runtime.outlets = self.topics
            wiring.runtime.store.table = table or wiring.runtime.store.table
        if baseline:
            self.finish_runs()
            self.topics.published.clear()
        return self

    def _held_in(self, *urls):
        return [message for url in urls for message in self._queues.queue(ACCOUNT, REGION, url).messages.values()]

    @property
    def waiting(self):
        return self._held_in(self.deployment.live_queue, self.deployment.bulk_queue)

    @property
    def dead_letters(self):
        return [message.body for message in self._held_in(self.deployment.dead_letter_queue)]

    @property
    def mails(self):
        return self.topics.on("people")

    @property
    def errors(self):
        entries = map(json.loads, self.logs.getvalue().splitlines())
        return [entry["message"] for entry in entries if entry.get("level") == "ERROR"]

    def deliver(self, bulk):
        """One batch. Returns whether there was one."""
        if bulk:
            return self._deliver(self.deployment.bulk_queue, BULK_BATCH)
        return self._deliver(self.deployment.live_queue, LIVE_BATCH)

    def _deliver(self, url, size):
        self.most_waiting = max(self.most_waiting, len(self.waiting))
        return super()._deliver(url, size)

    def _invoke(self, function, event):
        try:
            return super()._invoke(function, event)
        except Killed:
            self.kills += 1
            return None

    def pass_minutes(self, minutes):
        """With a tick each minute, and each message delivered at its time."""
        end = self.clock.now() + timedelta(minutes=minutes)
        self.step()
        while (now := self.clock.now()) < end:
            visible = (datetime.fromtimestamp(message.visible_at, UTC) for message in self.waiting)
            times = [end, self._last_tick + self.tick_every, *visible]
            self.clock.advance(max(min(times) - now, timedelta(0)))
            self.step()

    def again(self, record):
        """A copy of a record, as if the call had been made again now."""
        return deepcopy(record) | {"eventID": str(uuid.uuid4()), "eventTime": stamp(self.clock.now())}

    def cost_of(self, work):
        """The Python calls that the product makes, which stand for its CPU, and the bytes that it reads."""
        calls, sizes = itertools.count(), []
        read = self.table.read

        def metered_read(*query):
            items = read(*query)
            sizes.extend(len(f"{item.pk}{item.sk}{item.body}".encode()) + 100 for item in items)
            return items

        def count(frame, event, argument):
            if event == "call" and "/vpcmend/" in frame.f_code.co_filename:
                next(calls)

        sys.setprofile(count)
        try:
            with patch.object(self.table, "read", metered_read):
                work()
        finally:
            sys.setprofile(None)
        return next(calls), sum(sizes)


class BusyHistory:
    """The sandbox's history, among a steady stream of tag calls on instances.

    A page has the real records of its stretch of time and, to save CPU, only the oldest of its 50 tag calls.
    """

    def __init__(self, rig, tag_calls_a_day):
        self._rig, self._real, self._stretch = rig, rig.runtime.history, timedelta(days=50 / tag_calls_a_day)
        self.lookups = []
        self.during_lookup = lambda: None
        rig.runtime.history = self

    def page(self, place, call, start, end, token="", by=LookupKey.EVENT_NAME):
        self.during_lookup()
        if call not in ("CreateTags", "false"):
            self.lookups.append((call, None))
            return self._real.page(place, call, start, end, token, by)
        clock = self._rig.clock
        clock.sleep(PACE.total_seconds())
        newest = datetime.fromisoformat(token) if token else min(end, clock.now() - timedelta(minutes=5))
        oldest = max(start, newest - self._stretch).replace(microsecond=0)
        self.lookups.append((call, oldest))
        real = [
            record
            for record in reversed(self._rig.cloud.records)
            if call in ("false", record["eventName"]) and stamp(oldest) <= record["eventTime"] <= stamp(newest)
        ]
        return [*real, instance_tagged(place, oldest)], stamp(oldest) if oldest > start else ""


def instance_tagged(place, time):
    return {
        "eventSource": "ec2.amazonaws.com",
        "eventName": "CreateTags",
        "eventID": str(uuid.uuid4()),
        "eventTime": stamp(time),
        "awsRegion": place.region,
        "recipientAccountId": place.account,
        "requestParameters": {
            "resourcesSet": {"items": [{"resourceId": "i-0123456789abcdef0"}]},
            "tagSet": {"items": [{"key": "karpenter.sh/nodeclaim", "value": "default"}]},
        },
    }
