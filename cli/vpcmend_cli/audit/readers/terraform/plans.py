"""The instances in a plan, each with its value before and after the apply."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from vpcmend_cli.audit.model import PlanAction
from vpcmend_cli.audit.readers.terraform.budget import MemoryBudget
from vpcmend_cli.audit.readers.terraform.formats import PlanJson, PlannedChange
from vpcmend_cli.audit.readers.terraform.instances import Attributes, Instance, sensitive_names
from vpcmend_cli.audit.readers.terraform.states import shown
from vpcmend_cli.sources.files import InputError

ACTIONS = {
    ("no-op",): PlanAction.KEEP,
    ("read",): PlanAction.KEEP,
    ("create",): PlanAction.CREATE,
    ("update",): PlanAction.UPDATE,
    ("delete",): PlanAction.DELETE,
    ("forget",): PlanAction.FORGET,
    ("create", "delete"): PlanAction.REPLACE,
    ("create", "forget"): PlanAction.CREATE,  # the old object stays in AWS
}


def planned_instances(plan: PlanJson, budget: MemoryBudget) -> list[Instance]:
    # A targeted plan lists no change for the rest of its state, which it owns all the same.
    instances = {
        (instance.address, instance.deposed): instance for instance in budget.spend_on(shown(plan.prior_state))
    }
    for instance in budget.spend_on(_changed_instances(plan.resource_changes)):
        instances[instance.address, instance.deposed] = instance
    for drift in budget.spend_on(_changed_instances(plan.resource_drift)):
        # What was deleted by hand and then from the configuration is in the stored state, and nowhere else.
        gone = replace(drift, before=Attributes(), after=Attributes(), action=PlanAction.FORGET)
        instances.setdefault((drift.address, drift.deposed), gone).stored = drift.before
    return list(instances.values())


def _changed_instances(changes: Sequence[PlannedChange] | None) -> Iterator[Instance]:
    """Leaves out ephemeral resources, which are opened for the length of a run and never stored."""
    return (_changed_instance(change) for change in changes or () if change.mode != "ephemeral")


def _changed_instance(resource: PlannedChange) -> Instance:
    change = resource.change
    action = ACTIONS.get(tuple(sorted(change.actions)))
    if action is None:
        raise InputError("plans an action that this version of vpcmend doesn't know")
    sensitive = sensitive_names(change.before_sensitive, change.after_sensitive)
    hidden: set[str] = set()
    return Instance(
        module=resource.module_address,
        type=resource.type,
        name=resource.name,
        index=resource.index,
        managed=resource.mode == "managed",
        before=Attributes(change.before or {}, None, sensitive, hidden),
        after=Attributes(change.after or {}, change.after_unknown, sensitive, hidden),
        action=action,
        deposed=bool(resource.deposed),
        imported=change.importing is not None,
        previous_address=resource.previous_address,
        creates_first=change.actions == ["create", "delete"],
        # Only a path's first step is sure to be a name from the schema; a later one can be anyone's map key.
        forced_by=tuple(dict.fromkeys(p[0] for p in change.replace_paths or () if p and isinstance(p[0], str))),
        reason=resource.action_reason,
    )
