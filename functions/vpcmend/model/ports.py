"""What the engine needs of the outside. `vpcmend.aws` provides it in a deployment."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple, Protocol, TypeVar

from vpcmend.model.config import PagerDuty
from vpcmend.model.fix import Edit
from vpcmend.model.notice import Outlet
from vpcmend.model.resources import Resource
from vpcmend.model.scope import Member
from vpcmend.model.subject import Place

R = TypeVar("R", bound=Resource)


class Ec2Reader(Protocol):
    def describe(self, place: Place, kind: type[R], by: str = "", values: Collection[str] = ()) -> list[R]:
        """Returns at least the resources whose attribute `by` has one of the values, or all of them without `by`.

        Raises NotKnownError if that kind of resource can't be read in that place.
        """


class Ec2(Ec2Reader, Protocol):
    def apply(self, edit: Edit) -> None: ...


class LookupKey(StrEnum):
    """The attributes by which vpcmend filters CloudTrail's history."""

    EVENT_NAME = "EventName"
    READ_ONLY = "ReadOnly"
    RESOURCE_NAME = "ResourceName"


class History(Protocol):
    def page(
        self,
        place: Place,
        call: str,
        start: datetime,
        end: datetime,
        token: str = "",
        by: LookupKey = LookupKey.EVENT_NAME,
    ) -> tuple[list[Any], str]:
        """Returns one page of the records whose attribute `by` is `call`, newest first, and the next page's token."""


class Queues(Protocol):
    def send(self, body: str, *, bulk: bool, delay: int = 0) -> None: ...


class Publication(NamedTuple):
    """One message for a topic."""

    subject: str
    body: str
    attributes: Mapping[str, Any]


class Outlets(Protocol):
    def publish(self, channel: Outlet, subject: str, body: str, attributes: Mapping[str, Any]) -> None: ...

    def publish_together(self, channel: Outlet, messages: Sequence[Publication]) -> dict[int, Exception]:
        """Publishes in as few calls as it can. Returns the error of each message that failed, by its position."""

    def import_finding(self, asff: Mapping[str, Any]) -> None: ...

    def put_event(self, bus: str, detail_type: str, detail: str) -> None: ...

    def page(self, service: PagerDuty, event: Mapping[str, Any]) -> None:
        """Send PagerDuty one event, with the service's key added. Raises RefusedPageError if no retry can help."""

    def subscriptions(self, channel: Outlet | None = None) -> list[tuple[str, bool]]:
        """Returns each subscriber of that topic, or of any main topic, and whether it has confirmed."""


class Organization(Protocol):
    def members(self) -> list[Member]: ...

    def accounts_in(self, parent: str, token: str) -> tuple[dict[str, bool], str]:
        """One page of a unit's accounts, with whether each is suspended, and the next page's token if any."""

    def units_in(self, parent: str, token: str) -> tuple[list[str], str]: ...

    def parent_of(self, child: str) -> str | None:
        """Returns the id of the parent, or None if the organization has no such account or unit."""

    def is_suspended(self, account: str) -> bool: ...
