"""What a plan takes away: paths, routes that were never its own, a VPN, and whatever else carries traffic."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from vpcmend.advice.tool import Argument
from vpcmend.model.advice import Step, either
from vpcmend.model.finding import Severity
from vpcmend.model.settings import parse_key
from vpcmend.model.text import counted, listed_briefly
from vpcmend.network.comparison.deviations import LOST_CHECK
from vpcmend_cli.audit.checks.shared.paths import path_faults
from vpcmend_cli.audit.checks.shared.removals import other_owners, successor_of
from vpcmend_cli.audit.cures import TerraformCures, cures_for
from vpcmend_cli.audit.estate import AWS, Estate
from vpcmend_cli.audit.fault import Fault, citations, describe, describe_all, display
from vpcmend_cli.audit.kinds import Field, ResourceKind
from vpcmend_cli.audit.model import CLOUDFORMATION, File, Managed, PlanAction, known_text
from vpcmend_cli.audit.reachability.outcome import Outcome, outcomes_of

LISTS = (ResourceKind.ROUTE, ResourceKind.PROPAGATION, ResourceKind.ENDPOINT_TABLE)  # whose entries carry traffic
CARRIERS = (
    ResourceKind.ROUTE,
    ResourceKind.TABLE_ASSOCIATION,
    ResourceKind.PROPAGATION,
    ResourceKind.VPN,
    ResourceKind.VPN_ROUTE,
    ResourceKind.VPN_GATEWAY,
    ResourceKind.PEERING,
    ResourceKind.INTERNET_GATEWAY,
    ResourceKind.GATEWAY_ATTACHMENT,
    ResourceKind.NAT_GATEWAY,
    ResourceKind.ENDPOINT,
    ResourceKind.ENDPOINT_TABLE,
    ResourceKind.TRANSIT_GATEWAY,
    ResourceKind.TRANSIT_TABLE,
    ResourceKind.ATTACHMENT,
    ResourceKind.TRANSIT_ROUTE,
    ResourceKind.TRANSIT_ASSOCIATION,
    ResourceKind.TRANSIT_PROPAGATION,
)


class Situation(Enum):
    NEVER_DECLARED = auto()  # an inline list removes others' entries
    TABLE_DESTROYED = auto()  # with others' routes in it
    WIPED_BY_ADOPTION = auto()
    VPN_DESTROYED = auto()
    DELIBERATE = auto()


SURELY_WRONG = (Situation.NEVER_DECLARED, Situation.TABLE_DESTROYED, Situation.WIPED_BY_ADOPTION)


class Removal(NamedTuple):
    situation: Situation
    resource: Managed
    kind: ResourceKind  # of what goes
    entries: Sequence[str] = ()  # of the resource's list, unless the resource itself goes
    owners: Sequence[Managed] = ()  # of those


def judge(estate: Estate) -> Iterator[Fault]:
    """Yields one fault for each cause: a removal that is wrong in itself, or else the paths that the cause cuts."""
    outcomes = {outcome.plan: outcome for outcome in outcomes_of(estate)}
    removals = [removal for file in estate.files if file.plan for removal in _removals(file, estate)]
    wrong = [removal for removal in removals if removal.situation in SURELY_WRONG]
    explained: set[Managed] = set()
    for fault in path_faults(estate, LOST_CHECK):
        causes = {fault.about, *fault.others}
        if not _is_only_by(fault, wrong):
            explained |= causes
            yield fault
    for removal in removals:
        if removal.situation in SURELY_WRONG or removal.resource not in explained:
            yield _fault(removal, outcomes.get(removal.resource.file), estate)


def _is_only_by(loss: Fault, removals: Sequence[Removal]) -> bool:
    """Whether those removals make every change that causes a loss. Their own findings say what they cut off."""
    removed = {(removal.resource.address, entry) for removal in removals for entry in removal.entries}
    changes = [(change["address"], parse_key(change["setting"])[1]) for change in loss.evidence["changes"]]
    return bool(changes) and removed.issuperset(changes)


def _removals(plan: File, estate: Estate) -> Iterator[Removal]:
    changing = [resource for resource in estate.files[plan] if resource.changes and not resource.deposed]
    gone = {resource.id for resource in changing if resource.action is PlanAction.DELETE} - {""}
    # A change set is always an update, and lists only what changes.
    stays = plan.tool == CLOUDFORMATION or any(resource.remains for resource in estate.files[plan])
    for resource in changing:
        yield from _of_entries(resource, gone, estate)
        yield from _of_itself(resource, gone, stays, estate)


def _of_entries(parent: Managed, gone: set[str], estate: Estate) -> Iterator[Removal]:
    for kind in (kind for kind in LISTS if kind in parent.inline):
        inline, key = parent.inline[kind], parent.new.get(Field.MAIN_TABLE, parent.id)
        members = estate.settings(kind, key, parent)
        staying = [each for each in members if each.remains and each.file is not AWS]
        if parent.action is PlanAction.UPDATE:
            # An entry that a resource in these files manages is `change-fight`'s to report.
            managed = {(each.old or each.new).get(Field.ENTRY) for each in members if each.file is not AWS}
            removed = sorted(inline.before.keys() - inline.after.keys() - managed) if "" not in inline.after else []
            if foreign := [entry for entry in removed if entry in inline.drifted]:
                yield Removal(Situation.NEVER_DECLARED, parent, kind, foreign)
            if own := [entry for entry in removed if entry not in inline.drifted]:
                yield Removal(Situation.DELIBERATE, parent, kind, own)
        elif kind is ResourceKind.ROUTE and parent.adopts and parent.creates:
            wiped = [each for each in members if each.remains and each.new.get(Field.ENTRY) not in inline.after]
            entries = sorted({display(each.new.get(Field.ENTRY, "")) for each in wiped})
            if entries:
                yield Removal(Situation.WIPED_BY_ADOPTION, parent, kind, entries, [r for r in wiped if r in staying])
            elif known_text(key):
                yield Removal(Situation.DELIBERATE, parent, kind)
        elif (
            kind is ResourceKind.ROUTE
            and parent.action is PlanAction.DELETE
            and parent.owns
            and parent.old.get(Field.VPC) not in gone
        ):
            declared = {each.old.get(Field.ENTRY) for each in members if each.file is parent.file}
            theirs = [each for each in staying if each.file is not parent.file]
            if foreign := sorted({*inline.drifted, *(each.old.get(Field.ENTRY, "") for each in theirs)} - declared):
                yield Removal(Situation.TABLE_DESTROYED, parent, kind, foreign, theirs)


def _of_itself(resource: Managed, gone: set[str], stays: bool, estate: Estate) -> Iterator[Removal]:
    if resource.action is not PlanAction.DELETE or resource.kind not in CARRIERS:
        return
    if other_owners(resource, estate) or successor_of(resource, estate):  # other checks report those
        return
    if resource.kind is ResourceKind.VPN and stays:
        yield Removal(Situation.VPN_DESTROYED, resource, resource.kind)
    # What goes with the thing that it is part of is no news.
    elif gone.isdisjoint(resource.old.get(field) for field in (Field.PARENT, Field.ENTRY, Field.VPC, Field.SUBNET)):
        yield Removal(Situation.DELIBERATE, resource, resource.kind)


def _fault(removal: Removal, outcome: Outcome | None, estate: Estate) -> Fault:
    situation, resource, kind, entries, owners = removal
    cut = outcome.cut_off_by(resource, entries) if outcome else None
    if cut:
        effect = f"That cuts the paths {cut.between}."
    elif estate.live.network:
        effect = "It cuts off no network that stays."
    else:
        effect = "These files show no network that it cuts off."
    title, detail = _wording(removal)
    severity = {Situation.DELIBERATE: Severity.INFO, Situation.VPN_DESTROYED: Severity.MEDIUM}
    if (
        outcome and cut and (tables := outcome.left_dropping(resource))
    ):  # The deployment's `route-blackhole` would page.
        severity = {}
        effect += f" The routes to it stay in {listed_briefly(tables)}, and will drop their traffic."
    return Fault(
        about=resource,
        others=owners,
        resource="" if entries else known_text(resource.old.get(Field.PARENT)),
        discriminator=" ".join((situation.name.lower(), kind.name.lower(), *entries)),
        severity=severity.get(situation, Severity.HIGH),
        title=f"This {resource.file.noun} {title}",
        detail=f"{detail} {effect}",
        steps=_cure(removal, estate),
        evidence={
            "reason": situation.name.lower().replace("_", "-"),
            "removed": list(entries) or [resource.id],
            "cut_off": cut.pairs if cut else [],
            "owners": citations(owners),
        },
    )


def _wording(removal: Removal) -> tuple[str, str]:
    situation, resource, kind, entries, owners = removal
    it, which = describe(resource), f"{counted(len(entries), kind)} ({listed_briefly(entries)})"
    whose = f" They belong to {describe_all(owners)}." * bool(owners)
    match situation:
        case Situation.NEVER_DECLARED:
            argument = resource.inline[kind].argument
            since = "Someone else has added them since this stack's last apply."
            return (
                f"removes {counted(len(entries), kind)} that it never declared",
                f"{it} declares its whole list in `{argument}`, so the apply removes {which}. {since}",
            )
        case Situation.TABLE_DESTROYED:
            return (
                "destroys a table that has others' routes",
                f"{it} goes, and with it {which} that this stack never declared.{whose}",
            )
        case Situation.WIPED_BY_ADOPTION:
            return (
                "wipes a default route table",
                f"Creating {it} removes every route that the table has by then, here {which}.{whose}",
            )
        case Situation.VPN_DESTROYED:
            final = "Its outside addresses can't be had back, so the far router would have to be changed for a new one."
            return "destroys a VPN", f"{it} is to be destroyed, while the rest of its stack stays. {final}"
    if resource.adopts and resource.creates:
        return (
            "adopts a default route table",
            f"Creating {it} removes any route that the table has. --live shows whether it has some.",
        )
    if entries:
        return f"removes {counted(len(entries), kind)}", f"{it} loses {which}."
    values = (
        display(resource.old[field]) for field in (Field.PARENT, Field.ENTRY, Field.TARGET) if field in resource.old
    )
    return (
        f"removes {'an' if kind[0] in 'aeiou' else 'a'} {kind}",
        f"{it} is to be destroyed{''.join(f' ({text})' for text in [', '.join(values)] if text)}.",
    )


def _cure(removal: Removal, estate: Estate) -> Sequence[Step]:
    situation, resource, kind, entries, _ = removal
    if not resource.remains:
        cures = cures_for(resource, estate)
        if situation is Situation.DELIBERATE:
            return cures.keep()
        return either(cures.keep(), [Step("To leave it in AWS, managed by nobody:"), *cures.retain()])
    terraform = TerraformCures(resource, estate)
    argument = resource.inline[kind].argument
    if resource.creates:
        later = Step("To manage that table, add an import block for it in place of creating it. That keeps its routes.")
        if known_text(table := resource.new.get(Field.MAIN_TABLE)) and situation is Situation.DELIBERATE:
            return [Step(f"See that {table} has no route that is needed, or import it in place of creating it.")]
        return [*terraform.drop(), terraform.audit_again(), later]
    if situation is Situation.DELIBERATE:
        return [
            Step(f"If that isn't meant, put {listed_briefly(entries)} back in `{argument}`."),
            terraform.audit_again(),
        ]
    declare = Step(f"From then on, an edit of `{argument}` has no effect. Declare new ones as resources of their own.")
    return [Step("Leave them alone."), *terraform.leave_alone(Argument("", argument)), terraform.audit_again(), declare]
