"""Endpoints that AWS will refuse because of another endpoint, or for want of one."""

import pytest

from tests.audit import files
from tests.audit.files import UNKNOWN, Resource, endpoint, plan, state
from tests.audit.networks import vpc
from tests.audit.templates import CONDITIONS, ec2, ref, template
from vpcmend_sandbox.aws import ACCOUNT, REGION

S3 = {"Fn::Sub": "com.amazonaws.${AWS::Region}.s3"}
ALL_RESOLVERS = {"PrivateDnsOnlyForInboundResolverEndpoint": "AllResolvers"}


def gateway(*tables, service=S3, condition=None, in_vpc="vpc-01"):
    return ec2("VPCEndpoint", condition, VpcId=in_vpc, ServiceName=service, RouteTableIds=list(tables))


def interface(**more):
    asked = {"VpcId": ref("Net"), "ServiceName": S3, "VpcEndpointType": "Interface", "PrivateDnsEnabled": True}
    return ec2("VPCEndpoint", **asked | more)


def second(*tables):
    return endpoint(*tables).but(label="aws_vpc_endpoint.second")


@pytest.mark.parametrize(
    "other",
    [template(A=gateway("rtb-01")), state(endpoint("rtb-01", "rtb-03"))],
    ids=["a template", "a state"],
)
def test_another_stacks_endpoint_has_the_table(audit, other):
    finding = audit(other, template(B=gateway("rtb-02", "rtb-01"))).only
    assert (finding["check"], finding["severity"], finding["resource"]) == ("blocked-call", "medium", "rtb-01")
    assert finding["evidence"]["in_the_way"][0]["file"] == "a.json"


def test_two_endpoints_on_three_tables_are_one_finding(audit):
    tables = "rtb-01", "rtb-02", "rtb-03"
    advice = audit(template(A=gateway(*tables), B=gateway(*tables))).only["advice"]
    assert [f"Take {table} off B" in advice for table in tables] == [True] * 3


def test_a_plan_adds_the_table_in_any_way(audit):
    existing = second().but(values=second().values | {"id": "vpce-02"})
    link = Resource(
        "aws_vpc_endpoint_route_table_association.more", {"vpc_endpoint_id": "vpce-02", "route_table_id": "rtb-01"}
    )
    for added in (
        [second("rtb-01").new()],
        [existing.doing("update", changes={"route_table_ids": ["rtb-01"]})],
        [existing, link.new()],
    ):
        assert audit(plan(endpoint("rtb-01"), *added)).verdicts == [("blocked-call", "medium", "rtb-01")]


def test_a_table_that_is_yet_to_be_made(audit):
    listed = files.ref("aws_route_table.private.id")
    both = [made.new(route_table_ids=UNKNOWN).written(route_table_ids=listed) for made in (endpoint(), second())]
    assert audit(plan(files.table().new(route=UNKNOWN), *both)).only["evidence"]["table"] == "aws_route_table.private"


@pytest.mark.parametrize(
    "document",
    [
        template(A=gateway("rtb-01"), B=gateway("rtb-02")),
        template(A=gateway("rtb-01"), B=gateway("rtb-01", service="com.amazonaws.eu-west-1.dynamodb")),
        template(CONDITIONS, A=gateway("rtb-01", condition="IsProd"), B=gateway("rtb-01", condition="IsNotProd")),
        template(CONDITIONS, A=gateway("rtb-01", service=ref("Site")), B=gateway("rtb-01", service=ref("Stage"))),
        template(**vpc("Net", 1), Dns=interface(), Free=gateway(in_vpc=ref("Net"))),
        template(**vpc("Net", 1), Dns=interface(DnsOptions=ALL_RESOLVERS)),
        template(**vpc("Net", 1), Dns=interface(PrivateDnsEnabled=False)),
        template(**vpc("Net", 1), Dns=interface(ServiceName="com.amazonaws.eu-west-1.ssm")),
    ],
    ids=[
        "other tables",
        "another service",
        "opposite conditions",
        "unknown services",
        "it has its gateway",
        "the option is off",
        "no private DNS",
        "not S3",
    ],
)
def test_endpoints_that_aws_takes(audit, document):
    assert audit(document).findings == []


def test_private_dns_for_s3_fails_in_a_new_vpc_and_may_in_another(audit):
    assert audit(template(**vpc("Net", 1), Dns=interface())).verdicts == [("blocked-call", "medium", "Dns")]
    elsewhere = template(Dns=interface(VpcId="vpc-01"))
    assert audit(elsewhere).verdicts == [("blocked-call", "info", "vpc-01")]
    assert audit(elsewhere, state(endpoint())).findings == []


@pytest.mark.parametrize(("option", "count"), [(None, 1), (True, 1), (False, 0)])
def test_private_dns_for_s3_in_a_plan(audit, option, count):
    options = UNKNOWN if option is None else [{"private_dns_only_for_inbound_resolver_endpoint": option}]
    made = endpoint().new(vpc_endpoint_type="Interface", private_dns_enabled=True, dns_options=options)
    assert len(audit(plan(made)).findings) == count


@pytest.fixture
def in_aws(world):
    """A VPC, and its table with a Gateway endpoint for S3 that no file declares."""
    person = world.person()
    vpc_id = person.vpc()
    table = person.route_table(vpc_id)
    return vpc_id, table, person.endpoint(vpc_id, RouteTableIds=[table])


def here(resource, resource_id="vpce-02"):
    """The resource, in the sandbox's account and Region."""
    return resource.but(values=resource.values | files.arn(resource_id, ACCOUNT, REGION))


def test_live_an_endpoint_that_no_file_has_is_in_the_way(audit, in_aws):
    _, table, theirs = in_aws
    for added in (here(second(table)).new(), here(second()).doing("update", changes={"route_table_ids": [table]})):
        assert audit(plan(added)).findings == []
        finding = audit(plan(added), options=["--live"]).only
        assert (finding["check"], finding["resource"]) == ("blocked-call", table) and theirs in finding["advice"]


def test_live_one_that_the_files_remove_is_not(audit, in_aws):
    _, table, theirs = in_aws
    old, new = here(endpoint(table), theirs), here(second(table)).new()
    link = Resource(
        "aws_vpc_endpoint_route_table_association.old", {"vpc_endpoint_id": theirs, "route_table_id": table}
    )
    for document in (plan(old.doing("delete"), new), plan(link.doing("delete"), new)):
        assert "blocked-call" not in [finding["check"] for finding in audit(document, options=["--live"]).findings]


def test_live_one_that_a_template_may_have_made_is_info_and_its_cure_first_asks_whose_it_is(audit, in_aws):
    _, table, theirs = in_aws
    finding = audit(template(A=gateway(table)), options=["--live"]).only
    assert (finding["check"], finding["severity"]) == ("blocked-call", "info")
    assert f"describe-stack-resources --physical-resource-id {theirs}" in finding["steps"][0]["command"]


def test_live_equal_tags_do_not_prove_that_it_is_the_templates_own(world, audit, in_aws):
    _, table, theirs = in_aws
    world.person().tag(theirs, {"Name": "storage"})
    declared = gateway(table)
    declared["Properties"]["Tags"] = [{"Key": "Name", "Value": "storage"}]
    assert audit(template(A=declared), options=["--live"]).only["severity"] == "info"


def test_live_one_in_aws_does_not_hide_a_clash_within_a_template(audit, in_aws):
    document = template(A=gateway(in_aws[1]), B=gateway(in_aws[1]))
    assert "medium" in [finding["severity"] for finding in audit(document, options=["--live"]).findings]


def test_live_a_gateway_endpoint_that_no_file_has_serves_private_dns(audit, in_aws):
    document = template(Dns=interface(VpcId=in_aws[0]))
    assert audit(document).only["title"].startswith("Private DNS for S3")
    assert audit(document, options=["--live"]).findings == []
