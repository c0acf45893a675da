"""The comparison's findings as faults, each at the declaration that causes it and with cures in its tool's words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import islice

from vpcmend.advice.addresses import Address
from vpcmend.advice.differences import clause
from vpcmend.checks import CHECKS
from vpcmend.checks.shared.path_evidence import MAX_LISTED
from vpcmend.checks.shared.paths import MAX_TOLD, Description
from vpcmend.model.advice import Step, either
from vpcmend.model.codec import fingerprint
from vpcmend.model.finding import Severity
from vpcmend.model.subject import prefix_of
from vpcmend.model.text import counted, listed, listed_briefly
from vpcmend.network.comparison.bits import members
from vpcmend.network.comparison.deviations import LOST_CHECK, Reason
from vpcmend.network.comparison.differences import Difference
from vpcmend.network.comparison.ports import trip_between
from vpcmend_cli.audit.cures import cures_for
from vpcmend_cli.audit.estate import Estate
from vpcmend_cli.audit.fault import MAX_NAMED, Fault, citations
from vpcmend_cli.audit.model import Managed, PlanAction
from vpcmend_cli.audit.reachability.outcome import Outcome, Verdict, outcomes_of

ACCEPTED_FOR = timedelta(days=14)
LABELS = {Reason.BYPASSED: "Not inspected", Reason.OPENED: "Opened", Reason.FORBIDDEN: "Open"}
# The rest of a deployment's evidence is about calls and accounts.
EVIDENCE = ("reason", "rules", "cut_off", "open", "pairs", "networks", "affected", "stops_at", "problem")


def path_faults(estate: Estate, check: str) -> Iterator[Fault]:
    """Yields what the deployment's check of that name would report after the apply."""
    for outcome in outcomes_of(estate):
        for verdict in outcome.verdicts:
            if verdict.standing.deviation.check == check:
                yield _fault(outcome, verdict, estate)


def _fault(outcome: Outcome, verdict: Verdict, estate: Estate) -> Fault:
    about = Description(outcome.comparison, verdict.standing, estate.config.intent)
    check, spell = about.deviation.check, outcome.spelling
    live_check = CHECKS[check].reports_comparison
    assert live_check
    report = live_check(about, estate.config.checks[check].options)

    changes = [(difference, cause) for difference in about.differences if (cause := outcome.cause_of(difference))]
    first, *others = verdict.declarations
    evidence = {key: report.evidence[key] for key in EVIDENCE if key in report.evidence}
    evidence["changes"] = [_as_json(difference, cause) for difference, cause in changes[:MAX_LISTED]]
    title = f"After this {first.file.noun}: {report.title}" if verdict.is_new else report.title
    fault = Fault(
        about=first,
        others=others,
        discriminator=_what_is_accepted(about, outcome),
        severity=report.severity,
        title=spell.with_names(title, about.names),
        detail=spell.with_names(_detail(about, changes, estate), about.names),
        steps=(),
        evidence=spell.throughout(evidence) | {"causes": citations(verdict.declarations)},
        introduced=verdict.is_new,
    )
    if verdict.doubt:
        fault = fault.in_doubt(spell(verdict.doubt))
    cure = _undoing(changes, outcome, estate) if changes else _keeping_the_rule(about, verdict.declarations, estate)
    if fault.severity is Severity.INFO:
        return replace(fault, steps=either([Step("Nothing, if that is meant.")], cure))
    return replace(fault, steps=either(cure, _accepting(fault.id(check), estate)))


def _as_json(difference: Difference, cause: Managed) -> dict[str, str | None]:
    holder, setting = difference.key
    values = {"was": difference.was, "now": difference.now}
    return {"address": cause.address, "resource": holder, "setting": setting, **values}


def _detail(about: Description, changes: Sequence[tuple[Difference, Managed]], estate: Estate) -> str:
    reason = about.deviation.reason
    sentences: list[str] = []
    for difference, cause in changes[:MAX_TOLD]:
        opening = "" if sentences else f"When the {cause.file.noun} was tried on vpcmend's model, "
        sentences.append(f"{opening}{cause.address} {clause(difference.entry, difference.was, difference.now)}.")
    if len(changes) > MAX_TOLD:
        sentences.append(f"And {counted(len(changes) - MAX_TOLD, 'more change')}.")
    if about.standing.breaks:
        sentences.append(f"That breaks the declared path from {listed(about.standing.breaks)}.")
    elif reason is Reason.TEARDOWN:
        sentences.append("This stack also set that up, so this may be the start of a teardown.")

    trip = trip_between(about.state.net, *about.sample)
    if about.deviation.check != LOST_CHECK and trip.forward:
        tables = [entry.holder for entry in trip.forward.routing_entries]
        sentences.append(f"One such path goes by {listed_briefly(tables, MAX_TOLD)}.")
    elif trip.failing and trip.failing.is_blocked:
        sentences += about.where_it_stops(trip)
    sentences += about.pair_lines(LABELS.get(reason, "Cut off"))
    if (about.deviation.is_presumed or reason is Reason.UNMET) and not estate.live.network:
        sentences.append("If other stacks hold part of this network, give their states too, or use --live.")
    return " ".join(sentences)


def _what_is_accepted(about: Description, outcome: Outcome) -> str:
    """Returns a hash of the changes, and of the subnets at both ends of each path. It is part of the finding's id.

    A mute rule or a baseline with that id therefore covers no other change, and no path more.
    """
    spell, sites = outcome.spelling, about.paths.sites
    ends = [spell(site.subnet.id) if site.subnet else site.network for site in sites.all]
    sources: dict[int, set[str]] = {}
    for end, row in zip(ends, about.paths.rows, strict=True):
        if row:
            sources.setdefault(row, set()).add(end)
    paths = {fingerprint(sorted(near), sorted({ends[far] for far in members(row)})) for row, near in sources.items()}
    changes = sorted(spell(f"{difference.key} {difference.was} {difference.now}") for difference in about.differences)
    return fingerprint(about.deviation.reason, about.deviation.rule, about.standing.breaks, changes, sorted(paths))


def _undoing(changes: Sequence[tuple[Difference, Managed]], outcome: Outcome, estate: Estate) -> list[Step]:
    by_cause: dict[Managed, list[Difference]] = {}
    for difference, cause in changes:
        by_cause.setdefault(cause, []).append(difference)
    steps = []
    for cause, differences in islice(by_cause.items(), MAX_NAMED):
        cures = cures_for(cause, estate)
        if cause.action is PlanAction.DELETE:
            steps.append(Step(f"Put {cause.address} back in {cures.tool.source}."))
        elif cause.action is not PlanAction.CREATE:
            old_values = [outcome.spelling(one.was) for one in differences if one.was and prefix_of(one.was)]
            result = f", so that it names {listed_briefly(old_values)} again" if old_values else ""
            steps.append(Step(f"Undo the change to {cause.address} in {cures.tool.source}{result}."))
        elif Address.parse(cause.address).calls:  # What has changed is most likely an input, and not the module.
            steps.append(Step(f"Undo the change to {cures.tool.source} that adds {cause.address}."))
        else:
            steps += cures.drop()
    if len(by_cause) > MAX_NAMED:
        steps.append(Step(f"Undo the changes to {counted(len(by_cause) - MAX_NAMED, 'more resource')} likewise."))
    return [*steps, cures_for(changes[0][1], estate).audit_again()]


def _keeping_the_rule(about: Description, declarations: Sequence[Managed], estate: Estate) -> list[Step]:
    along = listed_briefly(resource.address for resource in declarations)
    if about.deviation.check == LOST_CHECK:
        text = f"Declare the route, the association or the propagation that the path lacks. It goes by {along}."
    else:
        text = f"Take out a route or a propagation that only these networks need. The path goes by {along}."
    return [Step(text), cures_for(declarations[0], estate).audit_again()]


def _accepting(finding_id: str, estate: Estate) -> list[Step]:
    until = (estate.now + ACCEPTED_FOR).date()
    rule = f'[[mute]]\nids = ["{finding_id}"]\nuntil = "{until}"\nreason = "Why this is meant"'
    text = "If it is meant, add this to vpcmend.toml in the same pull request. It accepts only these changes and paths:"
    return [Step(text, code=rule)]
