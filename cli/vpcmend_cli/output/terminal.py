"""Findings and timelines for a person at a terminal.

Everything goes through Rich as `Text`, never as a string, which Rich would read as markup.
"""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from rich.console import Console
from rich.text import Text

from vpcmend.model.finding import Finding, Severity, Status
from vpcmend.model.names import Names, beside_ids
from vpcmend.model.text import counted, plain, stamp
from vpcmend.notices import wording
from vpcmend.notices.prose import blocks
from vpcmend_cli.output.coverage import Coverage
from vpcmend_cli.output.formats import GroupBy, View
from vpcmend_cli.output.grouping import Causes, group_findings
from vpcmend_cli.output.summary import mute_note, mute_terms, tally, whereabouts
from vpcmend_cli.output.timeline import Moment

MAX_IN_FULL = 20
WIDTH = 80  # of a pipe
NARROWEST = 56  # the two fixed columns and the longest resource id
FIRST_COLUMN = 10
COLOURS = {
    Severity.CRITICAL: "bold reverse red",
    Severity.HIGH: "bold red",
    Severity.MEDIUM: "yellow",
    Severity.LOW: "cyan",
    Severity.INFO: "dim",
}


class Sheet:
    """Lines that are wrapped under their own indent, and never padded: a pipe should get no trailing spaces."""

    def __init__(self, naming: Callable[[str], str] = str) -> None:
        """`naming` puts Names into each text that is added."""
        self._naming = naming
        # Left to itself, Rich goes on writing bold and dim under NO_COLOR.
        self.console = Console(color_system=None if os.environ.get("NO_COLOR") else "auto")
        self.width = max(self.console.width, NARROWEST) if self.console.is_terminal else WIDTH
        self.lines: list[Text] = []

    def add(self, text: str = "", style: str = "", *, lead: Text | int = 0) -> None:
        """Add wrapped text. `lead`, a label or a number of spaces, goes before its first line and indents the rest."""
        prefix = Text(" " * lead) if isinstance(lead, int) else lead
        for line in Text(plain(self._naming(text))).wrap(self.console, self.width - prefix.cell_len):
            line.stylize(style)
            whole = prefix + line
            whole.rstrip()
            self.lines.append(whole)
            prefix = Text(" " * prefix.cell_len)

    def add_prose(self, text: str) -> None:
        for block in blocks(text):
            if block.code:
                # Never wrapped, so that it can be copied. The terminal folds it without adding a line break.
                self.lines.append(Text(str(block), style="green"))
            else:
                self.add(block.text, lead=2)

    def add_coverage(self, coverage: Coverage) -> None:
        self.add(coverage.source, "dim")
        if coverage.not_judged:
            self.add("Not judged:", "bold yellow")
        for line in coverage.not_judged:
            self.add(line, lead=Text("  - "))
        for line in coverage.remarks:
            self.add(line)

    def __str__(self) -> str:
        with self.console.capture() as capture:
            for line in self.lines:
                self.console.print(line, soft_wrap=True)
        return capture.get()


def table(findings: Sequence[Finding], coverage: Coverage, view: View, causes: Causes) -> str:
    """The findings, in the order given: each in full, or one line for each if there are many."""
    sheet = Sheet()
    sheet.add_coverage(coverage)
    sheet.add()
    if len(findings) > MAX_IN_FULL and not view.full:
        _add_brief_table(sheet, findings, coverage, view, causes)
    else:
        _add_full_table(sheet, findings, coverage, view, causes)
    return str(sheet)


def _add_brief_table(sheet: Sheet, findings: Sequence[Finding], coverage: Coverage, view: View, causes: Causes) -> None:
    checks = Counter(finding.check for finding in findings)
    sheet.add(tally(findings, coverage), "bold")
    sheet.add(", ".join(f"{number:,} {check}" for check, number in checks.most_common()) + ".")
    sheet.add()
    for heading, members in group_findings(findings, view.group_by or GroupBy.CAUSE, causes).items():
        _add_heading(sheet, heading, members)
        for finding in members:
            _add_one_line(sheet, finding)
        sheet.add()
    if view.deployed:
        sheet.add("`vpcmend show ID` explains one, and --full explains them all.", "dim")
    else:
        sheet.add("--full explains them all.", "dim")


def _add_full_table(sheet: Sheet, findings: Sequence[Finding], coverage: Coverage, view: View, causes: Causes) -> None:
    groups = group_findings(findings, view.group_by, causes) if view.group_by else {"": list(findings)}
    for heading, members in groups.items():
        _add_heading(sheet, heading, members)
        for finding in members:
            _add_in_full(sheet, finding, view.full)
    sheet.add(tally(findings, coverage), "bold")


def _add_heading(sheet: Sheet, heading: str, members: Sequence[Finding]) -> None:
    if heading:
        sheet.add(f"{heading} ({counted(len(members), 'finding')})", "bold underline")


def _lead(finding: Finding) -> Text:
    """The first two columns: the severity of an open finding or else its status, and its id."""
    if finding.status is Status.OPEN:
        word, style = finding.severity.upper(), COLOURS[finding.severity]
    else:
        word, style = finding.status.value, "dim"
    return Text.assemble((word, style), " " * (FIRST_COLUMN - len(word)), f"{plain(finding.id)}  ")


def _add_one_line(sheet: Sheet, finding: Finding) -> None:
    words = mute_terms(finding) if finding.status is Status.MUTED else finding.title
    is_named = bool(finding.name) and finding.name in words
    if finding.resource not in words and not is_named:
        words = f"{finding.resource}: {words}"
    line = _lead(finding).append(plain(words))
    if finding.resource not in words:
        line.append(f"  {plain(finding.resource)}", "dim")
    if finding.name and not is_named:
        line.append(f' "{plain(finding.name)}"', "dim")
    if sheet.console.is_terminal:  # A pipe gets whole lines, for grep.
        line.truncate(sheet.width, overflow="ellipsis")
    sheet.lines.append(line)


def _add_in_full(sheet: Sheet, finding: Finding, always_explain: bool) -> None:
    sheet.add(finding.title, "bold", lead=_lead(finding))
    facts = []
    if finding.resource not in finding.title:
        facts.append(wording.resource(finding))
    elif finding.name:
        facts.append(f'"{finding.name}"')
    facts += [*whereabouts(finding), finding.check]
    if finding.status is not Status.OPEN:
        facts.append(finding.severity.value)
    sheet.add(", ".join(facts), "dim", lead=2)
    if finding.status is Status.OPEN or always_explain:
        _add_explanation(sheet, finding)
    elif finding.status is Status.MUTED:
        sheet.add(mute_note(finding), lead=2)
    sheet.add()


def _add_explanation(sheet: Sheet, finding: Finding) -> None:
    sheet.add_prose(finding.detail)
    for who in wording.parties(finding, 5):
        sheet.add(who, "dim", lead=Text.assemble(("  By ", "dim")))
    for owner in wording.owners(finding, 5):
        sheet.add(owner, "dim", lead=Text.assemble(("  Managed as ", "dim")))
    if finding.advice and finding.status is not Status.RESOLVED:
        sheet.add("What to do:", "bold", lead=2)
        sheet.add_prose(finding.advice)


def preface(coverage: Coverage) -> str:
    sheet = Sheet()
    sheet.add_coverage(coverage)
    return str(sheet)


def brief_list(findings: Sequence[Finding]) -> str:
    sheet = Sheet()
    for finding in findings:
        _add_one_line(sheet, finding)
    return str(sheet)


def timeline(moments: Sequence[Moment], names: Names) -> str:
    sheet = Sheet(partial(beside_ids, names=names))
    for moment in moments:
        time = Text.assemble((stamp(moment.time), "dim"), "  ")
        sheet.add(moment.what, lead=time)
        if moment.who:
            sheet.add(f"by {moment.who}", "dim", lead=time.cell_len)
    if not moments:
        sheet.add("Nothing is recorded.")
    return str(sheet)
