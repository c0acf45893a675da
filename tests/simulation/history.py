"""One seed: its plot, played without faults and then with them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.simulation import stories
from tests.simulation.invariants import INVARIANTS, overridden
from tests.simulation.run import Run


@dataclass
class Outcome:
    seed: int
    breaches: list[str] = field(default_factory=list)  # each starts with its invariant's number
    figures: Counter[str] = field(default_factory=Counter)  # of the run with faults


def simulate(seed: int, trace: Callable[[str], None] | None = None) -> Outcome:
    plot, outcome = stories.write(seed), Outcome(seed)
    for faulty, label in ((False, "without faults"), (True, "with faults")):
        if trace:
            trace("\n".join([f"--- {label}", *plot.stories]))
        run = Run(plot, seed, faulty=faulty, trace=trace).play()
        for number, invariant in enumerate(INVARIANTS, 1):
            outcome.breaches += [f"{number}, {label}: {breach}" for breach in invariant(run)]
    outcome.figures = run.faults.seen + Counter(
        {
            "switches between workers": run.agenda.switches,
            "records": len(run.network.in_history_from),
            "planted verdicts": len(plot.verdicts),
            "verdicts left open to chance": len(plot.unsure),
            "choices by people": len(plot.choices),
            "fixes": len(run.made),
            "fixes over a choice not yet knowable": sum(bool(overridden(run, made)) for made in run.made),
            "messages published": len(run.deliveries),
            "messages repeated": len(run.deliveries) - len({(d.channel, d.about, d.version) for d in run.deliveries}),
            "dead letters": len(run.live.dead_letters + run.bulk.dead_letters),
        }
    )
    return outcome
