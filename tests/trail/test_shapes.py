import pytest
from botocore.session import get_session
from botocore.validate import validate_parameters

from vpcmend.blueprint.watch import Watch
from vpcmend.config import parse_config
from vpcmend.model.resources import Attachment, Subnet
from vpcmend.model.routing_calls import MAKES_STALE
from vpcmend.trail import UnreadableError, read_record
from vpcmend.trail.calls import READERS


def record(call="DeleteVpnConnection", request=None, response=None, **more):
    return {
        "eventSource": "ec2.amazonaws.com",
        "eventName": call,
        "eventID": "1",
        "eventTime": "2026-01-02T03:04:05Z",
        "awsRegion": "eu-west-1",
        "recipientAccountId": "012345678901",
        "requestParameters": request or {"vpnConnectionId": "vpn-1"},
        "responseElements": response,
    } | more


def test_every_call_that_a_check_listens_to_has_a_reader():
    with_a_port = {"from": "app", "to": "db", "protocol": "tcp", "port": 5432}  # which needs security groups' calls
    assert Watch.of(parse_config({"checks": {"path-lost": {"expect": [with_a_port]}}})).calls == sorted(READERS)


@pytest.mark.parametrize(
    ("identity", "principal"),
    [
        (
            {"type": "IAMUser", "arn": "arn:aws:iam::1:user/a", "sessionContext": {"sessionIssuer": {}}},
            "arn:aws:iam::1:user/a",
        ),
        ({"arn": "arn:aws:sts::012345678901:assumed-role/ci/build-7"}, "arn:aws:iam::012345678901:role/ci"),
        (
            {
                "arn": "arn:aws:sts::1:assumed-role/AWSReservedSSO_Admin_1/someone",
                "sessionContext": {"sessionIssuer": {"arn": "the-role"}},
            },
            "the-role",
        ),
        ({"type": "AWSService", "invokedBy": "autoscaling.amazonaws.com"}, "autoscaling.amazonaws.com"),
        ({"type": "AWSAccount", "accountId": "222222222222"}, "arn:aws:iam::222222222222:root"),
        ({"type": "Unknown"}, "unknown"),
        (None, "unknown"),
        ({"arn": "evil\x1b[2J\nrole"}, "evil\\x1b[2J\\nrole"),
    ],
)
def test_the_actor_is_the_role_or_user(identity, principal):
    assert read_record(record(userIdentity=identity))[0].actor.principal == principal


@pytest.mark.parametrize(
    ("agent", "tooling"),
    [
        (
            "APN/1.0 HashiCorp/1.0 Terraform/1.11.0 (+x) terraform-provider-aws/5.98.0 (+y)",
            "terraform 1.11.0, AWS provider 5.98.0",
        ),
        ("APN/1.0 HashiCorp/1.0 Terraform/0.12.0 aws-sdk-go/1.0", "terraform 0.12.0"),
        ("APN/1.0 Pulumi/1.0 terraform-provider-aws/3.1.0", "pulumi"),
        ("OpenTofu/1.9.0 Terraform/1.9.0 terraform-provider-aws/6.0.0", "opentofu 1.9.0, AWS provider 6.0.0"),
        ("aws-cli/2.27.0 botocore/2", "aws-cli 2.27.0"),
        ("AWS Internal", "console"),
        ("Mozilla/5.0", "console"),
        ("something else", "unknown"),
    ],
)
def test_the_tool(agent, tooling):
    assert read_record(record(userAgent=agent))[0].actor.tooling == tooling


def test_a_flat_call_is_read_in_the_wrapped_style_with_its_coercions():
    tags = [
        {"Key": "Live", "Value": True, "tag": 1},
        {"Key": 7, "Value": 0, "tag": 2},
        {"Key": "Empty", "Value": "", "tag": 3},
    ]
    side = {"ownerId": 12345678901, "vpcId": "vpc-1"}
    made = {"vpcPeeringConnectionId": "pcx-1", "requesterVpcInfo": side, "accepterVpcInfo": side}
    call = "CreateVpcPeeringConnection"
    (change,) = read_record(
        record(
            call,
            {f"{call}Request": {"TagSpecifications": {"Tag": tags, "tag": 1}}},
            {f"{call}Response": {"vpcPeeringConnection": made}},
        )
    )
    assert change.settings == {"tag:Live": "true", "tag:7": "0", "tag:Empty": ""}
    assert str(change.detail.requester.place) == "012345678901/eu-west-1"


def test_a_wrapped_call_is_read_in_the_flat_style():
    failure = {"items": [{"resourceId": "vpce-2", "error": {"code": "InvalidVpcEndpoint.NotFound"}}]}
    changes = read_record(
        record("DeleteVpcEndpoints", {"vpcEndpointIdSet": {"items": ["vpce-1", "vpce-2"]}}, {"unsuccessful": failure})
    )
    assert [(change.resource, change.ok) for change in changes] == [("vpce-1", True), ("vpce-2", False)]


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize(
    ("call", "parameters", "resource", "settings"),
    [
        ("DeleteVpnGateway", {"VpnGatewayId": "vgw-1"}, "vgw-1", {}),
        ("DeleteTransitGatewayPeeringAttachment", {"TransitGatewayAttachmentId": "tgw-attach-1"}, "tgw-attach-1", {}),
        (
            "ModifyVpnConnectionOptions",
            {"VpnConnectionId": "vpn-1", "LocalIpv4NetworkCidr": "10.8.0.0/16"},
            "vpn-1",
            {"option:LocalIpv4NetworkCidr": "10.8.0.0/16"},
        ),
    ],
)
def test_a_request_that_botocore_accepts_is_read_in_both_styles(call, parameters, resource, settings, wrapped):
    validate_parameters(parameters, get_session().get_service_model("ec2").operation_model(call).input_shape)
    flat = {name[0].lower() + name[1:]: value for name, value in parameters.items()}
    (change,) = read_record(record(call, {f"{call}Request": parameters} if wrapped else flat))
    assert (change.resource, change.settings) == (resource, settings)


def test_other_services_dry_runs_and_malformed_requests_that_failed_are_passed_over():
    assert read_record(record("CreateRoute", {"apiId": "a"}, eventSource="apigateway.amazonaws.com")) == []
    assert read_record(record(errorCode="Client.DryRunOperation")) == []
    assert read_record(record(request={"vpnConnectionId": "oops"}, errorCode="Client.InvalidParameterValue")) == []


def test_an_unreadable_record_names_the_field_and_keeps_its_ids():
    with pytest.raises(UnreadableError, match="vpnConnectionId is missing") as raised:
        read_record(record(request={"renamed": ["vpn-1"]}))
    assert [subject.key for subject in raised.value.subjects] == ["vpn-1"]


def test_every_watched_call_is_one_that_ec2_has():
    assert set(READERS) - set(get_session().get_service_model("ec2").operation_names) == set()


@pytest.mark.parametrize(
    ("call", "resource", "made_stale"),
    [
        ("AssociateSubnetCidrBlock", "subnet-1", Subnet),
        ("DisassociateSubnetCidrBlock", "subnet-1", Subnet),
        ("CreateVpcBlockPublicAccessExclusion", "subnet-1", Subnet),
        ("AssociateTransitGatewayPolicyTable", "tgw-attach-1", Attachment),
        ("DisassociateTransitGatewayPolicyTable", "tgw-attach-1", Attachment),
        ("CreateTransitGatewayConnect", "tgw-attach-1", Attachment),
        ("DeleteTransitGatewayConnect", "tgw-attach-1", Attachment),
    ],
)
def test_a_rare_routing_call_is_read_by_its_ids_and_makes_their_type_stale(call, resource, made_stale):
    (change,) = read_record(record(call, {f"{call}Request": {"AnyField": resource}}))
    assert change.resource == resource and made_stale in MAKES_STALE[call]
    assert Watch.of(parse_config({})).changes_routing(change)
