"""What stands between a wanted fix and the call: the pause and the hourly budget."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from vpcmend.engine.context import Context
from vpcmend.engine.store.items import Budget, Pauses, Spent
from vpcmend.engine.store.keys import BUDGET, PAUSES
from vpcmend.engine.store.single_items import Stored, Swap
from vpcmend.model.change import short_principal

EVERY_ACCOUNT = "*"
HOUR = timedelta(hours=1)
WHILE_PAUSED = timedelta(minutes=1)


class Delay(NamedTuple):
    """Why a fix has to wait, and when to try again."""

    why: str
    until: datetime


def paused_by(ctx: Context, account: str) -> str:
    """Who paused writes in the account; empty if nobody has."""
    return _paused_by(ctx.store.get(PAUSES), account)


def held_up(ctx: Context, account: str, finding: str) -> Delay | None:
    """Read whether a pause or the budget makes the fix wait."""
    return _pause(ctx, ctx.store.get(PAUSES), account) or _limit(ctx, ctx.store.get(BUDGET), account, finding)


def admit(ctx: Context, account: str, finding: str) -> list[Swap[Any]] | Delay:
    """Why the fix has to wait, or else what must be saved with its intent: one fix more, and the pauses unchanged.

    It goes by what this worker last saw. If that is out of date, saving the intent fails and brings it up to date.
    """
    store = ctx.store
    seems_held = _pause(ctx, store.last_seen(PAUSES), account) or _limit(ctx, store.last_seen(BUDGET), account, finding)
    if seems_held and (delay := held_up(ctx, account, finding)):
        return delay
    pauses, budget = store.last_seen(PAUSES), store.last_seen(BUDGET)
    spent = Budget((*_counted(ctx, budget, finding), Spent(ctx.now(), account, finding)))
    return [Swap(PAUSES, pauses.rev if pauses else None), Swap(BUDGET, budget.rev if budget else None, spent)]


def _paused_by(pauses: Stored[Pauses] | None, account: str) -> str:
    by_account = pauses.value.by_account if pauses else {}
    return by_account.get(EVERY_ACCOUNT) or by_account.get(account, "")


def _pause(ctx: Context, pauses: Stored[Pauses] | None, account: str) -> Delay | None:
    who = _paused_by(pauses, account)
    return Delay(f"fixes were paused by {short_principal(who)}", ctx.now() + WHILE_PAUSED) if who else None


def _counted(ctx: Context, budget: Stored[Budget] | None, finding: str) -> list[Spent]:
    """The last hour's fixes. Another try at the same fix counts only once."""
    now = ctx.now()
    spent = budget.value.spent if budget else ()
    return [fix for fix in spent if now - fix.time < HOUR and fix.finding != finding]


def _limit(ctx: Context, budget: Stored[Budget] | None, account: str, finding: str) -> Delay | None:
    limits = ctx.config.fixes
    recent = _counted(ctx, budget, finding)
    in_account = [fix for fix in recent if fix.account == account]
    for fixes, limit, where in (
        (in_account, limits.per_account_per_hour, "this account"),
        (recent, limits.per_hour, "all"),
    ):
        if len(fixes) >= limit:
            return Delay(f"the limit of {limit} fixes an hour in {where} is reached", fixes[-limit].time + HOUR)
    return None
