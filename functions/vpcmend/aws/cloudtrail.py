"""CloudTrail's 90 days of history, and whether a trail is logging."""

import json
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from vpcmend.aws.clients import Clients, naming_refusals
from vpcmend.model.clock import Clock
from vpcmend.model.resources import Trail
from vpcmend.model.subject import Place

PACE = timedelta(seconds=0.55)  # AWS allows two lookups a second in an account and Region


class History:
    def __init__(self, clients: Clients, clock: Clock) -> None:
        self._clients, self._clock = clients, clock
        self._next: dict[Place, datetime] = {}

    def page(self, place: Place, call: str, start: datetime, end: datetime, token: str = "") -> tuple[list[Any], str]:
        """One page of one call's records, and the token of the next page, if there is one."""
        now = self._clock.now()
        self._clock.sleep(max(0.0, (self._next.get(place, now) - now).total_seconds()))
        self._next[place] = self._clock.now() + PACE
        with naming_refusals("cloudtrail:LookupEvents"):
            reply = self._clients.get("cloudtrail", place).lookup_events(
                LookupAttributes=[{"AttributeKey": "EventName", "AttributeValue": call}],
                StartTime=start,
                EndTime=end,
                MaxResults=50,
                **({"NextToken": token} if token else {}),
            )
        return [json.loads(event["CloudTrailEvent"]) for event in reply["Events"]], reply.get("NextToken") or ""


def describe_trails(client: Any, place: Place) -> list[Trail]:
    with naming_refusals("cloudtrail:DescribeTrails"):
        trails = client.describe_trails(includeShadowTrails=True)["trailList"]
    found = []
    for trail in trails:
        if trail.get("IsMultiRegionTrail") or trail.get("HomeRegion") == place.region:
            # By ARN, since the trail may be another Region's or the organization's.
            with naming_refusals("cloudtrail:GetTrailStatus"):
                logging = client.get_trail_status(Name=trail["TrailARN"])["IsLogging"]
            with naming_refusals("cloudtrail:GetEventSelectors"):
                selectors = client.get_event_selectors(TrailName=trail["TrailARN"])
            found.append(Trail(id=trail["TrailARN"], logging=logging, logs_writes=_logs_writes(selectors)))
    return found


def _logs_writes(selectors: Mapping[str, Any]) -> bool:
    for selector in selectors.get("EventSelectors") or ():
        if selector.get("IncludeManagementEvents", True) and selector.get("ReadWriteType") != "ReadOnly":
            return True
    for selector in selectors.get("AdvancedEventSelectors") or ():
        equals = {field["Field"]: field.get("Equals") for field in selector["FieldSelectors"]}
        if "Management" in (equals.get("eventCategory") or ()) and equals.get("readOnly") != ["true"]:
            return True
    return False
