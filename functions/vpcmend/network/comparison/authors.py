"""Finding the call that made a difference. A call is matched by the ids that it names, whatever its record's shape."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache

from vpcmend.model.change import Change
from vpcmend.model.resources import Attachment, Peering
from vpcmend.model.settings import ASSOCIATION
from vpcmend.model.subject import Place, Subject, prefix_of
from vpcmend.network.comparison.differences import Difference
from vpcmend.network.comparison.state import NetworkState
from vpcmend.network.topology import home_of, hub_of

TABLE_ASSOCIATIONS = ("AssociateRouteTable", "DisassociateRouteTable", "ReplaceRouteTableAssociation")


class RecordedCalls:
    """`recent` gives a place's calls since the earlier state, and `past` all that are kept of one subject.

    An earlier state that is worked out from records lacks the ids of associations. `associations` has, for each subnet
    or gateway, the one that was last ended.
    """

    def __init__(
        self,
        state: NetworkState,
        recent: Callable[[Place], Iterable[Change]],
        past: Callable[[Subject], Iterable[Change]],
        associations: Mapping[str, str] | None = None,
    ) -> None:
        self._state = state
        self._associations = associations or {}
        self._by_id = cache(lambda place: _by_id(recent(place)))
        self._by_setting = cache(lambda place, table: _by_setting(self._by_id(place).get(table, ())))
        self._past = cache(lambda subject: [call for call in past(subject) if call.ok])

    def author(self, difference: Difference) -> Change | None:
        calls = [call for place in self._places_of(difference) for call in self._candidates(place, difference)]
        last = max((call for call in calls if _makes(call, difference)), key=lambda call: call.time, default=None)
        # If the old value was set again afterwards, that call belongs to an earlier change.
        setting, holder = difference.entry.setting, difference.entry.holder
        restoring = (
            call for call in calls if call.resource == holder and call.settings.get(setting, "") == difference.was
        )
        if last and any(_order(call, bool(difference.was)) >= _order(last, bool(difference.now)) for call in restoring):
            return None
        return last

    def is_undone_by_its_maker(self, difference: Difference) -> bool:
        removal, entry = difference.call, difference.entry
        if not removal:
            return False
        writes = [call for call in self._past(entry.subject) if call.settings.get(entry.setting) == difference.was]
        made = [call for call in writes if call.resource == entry.holder and call.time <= removal.time]
        return bool(made) and made[-1].actor.principal == removal.actor.principal

    def last_call_on(self, place: Place, resources: Sequence[str]) -> Change | None:
        calls = (call for call in self._naming(place, resources) if not call.call.startswith("Authorize"))
        return max(calls, key=lambda call: call.time, default=None)

    def _candidates(self, place: Place, difference: Difference) -> list[Change]:
        """A hub's table can have a call for each of its thousand spokes, so those are looked up by their setting."""
        entry = difference.entry
        if prefix_of(entry.holder) != "tgw-rtb":
            return self._naming(place, (entry.holder, difference.association, self._associations.get(entry.holder, "")))
        by_setting = self._by_setting(place, entry.holder)
        return [*by_setting.get(entry.setting, ()), *by_setting.get("", ())]

    def _naming(self, place: Place, ids: Sequence[str]) -> list[Change]:
        return [call for resource in ids for call in self._by_id(place).get(resource, ())]

    def _places_of(self, difference: Difference) -> list[Place]:
        """An attachment or a peering can be changed from either of its accounts, and a prefix list can be shared."""
        place, holder = difference.entry.place, difference.entry.holder
        resource = difference.gone or self._state.net.attachment(place, holder)
        places = [place]
        if isinstance(resource, Attachment):
            places += [hub_of(resource, place), home_of(resource, place)]
        elif isinstance(resource, Peering):
            places += resource.places
        elif prefix_of(holder) == "pl":
            places += (other for other in self._state.places if other.region == place.region)
        return [other for other in dict.fromkeys(places) if other in self._state.places]


def _order(call: Change, sets_a_value: bool) -> tuple[datetime, bool]:
    """Within one second, an entry is taken to have been removed first, and then set."""
    return call.time, sets_a_value


def _by_id(calls: Iterable[Change]) -> dict[str, list[Change]]:
    by_id: dict[str, list[Change]] = {}
    for call in calls:
        for resource in filter(None, {call.resource, *call.names}) if call.ok else ():
            by_id.setdefault(resource, []).append(call)
    return by_id


def _by_setting(calls: Iterable[Change]) -> dict[str, list[Change]]:
    """Files the calls that can be matched in some other way under ""."""
    by_setting: dict[str, list[Change]] = {}
    for call in calls:
        is_plain = call.settings and "PrefixListReference" not in call.call
        for setting in call.settings if is_plain else [""]:
            by_setting.setdefault(setting, []).append(call)
    return by_setting


def _makes(call: Change, difference: Difference) -> bool:
    """Whether a call that names an entry's holder is one that gives the entry its present value."""
    entry = difference.entry
    if difference.is_removal:
        return (
            call.call.startswith(("Delete", "Detach", "Reject")) and call.resource == entry.holder and not call.settings
        )
    if call.resource == entry.holder and entry.setting in call.settings:
        return call.settings[entry.setting] == difference.now
    match prefix_of(entry.holder):
        case "rtb":  # A Gateway endpoint adds and removes its own routes.
            return "VpcEndpoint" in call.call and call.resource in (difference.was, difference.now)
        case "tgw-rtb":
            return "PrefixListReference" in call.call and entry.name in call.names
        case "tgw-attach":
            return call.call == "ModifyTransitGatewayVpcAttachment" and entry.setting != ASSOCIATION
        case "pl":
            return "ManagedPrefixList" in call.call and _may_be_about(call, entry.name)
        case "vpn":
            return call.call.endswith("VpnConnectionRoute") and _may_be_about(call, entry.name)
    if not difference.now:
        return call.call == "DisassociateRouteTable"
    return call.call in TABLE_ASSOCIATIONS and difference.now in (call.resource, *call.names)


def _may_be_about(call: Change, cidr: str) -> bool:
    """Whether a call names that range, or none at all."""
    ranges = [name for name in call.names if "/" in name]
    return cidr in ranges or not ranges
