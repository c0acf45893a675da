"""The sentences that mail, chat and the command share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest

from vpcmend.model.advice import Step, steps_as_text
from vpcmend.model.finding import Finding, Party, Severity, Status
from vpcmend.model.names import legend, with_names
from vpcmend.model.notice import Digest, Group, News, Notice
from vpcmend.model.text import and_more, counted, first_few, stamp
from vpcmend.notices.prose import clip

NAME_BYTES = 1024  # a tag value is at most 256 characters


def headline(notice: Notice, title: str = "") -> str:
    is_undone = notice.news is News.FIXED and notice.finding.evidence.get("fix", {}).get("state") == "undone"
    if notice.news is News.TAKEN_BACK or is_undone:  # Its title says so.
        return clip(title or notice.finding.title, 1000)
    severity = notice.finding.severity.upper()
    label = {
        News.OPENED: severity,
        News.RAISED: f"Now {severity}",
        News.FIXED: "Fixed",
        News.RESOLVED: _how_it_ended(notice.finding),
        News.UNDO_FAILED: "Undo failed",
        News.UPDATED: f"Updated ({notice.finding.status}, {notice.finding.severity})",
    }[notice.news]
    if notice.is_overtaken:
        label = f"Already ended, was {severity}"
    return f"{label}: {clip(title or notice.finding.title, 1000)}"


def _how_it_ended(finding: Finding) -> str:
    if "still_broken" in finding.evidence:
        return "Ended, not repaired"
    return "Lapsed" if "lapsed" in finding.evidence else "Resolved"


def group_headline(group: Group) -> str:
    worst, count = group.notices[0], len(group.notices)
    if group.cause:
        title = with_names(group.cause.title, worst.finding.names)
        return headline(worst, title if group.is_one_fix else f"{counted(count, 'finding')}: {title}")
    kinds = Counter(notice.news for notice in group.notices)
    tally = ", ".join(f"{kinds[news]:,} {news.replace('-', ' ')}" for news in News if kinds[news])
    urgency = f"{worst.finding.severity.upper()}: " if worst.finding.status is Status.OPEN else ""
    line = f"{urgency}{counted(count, 'finding')} in account {clip(worst.finding.account, 40)}: {tally}"
    if all(notice.finding.check == worst.finding.check for notice in group.notices):
        return f"{line} ({clip(worst.finding.check, 64)})"
    return line


def group_entry(notice: Notice) -> str:
    """Returns a finding's line in a group's list."""
    finding = notice.finding
    resource_id = "" if finding.resource in finding.title else f" ({clip(finding.resource, 60)})"
    return f"{clip(headline(notice), 200)}{resource_id}, {clip(finding.region, 30)}, finding {clip(finding.id, 64)}"


def resource(finding: Finding, limit: int = NAME_BYTES) -> str:
    """Returns the resource's id, followed by its Name tag if it has one."""
    resource_id = clip(finding.resource, limit)
    return f'{resource_id} "{clip(finding.name, limit)}"' if finding.name else resource_id


def party(actor: Party) -> str:
    text = clip(actor.principal, 700)
    if actor.tool not in ("", "unknown"):
        tool = f"{actor.tool} {actor.version}".strip()
        if actor.provider_version:
            tool += f", AWS provider {actor.provider_version}"
        text += f" ({clip(tool, 100)})"
    if actor.session:
        text += f' in the session "{clip(actor.session, 100)}"'
    return text


def owners(finding: Finding, limit: int) -> list[str]:
    """Names each stack that manages the resource. The owners in `audit`'s findings are files, which are left out."""
    known = [owner for owner in finding.evidence.get("owners", ()) if "stack" in owner]
    return first_few(
        [f"{clip(owner['address'], 300)} in the stack {clip(owner['stack'], 200)}" for owner in known], limit
    )


def ending(finding: Finding) -> tuple[str, str]:
    """Returns why the finding ended, and its detail without that sentence or the line of ids."""
    why = str(finding.evidence.get("ended", ""))
    detail = finding.detail.removesuffix(f"\n{why}")
    return why, detail.replace(f"\n{legend(finding.names)}", "") if finding.names else detail


def shared_detail(findings: Sequence[Finding]) -> str:
    """Returns the details of findings that are worded alike as one text, in which no line is repeated."""
    alike = zip_longest(*(ending(finding)[1].split("\n") for finding in findings), fillvalue="")
    return "\n".join(filter(None, dict.fromkeys(line for lines in alike for line in lines)))


def cure_for_all(group: Group) -> str:
    """Returns the advice with every open finding's steps, or "" unless their cures run side by side."""
    current = (notice.finding for notice in group.notices if not notice.is_overtaken)
    findings = [finding for finding in current if finding.status is Status.OPEN]
    if len({tuple((step.option, step.kind) for step in finding.steps) for finding in findings}) != 1:
        return ""
    joined: list[Step] = []
    for side_by_side in zip(*(finding.steps for finding in findings), strict=True):
        is_shared = len({step.command for step in side_by_side}) == 1
        if not (is_shared or all(map(_touches_only_its_own, findings, side_by_side))):
            return ""
        joined += dict.fromkeys(side_by_side)
    return steps_as_text(_under_one_text(joined))


def _touches_only_its_own(finding: Finding, step: Step) -> bool:
    """Whether a command can stand beside another finding's. Two that make one attachment or set one variable can't."""
    return "=$(" not in step.command and not {finding.resource, finding.id}.isdisjoint(step.command.split())


def _under_one_text(steps: Iterable[Step]) -> Iterator[Step]:
    """Yields one step for each run of commands that are worded alike."""
    for wording, run in groupby(steps, key=lambda step: replace(step, command="")):
        yield replace(wording, command="\n".join(step.command for step in run if step.command))


def ids(*findings: Finding) -> list[str]:
    """Returns a line for each resource that the findings call by its Name."""
    names = {resource_id: name for finding in findings for resource_id, name in finding.names.items()}
    return [f'{clip(resource_id, 60)} "{clip(name, 300)}"' for resource_id, name in names.items()]


def parties(finding: Finding, limit: int) -> list[str]:
    """Names each caller in full. The author of a fix is vpcmend, and the others only led up to it."""
    callers = first_few([f"{party(actor)} at {stamp(actor.time)}" for actor in finding.actors], limit)
    if finding.status is Status.FIXED:
        return ["vpcmend, which made the fix", *(f"{caller}, before the fix" for caller in callers)]
    return callers


def digest_headline(digest: Digest) -> str:
    total = sum(digest.open.values())
    parts = [f"{counted(total, 'open finding')}, the worst {digest.severity.upper()}" if total else "nothing open"]
    if digest.fixed:
        parts.append(f"{digest.fixed:,} fixed")
    outcome = f"incomplete in {counted(len(digest.incomplete), 'place')}" if digest.incomplete else "finished"
    return f"{clip(digest.kind, 20).capitalize()} {outcome}: {'; '.join(parts)}"


def digest_facts(digest: Digest) -> list[tuple[str, str]]:
    counts = [f"{digest.open[level]:,} {level}" for level in reversed(Severity) if digest.open.get(level)]
    return [
        ("Open", ", ".join(counts) or "none"),
        ("Fixed", f"{digest.fixed:,}"),
        ("Past", f"{counted(digest.past, 'case')} found in history that had already ended"),
        ("Accounts", clip(", ".join(first_few(digest.accounts, 10)), 300)),
        ("Regions", clip(", ".join(first_few(digest.regions, 20)), 400)),
        ("Run", f"{clip(digest.run, 100)}, {stamp(digest.started)} to {stamp(digest.finished)}"),
    ]


def gaps(digest: Digest, limit: int) -> list[str]:
    """Names each place that the run could not fully check, with the reason."""
    return first_few([clip(f"{place}: {why}", 200) for place, why in sorted(digest.incomplete.items())], limit)


def unlisted_count_line(digest: Digest, shown: int) -> list[str]:
    """Returns a line that counts the open findings beyond those shown, or no line if there are none."""
    rest = max(sum(digest.open.values()), len(digest.findings)) - shown
    return [and_more(rest)] if rest > 0 else []
