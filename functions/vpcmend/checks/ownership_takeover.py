"""Creating a customer gateway, VPN or peering that exists returns the existing one, as if it were new."""

from vpcmend.checks._ownership import CALLS, TAKEOVER, Takeover, resolved_at, takeovers
from vpcmend.model.case import Case, Check, NoOptions
from vpcmend.model.change import DELETES
from vpcmend.model.finding import Severity, finding_id
from vpcmend.model.resources import Vpn, tags_in
from vpcmend.model.subject import Kind
from vpcmend.model.text import listed, quoted, stamp
from vpcmend.model.verdict import Report, Verdict

TERRAFORM_TYPE = {
    Kind.CUSTOMER_GATEWAY: "aws_customer_gateway",
    Kind.VPN: "aws_vpn_connection",
    Kind.PEERING: "aws_vpc_peering_connection",
}


def judge(case: Case[NoOptions]) -> Verdict:
    resolved = resolved_at(case)
    cases = [t for t in takeovers(case) if not resolved or t.create.time > resolved]
    if not cases:
        return
    resource, first = case.subject.key, cases[0]
    owner = first.owner
    verified = bool(owner and case.watching_since and owner.time >= case.watching_since)

    deletes = [d for d in case.journal.calls(*DELETES) if d.time >= first.create.time]
    distinct = owner and all(t.create.actor.principal != owner.actor.principal for t in cases)
    by_owner = [d for d in deletes if owner and distinct and d.actor.principal == owner.actor.principal]
    threats = [d for d in deletes if d not in by_owner]
    deleted = next((d for d in threats if d.ok), None)
    vpns = _dependent_vpns(case)

    detail = [
        f"A create by {first.create.byline} returned {resource}, which already existed.",
        _origin(first, verified),
    ]
    if len(cases) > 1:
        detail.append(f"It was last returned again to {cases[-1].create.byline}.")
    if clashes := _clashing_tags(first):
        detail.append(f"The two creates asked for different tags: {clashes}.")
    if deleted:
        detail.append(f"It was then deleted by {deleted.byline}.")
    elif threats:
        detail.append(f"AWS refused ({threats[-1].error}) a delete by {threats[-1].byline}.")
    else:
        detail.append("Both now believe that they own it, and either one's destroy will delete it.")
    if vpns:
        detail.append(f"VPNs that depend on it: {listed(vpns)}.")

    yield Report(
        severity=Severity.CRITICAL if threats else Severity.HIGH,
        title=f"{resource} has two owners"
        + (", and was deleted" if deleted else ", and one tried to delete it" * bool(threats)),
        detail=" ".join(detail),
        advice=_advice(case, first, deleted is not None),
        calls=[*([first.first] if first.first else []), *(t.create for t in cases), *threats],
        evidence={
            "owner": owner.actor.principal if owner else None,
            "owner_verified": verified,
            "second_party": first.create.actor.principal,
            "dependent_vpns": vpns,
            "delete_attempts": len(threats),
        },
        as_of=max(call.time for call in (cases[-1].create, *threats)),
        over=not deleted and any(d.ok for d in by_owner),
    )


def _origin(takeover: Takeover, verified: bool) -> str:
    if takeover.owner:
        doubt = "" if verified else " (unverified: that is known only from history, and may itself have been a repeat)"
        return f"Its first owner is {takeover.owner.byline}{doubt}."
    if takeover.first and takeover.first.time == takeover.create.time:
        return f"{takeover.first.actor} created it in the same second, so the records prove no first owner."
    return f"It is known to have existed at {stamp(takeover.existed_at)}; who created it is not known."


def _clashing_tags(takeover: Takeover) -> str:
    theirs = tags_in(takeover.first.settings) if takeover.first else {}
    return "; ".join(
        f"{quoted(key)} is {quoted(theirs[key])} in one and {quoted(value)} in the other"
        for key, value in sorted(tags_in(takeover.create.settings).items())
        if theirs.get(key, value) != value
    )


def _dependent_vpns(case: Case[NoOptions]) -> list[str]:
    if case.subject.kind is not Kind.CUSTOMER_GATEWAY:
        return []
    live = case.find(Vpn, customer_gateway=case.subject.key)
    if live is not None:
        return sorted(vpn.id for vpn in live)
    created = {call.resource for call in case.journal.calls("CreateVpnConnection") if call.ok}
    return sorted(vpn for vpn in created if not case.journal_of(vpn).deletion(vpn))


def _advice(case: Case[NoOptions], takeover: Takeover, deleted: bool) -> str:
    kind, tool = case.subject.kind, takeover.create.actor.tool
    release = {
        "terraform": f"\n    terraform state rm {TERRAFORM_TYPE[kind]}.NAME",
        "opentofu": f"\n    tofu state rm {TERRAFORM_TYPE[kind]}.NAME",
        "pulumi": "\n    pulumi state delete URN",
        "cloudformation": "\n    DeletionPolicy: Retain    (deploy that, then remove the resource)",
    }.get(tool, "")
    if deleted:
        step = "The other owner still counts on it, and has to create it again."
    elif release:
        step = (
            f"Don't destroy either stack. Make the second one forget {case.subject.key} without deleting it:{release}"
        )
    else:
        step = f"Make sure that the second caller's clean-up doesn't delete {case.subject.key}."
    if kind is Kind.CUSTOMER_GATEWAY:
        cure = "Give the second gateway a distinct device name, or share this one through a data source."
    else:
        cure = "Let one stack own it, and have the other read it through a data source or an output."
    return f"{step}\n{cure} Then end this finding:\n    vpcmend resolve {finding_id(TAKEOVER, case.subject)}"


CHECK = Check(name=TAKEOVER, judge=judge, listens=CALLS, reads=(Vpn,))
