"""The wording and the cures of `ownership-takeover`.

A threat is a call to delete the resource by anyone but a proven first owner.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from vpcmend.advice import TOOLS, tool_of
from vpcmend.advice.commands import resolve
from vpcmend.advice.tool import Declared
from vpcmend.checks.ownership_takeover.facts import (
    count_attempts,
    dependent_vpns,
    is_in_several_states,
    second_party_candidates,
)
from vpcmend.checks.shared.cures import TERRAFORM_TYPES
from vpcmend.checks.shared.ownership import Takeover
from vpcmend.model.advice import Step, either
from vpcmend.model.case import Case, NoOptions
from vpcmend.model.change import Change
from vpcmend.model.finding import Severity
from vpcmend.model.owners import Owner
from vpcmend.model.subject import Kind
from vpcmend.model.text import listed, plain, quoted, stamp, when
from vpcmend.model.verdict import Ending, Report

_MAX_PARTIES = 5  # how many stacks or callers get steps of their own
_IMPORT_AGAIN = Step("This finding ends when the changed state is imported again.")


def taken_over(case: Case[NoOptions], takeovers: list[Takeover], threats: list[Change], over: bool) -> Report:
    takeover = takeovers[0]
    owners_create = takeover.owners_create
    verified = bool(owners_create and case.watching_since and owners_create.time >= case.watching_since)
    vpns = dependent_vpns(case)

    sentences = [
        f"A create by {takeover.create.byline} returned {case.subject.key}, which already existed.",
        _describe_origin(takeover, verified),
    ]
    if len(takeovers) > 1:
        sentences.append(f"Another create, by {takeovers[-1].create.byline}, returned it too.")
    parties = len({repeat.create.actor.principal for repeat in takeovers}) + 1
    sentences.append(_describe_danger(threats, vpns, parties))
    if clashes := _describe_clashing_tags(takeover):
        sentences.append(f"The two creates asked for different tags: {clashes}.")

    creates = [repeat.create for repeat in takeovers]
    if takeover.first_create:
        creates.insert(0, takeover.first_create)

    evidence: dict[str, Any] = {
        "owner": owners_create.actor.principal if owners_create else None,
        "owner_verified": verified,
        "second_party": takeover.create.actor.principal,
        "dependent_vpns": vpns,
        "delete_attempts": count_attempts(case, threats),
    }
    # The second party has probably put its own Name on the resource, by which the first owner won't know it.
    if name := case.journal.tags(case.subject.key, before=takeover.create.time).get("Name"):
        evidence["name"] = name

    deletion = _deletion(threats)
    return Report(
        severity=Severity.CRITICAL if threats else Severity.HIGH,
        title=_title(case.subject.key, threats, parties),
        detail=" ".join(sentences),
        steps=_steps_to_recreate(case, takeover, deletion) if deletion else _steps_to_release(case, takeovers),
        calls=creates + threats,
        evidence=evidence,
        as_of=max(call.time for call in (takeovers[-1].create, *threats)),
        over=over,
    )


def in_several_states(
    case: Case[NoOptions], owners: list[Owner], shared_since: datetime, threats: list[Change], over: bool
) -> Report:
    vpns = dependent_vpns(case)
    addresses = listed(f"{plain(owner.address)} in the stack {owner.stack}" for owner in owners)
    steps: Sequence[Step]
    stacks = list(dict.fromkeys(owner.stack for owner in owners))
    if _deletion(threats):
        steps = either(*(_steps_to_recreate_in(case, stack) for stack in stacks[:_MAX_PARTIES]))
    else:
        steps = either(*(_steps_to_keep_in(case, stack, owners) for stack in stacks[:_MAX_PARTIES]))
    return Report(
        severity=Severity.CRITICAL if threats else Severity.HIGH,
        title=_title(case.subject.key, threats, len(stacks)),
        detail=f"It is {addresses}. No record shows which was first. {_describe_danger(threats, vpns, len(stacks))}",
        calls=threats,
        steps=steps,
        evidence={
            "owner": None,
            "owner_verified": False,
            "second_party": None,
            "dependent_vpns": vpns,
            "delete_attempts": count_attempts(case, threats),
        },
        as_of=max([shared_since, *(delete.time for delete in threats)]),
        over=over,
    )


def ending(case: Case[NoOptions], evidence: Mapping[str, Any]) -> Ending | None:
    rested_on_states = evidence["second_party"] is None
    if rested_on_states and not is_in_several_states(case):
        return Ending("It is no longer in more than one imported state.")
    return None


def _deletion(threats: list[Change]) -> Change | None:
    """Returns the first delete that succeeded."""
    return next((delete for delete in threats if delete.ok), None)


def _title(resource: str, threats: list[Change], parties: int) -> str:
    shared = f"{resource} has {'several' if parties > 2 else 'two'} owners"
    if _deletion(threats):
        return f"{shared}, and was deleted"
    if threats:
        return f"{shared}, and one tried to delete it"
    return shared


def _describe_danger(threats: list[Change], vpns: list[str], parties: int) -> str:
    if deletion := _deletion(threats):
        danger = f"It was then deleted by {deletion.byline}."
    elif threats:
        danger = f"AWS refused a delete by {threats[-1].byline} ({threats[-1].error})."
    elif parties > 2:
        danger = "Each now believes that it is theirs, and a destroy by any of them will delete it."
    else:
        danger = "Both now believe that they own it, and either one's destroy will delete it."
    if vpns:
        danger += f" It is needed by {listed(vpns)}."
    return danger


def _describe_origin(takeover: Takeover, verified: bool) -> str:
    if create := takeover.owners_create:
        doubt = "" if verified else " (unverified: that is known only from history, and may itself have been a repeat)"
        return f"Its first owner is {create.actor}, which made it at {when(create.time)}{doubt}."
    if takeover.first_create and takeover.first_create.time == takeover.create.time:
        return f"{takeover.first_create.actor} created it in the same second, so the records prove no first owner."
    return f"It is known to have existed at {when(takeover.existed_at)}; who created it is not known."


def _describe_clashing_tags(takeover: Takeover) -> str:
    first_tags = takeover.first_create.tags if takeover.first_create else {}
    clashes = []
    for key, value in sorted(takeover.create.tags.items()):
        if key in first_tags and first_tags[key] != value:
            clashes.append(f"{quoted(key)} is {quoted(first_tags[key])} in one and {quoted(value)} in the other")
    return "; ".join(clashes)


def _declaration(case: Case[NoOptions], owner: Owner | None) -> Declared:
    return Declared(
        type=TERRAFORM_TYPES[case.subject.kind],
        id=case.subject.key,
        place=case.place,
        address=owner.address if owner else "",
        stack=owner.stack if owner else "",
    )


def _steps_to_release(case: Case[NoOptions], takeovers: list[Takeover]) -> tuple[Step, ...]:
    """Returns the steps by which the second party lets go, with an option for each stack that may be its own."""
    create = takeovers[0].create
    last_steps = _steps_for_later_parties(case, takeovers)
    if case.subject.kind is Kind.CUSTOMER_GATEWAY:
        last_steps.append(Step("To have a gateway of its own later, create one with a device name that no other has."))
    last_steps.append(resolve(case.finding_id()))

    candidates = second_party_candidates(case, takeovers[0], _MAX_PARTIES)
    options = []
    for owner in candidates:
        party = _party(create, takeovers[0].first_create)
        other = "The first owner" if takeovers[0].owners_create else "The other owner"
        opening = f"This is for {party} to do. {other} changes nothing. Don't destroy either stack."
        if len(candidates) > 1:
            role = create.actor.principal.rpartition("/")[2]
            stack = f"the stack {owner.stack}" if owner else "a stack that has not been imported"
            opening += f" vpcmend can't tell whose each stack is. Take this option only if {role} applies {stack}."
        options.append([Step(opening), *tool_of(create.actor).release(_declaration(case, owner)), *last_steps])
    return either(*options)


def _party(create: Change, first_create: Change | None) -> str:
    """Names the second party, by the time of its create if its name is the first owner's too."""
    if first_create and str(first_create.actor) == str(create.actor):
        return f"the owner of the second create ({create.actor} at {stamp(create.time)})"
    return str(create.actor)


def _steps_for_later_parties(case: Case[NoOptions], takeovers: list[Takeover]) -> list[Step]:
    """Returns the steps for those, besides the second party, who were also handed the resource."""
    last_creates = {takeover.create.actor.principal: takeover.create for takeover in takeovers}
    del last_creates[takeovers[0].create.actor.principal]
    steps = []
    for create in list(last_creates.values())[:_MAX_PARTIES]:
        steps.append(Step(f"{create.actor} was handed it too, and does this:"))
        steps.extend(tool_of(create.actor).release(_declaration(case, None)))
    return steps


def _steps_to_recreate(case: Case[NoOptions], takeover: Takeover, deletion: Change) -> list[Step]:
    """Returns the steps for the party that still counts on a resource that the other has deleted."""
    deleter = deletion.actor.principal
    caller = "the party that didn't delete it"
    tool = tool_of(takeover.create.actor)
    for create in (takeover.first_create, takeover.create):
        if create and create.actor.principal != deleter:
            caller = str(create.actor)
            tool = tool_of(create.actor)
            break

    steps = [
        Step(f"This is for {caller}, which still counts on {case.subject.key} and has to create it again."),
        Step("First have the stack or script that deleted it stop creating it, or its next run is handed the new one."),
        tool.run_again(),
    ]
    if case.subject.kind is Kind.VPN:
        steps.append(Step("The new VPN has new outside addresses and keys, so the far router has to be changed."))
    steps.append(resolve(case.finding_id(), "Then end this finding:"))
    return steps


def _steps_to_recreate_in(case: Case[NoOptions], stack: str) -> list[Step]:
    """Returns the steps for one of the stacks that held a deleted resource. No record says which one deleted it."""
    terraform = TOOLS["terraform"].run_in(case.place.account)
    text = f"If the stack {stack} didn't delete it, have that create it again, unless its plan destroys something:"
    return [terraform.in_stack(text, "terraform apply", stack), _IMPORT_AGAIN]


def _steps_to_keep_in(case: Case[NoOptions], stack: str, owners: list[Owner]) -> list[Step]:
    """Returns the steps that take the resource out of every stack but one."""
    leaving = [owner for owner in owners if owner.stack != stack]
    other_stacks = listed(sorted({owner.stack for owner in leaving}))
    steps = [Step(f"If the stack {stack} is to keep it, the edits are for {other_stacks}.")]
    for owner in leaving:
        steps.extend(TOOLS["terraform"].run_in(case.place.account).release(_declaration(case, owner)))
    steps.append(_IMPORT_AGAIN)
    return steps
