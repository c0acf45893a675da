"""The wording and the cures of `ownership-tags`."""

import json
from collections.abc import Mapping
from typing import Any

from vpcmend.advice.commands import aws, resolve
from vpcmend.checks.ownership_tags.facts import Loss
from vpcmend.checks.ownership_tags.fixes import is_new, restorable, restoring_edit
from vpcmend.model.advice import Step, either
from vpcmend.model.case import Case
from vpcmend.model.change import Change
from vpcmend.model.codec import fingerprint
from vpcmend.model.finding import Severity
from vpcmend.model.notice import SharedCause
from vpcmend.model.redaction import is_masked
from vpcmend.model.settings import Setting
from vpcmend.model.text import counted, listed, quoted, when
from vpcmend.model.verdict import Consent, Ending, Proposal, Report, TakeBack, Wording


def tags_lost(case: Case[Any], discriminator: str, losses: list[Loss]) -> Report:
    """Reports the losses that are not mended. Once all are, it reports them all as over."""
    unmended = [loss for loss in losses if not loss.mended]
    shown = unmended or losses
    overwriting_calls = [loss.call for loss in shown]
    original_calls = [loss.old.set_by for loss in shown if loss.old.set_by]
    last = max(overwriting_calls, key=lambda call: call.time)
    whose = "its first owner" if shown[0].takeover else "someone else"
    lines = [f"Tags that {whose} had set were changed by {last.byline}:", *map(_describe_loss, shown)]
    what_changed = "\n".join(lines)
    put_back = [
        _put_back_step(case, shown),
        Step(f"Then have {last.actor} leave these tags alone, or its next run will change them again."),
    ]
    verb = "removed" if all(loss.new_value is None for loss in shown) else "overwrote"
    keep = []
    if not shown[0].takeover:
        text = "If the change is meant, have whoever set the old value use the new one, and end this finding:"
        keep.append(resolve(case.finding_id(discriminator), text))
    return Report(
        discriminator=discriminator,
        severity=Severity.MEDIUM,
        title=f"{last.actor} {verb} {counted(len(shown), 'tag')} of another owner on {case.subject.key}",
        detail=f"{what_changed}\nLookups, cost reports and IAM conditions that rely on those tags are now wrong.",
        steps=either(put_back, keep),
        calls=original_calls + overwriting_calls,
        evidence={"tags": [{"key": loss.key, "old": loss.old.value, "new": loss.new_value} for loss in shown]},
        as_of=last.time,
        over=not unmended,
        ends_when_quiet=True,
        fix=_proposal(case, shown, what_changed),
        cause=None if shown[0].takeover else _tagging_job(last),
    )


def _tagging_job(call: Change) -> SharedCause:
    """Returns the cause that the changes of one session share, so that people hear of them in one message."""
    return SharedCause(f"tags-{fingerprint(call.actor.session)}", f"owner tags that {call.actor} changed")


def _describe_loss(loss: Loss) -> str:
    outcome = "was removed" if loss.new_value is None else f"became {quoted(loss.new_value)}"
    return f"{quoted(loss.key)} was {quoted(loss.old.value)}, and {outcome}."


def _put_back_step(case: Case[Any], losses: list[Loss]) -> Step:
    tags = [{"Key": loss.key, "Value": loss.old.value} for loss in losses if not is_masked(loss.key, loss.old.value)]
    if not tags:
        return Step("Don't put the pre-shared key back: anyone who can list tags can read it there. Change that key.")
    call = ("create-tags", "--resources", case.subject.key, "--tags", json.dumps(tags))
    return aws("Put the old values back:", case.place, *call)


def _proposal(case: Case[Any], losses: list[Loss], what_changed: str) -> Proposal | None:
    restored = restorable(case, losses)
    if not restored:
        return None
    keys = ", ".join(quoted(loss.key) for loss in restored)
    next_step = Step(
        "The second stack's next apply will overwrite them again, and vpcmend won't fight it. "
        f"Follow the advice of its ownership-takeover finding, which `vpcmend show {case.subject.key}` prints."
    )
    return Proposal(
        edit=restoring_edit(case, restored),
        once_fixed=Wording(
            title=f"Put back {counted(len(restored), 'overwritten tag')} on {case.subject.key}",
            detail=f"{what_changed}\nvpcmend put back {keys}.",
            steps=(next_step,),
        ),
        consent=Consent.IF_NEW if is_new(case, restored[0]) else Consent.NEEDED,
    )


def take_back(discriminator: str, choices: Mapping[str, Change]) -> TakeBack:
    """Asks for the values of the calls in `choices`, each under its setting, in place of the fix's."""
    values = {setting: call.settings[setting] for setting, call in choices.items()}
    keys = listed(quoted(key) for key in Setting.TAG.among(values))
    last = max(choices.values(), key=lambda call: call.time)
    return TakeBack(discriminator, f"{last.actor} had given {keys} a new value at {when(last.time)}", values)


def ending(case: Case[Any], evidence: Mapping[str, Any]) -> Ending | None:
    if case.gone:
        return None
    present_tags = case.journal.tags(case.subject.key)
    if all(present_tags.get(tag["key"]) == tag["old"] for tag in evidence["tags"]):
        return Ending("The old values are back.")
    return Ending("The tags have been set anew by the party that lost them.")
