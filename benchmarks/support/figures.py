"""How every benchmark words its results."""

import os
from collections.abc import Iterable, Sequence
from statistics import median


def heading(title: str) -> None:
    print(f"\n{title} (load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores)", flush=True)


def against(figure: float, most: float) -> str:
    return f"target at most {most:g}: {'met' if figure <= most else 'MISSED'}"


def compare(
    what: str, unit: str, ours: Sequence[float], theirs: Sequence[float], most: float | None = None, digits: int = 1
) -> None:
    """The ratio is the median of those of neighbouring runs, which a passing load moves least."""
    ratios = sorted(one / other for one, other in zip(ours, theirs, strict=True))
    print(
        f"  {what}: {median(ours):,.{digits}f} against {median(theirs):,.{digits}f} {unit}, "
        f"ratio {median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f} in {len(ratios)} pairs)"
        + (f"; {against(median(ratios), most)}" if most else ""),
        flush=True,
    )


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """In Markdown, as the docs hold it."""
    print()
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
