"""The promises about paths. Each holds the findings to what `truth` says worked, and when."""

import json
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from tests.simulation.agenda import MINUTE
from tests.simulation.faults import MAX_STALE
from tests.simulation.run import Run
from tests.simulation.truth import SETTLED, Path, Period, periods_of
from vpcmend.blueprint.parts import TIMEOUTS, Function
from vpcmend.engine.store.keys import BACKLOG, FINDINGS, INVENTORY

REPORTED_WITHIN = 10 * MINUTE + 5  # and the seconds that the round itself takes
SHORTEST_LOSS = SETTLED - MAX_STALE - 5  # that can be reported: the read that confirms it may be stale
OLDEST_READ = TIMEOUTS[Function.QUEUE].total_seconds() + MAX_STALE  # that a worker can act on
NEEDED_TYPES = {"Vpc", "Subnet", "RouteTable", "Attachment", "VpcAttachment", "TransitTable", "NatGateway",
                "InternetGateway"}  # fmt: skip


class Saved(NamedTuple):
    """One write of a finding about paths."""

    time: float
    id: str
    status: str
    severity: str
    reason: str
    resource: str
    networks: set[frozenset[str]]  # the pairs that it names

    def names(self, path: Path) -> bool:
        return path.networks in self.networks

    def may_name(self, path: Path) -> bool:
        """A VPC in an account that has no inventory yet shows only as the range that is routed towards it."""
        with_a_range = (pair for pair in self.networks if any("/" in end for end in pair))
        return self.names(path) or any(pair & path.networks for pair in with_a_range)

    @property
    def is_open_loss(self) -> bool:
        return self.status == "open" and self.reason in ("lost", "deliberate")


def _saved(run: Run) -> Iterator[Saved]:
    for time, item in run.ledger.writes:
        if item.list == FINDINGS and (finding := json.loads(item.body)["reported"])["check"].startswith("path-"):
            evidence = finding["evidence"]
            pairs = {frozenset((pair["from"], pair["to"])) for pair in evidence.get("cut_off", ())}
            described = (finding[name] for name in ("id", "status", "severity"))
            yield Saved(time, *described, evidence["reason"], finding["resource"], pairs)


def _first_inventory(run: Run) -> float:
    """Returns when every place had one. With faults, that can be after the story has begun."""
    first: dict[str, float] = {}
    for time, item in run.ledger.writes:
        if item.pk == INVENTORY and json.loads(item.body)["hashes"].keys() >= NEEDED_TYPES:
            first.setdefault(item.sk, time)
    return max(first.get(str(place), inf) for place in run.plot.places)


def _never_seen_working(run: Run, periods: list[Period]) -> set[Path]:
    """Returns the paths that were lost before the first inventory, unless the baseline's history has to show that."""
    first_inventory, has_backlog = _first_inventory(run), bool(run.ledger.read(BACKLOG))
    lost = {path for period in periods if period.start <= first_inventory for path in period.lost}
    in_history = {path for period in periods if period.start < 0 for path in period.lost}
    return lost if has_backlog else lost - in_history


def _lacks_records(run: Run, events: list[str]) -> bool:
    """Whether these events may have come too late for the round that sees their changes."""
    is_late = (
        run.handled.get(event, inf) - run.emitted[event][1] > 4 * MINUTE for event in events if event in run.emitted
    )
    return bool(run.plot.spells) or any(is_late)


def _maker_may_be_unknown(run: Run, teardown: list[str]) -> bool:
    """Whether a teardown's records were late, or those of the making may still have been in the backlog."""
    return _lacks_records(run, teardown) or bool(run.ledger.read(BACKLOG))


def left_to_chance(run: Run, check: str, resource: str, severity: str) -> bool:
    """Whether a verdict about paths may rightly be missing or extra, given what vpcmend could see in this run."""
    if check == "path-opened" and severity == "info":
        # Nobody is told of these. A spoke can be seen half built, and other stories peer VPCs that were apart.
        is_only_a_hub = len(run.plot.stories) <= 1 and periods_of(run.plot)
        return bool(run.faults.rates) or not is_only_a_hub
    teardown = run.plot.teardowns.get(resource)
    if check == "path-lost" and teardown and _maker_may_be_unknown(run, teardown):
        return True  # An unknown maker's teardown is high.
    changers = run.plot.hub_changers
    may_share_an_author = len({*changers}) < len(changers) or _lacks_records(run, list(run.emitted))
    if check == "path-lost" and len(changers) > 1 and may_share_an_author:
        return True  # What one role breaks within one round is one finding, and so is what unknown ones break.
    detachment = run.plot.detachments.get(resource)
    if check == "route-blackhole" and detachment and _lacks_records(run, [detachment]):
        return True  # Nothing says that a comparison is coming, so the blackhole doesn't wait for one.
    # With no path that is known to have worked, a deleted attachment leaves only a blackhole.
    leads_to_a_hub = any(
        name == resource and any(setting.startswith("gone:tgw-") for setting in changes)
        for step in run.plot.steps
        for (_, name), changes in step.effects.items()
    )
    is_about_paths = check == "path-lost" or (check == "route-blackhole" and leads_to_a_hub)
    return is_about_paths and bool(_never_seen_working(run, periods_of(run.plot)))


def _lost_from(periods: list[Period], path: Path) -> float:
    """Returns when a path that is lost in the end last stopped working."""
    return max(period.end for period in periods if path in period.working)


def every_lasting_loss_is_reported(run: Run) -> Iterator[str]:
    if not (periods := periods_of(run.plot)):
        return
    writes = list(_saved(run))
    in_the_end = {write.id: write for write in writes}.values()
    for path in sorted(periods[-1].lost - _never_seen_working(run, periods), key=lambda path: path.ends):
        if not any(write.is_open_loss and write.names(path) for write in in_the_end):
            yield f"the loss of {path.ends} is in no open finding"
        elif not (run.faults.rates or run.plot.spells) and (lost_at := _lost_from(periods, path)) > 0:
            first = next(write for write in writes if write.is_open_loss and write.names(path))
            has_one_cause = ("path-lost", first.resource) not in run.plot.unsure  # The wait runs from the latest.
            if has_one_cause and first.time - lost_at > REPORTED_WITHIN:
                yield f"the loss of {path.ends} was reported after {first.time - lost_at:.0f} seconds"


def no_resolved_is_false(run: Run) -> Iterator[str]:
    periods, earlier = periods_of(run.plot), dict[str, Saved]()
    for write in _saved(run):
        before, earlier[write.id] = earlier.get(write.id), write
        if not (before and before.status == "open" and write.status == "resolved"):
            continue
        lately = [period for period in periods if period.start <= write.time and period.end > write.time - OLDEST_READ]
        if before.is_open_loss:
            for path in filter(before.names, frozenset.intersection(*(period.lost for period in lately))):
                yield f"{write.id} was resolved while {path.ends} was lost"
        elif before.reason == "forbidden":
            rules = [frozenset(rule) for rule in run.plot.forbidden if rule[0] == write.resource]
            if all(any(path.networks in rules for path in period.working) for period in lately):
                yield f"{write.id} was resolved while a forbidden path worked"


def _longest_loss(periods: list[Period], write: Saved) -> float:
    longest, lost_for = 0.0, 0.0
    for period in (period for period in periods if period.start <= write.time):
        length = min(period.end, write.time) - period.start
        lost_for = lost_for + length if any(map(write.may_name, period.lost)) else 0
        longest = max(longest, lost_for)
    return longest


def no_harmless_work_pages(run: Run) -> Iterator[str]:
    periods = periods_of(run.plot)
    for write in {write.id: write for write in reversed(list(_saved(run))) if write.is_open_loss}.values():
        if _longest_loss(periods, write) < SHORTEST_LOSS:
            yield f"{write.id} was opened, though none of its paths had been lost for long"
    for write in _saved(run):
        events = run.plot.teardowns.get(write.resource)
        is_high = write.is_open_loss and write.severity == "high"
        if events and is_high and not (_maker_may_be_unknown(run, events) or _never_seen_working(run, periods)):
            yield f"the teardown of {write.resource} by its maker was high"
