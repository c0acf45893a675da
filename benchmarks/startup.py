"""`vpcmend --help` beside an interpreter that does nothing: `python -m benchmarks.startup`."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.support.figures import against, heading
from vpcmend_sandbox.aws import isolate

PAIRS = 21


def milliseconds(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    isolate(os.environ)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed command has its bytecode
    heading("vpcmend --help")
    vpcmend = Path(sys.executable).with_name("vpcmend")
    pairs = [(milliseconds(vpcmend, "--help"), milliseconds(sys.executable, "-c", "pass")) for _ in range(PAIRS)]
    ours, bare = map(median, zip(*pairs, strict=True))
    print(f"  {ours:.0f} ms, and a bare interpreter {bare:.0f} ms; {against(ours, round(5 * bare + 100))}")


if __name__ == "__main__":
    main()
