"""What every record has, and the envelope that EventBridge puts around one."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from vpcmend.model.change import Change
from vpcmend.model.errors import VpcmendError
from vpcmend.model.redaction import KnownKeys
from vpcmend.model.subject import Place, Subject
from vpcmend.model.text import plain
from vpcmend.trail.actors import read_actor
from vpcmend.trail.calls import READERS
from vpcmend.trail.shapes import Node, ShapeError

EVENT_ID = re.compile(r"[\w-]{1,128}")


class UnreadableError(VpcmendError):
    """A watched call's record can't be understood. Its resources may be worth a look all the same."""

    def __init__(self, call: str, cause: str, subjects: list[Subject]) -> None:
        super().__init__(f"a {call} record can't be understood: {cause}")
        self.subjects = subjects


def open_envelope(envelope: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the record inside an event, which must agree with the account and Region that EventBridge has set."""
    record = envelope.get("detail")
    where = {"recipientAccountId": envelope.get("account"), "awsRegion": envelope.get("region")}
    if not isinstance(record, dict) or not all(isinstance(value, str) and value for value in where.values()):
        raise VpcmendError("the message is neither an EventBridge event nor one of vpcmend's own")
    for field, value in where.items():
        if record.get(field, value) != value:
            raise VpcmendError(f"the record's {field} differs from its envelope's")
    return record | where


def read_record(record: Mapping[str, Any]) -> list[Change]:
    """Returns one Change for each resource that a watched call was about, and none for any other record."""
    call = record.get("eventName")
    if record.get("eventSource") != "ec2.amazonaws.com" or not isinstance(call, str) or call not in READERS:
        return []
    node = Node(record)
    request = node["requestParameters"].unwrapped(f"{call}Request")
    response = node["responseElements"].unwrapped(f"{call}Response")
    place = None
    try:
        account = node["recipientAccountId"] or node["userIdentity"]["accountId"]
        place = Place(account.account, node["awsRegion"].region)
        common = _common_fields(node, call, place)
        if common.error == "DryRunOperation":
            return []
        changes = _parse_call(common, request, response)
        if any(change.tags_a_vpn_or_its_gateway for change in changes):
            keys = keys_in(record)
            return [change.without(keys) for change in changes]
        return changes
    except (ShapeError, RecursionError) as error:
        cause = str(error) if isinstance(error, ShapeError) else "it is nested too deeply"
        raise UnreadableError(call, cause, _subjects_named(place, record) if place else []) from None


def keys_in(record: Mapping[str, Any]) -> KnownKeys:
    """Returns the pre-shared keys that a record holds in clear, wherever it has them."""
    keys = []
    pending = [record.get("requestParameters"), record.get("responseElements")]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            keys += [item for name, item in value.items() if name.lower() == "presharedkey" and isinstance(item, str)]
            pending += value.values()
        elif isinstance(value, list):
            pending += value
    return KnownKeys.of(keys)


def _parse_call(common: Change, request: Node, response: Node) -> list[Change]:
    try:
        return list(READERS[common.call](common, request, response))
    except ShapeError:
        if common.ok:
            raise
        return []  # AWS couldn't make sense of the request either, and nothing changed


def _common_fields(node: Node, call: str, place: Place) -> Change:
    """Returns a Change with only the fields that every record has."""
    try:
        time = datetime.fromisoformat(node["eventTime"].text)
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ShapeError("eventTime is not a time") from None
    if not 2006 <= time.year <= 2200:
        raise ShapeError("eventTime is not a time at which EC2 runs")
    return Change(
        event_id=node["eventID"].matching(EVENT_ID, "an event id"),
        time=time.replace(microsecond=0),
        place=place,
        call=call,
        actor=read_actor(node, place.region),
        error=plain(node["errorCode"].text.removeprefix("Client.")[:100]),
        # When AWS refuses a pre-shared key, it quotes it.
        message="" if "Vpn" in call else plain(node["errorMessage"].text[:300]),
        source_ip=plain(node["sourceIPAddress"].text[:100]),
    )


def _subjects_named(place: Place, record: Mapping[str, Any]) -> list[Subject]:
    """Returns a subject for each resource id that appears anywhere in the request or the response."""
    found: dict[Subject, None] = {}
    pending = [record.get("requestParameters"), record.get("responseElements")]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += [item for key, item in value.items() if "sharedkey" not in key.lower()]
        elif isinstance(value, list):
            pending += value
        elif isinstance(value, str) and (subject := place.subject(value)):
            found[subject] = None
    return list(found)
