"""The cases of endpoint-type."""

from tests.checks.builder import NETWORK, ROBOT, about
from tests.checks.table import SILENT, Row
from vpcmend.model.change import NewEndpoint
from vpcmend.model.resources import Endpoint
from vpcmend.model.subject import Kind


def failed(service="ssm", by=NETWORK, kind=None, error="InvalidParameter"):
    request = NewEndpoint("vpc-1", f"com.amazonaws.us-east-1.{service}", kind)
    scene = about(f"{request.vpc}+{request.service}", Kind.VPC_SERVICE)
    return scene.call("CreateVpcEndpoint", by, resource="", detail=request, error=error)


UNTYPED = Endpoint(id="vpce-1", vpc="vpc-1", service="com.amazonaws.us-east-1.s3")

ROWS = [
    Row("Describe shows a type", about("vpce-1").see(Endpoint(id="vpce-1", type="Gateway")), SILENT),
    Row("Describe shows none", about("vpce-1").see(UNTYPED), "low", "ignore_changes"),
    Row("left out in Terraform", failed(), "low", 'vpc_endpoint_type = "Interface"'),
    Row("left out in the CLI", failed(by=ROBOT), "low", "--vpc-endpoint-type Interface"),
    Row("Terraform spells the default out", failed(kind="Gateway"), "low"),
    Row("a person request for Gateway", failed(by=ROBOT, kind="Gateway"), SILENT),
    Row("another error", failed(error="UnauthorizedOperation"), SILENT),
    Row("S3 has gateways", failed("s3"), SILENT),
    Row("created since", failed().wait(minutes=1).call("CreateVpcEndpoint", resource="vpce-1"), "low/over"),
]
