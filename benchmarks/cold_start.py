"""From process start to the first event handled, beside Cloud Custodian: `python -m benchmarks.cold_start`."""

import time
from collections import defaultdict

from benchmarks.support.contest import CASES, contest
from benchmarks.support.figures import compare, heading

PAIRS = 11
MEASURES = (("time", "ms", 0.6), ("CPU", "ms", None), ("peak memory", "MiB", 0.75))


def main() -> None:
    with contest() as arena:
        for case, faulty in CASES.items():
            heading(f"Cold start against Custodian's, for an event that {case}")
            runs: dict[tuple[str, str], list[float]] = defaultdict(list)
            for number in range(PAIRS):
                for contestant in arena.in_turn(number):
                    with arena.events(contestant, 1, faulty) as events:
                        start = time.perf_counter()
                        with contestant.started() as process:
                            usage = process.handle(events)
                            runs[contestant.name, "time"].append(1000 * (time.perf_counter() - start))
                    runs[contestant.name, "CPU"].append(1000 * usage.all_cpu)
                    runs[contestant.name, "peak memory"].append(usage.peak)
            for what, unit, most in MEASURES:
                compare(what, unit, runs[arena.vpcmend.name, what], runs[arena.custodian.name, what], most, digits=0)
            arena.print_calls()


if __name__ == "__main__":
    main()
