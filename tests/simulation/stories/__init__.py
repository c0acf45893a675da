"""The generator. A story knows its verdicts from what it planted, and imports no check."""

from random import Random

from tests.simulation.agenda import DAY, MINUTE
from tests.simulation.plot import HOME, OTHER_ACCOUNT, OTHER_REGION, Plot
from tests.simulation.stories import gateways, peerings, routes, vpns

WEIGHTS = {
    gateways.takeover: 5,
    gateways.look_alike: 1,
    peerings.peering: 6,
    vpns.new_vpn: 2,
    vpns.replaced_vpn: 1,
    routes.wrong_target: 1,
    routes.fight: 1,
    routes.blackhole: 1,
    routes.replaced_endpoint: 1,
}


def write(seed: int) -> Plot:
    random = Random(f"plot {seed}")
    plot = Plot(random, random.choice([[HOME], [HOME], [HOME, OTHER_ACCOUNT], [HOME, OTHER_REGION]]))
    busy_from = random.choice((5, 5, 5, 54)) * MINUTE  # the later one runs into the first hourly sweep
    for story in random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=random.choice((1, 1, 2, 2, 3))):
        plot.time = -2 * DAY if random.random() < 0.15 else busy_from + random.uniform(0, 5 * MINUTE)
        plot.stories.append(f"{story.__name__}{' (old)' * plot.old}: {story(plot, random.choice(plot.places))}")
    plot.steps.sort(key=lambda step: step.time)
    return plot
