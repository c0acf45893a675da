"""Two Gateway endpoints for one service on one route table. Each adds the same route, so AWS refuses the second."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from vpcmend.advice.commands import aws
from vpcmend.model.advice import Step
from vpcmend.model.finding import Severity
from vpcmend_cli.audit.checks.shared.endpoints import is_gateway, only_in_aws, service_of
from vpcmend_cli.audit.cures import cures_for
from vpcmend_cli.audit.estate import AWS, Estate
from vpcmend_cli.audit.fault import Fault, citations, describe, display
from vpcmend_cli.audit.kinds import Field, ResourceKind
from vpcmend_cli.audit.model import DeclaredEndpoint, Managed, PlanAction, apart, known_text


class Claim(NamedTuple):
    """An endpoint's route in one table."""

    declared_by: Managed  # the endpoint itself, or an association
    endpoint: Managed
    table: str
    is_new: bool
    is_guessed: bool = False


def judge(estate: Estate) -> Iterator[Fault]:
    earlier: dict[tuple[str, str], list[Claim]] = defaultdict(list)
    for claim in sorted((*_claims(estate), *_claims_in_aws(estate)), key=_precedence):
        key = claim.table, service_of(claim.endpoint)
        rivals = (other for other in earlier[key] if _clash(claim, other))
        rival = min(rivals, key=lambda other: _may_be_its_own(claim, other), default=None)
        if rival and claim.is_new:
            yield _fault(claim, rival, estate).unless_conditional(claim.declared_by, rival.declared_by)
        earlier[key].append(claim)


def _precedence(claim: Claim) -> tuple[object, ...]:
    """Orders claims so that one which a plan makes comes after one that may be deployed."""
    return claim.is_new, claim.declared_by.changes, claim.declared_by.address


def _claims(estate: Estate) -> Iterator[Claim]:
    for endpoint in estate.of_class(DeclaredEndpoint):
        if not is_gateway(endpoint) or not service_of(endpoint):
            continue
        inline = endpoint.inline.get(ResourceKind.ENDPOINT_TABLE)
        for table in endpoint.tables:
            is_added = endpoint.action is PlanAction.UPDATE and (not inline or table not in inline.before)
            yield Claim(endpoint, endpoint, table, endpoint.creates or is_added, endpoint.tables_are_guessed)
    for association in estate.remaining(ResourceKind.ENDPOINT_TABLE):
        owner = estate.get(association.new.get(Field.PARENT), association)
        if owner and service_of(owner) and Field.ENTRY in association.new:
            yield Claim(association, owner, association.new[Field.ENTRY], association.creates)


def _claims_in_aws(estate: Estate) -> Iterator[Claim]:
    removed = (setting.old for setting in estate.of_kind(ResourceKind.ENDPOINT_TABLE) if setting.destroys)
    freed = {(values.get(Field.PARENT), values.get(Field.ENTRY)) for values in removed}
    for endpoint in only_in_aws(estate):
        for table in endpoint.tables:
            if (endpoint.id, table) not in freed:
                yield Claim(endpoint, endpoint, table, is_new=False)


def _may_be_its_own(claim: Claim, other: Claim) -> bool:
    """A deployed template meets its own endpoint in AWS, and CloudFormation puts no stack's name on an endpoint."""
    return other.declared_by.file is AWS and claim.declared_by.action is PlanAction.DECLARE


def _clash(claim: Claim, other: Claim) -> bool:
    if claim.endpoint.key == other.endpoint.key or apart(claim.endpoint.place, other.endpoint.place):
        return False
    return claim.declared_by.coexists_with(other.declared_by)


def _fault(claim: Claim, rival: Claim, estate: Estate) -> Fault:
    cures = cures_for(claim.declared_by, estate)
    table = display(claim.table)
    holder = rival.endpoint.id or rival.endpoint.address
    fault = Fault(
        about=claim.declared_by,
        others=[claim.endpoint, rival.declared_by, rival.endpoint],
        resource=known_text(claim.table),
        discriminator=f"endpoint on {table}",
        severity=Severity.MEDIUM,
        title="Two Gateway endpoints for one service are on one route table",
        detail=f"{describe(claim.declared_by)} puts an endpoint for {service_of(claim.endpoint)} on {table}, and so "
        f"does {describe(rival.declared_by)}. Expect AWS to refuse the second with RouteAlreadyExists.",
        steps=[
            Step(
                f"Take {table} off {claim.endpoint.address}: {holder} serves every subnet of that table. See that its "
                "policy allows what this one's did. An endpoint that is left with no table can go."
            ),
            cures.audit_again(),
        ],
        evidence={"table": table, "in_the_way": citations([rival.endpoint])},
        cause=(claim.endpoint, rival.endpoint),
    )
    if _may_be_its_own(claim, rival):
        which_stack = aws(
            f"See which stack made {holder}. If it is this template's, stop here: nothing is wrong.",
            rival.endpoint.place,
            *("describe-stack-resources", "--physical-resource-id", holder),
            service="cloudformation",
        )
        doubt = f"That holds unless this template made {holder}. To settle it, give a change set."
        return replace(fault, steps=[which_stack, *fault.steps]).in_doubt(doubt)
    if claim.is_guessed or rival.is_guessed:
        return fault.in_doubt("The plan shows only that both may have that table. To settle it, give --source.")
    is_by_export = claim.table.startswith("#") and claim.declared_by.file is not rival.declared_by.file
    if is_by_export and not claim.endpoint.place.account and not rival.endpoint.place.account:
        return fault.in_doubt("That holds only if both files are for one account. To settle it, give a change set.")
    return fault
