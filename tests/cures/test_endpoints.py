"""The advice about endpoints, carried out with the AWS CLI."""

import pytest

from tests.cures.desk import cures
from tests.helpers import one

SSM = "com.amazonaws.us-east-1.ssm"
S3 = "com.amazonaws.us-east-1.s3"


def edited_call(box, cure, check, vpc, service=SSM):
    """The script's call, with the options that the steps give."""
    steps = [step for step in one(box, check).steps if step.option == cure.option and step.edit]
    call = f"aws ec2 create-vpc-endpoint --region us-east-1 --vpc-id {vpc} --service-name {service}"
    return " ".join([call, *(step.code for step in steps)])


def endpoints(person):
    return [(e["VpcEndpointType"], e["PrivateDnsEnabled"]) for e in person.ec2.describe_vpc_endpoints()["VpcEndpoints"]]


@cures("endpoint-type: no type was given")
def test_a_type_that_was_left_out(box, cure):
    person = box.person("app", "cli")
    person.subnet(vpc := person.vpc())
    person.refused("create_vpc_endpoint", VpcId=vpc, ServiceName=SSM)
    call = edited_call(box, cure, "endpoint-type", vpc)
    cure.follow(by_hand={"Repeat the original call": lambda: cure.desk.run(call)})
    assert [kind for kind, _ in endpoints(person)] == ["Interface"]


@cures("blocked-call: can't have its private DNS name", options=2)
def test_a_private_dns_name_that_is_taken(box, cure):
    person = box.person("app", "cli")
    request = {"VpcEndpointType": "Interface", "PrivateDnsEnabled": True}
    holder = box.person("platform").endpoint(vpc := person.vpc(), "ssm", **request)
    person.refused("create_vpc_endpoint", VpcId=vpc, ServiceName=SSM, **request)
    box.skip(minutes=10)
    assert one(box, "blocked-call").evidence["in_the_way"] == [holder]
    call = f"{edited_call(box, cure, 'blocked-call', vpc)} --vpc-endpoint-type Interface"
    cure.follow(by_hand={"Repeat the original call": lambda: cure.desk.run(call)})
    assert sorted(endpoints(person)) == [("Interface", False)] * (cure.option == 2) + [("Interface", True)]


@cures("blocked-call: can't have its route", options=2)
@pytest.mark.parametrize("tables_asked_for", [1, 2])
def test_a_route_table_that_another_endpoint_has(box, cure, tables_asked_for):
    person = box.person("app", "cli")
    vpc = person.vpc()
    taken, *free = tables = [person.route_table(vpc) for _ in range(tables_asked_for)]
    holder = box.person("platform").endpoint(vpc, RouteTableIds=[taken])
    box.run(seconds=2)
    person.refused("create_vpc_endpoint", VpcId=vpc, ServiceName=S3, RouteTableIds=tables)
    box.skip(minutes=10)
    assert one(box, "blocked-call").evidence["in_the_way"] == [holder]
    call = edited_call(box, cure, "blocked-call", vpc, S3)
    if cure.option == 2:
        call += f" --route-table-ids {' '.join(tables)}"
    cure.follow(by_hand={"Repeat the original call": lambda: cure.desk.run(call)})
    described = person.ec2.describe_vpc_endpoints()["VpcEndpoints"]
    ours = [table for e in described if e["VpcEndpointId"] != holder for table in e["RouteTableIds"]]
    assert ours == (free if cure.option == 1 else tables)


@cures("blocked-call: needs a Gateway endpoint", options=2)
def test_private_dns_for_s3_with_no_gateway_endpoint(box, cure):
    person = box.person("app", "cli")
    vpc = person.vpc()
    person.refused(
        "create_vpc_endpoint", VpcId=vpc, ServiceName=S3, VpcEndpointType="Interface", PrivateDnsEnabled=True
    )
    box.skip(minutes=10)
    call = f"{edited_call(box, cure, 'blocked-call', vpc, S3)} --vpc-endpoint-type Interface --private-dns-enabled"
    cure.follow(by_hand={"Repeat the original call": lambda: cure.desk.run(call)})
    assert sorted(endpoints(person)) == [("Gateway", False)] * (cure.option == 2) + [("Interface", True)]
