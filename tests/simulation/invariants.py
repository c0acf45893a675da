"""What has to be true once the faults have stopped and a sweep has run. Each function yields its breaches."""

from collections import Counter
from collections.abc import Iterator

from tests.simulation.faults import MOST_STALE
from tests.simulation.plot import Choice, Verdict
from tests.simulation.records import KEY
from tests.simulation.run import Made, Run
from vpcmend.model.finding import Finding, Severity, Status
from vpcmend.model.fix import Stage
from vpcmend.model.notice import Channel
from vpcmend.model.subject import Place

COUNTS = ("attempts", "times", "count", "delete_attempts")
CHANNELS = (Channel.PEOPLE, Channel.PROGRAMS)


def _verdict(finding: Finding) -> Verdict:
    count = next((finding.evidence[name] for name in COUNTS if name in finding.evidence), 0)
    return Verdict(
        finding.check, Place(finding.account, finding.region), finding.resource, finding.severity.value, count
    )


def right_verdicts(run: Run) -> Iterator[str]:
    """Both runs are held to the generator's verdicts, and so to each other's."""
    plot = run.plot
    found = Counter(_verdict(t.reported) for t in run.store.findings() if t.reported.status is Status.OPEN)
    for what, verdicts in (("missing", Counter(plot.verdicts) - found), ("unexpected", found - Counter(plot.verdicts))):
        yield from (f"{what}: {v}" for v in verdicts if (v.check, v.resource) not in plot.unsure)
    for (place, resource, setting), value in plot.endings.items():
        if (ended := run.network.settings(place, resource).get(setting)) != value:
            yield f"{setting} of {resource} ended as {ended!r}, not {value!r}"
    if not run.faults.rates:
        resources = {tracked.id: tracked.reported.resource for tracked in run.store.findings()}
        yield from (f"false alarm: {d.about}" for d in run.deliveries if resources.get(d.about) in plot.quiet)


def overridden(run: Run, made: Made) -> list[Choice]:
    return [
        choice
        for choice in run.plot.choices
        if choice.resource == made.edit.resource and choice.setting in made.edit.new and choice.time < made.time
    ]


def _knowable(run: Run, choice: Choice, time: float) -> bool:
    """A handler had acknowledged its event, history listed it, or even the stalest Describe showed it."""
    sources = [run.handled.get(choice.event_id), run.network.in_history_from.get(choice.event_id)]
    sources += [choice.time + MOST_STALE] * choice.shows
    return any(since is not None and since < time for since in sources)


def careful_fixes(run: Run) -> Iterator[str]:
    writes = Counter((made.edit.resource, setting) for made in run.made for setting in made.edit.new)
    yield from (f"{setting} of {resource} was fixed {n} times" for (resource, setting), n in writes.items() if n > 1)
    for made in run.made:
        edit = made.edit
        if any(run.plot.fixable.get((edit.resource, setting)) != value for setting, value in edit.new.items()):
            yield f"nothing called for {edit}"
        if any(_knowable(run, choice, made.worker_started) for choice in overridden(run, made)):
            yield f"made against a person's choice: {edit}"
        if not any(t.fix and (t.fix.write.edit, t.fix.write.stage) == (edit, Stage.INTENDED) for t in made.stored):
            yield f"made with no intent in the table: {edit}"
        if not any(
            t.fix and t.fix.write.edit == edit and t.reported.status is Status.FIXED for t in run.store.findings()
        ):
            yield f"made, but no finding ends as fixed by it: {edit}"


def told_once(run: Run) -> Iterator[str]:
    for channel in CHANNELS:
        deliveries = [delivery for delivery in run.deliveries if delivery.channel is channel]
        last = {}
        for delivery in deliveries:
            earlier = last.get(delivery.about)
            if earlier and earlier.version == delivery.version and not earlier.excused:
                yield f"{delivery.about} was repeated to {channel} for no reason"
            last[delivery.about] = delivery
        if "digest" not in last:
            yield f"the baseline's digest never reached {channel}"

        for finding in (tracked.reported for tracked in run.store.findings()):
            told = last.get(finding.id)
            if finding.status is Status.FIXED and not (told and told.status == Status.FIXED):
                yield f"{channel} was not told of the fix {finding.id}"
            elif finding.status is Status.OPEN and finding.severity is not Severity.INFO:
                singly = told and told.status == Status.OPEN and Severity(told.severity).rank >= finding.severity.rank
                if not singly and not any(d.about == "digest" and finding.id in d.text for d in deliveries):
                    yield f"{channel} was not told that {finding.id} ({finding.check}) is open"


def no_key_and_no_backlog(run: Run) -> Iterator[str]:
    outputs = {
        "the table": [f"{item.pk} {item.sk} {item.body}" for _, item in run.ledger.writes],
        "a published message": [delivery.text for delivery in run.deliveries],
        "a queued message": run.live.bodies + run.bulk.bodies,
        "the log": run.logs,
    }
    yield from (f"a key is in {where}" for where, texts in outputs.items() if KEY in "".join(texts))
    if not run.settled:
        yield "messages or retries were still waiting hours after the last fault"
    yield from (f"an error that no fault explains: {error}" for error in run.errors)


INVARIANTS = (right_verdicts, careful_fixes, told_once, no_key_and_no_backlog)
