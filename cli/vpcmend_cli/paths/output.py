"""A path, and a list of changes, for a person at a terminal."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from rich.text import Text

from vpcmend.advice.paths import sentence
from vpcmend.model.advice import steps_as_text
from vpcmend.model.names import Names, beside_ids, with_names
from vpcmend.model.text import and_more, counted, listed_briefly, plain, quoted, stamp
from vpcmend.network.hops import Trace
from vpcmend.network.path import Reachability, Trip
from vpcmend_cli.output.coverage import Coverage
from vpcmend_cli.output.terminal import Sheet
from vpcmend_cli.paths.answer import Answer, stops_at, subnet_of
from vpcmend_cli.paths.changes import NetworkChange
from vpcmend_cli.paths.effects import Pairs

STYLES = {Reachability.REACHABLE: "bold green", Reachability.BLOCKED: "bold red", Reachability.UNKNOWN: "bold yellow"}
MAX_PARTS = 10
MAX_PAIRS = 5  # of networks, in one line


def path(answer: Answer, coverage: Coverage, names: Names) -> str:
    """The sentences use Names, and each hop has its id as well."""
    sheet = Sheet(partial(with_names, names=names))
    worst = answer.trips[0]
    traffic = answer.protocol.upper() or "by routing alone"
    if answer.port is not None:
        traffic += f" port {answer.port}"
    ends = f"{answer.source.end.name} to {answer.destination.end.name}, {traffic}"
    if answer.firewalls and answer.verdict is Reachability.REACHABLE:
        ends += f", if the rules of {listed_briefly(answer.firewalls)} allow it"
    sheet.add(ends, lead=Text.assemble((answer.verdict.upper(), STYLES[answer.verdict]), "  "))
    sheet.add_coverage(coverage)
    for note in answer.notes:
        sheet.add(note)
    if len(answer.trips) + len(answer.unrouted) > 1:
        sheet.add()
        _add_parts(sheet, answer)
    _add_direction(sheet, f"Out, from {worst.source.span} to {worst.destination.span}", worst.forward, names)
    _add_direction(sheet, "Back", worst.reverse, names)
    if answer.culprits or answer.causes:
        sheet.add()
        sheet.add("Cause", "bold")
        for culprit in answer.culprits:
            sheet.add(sentence(culprit.call, culprit.what), lead=2)
        if not all(culprit.is_certain for culprit in answer.culprits):
            sheet.add("Records don't show what was there before, so the cause may lie elsewhere.", lead=2)
        for cause in answer.causes:
            sheet.add(cause, lead=2)
    if answer.steps:
        sheet.add()
        sheet.add("Cure", "bold")
        sheet.add_prose(steps_as_text(answer.steps))
    return str(sheet)


def _add_parts(sheet: Sheet, answer: Answer) -> None:
    """Says how many pairs of ranges work. Unless they are all alike, it lists those that do and those that don't."""
    trips = answer.trips
    working = [trip for trip in trips if trip.verdict is Reachability.REACHABLE]
    failing = [trip for trip in trips if trip.verdict is not Reachability.REACHABLE]
    total = len(trips) + len(answer.unrouted)
    sheet.add(f"{len(working)} of {total} pairs of ranges work. The hops below are those of one pair.")
    if not answer.unrouted and not (working and failing):
        return
    for group, is_counted in ((failing, True), (working, True), (answer.unrouted, False)):
        rows = _rows(group, is_counted)
        for row in rows[:MAX_PARTS]:
            sheet.add(row, lead=2)
        if len(rows) > MAX_PARTS:
            sheet.add(f"{and_more(len(rows) - MAX_PARTS).capitalize()}, which --format json lists.", lead=2)


def _rows(trips: Sequence[Trip], is_counted: bool) -> list[str]:
    """Returns a line for each source and outcome, with the destinations for which that is the outcome."""
    destinations: dict[tuple[str, str], list[str]] = defaultdict(list)
    for trip in trips:
        subnet = subnet_of(trip.source.location)
        source = f"{subnet} ({trip.source.span})" if subnet else str(trip.source.span)
        if not is_counted:
            outcome = "not routed, and left out"
        else:
            outcome = f"{trip.verdict} at {stops_at(trip)}" if stops_at(trip) else trip.verdict
        destinations[source, outcome].append(str(trip.destination.span))
    return [f"{source} to {listed_briefly(spans)}: {outcome}" for (source, outcome), spans in destinations.items()]


def _add_direction(sheet: Sheet, heading: str, trace: Trace | None, names: Names) -> None:
    sheet.add()
    sheet.add(heading, "bold")
    if not trace:
        sheet.add("Not followed, since the other direction doesn't show where it would begin.", lead=2)
        return
    width = max(len(hop.id) for hop in trace.hops)
    place = None
    for hop in trace.hops:
        if hop.place != place:
            sheet.add(f"in account {hop.place.account}, {hop.place.region}", "dim", lead=2)
        place = hop.place
        about = [quoted(names[hop.id])] if hop.id in names else []
        if hop.note:
            about.append(with_names(hop.note, names))
        sheet.lines.append(Text(plain(f"    {hop.id:{width}}  {': '.join(about)}".rstrip())))
    if trace.stop:
        verdict = Reachability.BLOCKED if trace.is_blocked else Reachability.UNKNOWN
        label = "Stops: " if trace.is_blocked else "Not known: "
        sheet.add(trace.stop.why, lead=Text.assemble("  ", (label, STYLES[verdict])))


def changes(entries: Sequence[NetworkChange], coverage: Coverage, names: Names) -> str:
    sheet = Sheet(partial(beside_ids, names=names))
    sheet.add_coverage(coverage)
    sheet.add()
    for entry in entries:
        call = entry.call
        time = Text.assemble((stamp(call.time), "dim"), "  ")
        sheet.add(f"{call.call}: {entry.what}", lead=time)
        sheet.add(f"by {entry.author}, in {call.place}", "dim", lead=time.cell_len)
        broken, opened, bypassed = entry.effect
        for verb, pairs, style in (
            ("broke", broken, "red"),
            ("opened", opened, ""),
            ("took past a firewall", bypassed, "yellow"),
        ):
            if pairs.total:
                sheet.add(f"{verb} {_worded(pairs)}", style, lead=time.cell_len)
    broke = sum(bool(entry.effect.broke.total) for entry in entries)
    judged = " in what was judged" if coverage.not_judged else ""
    if entries:
        sheet.add(f"{counted(len(entries), 'change')}{judged}, of which {broke:,} broke a path.")
    else:
        sheet.add(f"No changes{judged}{' pass the filters' if coverage.filters else ''}.")
    return str(sheet)


def _worded(pairs: Pairs) -> str:
    """Names the first few pairs of networks. One that is there in both directions is named once."""
    listed = set(pairs.listed)
    named: set[tuple[str, str]] = set()
    phrases: list[str] = []
    for near, far in pairs.listed:
        if (near, far) not in named and len(phrases) < MAX_PAIRS:
            is_mutual = near != far and (far, near) in listed
            phrases.append(f"{near} {'to and from' if is_mutual else 'to'} {far}")
            named |= {(near, far), (far, near)} & listed
    if pairs.total > len(named):
        phrases.append(and_more(pairs.total - len(named)))
    return ", ".join(phrases)
