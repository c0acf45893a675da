"""Plain text for someone woken at night. Every part has a size limit, and together they are well under SNS's."""

from collections.abc import Iterable

from vpcmend.model.finding import Finding, Status
from vpcmend.model.notice import Digest, Group, Hub, Message, Notice
from vpcmend.model.text import first_few, stamp
from vpcmend.notices import commands, wording
from vpcmend.notices.commands import Command
from vpcmend.notices.links import console_link
from vpcmend.notices.prose import INDENT, clip, excerpt, size
from vpcmend.notices.subject import fit

SUBJECT_BYTES = 99
PROSE_BYTES = 50_000
LISTED = 25
LISTED_IN_A_GROUP = 300


def subject(message: Message) -> str:
    if isinstance(message, Digest):
        return fit(f"[vpcmend] {wording.digest_headline(message)}", SUBJECT_BYTES)
    if isinstance(message, Group):
        return fit(f"[vpcmend] {wording.group_headline(message)}", SUBJECT_BYTES)
    finding = message.finding
    line = fit(f"[vpcmend] {wording.headline(message)}", SUBJECT_BYTES)
    mentions = [finding.resource, finding.name, *finding.names.values()]
    if any(mention in finding.title for mention in mentions if mention):
        return line
    # Mail clients thread by subject, so without the resource two findings could look like one.
    with_resource = f"{line} ({clip(finding.name or finding.resource, SUBJECT_BYTES)})"
    return with_resource if size(with_resource) <= SUBJECT_BYTES else line


def body(message: Message, hub: Hub | None = None) -> str:
    match message:
        case Digest():
            sections = _digest(message, hub)
        case Group(is_one_fix=True):
            sections = _one_fix(message, hub)
        case Group():
            sections = _group(message, hub)
        case Notice():
            sections = _notice(message, hub)
    return "\n\n".join(section for section in sections if section) + "\n"


def _notice(notice: Notice, hub: Hub | None) -> list[str]:
    """What broke and what to run come first, and what identifies it follows."""
    finding = notice.finding
    why, detail = wording.ending(finding)
    summary, particulars = _summary_and_particulars(finding, detail)
    advice = "" if finding.status is Status.RESOLVED else excerpt(finding.advice, PROSE_BYTES)
    return [
        wording.headline(notice),
        _section("Why it ended", [clip(why, 5_000)]),
        _section("What had happened" if why else "What happened", [excerpt(summary, PROSE_BYTES)]),
        _section("What to do", [advice]),
        _section("In detail", [excerpt(particulars, PROSE_BYTES // 2)]),
        _commands(commands.for_finding(finding, hub)),
        _section("Who", wording.parties(finding, 20)),
        _section("Managed as", wording.owners(finding, 10)),
        _section("Ids", wording.ids(finding)),
        _whereabouts(finding),
        f"Finding {clip(finding.id, 64)} ({clip(finding.check, 64)}, {finding.severity}, {finding.status})",
    ]


def _summary_and_particulars(finding: Finding, detail: str) -> tuple[str, str]:
    """Splits an open finding's detail at its empty line, so that a long list doesn't come before the cure."""
    if finding.status is not Status.OPEN:  # Its last lines say what has become of it.
        return detail, ""
    summary, _, particulars = detail.partition("\n\n")
    return summary, particulars


def _one_fix(group: Group, hub: Hub | None) -> list[str]:
    findings = [notice.finding for notice in group.notices]
    advice = dict.fromkeys(excerpt(finding.advice, PROSE_BYTES // 4) for finding in findings)
    return [
        wording.group_headline(group),
        _section("What happened", [excerpt(wording.shared_detail(findings), PROSE_BYTES // 2)]),
        _section("What to do", [text for text in advice if text != "Nothing."] or ["Nothing."]),
        _commands(commands.for_group(group, hub)),
        _section("Who", wording.parties(max(findings, key=lambda finding: len(finding.actors)), 20)),
        _section("Managed as", wording.owners(findings[0], 10)),
        _section("Ids", wording.ids(*findings)),
        _whereabouts(findings[0]),
        _section("The findings", [f"- {wording.group_entry(notice)}" for notice in group.notices]),
    ]


def _group(group: Group, hub: Hub | None) -> list[str]:
    worst = group.notices[0].finding
    entries = first_few([f"- {wording.group_entry(notice)}" for notice in group.notices], LISTED_IN_A_GROUP)
    why_ended, detail = wording.ending(worst)
    sections = [wording.group_headline(group)]
    if not group.cause:
        sections.append("These came too fast to send one by one.")
    if worst.status is Status.OPEN:
        sections += [
            _section("The first of them", [clip(worst.title, 500), excerpt(detail, PROSE_BYTES // 2)]),
            _cure_of_group(group),
            _commands(commands.for_group(group, hub)),
            _section("What is affected", entries),
            _section("Who", wording.parties(worst, 20)),
            _section("Ids", wording.ids(worst)),
        ]
    else:
        sections += [
            _section("Why the first of them ended", [clip(why_ended, 5_000)]),
            _section("The findings", entries),
            _commands(commands.for_group(group, hub)),
        ]
    return [*sections, _facts([("Account", clip(worst.account, 40))])]


def _cure_of_group(group: Group) -> str:
    for_all = wording.cure_for_all(group)
    if for_all and size(for_all) <= PROSE_BYTES // 2:
        return _section("What to do about them all", [for_all])
    return _section("What to do about the first", [excerpt(group.notices[0].finding.advice, PROSE_BYTES // 2)])


def _digest(digest: Digest, hub: Hub | None) -> list[str]:
    shown = digest.findings[:LISTED]
    return [
        wording.digest_headline(digest),
        _facts(wording.digest_facts(digest)),
        _section("Not fully checked, so more may be wrong there", wording.gaps(digest, 100)),
        _section("The worst open findings", [*map(_entry, shown), *wording.unlisted_count_line(digest, len(shown))]),
        _commands([commands.for_digest(hub)]),
    ]


def _commands(found: Iterable[Command]) -> str:
    return "\n".join(f"{purpose}:\n{INDENT}{line}" for purpose, line in found)


def _whereabouts(finding: Finding) -> str:
    facts = [
        ("Resource", wording.resource(finding)),
        ("Account", clip(finding.account, 40)),
        ("Region", clip(finding.region, 40)),
        ("Since", stamp(finding.first_seen)),
        ("Console", console_link(finding)),
    ]
    return _facts(facts)


def _entry(finding: Finding) -> str:
    return (
        f"- {finding.severity.upper()}: {clip(finding.title, 500)}\n"
        f"  {wording.resource(finding)} in {clip(f'{finding.account}/{finding.region}', 80)}\n"
        f"  finding {clip(finding.id, 64)} ({clip(finding.check, 64)})"
    )


def _facts(facts: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{label + ':':<10}{value}" for label, value in facts if value)


def _section(heading: str, lines: list[str]) -> str:
    return "\n".join([heading.upper(), *lines]) if any(lines) else ""
