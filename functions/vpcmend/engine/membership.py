"""Working out the scope, and acting on what has joined or left it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from vpcmend.blueprint.policies import needs_organization
from vpcmend.engine.records import Settings
from vpcmend.engine.runs import start_run
from vpcmend.engine.runtime import Runtime
from vpcmend.engine.store import SETTINGS, place_key
from vpcmend.model.codec import fingerprint
from vpcmend.model.config import Config
from vpcmend.model.errors import VpcmendError
from vpcmend.model.scope import Member, Scope

REFRESH_EVERY = timedelta(minutes=15)


def widen(listed: Scope, config: Config, members: Sequence[Member]) -> Scope:
    """The listed scope, with the accounts under the configured organizational units."""
    wanted, home = config.scope, listed.accounts[0]
    included = {m.account for m in members if {*m.path} & {*wanted.organizational_units}}
    excluded = {m.account for m in members if {*m.path} & {*wanted.exclude_organizational_units}}
    accounts = (home, *sorted(({*listed.accounts} | included) - excluded - {*wanted.exclude_accounts, home}))

    with_modes = {holder for check in config.checks.values() for holder in check.modes}
    depths = {unit: depth for member in members for depth, unit in enumerate(member.path) if unit in with_modes}
    return Scope(
        accounts,
        listed.regions,
        suspended=tuple(sorted(m.account for m in members if m.suspended and m.account in accounts)),
        units={
            unit: tuple(sorted(m.account for m in members if unit in m.path))
            for unit in sorted(depths, key=lambda unit: -depths[unit])
        },
    )


def refresh(rt: Runtime) -> bool:
    """True if it was time to."""
    stored, now = rt.store.get(SETTINGS), rt.now()
    was = stored.value if stored else None
    checks = tuple(check.name for check in rt.watch.checks)
    if was and now - was.refreshed < REFRESH_EVERY and (was.config, was.checks) == (rt.config.source, checks):
        return False

    scope = rt.listed_scope()
    if needs_organization(rt.config):
        if not rt.organization:
            raise VpcmendError("organizational units are configured, but there is no organization to ask")
        scope = widen(scope, rt.config, rt.organization.members())
    before = set(was.scope.places) if was else set()
    new_checks = was is not None and not {*checks} <= {*was.checks}
    joining = [place for place in scope.places if new_checks or place not in before]
    # The id is the same for a tick that repeats this after a crash, so there is still one digest.
    run_id = "baseline-" + fingerprint(stored.rev if stored else "", list(map(str, joining)))[:8]

    if joining:  # before the settings are saved, since only the old ones say which places are new
        start_run(rt, "baseline", joining, run_id=run_id)
    rt.store.swap(SETTINGS, stored, Settings(scope=scope, config=rt.config.source, checks=checks, refreshed=now))

    changed = was is not None and was.config != rt.config.source
    for place in sorted(before if changed else before - set(scope.places)):
        rt.store.update(place_key(place), lambda s: s and replace(s, next_sweep=now), lambda _: now)
    return True
