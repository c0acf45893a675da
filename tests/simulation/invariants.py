"""What has to be true once the faults have stopped and a sweep has run. Each function yields its breaches."""

import json
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import inf

from tests.simulation.agenda import MINUTE
from tests.simulation.faults import MAX_STALE
from tests.simulation.messaging import DIGEST, Delivery, Mention
from tests.simulation.path_invariants import (
    every_lasting_loss_is_reported,
    left_to_chance,
    no_harmless_work_pages,
    no_resolved_is_false,
)
from tests.simulation.plot import Choice, Verdict
from tests.simulation.records import KEY
from tests.simulation.run import Made, Run
from vpcmend.engine.policy import JobKind
from vpcmend.engine.store.finding_record import FindingRecord
from vpcmend.engine.store.keys import PAUSES, RUN, run_key
from vpcmend.model.finding import Finding, Severity, Status
from vpcmend.model.fix import LONGEST_CALL, Edit, Stage
from vpcmend.model.notice import Channel
from vpcmend.model.subject import Place

COUNTS = ("attempts", "times", "count", "delete_attempts")
CHANNELS = (Channel.PEOPLE, Channel.PROGRAMS)
MAILS_A_SECOND = 5
JOB_MESSAGES, JOB_WINDOW = 45, 15 * MINUTE  # one every 20 seconds


def _verdict(finding: Finding) -> Verdict:
    count = next((finding.evidence[name] for name in COUNTS if name in finding.evidence), 0)
    return Verdict(
        finding.check, Place(finding.account, finding.region), finding.resource, finding.severity.value, count
    )


def _tells_of_lost_events(run: Run, finding: Finding) -> bool:
    """That forwarding is broken is the right verdict only where three events were lost, or over five minutes late."""
    here = {
        event: time for event, (place, time) in run.emitted.items() if place == Place(finding.account, finding.region)
    }
    lost = [event for event, time in here.items() if run.handled.get(event, inf) - time >= 5 * MINUTE]
    return finding.evidence.get("cause") == "not-forwarding" and len(lost) >= 3


def right_verdicts(run: Run) -> Iterator[str]:
    """Both runs are held to the generator's verdicts, and so to each other's."""
    plot = run.plot
    standing = [t.reported for t in run.findings if t.reported.status is Status.OPEN]
    found = Counter(_verdict(finding) for finding in standing if not _tells_of_lost_events(run, finding))
    for what, verdicts in (("missing", Counter(plot.verdicts) - found), ("unexpected", found - Counter(plot.verdicts))):
        for verdict in verdicts:
            is_unsure = (verdict.check, verdict.resource) in plot.unsure
            if not (is_unsure or left_to_chance(run, verdict.check, verdict.resource, verdict.severity)):
                yield f"{what}: {verdict}"
    undone = {(edit.place, edit.resource, name): value for edit in _undos(run) for name, value in edit.new.items()}
    for (place, resource, setting), value in (plot.endings | undone).items():
        if (ended := run.network.settings(place, resource).get(setting)) != value:
            yield f"{setting} of {resource} ended as {ended!r}, not {value!r}"
    if not run.faults.rates:
        yield from (f"false alarm: {resource}" for resource in sorted(plot.quiet) if _mails_about(run, {resource}))


def _mails_about(run: Run, resources: set[str]) -> list[Delivery]:
    ids = {record.id for record in run.findings if record.reported.resource in resources}
    return [d for d in run.deliveries if d.channel is Channel.PEOPLE and any(m.about in ids for m in d.mentions)]


def _undos(run: Run) -> list[Edit]:
    return [made.edit for made in run.made if _is_undo(run, made)]


def _is_undo(run: Run, made: Made) -> bool:
    """It reverses a fix that an operator had asked to have undone."""
    asked = {given.finding for given in run.operators.given if given.command.verb == "undo" and given.began < made.time}
    return any(t.id in asked and t.fix and t.fix.write.edit.reversed() == made.edit for t in made.stored)


def is_take_back(made: Made) -> bool:
    return any(t.fix and t.fix.opt_out and t.fix.undo and t.fix.undo.edit == made.edit for t in made.stored)


def fixes_of(run: Run) -> list[Made]:
    return [made for made in run.made if not _is_undo(run, made) and not is_take_back(made)]


def overridden(run: Run, made: Made) -> list[Choice]:
    return [
        choice
        for choice in run.plot.choices
        if choice.resource == made.edit.resource and choice.setting in made.edit.new and choice.time < made.time
    ]


def _knowable(run: Run, choice: Choice, time: float) -> bool:
    """A handler had acknowledged its event, history listed it, or even the stalest Describe showed it."""
    sources = [run.handled.get(choice.event_id), run.network.in_history_from.get(choice.event_id)]
    sources += [choice.time + MAX_STALE] * choice.shows
    return any(since is not None and since < time for since in sources)


def careful_fixes(run: Run) -> Iterator[str]:
    fixes = fixes_of(run)
    writes = Counter((made.edit.resource, setting) for made in fixes for setting in made.edit.new)
    yield from (f"{setting} of {resource} was fixed {n} times" for (resource, setting), n in writes.items() if n > 1)
    for made in fixes:
        edit = made.edit
        if any(run.plot.fixable.get((edit.resource, setting)) != value for setting, value in edit.new.items()):
            yield f"nothing called for {edit}"
        if any(_knowable(run, choice, made.worker_started) for choice in overridden(run, made)):
            yield f"made against a person's choice: {edit}"
        if not any(t.fix and (t.fix.write.edit, t.fix.write.stage) == (edit, Stage.INTENDED) for t in made.stored):
            yield f"made with no intent in the table: {edit}"
        if not any(t.fix and t.fix.write.edit == edit and t.reported.status is Status.FIXED for t in run.findings):
            yield f"made, but no finding ends as fixed by it: {edit}"
        for choice in overridden(run, made):
            if (ended := run.network.settings(edit.place, edit.resource).get(choice.setting)) != choice.value:
                yield f"not taken back: {choice.setting} of {edit.resource} ended as {ended!r}, not {choice.value!r}"
    for made in filter(is_take_back, run.made):
        yield from _right_take_back(run, made, fixes)


def _right_take_back(run: Run, made: Made, fixes: list[Made]) -> Iterator[str]:
    edit = made.edit
    for setting, value in edit.new.items():
        fixed = [fix.time for fix in fixes if fix.edit.resource == edit.resource and setting in fix.edit.new]
        chosen = [
            c.time for c in run.plot.choices if (c.resource, c.setting, c.value) == (edit.resource, setting, value)
        ]
        # Where the reply to the fix was lost or slow, vpcmend can't tell exactly when it was made.
        if not (fixed and chosen and min(chosen) < fixed[0] + LONGEST_CALL.total_seconds() + 1):
            yield f"taken back, though nobody had chosen that: {edit}"
    if sum(other.edit == edit for other in run.made) > 1:
        yield f"taken back twice: {edit}"
    findings = {t.id for t in run.findings if t.fix and t.fix.is_taken_back and t.fix.undo.edit == edit}
    if not any(
        "taken back" in d.text and id in d.text
        for d in run.deliveries
        if d.channel is Channel.PEOPLE
        for id in findings
    ):
        yield f"taken back, and nobody was told: {edit}"


def no_fix_where_a_host_is_exposed(run: Run) -> Iterator[str]:
    for made in fixes_of(run):
        if made.edit.call != "ModifyVpcPeeringConnectionOptions":
            continue
        if (read := run.network.hosts_read.get(made.time)) is None:
            yield f"made without reading the hosts: {made.edit}"
            continue
        for exposure in run.plot.exposures:
            is_this_side = exposure.peering == made.edit.resource and exposure.setting in made.edit.new
            if is_this_side and exposure.start < read - MAX_STALE and made.time < exposure.end:
                yield f"made while a host was exposed: {made.edit}"


def repeats(run: Run, channel: Channel) -> Iterator[tuple[Mention, bool]]:
    """Each mention that says again what the last one said of an unchanged finding, and whether a fault excuses it."""
    last: dict[str, tuple[Mention, int, Delivery]] = {}
    unexcused = Counter[Mention]()
    for delivery in (delivery for delivery in run.deliveries if delivery.channel is channel):
        for mention, version in zip(delivery.mentions, delivery.versions, strict=True):
            earlier = last.get(mention.about)
            if earlier and earlier[:2] == (mention, version):
                waited = channel.is_for_people and unexcused[mention] < _times_posted(run, mention)
                yield mention, earlier[2].excused or waited
            last[mention.about] = mention, version, delivery
            unexcused[mention] += not delivery.excused


def _times_posted(run: Run, mention: Mention) -> int:
    """News can wait in a batch while its finding changes and changes back, or go into the batch again after a fault."""
    states = run.ledger.states.get(mention.about, ())
    entered = sum(status == mention.status and mention.severity in ("", severity) for status, severity, _ in states)
    return entered + run.ledger.unnoted_posts[mention.about]


def told_once(run: Run) -> Iterator[str]:
    runs = [run.store.value(run_key(pk.removeprefix(f"{RUN}#"))) for pk in run.ledger.partitions_with(RUN)]
    baselines = [each for each in runs if each.kind is JobKind.BASELINE]
    had_problems = any(job.problems for each in baselines for job in run.store.units(each.id))
    regained_access = any(spell.kind == "denied" for spell in run.plot.spells)
    if len(baselines) > 1 and not (had_problems or regained_access):
        yield "a baseline that was complete was made again"
    for channel in CHANNELS:
        yield from (f"{m.about} was repeated to {channel} for no reason" for m, why in repeats(run, channel) if not why)
        deliveries = [delivery for delivery in run.deliveries if delivery.channel is channel]
        last = {mention.about: mention for delivery in deliveries for mention in delivery.mentions}
        digests = "".join(d.text for d in deliveries if d.mentions[0].about.startswith(DIGEST))
        if not any(about.startswith(f"{DIGEST}baseline") for about in last):
            yield f"the baseline's digest never reached {channel}"
        for each in runs:
            if run.store.units(each.id) and DIGEST + each.id not in last:
                yield f"the digest of {each.id} never reached {channel}"

        for record in run.findings:
            finding, told = record.reported, last.get(record.id)
            if finding.status is Status.FIXED and not (told and told.status == Status.FIXED):
                yield f"{channel} was not told of the fix {finding.id}"
            elif finding.status is Status.OPEN and finding.severity is not Severity.INFO:
                singly = told and told.status == Status.OPEN and Severity(told.severity).rank >= finding.severity.rank
                if not singly and finding.id not in digests:
                    yield f"{channel} was not told that {finding.id} ({finding.check}) is open"
            elif finding.status is Status.RESOLVED and told and told.status == Status.OPEN:
                counted = any(each.started <= finding.last_changed <= (each.finished or each.deadline) for each in runs)
                if not counted and not (channel.is_for_people and _cause_goes_on(run, record)):
                    yield f"{channel} was not told that {finding.id} ({finding.check}) has ended"


def _cause_goes_on(run: Run, record: FindingRecord) -> bool:
    still_open = {other.reported.resource for other in run.findings if other.reported.status is Status.OPEN}
    return any(record.reported.resource in cause and cause & still_open for cause in run.plot.causes)


def no_key_and_no_backlog(run: Run) -> Iterator[str]:
    outputs = {
        "the table": [f"{item.pk} {item.sk} {item.body}" for _, item in run.ledger.writes],
        "a published message": [delivery.text for delivery in run.deliveries],
        "a queued message": [body for _, body in run.live.sent + run.bulk.sent],
        "the log": run.logs,
    }
    yield from (f"a key is in {where}" for where, texts in outputs.items() if KEY in "".join(texts))
    if not run.settled:
        yield "messages or retries were still waiting hours after the last fault"
    yield from (f"an error that no fault explains: {error}" for error in run.errors)


def busiest(times: list[float], window: float) -> int:
    return max((bisect_right(times, time + window) - first for first, time in enumerate(times)), default=0)


def bearable_mail(run: Run) -> Iterator[str]:
    times = [d.time for d in run.deliveries if d.channel is Channel.PEOPLE and not d.held_up]
    if (most := busiest(times, 1)) > MAILS_A_SECOND:
        yield f"{most} mails were sent in one second"
    for cause in run.plot.causes:
        mails = _mails_about(run, cause)
        # A crash can hold up a finding's first message until it has ended. It was then never told with the others.
        opened = {mention.about for mail in mails for mention in mail.mentions if mention.status == Status.OPEN}
        mails = [mail for mail in mails if not mail.excused and any(m.about in opened for m in mail.mentions)]
        for status in (Status.OPEN, Status.RESOLVED):
            times = [mail.time for mail in mails if mail.mentions[0].status == status]
            # Faults can spread a cause's findings over an hour, but those that come together are told together.
            least = MINUTE if run.faults.rates or run.plot.spells else inf
            if any(later - earlier < least for earlier, later in pairwise(times)):
                yield f"one cause was told as {status} in {len(times)} messages"
            if len(times) > 1:  # Those that were told apart may end apart.
                break


def commands_carried_out(run: Run) -> Iterator[str]:
    given = run.operators.given
    for (check, resource), status in run.plot.statuses.items():
        ended = [
            t.reported.status for t in run.findings if (t.reported.check, t.reported.resource) == (check, resource)
        ]
        if ended != [status]:
            yield f"{check} on {resource} ended as {ended}, not {status}"

    undos = [made for made in run.made if _is_undo(run, made)]
    for asked in (asked for asked in given if asked.command.verb == "undo"):
        made = [made for made in undos if made.edit.resource == asked.command.resource]
        told = any(
            "Undo failed" in d.text and asked.finding in d.text for d in _mails_about(run, {asked.command.resource})
        )
        if len(made) > 1:
            yield f"the undo of {asked.finding} was made {len(made)} times"
        if not (made or asked.refused or told):
            yield f"the undo of {asked.finding} was neither made nor reported as failed"
        if made and not any(t.id == asked.finding and t.fix_state == "undone" for t in run.findings):
            yield f"the undo of {asked.finding} was made, but the finding doesn't say so"

    for pause, resume in pairwise(given):
        if pause.command.verb == "pause":
            for made in run.made:
                covered = pause.command.account in (None, made.edit.place.account)
                if covered and pause.succeeded < made.worker_started and made.time < resume.began:
                    yield f"made during a pause: {made.edit}"
    if (pauses := run.store.value(PAUSES)) and pauses.by_account:
        yield "a resume left a pause in force"


def trouble_contained(run: Run) -> Iterator[str]:
    by_job = defaultdict(list)
    for time, body in run.bulk.sent:
        by_job[" ".join(json.loads(body)["due"][0])].append(time)
    for job, times in by_job.items():
        if (most := busiest(times, JOB_WINDOW)) > JOB_MESSAGES:
            yield f"{job} had {most} messages in a quarter of an hour"
    if not run.faults.rates:
        for resource, deadline in run.plot.deadlines.items():
            ids = [record.id for record in run.findings if record.reported.resource == resource]
            in_time = (mail.text for mail in run.deliveries if mail.channel is Channel.PEOPLE and mail.time <= deadline)
            if not any(finding in text for text in in_time for finding in ids):  # A digest counts, if it names it.
                yield f"nobody was told of {resource} in time"
        if run.live.dead_letters or run.bulk.dead_letters:
            yield "a message was dead-lettered"


INVARIANTS = (
    right_verdicts,
    careful_fixes,
    told_once,
    no_key_and_no_backlog,
    bearable_mail,
    commands_carried_out,
    trouble_contained,
    no_fix_where_a_host_is_exposed,
    every_lasting_loss_is_reported,
    no_resolved_is_false,
    no_harmless_work_pages,
)
