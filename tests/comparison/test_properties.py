"""On random networks and random changes, the comparison equals tracing every pair, and its cure works.

`EXAMPLES=5000 pytest tests/comparison` tries that many new examples of each property, in place of the usual few.
"""

import os
from datetime import UTC, datetime

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.comparison import edits
from tests.comparison.networks import Feature, build
from tests.comparison.oracle import BLOCKED, PRESUMED, SEEN, hosts_of, pairs_of, trace_all, without_open_questions
from vpcmend.model.codec import decode, encode
from vpcmend.network.comparison.bits import has, members, transposed
from vpcmend.network.comparison.causes import NoRecords
from vpcmend.network.comparison.compare import compare
from vpcmend.network.comparison.deviations import Ledger
from vpcmend.network.comparison.flows import Certainty
from vpcmend.network.comparison.judging import Round, judge
from vpcmend.network.comparison.paths import Paths, SavedPaths
from vpcmend.network.comparison.restoring import put_back, still_blocked

MANY = int(os.environ.get("EXAMPLES", "0"))
SEEDS = st.integers(0, 2**32)


def examples(usual):
    return settings(
        max_examples=MANY or usual, derandomize=not MANY, deadline=None, suppress_health_check=[HealthCheck.too_slow]
    )


def some_edits(kinds, least):
    return st.lists(st.tuples(st.sampled_from(kinds), SEEDS), min_size=least, max_size=6)


@st.composite
def networks(draw):
    features = {feature for feature in Feature if draw(st.booleans())}
    return edits.edited(build(features, draw(st.integers(2, 4)), draw(SEEDS)), draw(some_edits(edits.ALL, 0)))


def among(paths, pairs):
    """Returns the pairs of hosts that have one of these paths."""
    site_of = {}
    for host in {host for pair in pairs for host in pair}:
        for index, (span, subnet) in enumerate(paths.sites.all):
            if span.holds(host.address) and host.subnet == (subnet.id if subnet else ""):
                site_of[host] = index
    return {
        (source, destination)
        for source, destination in pairs
        if source in site_of and destination in site_of and has(paths.rows[site_of[source]], site_of[destination])
    }


def check_against_tracing(before, after):
    comparison = compare(before, after)
    pairs = pairs_of([host for host in hosts_of(before) if not host.subnet or host.subnet in after.subnets])
    pairs = without_open_questions(before, without_open_questions(after, pairs))
    was, now = trace_all(before, pairs), trace_all(after, pairs)

    for flows, traced in ((comparison.before, was), (comparison.after, now)):
        for certainty in Certainty:
            working = {pair for pair in pairs if traced[pair].certainty <= certainty}
            assert not among(flows.paths(certainty), pairs) ^ working, certainty
    lost = {pair for pair in pairs if was[pair].certainty <= PRESUMED and now[pair].certainty == BLOCKED}
    opened = {pair for pair in pairs if was[pair].certainty == BLOCKED and now[pair].certainty == SEEN}
    bypassed = {
        pair
        for pair in pairs
        if was[pair].certainty <= PRESUMED
        and now[pair].certainty == SEEN
        and (
            was[pair].requests_inspected > now[pair].requests_inspected
            or was[pair].replies_inspected > now[pair].replies_inspected
        )
    }
    assert not among(comparison.blocked, pairs) ^ lost, "lost"
    assert not among(comparison.opened, pairs) ^ opened, "opened"
    assert not among(comparison.bypassed, pairs) ^ bypassed, "bypassed"
    for changed in (comparison.lost, comparison.opened, comparison.bypassed):
        subnets = (comparison.sites.all[site].subnet for site in members(changed.ends))
        assert {subnet.id for subnet in subnets if subnet} <= before.subnets.keys() & after.subnets.keys()


def check_cure(before, after):
    judgement = judge(before, after, Ledger(), Round(now=datetime(2026, 3, 2, tzinfo=UTC), records=NoRecords()))
    comparison = judgement.comparison
    unreported = comparison.lost & comparison.before.paths()
    for standing in judgement.standings:
        if standing.deviation.reason.is_loss:
            cured = put_back(after, standing.deviation.differences)
            traced = trace_all(cured, without_open_questions(cured, among(standing.paths, pairs_of(hosts_of(after)))))
            assert not [pair for pair, verdict in traced.items() if verdict.certainty > PRESUMED], "traced"
            assert not still_blocked(cured, standing.paths.saved()), "compared"
            unreported -= standing.paths
    assert not unreported, "unreported"


@examples(100)
@given(networks(), some_edits(edits.ALL, 2))
def test_the_comparison_equals_tracing_every_pair(network, changes):
    check_against_tracing(network.state(), edits.edited(network, changes).state())


@examples(150)
@given(networks(), some_edits(edits.CURABLE, 2))
def test_every_lost_path_is_reported_with_a_cure_that_restores_it(network, changes):
    check_cure(network.state(), edits.edited(network, changes).state())


@examples(40)
@given(networks(), some_edits(edits.ALL, 2))
def test_saved_paths_are_the_same_addresses_when_the_sites_have_changed(network, changes):
    before, after = network.state(), edits.edited(network, changes).state()
    paths = compare(before, before).after.paths(Certainty.POSSIBLE)
    saved = decode(SavedPaths, encode(paths.saved()))
    restored = Paths.restored(compare(after, after, saved.ranges).sites, saved)

    pairs = pairs_of([host for host in hosts_of(after) if not host.subnet or host.subnet in before.subnets])
    assert among(restored, pairs) == among(paths, pairs)
    assert Paths.restored(paths.sites, saved).rows == paths.rows
    for subnet in after.subnets.keys() - before.subnets.keys():
        assert not restored.ends & restored.sites.of_subnet[subnet]


@st.composite
def matrices(draw):
    size = draw(st.integers(0, 70))
    return draw(st.lists(st.integers(0, 2**size - 1), min_size=size, max_size=size))


@examples(50)
@given(matrices())
def test_transposing_swaps_rows_and_columns(rows):
    cells = {(row, column) for row, bits in enumerate(rows) for column in members(bits)}
    columns = transposed(rows)
    assert len(columns) == len(rows)
    assert {(row, column) for column, bits in enumerate(columns) for row in members(bits)} == cells
