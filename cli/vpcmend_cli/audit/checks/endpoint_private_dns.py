"""An Interface endpoint for S3 has private DNS, in a VPC with no Gateway endpoint for S3.

By default that DNS serves only inbound resolver endpoints, and leaves the VPC's own traffic to a Gateway endpoint. So
AWS refuses it where there is none.
"""

from collections.abc import Iterator

from vpcmend.advice.tool import Argument
from vpcmend.model.advice import Step, either
from vpcmend.model.finding import Severity
from vpcmend_cli.audit.checks.shared.endpoints import is_gateway, only_in_aws, service_of
from vpcmend_cli.audit.cures import cures_for
from vpcmend_cli.audit.estate import Estate
from vpcmend_cli.audit.fault import Fault, describe, display
from vpcmend_cli.audit.kinds import Field, ResourceKind
from vpcmend_cli.audit.model import CLOUDFORMATION, DeclaredEndpoint, Managed, UnknownValue, known_text

ONLY_FOR_INBOUND = Argument(
    "DnsOptions.PrivateDnsOnlyForInboundResolverEndpoint", "private_dns_only_for_inbound_resolver_endpoint"
)


def judge(estate: Estate) -> Iterator[Fault]:
    others = [*estate.remaining(ResourceKind.ENDPOINT), *only_in_aws(estate)]
    for endpoint in estate.created(ResourceKind.ENDPOINT):
        needs_a_gateway = isinstance(endpoint, DeclaredEndpoint) and endpoint.dns_only_for_inbound
        if not needs_a_gateway or endpoint.new.get(Field.TYPE) != "Interface" or service_of(endpoint) != "s3":
            continue
        if Field.VPC in endpoint.new and not any(_may_be_its_gateway(other, endpoint, estate) for other in others):
            yield _fault(endpoint, estate)


def _may_be_its_gateway(other: Managed, endpoint: Managed, estate: Estate) -> bool:
    may_be_a_gateway = is_gateway(other) or isinstance(other.new[Field.TYPE], UnknownValue)
    if not may_be_a_gateway or service_of(other) not in ("s3", "") or not other.coexists_with(endpoint):
        return False
    ours, theirs = endpoint.new[Field.VPC], other.new.get(Field.VPC, "")
    return ours == theirs or not all(known_text(vpc) or estate.get(vpc, endpoint) for vpc in (ours, theirs))


def _fault(endpoint: Managed, estate: Estate) -> Fault:
    cures = cures_for(endpoint, estate)
    key = endpoint.new[Field.VPC]
    if endpoint.file.tool == CLOUDFORMATION:
        turn_off = cures.set(ONLY_FOR_INBOUND, "AllResolvers")
    else:
        turn_off = [
            Step(f"Give {endpoint.address} this block:", code=f"dns_options {{ {ONLY_FOR_INBOUND.terraform} = false }}")
        ]
    fault = Fault(
        about=endpoint,
        resource=known_text(key),
        discriminator="private DNS",
        severity=Severity.MEDIUM,
        title="Private DNS for S3 needs a Gateway endpoint that the VPC lacks",
        detail=f"{describe(endpoint)} has private DNS only for inbound resolver endpoints, the default for S3. "
        f"That needs a Gateway endpoint for S3 in {display(key)}, and these files have none. Expect AWS to refuse it.",
        steps=either(
            [
                Step(f"Add a Gateway endpoint for S3, which is free, and have {endpoint.address} depend on it."),
                cures.audit_again(),
            ],
            [
                Step("Send the VPC's own traffic through this endpoint too, which is billed by the gigabyte."),
                *turn_off,
                cures.audit_again(),
            ],
        ),
        evidence={"service": known_text(endpoint.new.get(Field.SERVICE)), "vpc": display(key)},
    )
    vpc = estate.get(key, endpoint)
    if vpc and vpc.creates and vpc.file is endpoint.file:  # No other stack can add one between the two creates.
        return fault
    return fault.in_doubt("Another stack may have made one: if so, audit its files too.")
