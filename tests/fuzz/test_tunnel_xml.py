"""Damaged configuration XML gives tunnels or one clear line, and never a key."""

import re
from ipaddress import ip_address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.simulation.records import KEY
from tests.simulation.replies import tunnel_xml
from vpcmend.model.errors import VpcmendError
from vpcmend.model.resources import TunnelOption, Vpn
from vpcmend.model.tunnels import read_tunnels, tunnel_map

OPTIONS = (TunnelOption("169.254.1.0/30", outside="52.0.0.1"), TunnelOption("169.254.2.0/30", outside="34.0.0.1"))
XML = tunnel_xml([{"OutsideIpAddress": o.outside, "TunnelInsideCidr": o.inside, "PreSharedKey": KEY} for o in OPTIONS])
XML = XML.replace(
    "</vpn_gateway>",
    "<tunnel_inside_ipv6_address><ip_address>fd00::1</ip_address></tunnel_inside_ipv6_address></vpn_gateway>",
)
TOKENS = [token for token in re.split(r"(<[^>]*>)", XML) if token]
ODDITIES = [
    "&key;", "&#0;", "\ud800", "<![CDATA[", "<!--", '<!DOCTYPE a [<!ENTITY key "x">]>', "fd00::1", "fe80::1%eth0",
    '<?xml version="1.0" encoding="no-such"?>', '<?xml version="1.0" encoding="utf-32"?>', "255.255.255.255", KEY,
]  # fmt: skip


@st.composite
def damaged_xml(draw):
    tokens = list(TOKENS)
    texts = [position for position, token in enumerate(tokens) if not token.startswith("<")]
    for _ in range(draw(st.integers(1, 3))):
        # Damage to a text leaves the document well formed, and so reaches further.
        position = draw(st.sampled_from(texts) | st.integers(0, len(tokens) - 1))
        tokens[position] = draw(st.sampled_from(ODDITIES) | st.sampled_from(TOKENS) | st.text(max_size=6))
    return "".join(tokens)


@settings(max_examples=800, deadline=None, derandomize=True)
@given(xml=damaged_xml() | st.text(max_size=40))
def test_damaged_xml_gives_a_map_or_one_clear_line(xml):
    try:
        tunnels = read_tunnels(xml)
    except VpcmendError as error:
        assert str(error).isprintable() and KEY not in str(error)
        return
    assert KEY not in repr(tunnels)
    assert all(ip_address(address) for tunnel in tunnels for address in vars(tunnel).values() if address)
    if mapped := tunnel_map(Vpn(id="vpn-01", options=OPTIONS, xml=tunnels), OPTIONS):
        assert [row.requested_position for row in mapped.rows] == [1, 2]


def test_an_address_of_the_wrong_family_is_refused():
    with pytest.raises(VpcmendError, match="no IP address at vpn_gateway/tunnel_inside_ipv6_address"):
        read_tunnels(XML.replace("fd00::1", "169.254.1.1"))


def test_entities_are_never_expanded():
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    with pytest.raises(VpcmendError, match="document type"):
        read_tunnels(f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><a>&e11;</a>')


def test_deep_nesting_is_no_tunnel():
    assert read_tunnels("<a>" * 20_000 + "</a>" * 20_000) == ()
