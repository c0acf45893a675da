"""A warm handler's CPU time for each event, beside Cloud Custodian: `python -m benchmarks.warm`."""

from contextlib import ExitStack

from benchmarks.support.contest import CASES, contest
from benchmarks.support.figures import compare, heading
from vpcmend.blueprint.parts import LIVE_BATCH

PAIRS = 7
MOST = {False: 0.5, True: 0.6}  # by whether the event is acted on


def main() -> None:
    # Only the handlers' CPU counts here, and they make the same calls over HTTP to either table. But moto copies all
    # of its own for each transaction, which takes so long that a batch's reads would go out of date and be repeated.
    with contest(in_memory=True) as arena, ExitStack() as stack:
        processes = {each.name: stack.enter_context(each.started()) for each in arena.in_turn(0)}
        for case, faulty in CASES.items():
            heading(f"Warm, in batches of {LIVE_BATCH}, against Custodian, for an event that {case}")
            runs: dict[str, list[float]] = {name: [] for name in processes}
            for number in range(PAIRS + 1):
                for contestant in arena.in_turn(number):
                    with arena.events(contestant, LIVE_BATCH, faulty) as events:
                        usage = processes[contestant.name].handle(events)
                    if number:  # the first batch warms it up
                        runs[contestant.name].append(1000 * usage.cpu / LIVE_BATCH)
            compare("CPU an event", "ms", runs[arena.vpcmend.name], runs[arena.custodian.name], MOST[faulty])
            arena.print_calls()


if __name__ == "__main__":
    main()
