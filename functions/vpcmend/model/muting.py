"""The standing reasons for which a finding is muted."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from fnmatch import fnmatchcase

from vpcmend.model.change import short_principal
from vpcmend.model.config import MuteRule
from vpcmend.model.finding import Finding
from vpcmend.model.journal import Action
from vpcmend.model.text import plain, stamp

IGNORE_TAG = "vpcmend:ignore"
BY_A_RULE = "Muted by a rule in the configuration"


def is_ignored(tags: Mapping[str, str | None], check: str) -> bool:
    """Whether the resource's ignore tag names this check, or all checks."""
    named = (tags.get(IGNORE_TAG) or "").lower().split()
    return "all" in named or check in named


def matches_any(text: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(text, pattern) for pattern in patterns)


def is_actor(principal: str, patterns: Sequence[str]) -> bool:
    """Whether a pattern matches the principal's ARN or its bare name, since people list a role by either."""
    return matches_any(principal, patterns) or matches_any(principal.rpartition("/")[2], patterns)


def _is_named(finding: Finding, addresses: Sequence[str], patterns: Sequence[str]) -> bool:
    """Whether a pattern matches the resource's id or one of its addresses."""
    # In an address such as `aws_route.out["a"]`, brackets stand for themselves.
    literal = [pattern.replace("[", "[[]") for pattern in patterns]
    return matches_any(finding.resource, patterns) or any(matches_any(address, literal) for address in addresses)


def muting_rule(
    rules: Iterable[MuteRule], finding: Finding, now: datetime | None = None, addresses: Sequence[str] = ()
) -> MuteRule | None:
    """Returns the first rule that mutes the finding.

    Without `now`, no rule has expired. `addresses` are what the resource is called where it is declared.
    """
    for rule in rules:
        if _matches(rule, finding, addresses) and holds(rule, finding, now):
            return rule
    return None


def _matches(rule: MuteRule, finding: Finding, addresses: Sequence[str]) -> bool:
    return (
        (not rule.checks or finding.check in rule.checks)
        and (not rule.accounts or finding.account in rule.accounts)
        and (not rule.regions or finding.region in rule.regions)
        and (not rule.resources or _is_named(finding, addresses, rule.resources))
        and (not rule.actors or any(is_actor(party.principal, rule.actors) for party in finding.actors))
        and (not rule.ids or finding.id in rule.ids)
    )


def muted_by(mute: MuteRule | Action) -> str:
    who = BY_A_RULE if isinstance(mute, MuteRule) else f"Muted by {short_principal(mute.by)}"
    until = f" until {stamp(mute.until)}" if mute.until else ""
    return f"{who}{until}: {plain(mute.reason)}"


def holds(mute: MuteRule | Action, finding: Finding, now: datetime | None) -> bool:
    """Whether a mute still applies: it has not expired, and the finding is no more severe than it allows."""
    if mute.until and now and mute.until <= now:
        return False
    return not mute.up_to or finding.severity.rank <= mute.up_to.rank
