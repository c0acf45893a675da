"""The local AWS with vpcmend deployed in it."""

import io
import json
import logging
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Self
from unittest import mock

from vpcmend.blueprint.parts import BULK_BATCH, LIVE_BATCH, Function, hub_bus
from vpcmend.config import parse_config
from vpcmend.engine.context import Deployed, reason
from vpcmend.engine.store.items import Run
from vpcmend.engine.store.keys import SETTINGS, Key
from vpcmend.engine.store.repository import Store
from vpcmend.model.finding import Finding, worst_first
from vpcmend.model.notice import Channel
from vpcmend.model.subject import Place
from vpcmend_sandbox import stack
from vpcmend_sandbox.aws import REGION, Cloud, ManualClock, Switches, WallClock, isolate, matches
from vpcmend_sandbox.aws.sqs import MemorySqs
from vpcmend_sandbox.functions import LambdaFunctions
from vpcmend_sandbox.inbox import Inbox
from vpcmend_sandbox.people import Person
from vpcmend_sandbox.table import MemoryDynamoDb

MINUTE = timedelta(minutes=1)
log = logging.getLogger("vpcmend.sandbox")


class HurriedClock(WallClock):
    """Real time, without the pauses that real AWS's rate limits need."""

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds / 50)


class Sandbox:
    """A local AWS to deploy vpcmend in.

    Nothing happens by itself: `drain`, `run` and `skip` do Lambda's work and move the clock.

    While it is open, this process's AWS variables point at it. The deployment's table and the queues' messages are
    in memory. With `in_memory=False` they are moto's, and every call goes over HTTP.
    """

    def __init__(
        self,
        switches: Switches | None = None,
        *,
        real_time: bool = False,
        port: int = 0,
        start: datetime | None = None,
        in_memory: bool = True,
    ) -> None:
        self.clock = HurriedClock() if real_time else ManualClock(start)
        self.cloud = Cloud(self.clock, switches, port, in_process=in_memory)
        self.tick_every = timedelta(seconds=2) if real_time else MINUTE
        self.logs = io.StringIO()
        self._in_memory = in_memory
        self._queues = MemorySqs(self.clock)
        self._cleanup = ExitStack()
        self._forwarding: set[Place] = set()
        self._last_tick: datetime | None = None
        self._is_deployed = False  # Until it is, time only passes.
        self._subscribed = False

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            cleanup.enter_context(mock.patch.dict(os.environ))
            isolate(os.environ)
            cleanup.enter_context(self.cloud)
            os.environ.update(self.environment())
            self._table: MemoryDynamoDb | None = None
            if self._in_memory:
                cleanup.enter_context(self._queues.installed())
                self.cloud.keep_in_memory("sqs", self._queues)
            self._sqs = self.cloud.direct_client("sqs", REGION, self.cloud.credentials(user="aws"))
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def environment(self) -> dict[str, str]:
        variables = {"AWS_REGION": REGION, "AWS_DEFAULT_REGION": REGION}
        isolate(variables)
        return variables | {"AWS_ENDPOINT_URL": self.cloud.url}

    def person(self, role: str | None = None, tool: str = "script", **where: str) -> Person:
        return Person(self.cloud, role, tool, **where)

    def deploy(self, config: Mapping[str, Any] | None = None, *, baseline: bool = True, subscribe: bool = True) -> Self:
        """Deploy or upgrade. With `baseline`, wait for the baseline to end, and take its digest from the inboxes."""
        self.config = parse_config(config or {})
        self.deployment = stack.deploy(self.cloud, self.config)
        if self._in_memory and not self._table:
            self._table = MemoryDynamoDb(self.deployment.table)
            self.cloud.keep_in_memory("dynamodb", self._table)
        self.functions = LambdaFunctions(self.cloud, self.deployment, self.config, self.clock, self.logs)
        self._is_deployed = True
        self.cloud.functions[self.deployment.backfill_function] = self.backfill
        self._forward(sorted({*self.runtime.listed_scope().places, *self._forwarding}))
        if subscribe:
            self.subscribe()
        if baseline:
            self.tick()
            self.finish_runs()
            if subscribe:
                self.mail.take()
                self.messages.take()
        return self

    def subscribe(self) -> None:
        if not self._subscribed:
            self.mail = Inbox(self.cloud, self.deployment.people_topic, "mail")
            self.messages = Inbox(self.cloud, self.deployment.programs_topic, "messages")
            self._subscribed = True

    @property
    def runtime(self) -> Deployed:
        return self.functions.wirings[Function.QUEUE].runtime

    @property
    def store(self) -> Store:
        return self.runtime.store

    def findings(self) -> list[Finding]:
        return sorted((tracked.finding for tracked in self.store.findings()), key=worst_first)

    def backfill(self, payload: object) -> Any:
        return self.functions.invoke(Function.BACKFILL, payload)

    def _forward(self, places: Iterable[Place]) -> None:
        """Have these places' events follow the rules to the live queue. Each spoke also gets forwarding rules."""
        hub = f"arn:aws:events:{REGION}:{self.deployment.account}:event-bus/{hub_bus(self.config)}"
        for place in places:
            if place != self.deployment.home:
                for kind, pattern in self.runtime.watch.patterns().items():
                    self.cloud.put_rule(place.account, place.region, self._forwarding_rule(kind), pattern, hub)
            if place not in self._forwarding:
                self.cloud.add_rule(place.account, place.region, {"source": ["aws.ec2"]}, partial(self._route, place))
                self._forwarding.add(place)

    def _forwarding_rule(self, kind: str) -> str:
        return f"{self.deployment.name}-forward-{kind}"

    def _route(self, place: Place, event: dict[str, Any]) -> None:
        """Send the event to the live queue once for each pattern that it matches, if that pattern's rules are on."""
        home = self.deployment.home
        is_spoke = place != home
        bus = hub_bus(self.config) if is_spoke else "default"
        for kind, pattern in self.runtime.watch.patterns().items():
            if is_spoke and not self.cloud.rule_fires(place.account, place.region, self._forwarding_rule(kind)):
                continue
            hub_rule = f"{self.deployment.name}-{kind}"
            if matches(pattern, event) and self.cloud.rule_fires(home.account, REGION, hub_rule, bus):
                self.send(json.dumps(event))

    def send(self, body: str) -> None:
        self._sqs.send_message(QueueUrl=self.deployment.live_queue, MessageBody=body)

    def tick(self) -> None:
        self._last_tick = self.clock.now()
        self._invoke(Function.TICK, {})
        if self.config.scope.organizational_units and (settings := self.store.value(SETTINGS)):
            # In AWS, the StackSet gives its rules to an account that joins.
            self._forward(sorted(set(settings.scope.places) - self._forwarding))

    def _invoke(self, function: Function, event: object) -> Any:
        try:
            return self.functions.invoke(function, event)
        except Exception as error:  # as Lambda does: log it, and leave the messages to come back
            log.exception("the %s function failed: %s", function, reason(error))
            return None

    def drain(self) -> None:
        """Work through what is visible in the queues, live messages first."""
        if not self._is_deployed:
            return
        deployment = self.deployment
        while self._deliver(deployment.live_queue, LIVE_BATCH) or self._deliver(deployment.bulk_queue, BULK_BATCH):
            pass

    def _deliver(self, url: str, size: int) -> bool:
        """Hand one batch of the queue's messages to the queue function, and return whether there were any."""
        if not self.cloud.event_sources.is_polled(stack.queue_arn(url.rpartition("/")[2])):
            return False
        messages = self._sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=size).get("Messages", [])
        if not messages:
            return False
        records = [
            {"messageId": message["MessageId"], "body": message["Body"], "eventSource": "aws:sqs"}
            for message in messages
        ]
        if reply := self._invoke(Function.QUEUE, {"Records": records}):
            failed = {failure["itemIdentifier"] for failure in reply["batchItemFailures"]}
            entries = [
                {"Id": message["MessageId"], "ReceiptHandle": message["ReceiptHandle"]}
                for message in messages
                if message["MessageId"] not in failed
            ]
            if entries:
                self._sqs.delete_message_batch(QueueUrl=url, Entries=entries)
        return True

    def step(self) -> None:
        """Tick if it is time to, and drain."""
        if not self._is_deployed:
            return
        if not self._last_tick or self.clock.now() - self._last_tick >= self.tick_every:
            self.tick()
        self.drain()

    def run(self, **length: float) -> None:
        """Let time pass, as in `run(minutes=5)`: second by second at first, then a minute at a time."""
        start = self.clock.now()
        end = start + timedelta(**length)
        self.step()
        while (now := self.clock.now()) < end:
            stride = timedelta(seconds=1) if now - start < timedelta(seconds=10) else MINUTE
            self._let_time_pass(min(end - now, stride))
            self.step()

    def skip(self, **length: float) -> None:
        """Jump ahead, as if the schedule had been silent until then, and catch up."""
        self.drain()
        self._let_time_pass(timedelta(**length))
        self.step()

    def _let_time_pass(self, length: timedelta) -> None:
        if isinstance(self.clock, ManualClock):
            self.clock.advance(length)
        else:
            time.sleep(length.total_seconds())

    def finish_runs(self, limit: timedelta = timedelta(hours=3)) -> None:
        """Run until no baseline or backfill is under way."""
        start = self.clock.now()
        self.step()
        while self._has_unfinished_run():
            waited = self.clock.now() - start
            if waited > limit:
                raise TimeoutError("a baseline or a backfill did not finish")
            self._let_time_pass(timedelta(seconds=1 if waited < MINUTE else 15))
            self.step()

    def _has_unfinished_run(self) -> bool:
        waiting = self.store.table.due(self.clock.now() + timedelta(days=2))
        for pk, sk in waiting:
            if sk.startswith("unit#"):
                return True
            if sk == "run" and self._subscribed:
                run = self.store.value(Key(pk, sk, Run))
                if run and (not run.finished or _has_unsent_digest(run)):
                    return True
        return False


def _has_unsent_digest(run: Run) -> bool:
    # A digest waits until its topic has a subscriber, and only these two topics are sure to have one.
    return Channel.PEOPLE in run.outbox or Channel.PROGRAMS in run.outbox
