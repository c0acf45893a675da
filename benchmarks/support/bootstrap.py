"""Lambda's part, for either contestant: import a handler, then invoke it for each line of standard input.

It imports next to nothing, since whatever it loads counts towards both cold starts.
"""

import json
import os
import sys
import time


class Context:
    aws_request_id = "benchmark"

    def get_remaining_time_in_millis(self) -> int:
        return 120_000


def peak_mib() -> float:
    if sys.platform == "linux":  # where getrusage would report the peak of the parent that forked this process
        with open("/proc/self/status") as status:  # noqa: PTH123
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1 << 20)


def main() -> None:
    module, _, name = sys.argv[1].rpartition(".")
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # a handler's own output is its log
    handler = getattr(__import__(module, fromlist=[name]), name)
    for line in sys.stdin:
        start = time.process_time()
        results = [handler(event, Context()) for event in json.loads(line)]
        end = time.process_time()
        print(json.dumps({"results": results, "cpu": end - start, "all_cpu": end, "peak": peak_mib()}), file=replies)


if __name__ == "__main__":
    main()
