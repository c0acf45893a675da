"""The steps that close an opened path. Each cure is first tried on the model, to see what else it would cut."""

from collections.abc import Iterator, Sequence
from itertools import islice

from vpcmend.advice.differences import put_back_steps
from vpcmend.advice.routing import KEEP_IT
from vpcmend.checks.shared.paths import Description
from vpcmend.model.advice import Step
from vpcmend.model.intent import Forbidden
from vpcmend.model.settings import Setting
from vpcmend.model.subject import prefix_of
from vpcmend.network.comparison.compare import Comparison, compare
from vpcmend.network.comparison.deviations import Reason
from vpcmend.network.comparison.differences import Difference
from vpcmend.network.comparison.flows import Certainty
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.comparison.ports import trip_between
from vpcmend.network.comparison.restoring import put_back
from vpcmend.network.topology import INTERNET

MAX_TRIALS = 3  # Each one compares the whole network.
ALSO_CUTS = Step("On vpcmend's model of the network, those steps also cut other paths. Do only those that are needed.")


def tried_cure(about: Description) -> list[Step]:
    """Returns the steps that put every difference back or, if none is known, that take one hop out of the path."""
    if steps := about.put_back():
        own, undone = _trial(about, about.differences)
        cut = undone.lost
        cuts_other_networks = cut - cut.among(own.sites.whole_networks(own.ends))
        return [*steps, ALSO_CUTS if cuts_other_networks else KEEP_IT]

    rule = about.rule
    if about.deviation.reason is Reason.BYPASSED or (isinstance(rule, Forbidden) and rule.unless_through):
        return [about.see_the_hops(), Step("Point the first hop that avoids the firewall at it, in both directions.")]

    # An entry that was there all along may serve others, even within these networks.
    for removal in islice(_possible_removals(about), MAX_TRIALS):
        own, undone = _trial(about, [removal])
        cut = undone.before.paths(Certainty.POSSIBLE) - undone.after.paths(Certainty.POSSIBLE)
        if not own - cut and not cut - own - own.reversed():
            why = Step("On vpcmend's model of the network, this stops connections both ways, and cuts no other path.")
            if about.ids_of(about.sample[0].network) == [INTERNET]:
                why = Step(f"{why.text} Those subnets lose their way out too, unless they get a NAT gateway instead.")
            return [why, *put_back_steps(about.state, [removal]), KEEP_IT]
    own_table = Step(
        "vpcmend found no single route whose removal closes it and nothing else. Give the subnets at one end a route "
        "table of their own, with no route to the other end. On a transit gateway, a blackhole route does that."
    )
    return [about.see_the_hops(), own_table]


def _possible_removals(about: Description) -> Iterator[Difference]:
    """Yields each route and propagation on one of the paths, out and then back, as if it had just been added."""
    net = about.state.net
    trip = trip_between(net, *about.sample)
    for entry in (entry for trace in (trip.forward, trip.reverse) if trace for entry in trace.routing_entries):
        value = net.value(entry)
        is_in_a_table = prefix_of(entry.holder) in ("rtb", "tgw-rtb")
        if is_in_a_table and entry.kind in (Setting.ROUTE, Setting.PROPAGATION) and value not in (None, "local"):
            yield Difference(entry, was=None, now=value)


def _trial(about: Description, differences: Sequence[Difference]) -> tuple[Paths, Comparison]:
    """Returns the finding's own paths, and what undoing the differences would change."""
    saved = about.paths.saved()
    undone = compare(about.state, put_back(about.state, differences), saved.ranges)
    return Paths.restored(undone.sites, saved), undone
