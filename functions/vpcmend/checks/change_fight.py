"""Two writers, or two stacks under one role, keep undoing each other's value for one setting."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby

from vpcmend.model.case import Case, Check
from vpcmend.model.change import TAG_CALLS, Change
from vpcmend.model.finding import Severity
from vpcmend.model.journal import Sighting
from vpcmend.model.muting import is_actor
from vpcmend.model.subject import Kind
from vpcmend.model.text import listed, quoted, span, stamp
from vpcmend.model.verdict import Report, Verdict

# For each kind of setting: its severity, what to call it, and the usual way in which two stacks come to share it.
SETTINGS = {
    "route": (Severity.HIGH, "The route to {}", "inline route blocks mixed with separate route resources"),
    "propagation": (Severity.HIGH, "Route propagation from {}", "propagating_vgws mixed with a propagation resource"),
    "table": (Severity.MEDIUM, "The association with {}", "route_table_ids mixed with association resources"),
    "dns": (Severity.MEDIUM, "DNS resolution on the {} side", "peering options declared in two places"),
    "tag": (Severity.MEDIUM, "The tag {}", "a tagging robot against a stack that lacks ignore_tags"),
}


@dataclass(frozen=True)
class Options:
    times: int = 3
    window: timedelta = timedelta(days=7)
    failover_actors: tuple[str, ...] = ()


@dataclass(frozen=True)
class Turn:
    value: str | None
    call: Change | None  # None for the value that was first seen


def judge(case: Case[Options]) -> Verdict:
    for setting, turns in _turns(case).items():
        if setting.partition(":")[0] in SETTINGS and (returns := _fight(turns, case.options)):
            yield _report(case, setting, turns, returns)


def _turns(case: Case[Options]) -> dict[str, list[Turn]]:
    """Each setting's successive values."""
    turns: dict[str, list[Turn]] = defaultdict(list)
    now: dict[str, str | None] = {}
    # What vpcmend set is where a fight starts from, and no move in it.
    fixed = {name: value for fix in case.fixes.values() for name, value in fix.write.edit.new.items()}
    for _, entries in groupby(case.journal.entries, key=lambda entry: entry.time):
        second = list(entries)
        calls = [
            entry
            for entry in second
            if isinstance(entry, Change)
            and entry.resource == case.subject.key
            and not is_actor(entry.actor.principal, case.options.failover_actors)
        ]
        # Records don't show the order within a second. A call that repeats the present value must have come last.
        for call in sorted(calls, key=lambda call: call.settings.items() <= now.items()):
            for setting, value in call.effect(now).items():
                if setting not in now or now[setting] != value:
                    turns[setting].append(Turn(value, call))
                    now[setting] = value
        for seen in (entry for entry in second if isinstance(entry, Sighting)):
            for setting in seen.states.keys() - now.keys():
                now[setting] = fixed.get(setting, seen.states[setting])
                turns[setting].append(Turn(now[setting], None))
    return turns


def _fight(turns: list[Turn], options: Options) -> list[Change]:
    """The calls that put one value back, if there are enough of them within the window."""
    held: set[str | None] = set()
    first = turns[0]
    if len(turns) > 1 and first.call and (first.value is None or first.call.call == "ReplaceRoute"):
        held.add(turns[1].value)  # what was removed or replaced was set before the journal begins
    returns: dict[str, list[Change]] = defaultdict(list)
    fight: list[Change] = []
    for turn in turns:
        if turn.call and turn.value is not None and turn.value in held:
            returns[turn.value].append(turn.call)
            recent = [call for call in returns[turn.value] if turn.call.time - call.time <= options.window]
            fight = recent if len(recent) >= options.times else fight
        held.add(turn.value)
    return fight


def _report(case: Case[Options], setting: str, turns: list[Turn], returns: list[Change]) -> Report:
    kind, _, name = setting.partition(":")
    severity, noun, usual_cause = SETTINGS[kind]
    what = noun.format(quoted(name) if kind == "tag" else name)
    start = next(index for index, turn in enumerate(turns) if turn.call is returns[0]) - 1
    calls = [turn.call for turn in turns[start:] if turn.call]
    writers = sorted({call.actor.principal for call in calls})
    who = listed(writers) if len(writers) > 1 else f"{writers[0]} alone, probably through two stacks"
    return Report(
        discriminator=setting,
        severity=severity,
        title=f"{what} of {case.subject.key} keeps being changed and put back",
        detail=f"It was put back to {quoted(returns[-1].settings[setting])} {len(returns)} times in "
        f"{span(case.options.window)}, last at {stamp(returns[-1].time)}. The writers are {who}. "
        "Whichever ran last wins, and the other one's network is wrong until it runs again.",
        advice=f"Give the setting one owner, and remove it from the other. The usual cause is {usual_cause}. "
        "If a writer is failover automation, list it in failover_actors under [checks.change-fight].",
        calls=calls,
        evidence={
            "setting": setting,
            "times": len(returns),
            "writers": writers,
            "values": [turn.value for turn in turns[start:]][-12:],
        },
        as_of=returns[-1].time,
        lapses=True,
    )


CHECK = Check(
    name="change-fight",
    judge=judge,
    listens={
        Kind.ROUTE_TABLE: (
            "CreateRoute", "ReplaceRoute", "DeleteRoute", "EnableVgwRoutePropagation", "DisableVgwRoutePropagation",
            "DeleteRouteTable", *TAG_CALLS,
        ),
        Kind.ENDPOINT: ("CreateVpcEndpoint", "ModifyVpcEndpoint", "DeleteVpcEndpoints", *TAG_CALLS),
        Kind.PEERING: ("CreateVpcPeeringConnection", "ModifyVpcPeeringConnectionOptions", *TAG_CALLS),
        Kind.VPN: ("CreateVpnConnection", *TAG_CALLS),
        Kind.CUSTOMER_GATEWAY: ("CreateCustomerGateway", *TAG_CALLS),
    },
    lookback=lambda options: options.window,
    options=Options,
)  # fmt: skip
