"""An endpoint's type defaults to Gateway, which few services offer, and some Describe replies leave it out."""

from datetime import timedelta

from vpcmend.checks._advice import argument
from vpcmend.model.case import Case, Check, NoOptions
from vpcmend.model.change import Change, NewEndpoint
from vpcmend.model.finding import Severity
from vpcmend.model.resources import Endpoint
from vpcmend.model.subject import Kind
from vpcmend.model.verdict import Report, Verdict

HAVE_GATEWAYS = (".s3", ".s3express", ".dynamodb")


def judge(case: Case[NoOptions]) -> Verdict:
    if case.subject.kind is Kind.VPC_SERVICE:
        yield from _defaulted(case)
    elif (endpoint := case.resource(Endpoint)) and endpoint.type is None:
        yield Report(
            severity=Severity.LOW,
            title=f"AWS reports no type for {endpoint.id}",
            detail=f"The endpoint for {endpoint.service} in {endpoint.vpc} is a Gateway, but Describe leaves its type "
            "out. A tool that compares the type recreates it on every apply.",
            advice="Upgrade the tool, or have it ignore the attribute. In Terraform:\n"
            "    lifecycle { ignore_changes = [vpc_endpoint_type] }",
            calls=case.journal.creates(endpoint.id),
            evidence={"vpc": endpoint.vpc, "service": endpoint.service},
        )


def _left_to_default(call: Change) -> bool:
    """The Terraform provider, which Pulumi wraps, fills the default in itself."""
    defaults = (None, "Gateway") if call.actor.tool in ("terraform", "opentofu", "pulumi") else (None,)
    return isinstance(call.detail, NewEndpoint) and call.detail.type in defaults


def _defaulted(case: Case[NoOptions]) -> Verdict:
    vpc, _, service = case.subject.key.partition("+")
    failed = [call for call in case.journal.changes if call.error == "InvalidParameter" and _left_to_default(call)]
    if failed and not service.endswith(HAVE_GATEWAYS):
        last = failed[-1]
        yield Report(
            severity=Severity.LOW,
            title=f"An endpoint for {service} in {vpc} failed for want of a type",
            detail=f"A create by {last.byline} left the type out, so it defaulted to Gateway, which that service "
            "doesn't offer. The endpoint was not created.",
            advice=f"Set {argument(last.actor, 'VpcEndpointType', 'vpc_endpoint_type')} to Interface, "
            "and give it subnets in place of route tables.",
            resource=vpc,
            calls=failed,
            evidence={"vpc": vpc, "service": service, "attempts": len(failed)},
            as_of=last.time,
            over=any(call.ok and call.time >= last.time for call in case.journal.changes),
            lapses=True,
        )


CHECK = Check(
    name="endpoint-type",
    judge=judge,
    listens={Kind.ENDPOINT: ("CreateVpcEndpoint", "DeleteVpcEndpoints"), Kind.VPC_SERVICE: ("CreateVpcEndpoint",)},
    lookback=lambda _: timedelta(0),
)
