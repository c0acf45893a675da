"""What an operator asks for. Each request is a journal entry, and the deployment acts on it with its own role."""

from dataclasses import replace
from datetime import datetime

from vpcmend.engine.permission import EVERY_ACCOUNT
from vpcmend.engine.records import Pauses, Tracked
from vpcmend.engine.runtime import Runtime
from vpcmend.engine.store import HEAD, PAUSES
from vpcmend.engine.waiting import hasten, poke
from vpcmend.model.errors import VpcmendError
from vpcmend.model.journal import Action, Verb
from vpcmend.model.subject import Place, Subject
from vpcmend.model.text import stamp


def _journal(rt: Runtime, subject: Subject, action: Action) -> Action:
    earlier = rt.store.journal(subject, rt.now()).of(Action)
    # The operator's clock may be behind, and the order of actions matters.
    action = replace(
        action,
        time=max([action.time, *(other.time for other in earlier)]),
        serial=max((other.serial for other in earlier), default=0) + 1,
    )
    rt.store.append([(subject, action)])
    return action


def act(rt: Runtime, tracked: Tracked, verb: Verb, by: str, reason: str = "", until: datetime | None = None) -> Action:
    time = max(rt.now(), tracked.as_of or rt.now())
    action = _journal(rt, tracked.subject, Action(time, verb, by, tracked.id, reason, until))
    poke(rt, tracked.subject)
    hasten(rt, [((str(tracked.subject), HEAD), rt.now())], hops=0)
    return action


def set_pause(rt: Runtime, verb: Verb, by: str, account: str | None, reason: str = "") -> Pauses:
    if account and not rt.scope().manages(account):
        raise VpcmendError(f"{account} is not a managed account")
    holder = account or EVERY_ACCOUNT

    def change(pauses: Pauses | None) -> Pauses:
        others = {key: who for key, who in (pauses or Pauses()).by_account.items() if key != holder}
        note = f"{by} at {stamp(rt.now())}" + (f" ({reason})" if reason else "")
        return Pauses(others | ({holder: note} if verb is Verb.PAUSE else {}))

    _journal(rt, Place(account or rt.home.account, rt.home.region).itself, Action(rt.now(), verb, by, holder, reason))
    stored = rt.store.update(PAUSES, change)
    assert stored
    return stored.value
