"""Which findings name each resource, and what a badge says of them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from vpcmend.checks.shared.path_evidence import MAX_LISTED
from vpcmend.model.finding import Finding, Severity, Status
from vpcmend.model.subject import prefix_of
from vpcmend.network.comparison.deviations import LOST_CHECK, OPENED_CHECK
from vpcmend_cli.output.report.directory import ID, Directory

UNDONE = "undone"
# What a badge can say, from the most pressing.
STATES = (*reversed(Severity), Status.MUTED, UNDONE, Status.FIXED, Status.RESOLVED)
FEW_FAR_ENDS = 2  # A finding about paths that has so few far ends is about them as much as about its centre.


def state_of(finding: Finding) -> str:
    """Returns the word on a finding's badge. A finding whose fix was undone keeps the status `fixed`."""
    if finding.status is Status.OPEN:
        return finding.severity
    fix = finding.evidence.get("fix", {})
    if finding.status is Status.FIXED and (fix.get("state") == UNDONE or "opt_out" in fix):
        return UNDONE
    return finding.status


def urgency(finding: Finding) -> int:
    """Returns a number that is lower for a more pressing finding."""
    return STATES.index(state_of(finding))


def is_about_paths(finding: Finding) -> bool:
    return finding.check in (LOST_CHECK, OPENED_CHECK)


def names_only_some(finding: Finding) -> bool:
    """Whether an open finding has too many networks at its centre to list, so that some of their cards go unmarked."""
    is_full = len(finding.evidence.get("affected", ())) >= MAX_LISTED
    return is_about_paths(finding) and finding.status is Status.OPEN and is_full


@dataclass
class Mark:
    """The findings that name one resource, the most pressing first."""

    own: list[Finding] = field(default_factory=list)
    far: list[Finding] = field(default_factory=list)  # in which it is one of many at the far end of some paths

    @property
    def findings(self) -> list[Finding]:
        return [*self.own, *self.far]

    @property
    def is_open(self) -> bool:
        return any(finding.status is Status.OPEN for finding in self.own)

    @property
    def urgency(self) -> int:
        return urgency(self.own[0]) if self.own else len(STATES)


class Marks:
    def __init__(self, directory: Directory, findings: Sequence[Finding]) -> None:
        self._directory = directory
        self._marks: dict[str, Mark] = defaultdict(Mark)
        self.centres: dict[str, list[str]] = {}  # by finding id: the resources that it is about, the chief one first
        self.named: dict[str, list[str]] = {}  # by finding id: those, and the others that it names
        for finding in sorted(findings, key=urgency):
            centre = self.centres[finding.id] = self._with_holders(_centre_of(finding))
            self.named[finding.id] = list(dict.fromkeys([*centre, *self._with_holders(_named_by(finding))]))
            if finding.status is Status.RESOLVED:
                continue
            for position, resource in enumerate(self.named[finding.id]):
                if position >= len(centre) and prefix_of(resource) in ("vpc", "vpn"):
                    self._marks[resource].far.append(finding)
                else:
                    self._marks[resource].own.append(finding)

    def on(self, resource_id: str) -> Mark:
        return self._marks[resource_id]

    def _with_holders(self, ids: Iterable[str]) -> list[str]:
        """A route table or an endpoint has no card, so its findings go on its VPC's."""
        both = (name for resource in ids for name in (resource, self._directory.holder(resource)))
        return list(dict.fromkeys(filter(None, both)))


def _named_by(finding: Finding) -> list[str]:
    evidence = finding.evidence
    text = f"{finding.resource} {evidence.get('vpc')} {finding.title} {finding.detail} {evidence}"
    return [finding.resource, *ID.findall(text)]


def _centre_of(finding: Finding) -> list[str]:
    """One spoke that is cut off from a thousand others must not mark them all as it marks that spoke."""
    evidence = finding.evidence
    if not (is_about_paths(finding) and "affected" in evidence):
        return _named_by(finding)
    centre = [*evidence["affected"], finding.resource, evidence.get("gateway", "")]
    centre += (change["resource"] for change in evidence.get("changes", ()))
    if evidence.get("networks", 0) - len(evidence["affected"]) <= FEW_FAR_ENDS:
        centre += _named_by(finding)
    return centre
