"""Each minute: put what is due on the queues."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta

from vpcmend.blueprint.parts import Metric
from vpcmend.engine.membership import refresh
from vpcmend.engine.runtime import Runtime
from vpcmend.engine.store import HEAD
from vpcmend.engine.waiting import Due
from vpcmend.model.finding import Severity, Status

SUBJECTS_A_MESSAGE = 10
CLAIM = timedelta(minutes=10)
MARGIN = timedelta(seconds=15)


def tick(rt: Runtime) -> None:
    try:
        _dispatch(rt)
    finally:  # neither half waits for the other to be mended
        if refresh(rt):
            _count_open_findings(rt)
    rt.measure(Metric.TICKS, 1)


def _dispatch(rt: Runtime) -> None:
    assert rt.queues
    due, table = rt.store.table.due(rt.now()), rt.store.table
    subjects = sorted(address for address in due if address[1] == HEAD)  # neighbours share their Describe calls
    for start in range(0, len(subjects), SUBJECTS_A_MESSAGE):
        if rt.has_time(MARGIN):
            rt.queues.send(Due(tuple(subjects[start : start + SUBJECTS_A_MESSAGE])).to_text(), bulk=False)
    for address in (address for address in due if address[1] != HEAD):
        item = table.get(*address) if rt.has_time(MARGIN) else None
        # Put off until it has had its turn in the bulk queue, or every tick would queue it again.
        if item and item.due and item.due <= rt.now() and table.swap(replace(item, due=rt.now() + CLAIM), item.rev):
            rt.queues.send(Due((address,)).to_text(), bulk=True)


def _count_open_findings(rt: Runtime) -> None:
    counts = Counter(t.reported.severity for t in rt.store.findings() if t.reported.status is Status.OPEN)
    for severity in (Severity.LOW, Severity.MEDIUM, Severity.HIGH, Severity.CRITICAL):
        rt.measure(Metric(f"Open{severity.title()}"), counts[severity])
