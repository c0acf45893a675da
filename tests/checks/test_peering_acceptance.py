"""peering-acceptance, from the request to the message."""

from tests.helpers import OTHER, fixes, found, one, own_calls, request, state, told, vpcs_of

CHECK = "peering-acceptance"


def test_pending_then_urgent_then_expired_then_over(box):
    peering = request(box.person(), box.person(account=OTHER, region="eu-west-1"))
    box.skip(minutes=59)
    assert found(box, CHECK) == []
    box.skip(minutes=1)
    finding = one(box, CHECK)
    assert finding.severity == "low"
    assert f"account {OTHER} in eu-west-1" in finding.advice
    assert f"accept-vpc-peering-connection --vpc-peering-connection-id {peering} --region eu-west-1" in finding.advice
    box.skip(days=6)
    assert state(box, CHECK) == ("medium", "open")
    box.skip(days=1)
    assert state(box, CHECK, state="expired") == ("medium", "open")
    assert len(told(box, CHECK)) == 2
    box.skip(days=5)
    box.skip(hours=1)
    assert one(box, CHECK).status == "open"
    box.skip(days=2)
    assert told(box, CHECK) == [("open", "low"), ("open", "medium"), ("resolved", "medium")]
    assert one(box, CHECK).evidence["still_broken"]
    assert fixes(box) == []


def test_pending_resolves_when_it_is_active(box):
    accepter = box.person(account=OTHER)
    peering = request(box.person(), accepter)
    box.skip(hours=2)
    accepter.accept(peering)
    box.run(minutes=5)
    assert told(box, CHECK) == [("open", "low"), ("resolved", "low")]


def test_rejected_until_a_new_peering_joins_the_same_vpcs(box):
    person = box.person()
    peering = request(person)
    person.ec2.reject_vpc_peering_connection(VpcPeeringConnectionId=peering)
    assert state(box, CHECK, state="rejected") == ("medium", "open")
    box.skip(minutes=10)
    again = person.request_peering(*reversed(vpcs_of(person, peering)))
    box.skip(minutes=10)
    person.ec2.delete_vpc_peering_connection(VpcPeeringConnectionId=again)
    box.skip(hours=1)
    assert told(box, CHECK) == [("open", "medium"), ("resolved", "medium")]
    assert "still_broken" not in one(box, CHECK).evidence


def test_failed_names_the_overlap_and_outlives_the_listing(box):
    person = box.person()
    person.request_peering(person.vpc("10.1.0.0/16"), person.vpc("10.1.128.0/17"))
    box.run(seconds=10)
    finding = one(box, CHECK, state="failed")
    assert finding.evidence["overlaps"] == ["10.1.0.0/16 with 10.1.128.0/17"]
    assert "AWS says" in finding.detail
    for _ in range(3):
        box.skip(hours=2)
    assert state(box, CHECK) == ("medium", "open")


def test_a_strangers_request_is_to_be_verified_and_not_accepted(box):
    request(box.person(account=OTHER), box.person())
    box.skip(hours=1)
    box.skip(minutes=5)
    advice = one(box, CHECK).advice
    assert "Verify the requester" in advice
    assert "accept-vpc-peering-connection" not in advice
    assert own_calls(box, "AcceptVpcPeeringConnection") == []
