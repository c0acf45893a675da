import json

import pytest

from tests.audit.files import gateway, plan, state
from tests.audit.running import run
from tests.audit.templates import CONDITIONS, ec2, ref, route, router, template

HUB = {
    "Hub": ec2("TransitGateway"),
    "Vpc": ec2("VPC", CidrBlock="10.0.0.0/16"),
    "Table": ec2("RouteTable", VpcId=ref("Vpc")),
    "Link": ec2("TransitGatewayAttachment", VpcId=ref("Vpc"), TransitGatewayId=ref("Hub")),
}
TO_HUB = {"RouteTableId": ref("Table"), "TransitGatewayId": ref("Hub")}
ENDS = {"CustomerGatewayId": "cgw-01", "VpnGatewayId": "vgw-01"}
YAML = b"""\
# The way out.
Resources:
  Hub:
    Type: AWS::EC2::TransitGateway
  ToHub:
    Type: AWS::EC2::Route
    Properties:
      RouteTableId: !ImportValue private-table
      DestinationCidrBlock: !Sub "10.9.0.0/16"
      GatewayId: !Ref Hub
"""


def found(result):
    return [(f["check"], f["severity"], f["evidence"]["address"]) for f in result.findings]


def inside(*ranges):
    return [{"TunnelInsideCidr": cidr} for cidr in ranges]


def test_yaml_with_short_tags_names_the_line(save):
    finding = run(save("network.yaml", YAML)).only
    assert (finding["check"], finding["evidence"]["source"], finding["evidence"]["line"]) == (
        "route-target",
        "network.yaml",
        5,
    )
    assert "ToHub in network.yaml:5" in finding["detail"] and "GatewayId -> TransitGatewayId" in finding["advice"]


def test_json_names_the_line_and_sarif_points_at_it(save):
    text = json.dumps(template(Vpc=ec2("VPC"), Out=route(GatewayId="tgw-01")), indent=2)
    [result] = json.loads(run(save("t.json", text.encode()), format="sarif").out)["runs"][0]["results"]
    location = result["locations"][0]["physicalLocation"]
    assert location["artifactLocation"]["uri"] == "t.json"
    assert text.splitlines()[location["region"]["startLine"] - 1].strip() == '"Out": {'


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_yaml_as_windows_saves_it(save, encoding):
    saved = YAML.decode().replace("\n", "\r\n").encode(encoding)
    assert run(save("a.yaml", saved)).only["evidence"]["line"] == 5


@pytest.mark.parametrize(
    "target",
    [
        "tgw-01",
        ref("Hub"),
        {"Fn::GetAtt": ["Hub", "Id"]},
        {"Fn::GetAtt": "Hub.Id"},
        {"Fn::Sub": "${Hub}"},
        {"Fn::FindInMap": ["Hubs", "eu", "Id"]},
        {"Fn::Join": ["-", ["tgw", "01"]]},
        {"Fn::Select": [1, ["igw-01", "tgw-01"]]},
        {"Fn::If": ["IsProd", ref("Hub"), ref("AWS::NoValue")]},
        {"Fn::If": ["IsProd", "igw-01", "tgw-01"]},
    ],
    ids=json.dumps,
)
def test_a_wrong_target_however_it_is_written(audit, target):
    sections = CONDITIONS | {"Mappings": {"Hubs": {"eu": {"Id": "tgw-01"}}}}
    result = audit(template(sections, Hub=HUB["Hub"], Out=route(GatewayId=target)))
    assert found(result) == [("route-target", "medium", "Out")]


@pytest.mark.parametrize("asn", ["65000", 65000.0, {"Fn::FindInMap": ["Sites", "hq", "Asn"]}], ids=json.dumps)
def test_a_whole_number_is_the_same_however_it_is_written(audit, asn):
    sections = {"Mappings": {"Sites": {"hq": {"Asn": 65000.0}}}}
    result = audit(template(sections, A=router(BgpAsn=65000), B=router(BgpAsn=asn)))
    assert found(result) == [("ownership-takeover", "high", "B")]


def test_a_wrong_target_through_another_stacks_export(audit):
    exporter = template({"Outputs": {"Hub": {"Value": ref("Hub"), "Export": {"Name": "hub"}}}}, Hub=HUB["Hub"])
    importer = template(Out=route(GatewayId={"Fn::ImportValue": "hub"}))
    assert found(audit(exporter, importer)) == [("route-target", "medium", "Out")]
    assert audit(importer).findings == []


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ({"A": router(), "B": router()}, ("ownership-takeover", "high", "B")),
        ({"A": router("IsProd"), "B": router()}, ("ownership-takeover", "high", "B")),
        ({name: router(IpAddress=ref("Site")) for name in "AB"}, ("ownership-takeover", "high", "B")),
        ({"A": router("IsProd"), "B": router("IsParis")}, ("ownership-takeover", "info", "B")),
        ({name: ec2("VPNConnection", **ENDS) for name in "AB"}, ("ownership-takeover", "high", "B")),
        (
            {name: ec2("VPCPeeringConnection", VpcId="vpc-01", PeerVpcId="vpc-02") for name in "AB"},
            ("ownership-takeover", "high", "B"),
        ),
        ({"A": route(GatewayId="igw-01"), "B": route(NatGatewayId="nat-01")}, ("ownership-takeover", "medium", "B")),
        (
            {
                name: ec2("SubnetRouteTableAssociation", SubnetId="subnet-01", RouteTableId=f"rtb-0{name}")
                for name in "ab"
            },
            ("ownership-takeover", "medium", "b"),
        ),
        (
            HUB
            | {
                name: ec2("Subnet", VpcId=ref("Vpc"), CidrBlock=f"10.0.0.0/{n}")
                for name, n in zip("AB", (20, 24), strict=True)
            },
            ("blocked-call", "medium", "B"),
        ),
        (
            HUB
            | {
                "Far": ec2("VPC", CidrBlock="10.0.128.0/17"),
                "P": ec2("VPCPeeringConnection", VpcId=ref("Vpc"), PeerVpcId=ref("Far")),
            },
            ("peering-acceptance", "medium", "P"),
        ),
        (
            {"E": ec2("VPCEndpoint", VpcId="vpc-01", ServiceName={"Fn::Sub": "com.amazonaws.${AWS::Region}.ssm"})},
            ("endpoint-type", "low", "E"),
        ),
        (
            HUB
            | {
                "A": ec2(
                    "TransitGatewayRouteTableAssociation",
                    TransitGatewayAttachmentId=ref("Link"),
                    TransitGatewayRouteTableId="tgw-rtb-02",
                )
            },
            ("transit-association", "medium", "A"),
        ),
        (
            {"V": ec2("VPNConnection", **ENDS, VpnTunnelOptionsSpecifications=inside(*["169.254.10.0/30"] * 2))},
            ("vpn-inside-cidr", "medium", "V"),
        ),
        (HUB | {"Out": route(**TO_HUB)}, ("route-target", "medium", "Out")),
    ],
    ids=[
        "twin gateways",
        "one under a condition",
        "one parameter for both",
        "independent conditions",
        "twin VPNs",
        "twin peerings",
        "one destination twice",
        "one subnet twice",
        "subnets overlap",
        "peers overlap",
        "no type",
        "default table",
        "one inside range twice",
        "doesn't wait",
    ],
)
def test_what_a_template_shows(audit, resources, expected):
    assert found(audit(template(CONDITIONS, **resources))) == [expected]


@pytest.mark.parametrize(
    "resources",
    [
        {"A": router("IsProd"), "B": router("IsNotProd")},
        {"A": router("IsProd"), "B": router("IsTest")},
        {"A": router(IpAddress=ref("Site")), "B": router()},
        {"A": router(IpAddress=ref("Site")), "B": router(IpAddress=ref("Stage"))},
        {"A": router(), "B": router(DeviceName="second")},
        {"A": router(), "B": router(IpAddress="{{resolve:ssm:router}}")},
        {"Out": route(GatewayId=ref("Stage"))},
        {"Out": route(condition="IsProd", GatewayId={"Fn::If": ["IsNotProd", "tgw-01", "igw-01"]})},
        HUB | {"Out": route(depends_on="Link", **TO_HUB)},
        HUB | {"Wait": ec2("EIP", depends_on=["Link"]), "Out": route(depends_on="Wait", **TO_HUB)},
        {"Out": route(TransitGatewayId="tgw-01")},
        {"E": ec2("VPCEndpoint", VpcId="vpc-01", ServiceName={"Fn::Sub": "com.amazonaws.${AWS::Region}.s3"})},
        {"E": ec2("VPCEndpoint", VpcId="vpc-01", ServiceName={"Fn::Sub": "com.amazonaws.${AWS::Region}.${Site}"})},
        {"A": ec2("VPNConnection", **ENDS), "B": ec2("VPNConnection", **ENDS, StaticRoutesOnly=True)},
    ],
    ids=[
        "opposite conditions",
        "one parameter's two values",
        "a parameter",
        "two parameters",
        "a device name",
        "a dynamic reference",
        "a parameter as target",
        "a branch that can't be taken",
        "waits",
        "waits through another",
        "attached elsewhere",
        "a gateway service",
        "a service from a parameter",
        "other options",
    ],
)
def test_what_proves_nothing(audit, resources):
    assert audit(template(CONDITIONS, **resources)).findings == []


def block(number, whole):
    return {"Fn::Select": [number, {"Fn::Cidr": [whole, 4, "8"]}]}


def subnets(*ranges):
    made = {f"S{n}": ec2("Subnet", VpcId=ref("Vpc"), CidrBlock=cidr) for n, cidr in enumerate(ranges)}
    return template(CONDITIONS, Vpc=HUB["Vpc"], **made)


@pytest.mark.parametrize(
    ("ranges", "free"),
    [
        ([block(0, {"Fn::GetAtt": ["Vpc", "CidrBlock"]}), block(0, {"Fn::GetAtt": "Vpc.CidrBlock"})], "10.0.1.0/24"),
        ([block(1, "10.0.0.0/16"), "10.0.1.0/24", block(0, "10.0.0.0/16")], "10.0.2.0/24"),
        ([block(0, ref("Site"))] * 2, None),
        (["10.0.1.0/24", "10.0.1.0/24", ref("Site")], None),
    ],
    ids=["the VPC's range", "a literal", "one unknown range twice", "beside an unknown range"],
)
def test_computed_ranges_overlap_and_only_a_range_known_to_be_free_is_advised(audit, ranges, free):
    finding = audit(subnets(*ranges)).only
    advised = [json.loads(step["edit"]["value"]) for step in finding["steps"] if step["edit"]]
    assert (finding["check"], advised) == ("blocked-call", [free] * bool(free))


def test_other_blocks_of_one_range_dont_overlap(audit):
    wholes = ref("Site"), "10.0.0.0/16", "no range"
    assert audit(subnets(*(block(n, whole) for whole in wholes for n in (0, 1, 9)))).findings == []


def test_a_resource_with_no_properties_has_the_defaults(audit):
    link = {"TransitGatewayAttachmentId": ref("Link"), "TransitGatewayRouteTableId": "tgw-rtb-02"}
    bare = HUB | {"Hub": {"Type": "AWS::EC2::TransitGateway"}, "A": ec2("TransitGatewayRouteTableAssociation", **link)}
    assert found(audit(template(**bare))) == [("transit-association", "medium", "A")]


@pytest.mark.parametrize("name", ["a.yaml", "a.YML", "a.template", "a.txt"])
def test_a_folders_templates_are_found(save, name):
    save(name, YAML)
    assert run(".").only["check"] == "route-target"


def test_a_parameters_default_proves_nothing(audit):
    sections = {"Parameters": {"Target": {"Type": "String", "Default": "tgw-01"}}}
    assert audit(template(sections, Out=route(GatewayId=ref("Target")))).findings == []


def test_one_parameter_name_in_two_stacks_is_two_values(audit):
    assert audit(*[template(CONDITIONS, A=router(IpAddress=ref("Site")))] * 2).findings == []


@pytest.mark.parametrize(
    ("other", "severity"),
    [(template(Theirs=router()), "info"), (state(gateway()), "high"), (plan(gateway().new()), "info")],
)
def test_twins_across_stacks_and_tools(audit, other, severity):
    finding = audit(template(Ours=router()), other).only
    assert (finding["check"], finding["severity"]) == ("ownership-takeover", severity)
    assert ("Neither file shows its account" in finding["detail"]) == (severity == "info")
    assert {owner["file"] for owner in finding["evidence"]["owners"]} == {"a.json", "b.json"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (YAML + b"    - [planted_psk_5c1e\n", "at line 11"),
        (b"Resources:\n  A: AWS::EC2::VPC\n", "its resource A has a value of the wrong type"),
        (YAML + b"---\n", "more than one YAML document"),
        (b"Resources: &a\n  A: {Type: 'AWS::EC2::VPC', Properties: *a}\n", "a.json: "),
        (json.dumps(template(A=router())).encode()[:-5], "cut short"),
    ],
    ids=["not YAML", "no object", "two documents", "an alias of itself", "cut short"],
)
def test_a_broken_template_is_named_with_the_cause(audit, content, cause):
    result = audit(content)
    assert result.status == 2 and cause in result.errors


@pytest.mark.parametrize(
    "properties",
    [
        {"GatewayId": ref("hub")},
        {"GatewayId": {"Fn::GetAtt": "hub.Id"}},
        {"GatewayId": {"Fn::GetAtt": ["hub", "Id"]}},
        {"GatewayId": {"Fn::Sub": "${hub}"}},
        {"GatewayId": {"Fn::Sub": ["${Target}", {"Target": ref("hub")}]}},
        {"GatewayId": "igw-01", "depends_on": "hub"},
    ],
)
def test_a_misspelt_name_is_said_not_to_be_judged(audit, properties):
    result = audit(template(**HUB, Out=route(**properties)))
    assert result.errors.count("is not declared") == 1 and 'a.json: Out refers to "hub"' in result.errors


@pytest.mark.parametrize(
    "conditions",
    [{}, {"Wanted": {"Fn::Not": [{"Condition": "Misspelt"}]}}, {"Wanted": {"Fn::Equals": ["one"]}}],
    ids=["undeclared", "made of an undeclared one", "malformed"],
)
def test_a_resource_with_a_broken_condition_is_still_judged(audit, conditions):
    wrong = route(GatewayId="tgw-01") | {"Condition": "Wanted"}
    result = audit({"Conditions": conditions, "Resources": {"Out": wrong}})
    assert result.only["check"] == "route-target" and 'a.json: the condition "Wanted" of Out' in result.errors


def test_parameters_and_variables_are_declared(audit):
    name = {"Fn::Sub": ["${AWS::StackName}-${Site}-${Vpc.CidrBlock}-${!Literal}-${Own}", {"Own": ref("Stage")}]}
    result = audit(template(CONDITIONS, **HUB, A=router(DeviceName=name)))
    assert "Read 1 template" in result.errors and "is not declared" not in result.errors
