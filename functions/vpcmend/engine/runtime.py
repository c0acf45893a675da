"""What the engine runs on."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from vpcmend.blueprint.parts import Function, Metric
from vpcmend.blueprint.watch import Watch
from vpcmend.engine.store import SETTINGS, Store
from vpcmend.model import ports
from vpcmend.model.change import Change
from vpcmend.model.clock import Clock
from vpcmend.model.codec import fingerprint
from vpcmend.model.config import Config
from vpcmend.model.errors import VpcmendError
from vpcmend.model.notice import Channel
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Place

log = logging.getLogger("vpcmend.engine")


@dataclass(kw_only=True)
class Runtime:
    """Without `ec2` nothing live is known, and without `outlets` nothing is published: that is `replay`."""

    config: Config
    home: Place
    clock: Clock
    store: Store
    ec2: ports.Ec2 | None = None
    history: ports.History | None = None
    queues: ports.Queues | None = None
    outlets: ports.Outlets | None = None
    organization: ports.Organization | None = None
    fixed_scope: Scope | None = None  # in place of the one that the tick keeps
    measure: Callable[[Metric, float], None] = field(default=lambda metric, value: None)
    stop_at: datetime | None = None  # when this invocation will be cut off

    @cached_property
    def watch(self) -> Watch:
        return Watch.of(self.config)

    @cached_property
    def config_fingerprint(self) -> str:
        return fingerprint(self.config.source, [check.name for check in self.watch.checks])

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        notify = self.config.notify
        optional = {
            Channel.CHAT: notify.chat,
            Channel.SECURITY_HUB: notify.security_hub,
            Channel.EVENT_BUS: notify.event_bus,
        }
        return tuple(channel for channel in Channel if self.outlets and optional.get(channel, True))

    def now(self) -> datetime:
        return self.clock.now()

    def has_time(self, needed: timedelta) -> bool:
        return not self.stop_at or self.now() + needed < self.stop_at

    def listed_scope(self) -> Scope:
        """What the configuration alone says, before any organizational unit is looked into."""
        listed = self.config.scope
        accounts = [account for account in listed.accounts if account not in listed.exclude_accounts]
        return Scope(
            tuple(dict.fromkeys([self.home.account, *accounts])),
            tuple(dict.fromkeys([self.home.region, *listed.regions])),
        )

    def scope(self) -> Scope:
        if self.fixed_scope:
            return self.fixed_scope
        settings = self.store.value(SETTINGS)
        return settings.scope if settings else self.listed_scope()

    def is_own(self, change: Change) -> bool:
        account = change.place.account
        role = (
            Function.QUEUE.role_name(self.config, self.home.region)
            if account == self.home.account
            else self.config.scope.spoke_role
        )
        return change.actor.principal == f"arn:{change.place.partition}:iam::{account}:role/{role}"


def reason(error: BaseException) -> str:
    return (str(error) if isinstance(error, VpcmendError) else f"{type(error).__name__}: {error}")[:500]
