"""Plain text for someone woken at night. Every part has a size limit, and together they are well under SNS's."""

from collections.abc import Iterable

from vpcmend.model.finding import Finding, Status
from vpcmend.model.notice import Digest, Notice
from vpcmend.model.text import stamp
from vpcmend.notices import wording
from vpcmend.notices.links import console_link
from vpcmend.notices.prose import INDENT, clip, excerpt

SUBJECT_BYTES = 99
PROSE_BYTES = 50_000
LISTED = 25


def subject(message: Notice | Digest) -> str:
    if isinstance(message, Digest):
        return clip(f"[vpcmend] {wording.digest_headline(message)}", SUBJECT_BYTES)
    line = f"[vpcmend] {wording.headline(message)}"
    which = clip(message.finding.resource, 30)
    if not which or which in clip(line, SUBJECT_BYTES):
        return clip(line, SUBJECT_BYTES)
    # Mail clients thread by subject, so without the id two resources' findings would look like one.
    return f"{clip(line, SUBJECT_BYTES - len(which.encode()) - 3)} ({which})"


def body(message: Notice | Digest) -> str:
    sections = _digest(message) if isinstance(message, Digest) else _notice(message)
    return "\n\n".join(section for section in sections if section) + "\n"


def _notice(notice: Notice) -> list[str]:
    finding = notice.finding
    facts = [
        ("Resource", wording.resource(finding)),
        ("Account", clip(finding.account, 40)),
        ("Region", clip(finding.region, 40)),
        ("Since", stamp(finding.first_seen)),
        ("Console", console_link(finding)),
    ]
    ended = finding.status is Status.RESOLVED
    advice = "Nothing: this has ended." if ended else excerpt(finding.advice, PROSE_BYTES)
    return [
        wording.headline(notice),
        _facts(facts),
        _section("What happened", [excerpt(finding.detail, PROSE_BYTES)]),
        _section("Who", wording.parties(finding, 20)),
        _section("What to do", [advice]),
        f"Finding {clip(finding.id, 64)} ({clip(finding.check, 64)}, {finding.severity}, {finding.status})",
        "\n".join(f"{purpose}:\n{INDENT}{command}" for purpose, command in wording.commands(finding)),
    ]


def _digest(digest: Digest) -> list[str]:
    shown = digest.findings[:LISTED]
    return [
        wording.digest_headline(digest),
        _facts(wording.digest_facts(digest)),
        _section("Not fully checked, so more may be wrong there", wording.gaps(digest, 100)),
        _section("The worst open findings", [*map(_entry, shown), *wording.unlisted(digest, len(shown))]),
        f"See every finding, with what to do about it:\n{INDENT}vpcmend findings",
    ]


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
