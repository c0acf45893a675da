"""A damaged configuration gives one that the engine can use, or one clear line."""

import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.records.damage import damaged
from vpcmend.blueprint.watch import Watch
from vpcmend.config import ConfigError, known_keys, load_config, parse_config

TOML = """
trusted_accounts = ["333333333333"]
quiet_period = "7d"

[notify]
emails = ["network@example.com"]
min_severity = "low"
security_hub = true
slack = { workspace_id = "T01", channel_id = "C01" }

[fixes]
per_hour = 10

[scope]
accounts = ["222222222222"]
regions = ["eu-west-1"]

[checks.peering-dns]
mode = "fix"
automatic_for = "24h"
modes = { 222222222222 = "notify" }

[checks.change-fight]
times = 3
failover_actors = ["failover-*"]

[[mute]]
reason = "a lab"
checks = ["route-target"]
"""
SCALARS = st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.dates() | st.times() | st.datetimes()
VALUES = st.recursive(SCALARS, lambda v: st.lists(v, max_size=2) | st.dictionaries(st.text(max_size=4), v, max_size=2))
fuzz = settings(max_examples=300, deadline=None, derandomize=True)


def usable_or_refused(read, source):
    try:
        config = read(source)
    except ConfigError as error:
        return str(error).isprintable()
    # The bundle carries the source as JSON, and the handlers read that.
    return Watch.of(config) and parse_config(json.loads(json.dumps(config.source))) == config


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("configuration")


def test_the_undamaged_sample_is_valid():
    assert parse_config(tomllib.loads(TOML)).fixes.per_hour == 10


@fuzz
@given(text=damaged([tomllib.loads(TOML)]))
def test_damaged_structure(folder, text):
    (path := folder / "vpcmend.json").write_bytes(text)
    assert usable_or_refused(load_config, path)


@fuzz
@given(start=st.integers(0, len(TOML)), cut=st.sampled_from([0, 1, 9, len(TOML)]), junk=st.binary(max_size=4))
def test_damaged_bytes(folder, start, cut, junk):
    (path := folder / "vpcmend.toml").write_bytes(TOML.encode()[:start] + junk + TOML.encode()[start + cut :])
    assert usable_or_refused(load_config, path)


@fuzz
@given(key=st.sampled_from(sorted(known_keys())), value=VALUES)
def test_any_toml_value_under_any_key(key, value):
    for name in reversed(key.split(".")):
        value = {name: [value] if name == "mute" else value}
    assert usable_or_refused(parse_config, value)


@pytest.mark.parametrize("text", ["a = " + "[" * 5000, "fixes.per_hour = " + "9" * 5000, "k" * 5000 + " = 1"], ids=len)
def test_outsized_text_is_refused(folder, text):
    (path := folder / "outsized.toml").write_text(text)
    with pytest.raises(ConfigError):
        load_config(path)
