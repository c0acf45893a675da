"""The cost tables, from counted calls and assumed prices, as docs/internals/costs.md describes."""

from bisect import bisect_left
from collections.abc import Mapping
from math import exp, inf

from benchmarks import calls
from benchmarks.calls import Usage
from benchmarks.support.figures import table
from benchmarks.support.workload import FINDINGS, MEMORY_GB, SECONDS_A_CALL, Organization
from vpcmend.blueprint.parts import TIMEOUTS, Function, Metric
from vpcmend.blueprint.watch import RETENTION
from vpcmend.engine.queue.tick import MARGIN
from vpcmend.engine.sweep.runs import DEADLINE, SPACING
from vpcmend.engine.sweep.scope import REFRESH_EVERY
from vpcmend.model.config import Config

SIZES = (1, 100, 1000)
OTHER_WRITES = (0, 2_000, 5_000, 20_000, 200_000)  # a day in each account and Region
MAX_ACCOUNTS = 10_000
HOURS = 730
DEFAULTS = Config()
SWEEPS = "`bulk_concurrency`, for hourly sweeps"

# Dollars in us-east-1, with no free tier.
GB_SECOND, INVOCATION = 0.0000133334, 0.20e-6
READ_UNIT, WRITE_UNIT, TABLE_GB, RECOVERY_GB = 0.125e-6, 0.625e-6, 0.25, 0.20
SQS_REQUEST, FORWARDED_EVENT, PUBLISH, MAIL = 0.40e-6, 1e-6, 0.50e-6, 20e-6
KEY, KMS_REQUEST = 1, 3e-6
ALARM, METRIC, DASHBOARD, LOGGED_GB, KEPT_GB = 0.10, 0.30, 3, 0.50, 0.03

ALARMS = 9
EMPTY_POLLS_AN_HOUR = 2 * 5 * 180  # two queues, five pollers, 20 seconds each
LAMBDAS_OWN_LOG_BYTES = 400
TICK_BASE_MB, TICK_KB_A_FINDING = 50, 7


def month(org: Organization) -> dict[str, float]:
    hour = org.hour
    invocations, published = hour["tick invocations"] + hour["queue invocations"], hour["published"]
    logged_gb = (hour["bytes logged"] + invocations * LAMBDAS_OWN_LOG_BYTES) / 2**30
    months_kept = DEFAULTS.deployment.log_retention_days / 30
    return {
        "Lambda": HOURS * (org.gb_seconds * GB_SECOND + invocations * INVOCATION),
        "DynamoDB requests": HOURS * (hour["read units"] * READ_UNIT + hour["write units"] * WRITE_UNIT),
        "DynamoDB storage and recovery": org.stored_gb * (TABLE_GB + RECOVERY_GB),
        "SQS": HOURS * (EMPTY_POLLS_AN_HOUR + 3 * hour["messages"]) * SQS_REQUEST,  # send, receive, delete
        "EventBridge": HOURS * org.records_an_hour * FORWARDED_EVENT,
        "SNS": HOURS * published * (PUBLISH + MAIL / 2),  # every other one is for people
        "KMS": KEY + HOURS * published * 2 * KMS_REQUEST,
        "Logs": HOURS * logged_gb * (LOGGED_GB + months_kept * KEPT_GB),
        "Alarms, metrics and dashboard": ALARMS * ALARM + len(Metric) * METRIC + DASHBOARD,
    }


def baseline(org: Organization) -> float:
    """With its backlog. Its history's entries are taken to cost what the same events do when they come live."""
    counted, days = org.counted[calls.BASELINE], RETENTION.days
    written = org.places * counted["write units"] + 24 * days * org.events["write units"]
    read = org.places * counted["read units"] + 24 * days * org.events["read units"]
    seconds = org.places * org.baseline_seconds + org.backlog_seconds
    return seconds * MEMORY_GB[Function.QUEUE] * GB_SECOND + written * WRITE_UNIT + read * READ_UNIT


def workers_for_a_first_baseline(loading: float, sweeping: float) -> float:
    """A place is swept only once its own baseline has ended, so the sweeps' load grows with the part that is done.

    `loading` and `sweeping` are the workers that each needs alone. With time in deadlines, the part that is done grows
    at (workers - sweeping * done) / loading, and must reach 1 at time 1.
    """
    return sweeping / (1 - exp(-sweeping / loading))


def limits(org: Organization) -> dict[str, tuple[float, float]]:
    """What is used of each limit, and what it allows. Rates are an hour's average."""
    settings, events, hour = DEFAULTS.deployment, org.events, org.hour
    deadline = (DEADLINE + org.places * SPACING).total_seconds()
    sweeping = org.places * org.sweep_seconds / 3600
    loading = org.places * org.baseline_seconds / deadline
    queueing = org.places * org.counted[calls.PLACE]["tick calls"] * SECONDS_A_CALL / 60
    backlog = org.backlog_seconds / org.backlog_lasts if org.backlog_shares else 0
    tick_seconds = (TIMEOUTS[Function.TICK] - MARGIN).total_seconds()
    walking = org.walk_seconds / (tick_seconds - queueing) if queueing < tick_seconds else inf
    tick_mb = TICK_BASE_MB + org.places * FINDINGS * TICK_KB_A_FINDING / 1024
    return {
        "`bulk_concurrency`, for a baseline to meet its deadline beside every sweep": (
            loading + sweeping,
            settings.bulk_concurrency,
        ),
        "`bulk_concurrency`, for the first baseline, as the sweeps begin": (
            workers_for_a_first_baseline(loading, sweeping),
            settings.bulk_concurrency,
        ),
        "`bulk_concurrency`, for hourly sweeps beside the backlog": (sweeping + backlog, settings.bulk_concurrency),
        SWEEPS: (sweeping, settings.bulk_concurrency),
        "Days for the backlog, before history forgets": (org.backlog_lasts / 86400, RETENTION.days),
        "Minutes for a walk of the organization": (walking, REFRESH_EVERY.total_seconds() / 60),
        "The tick's memory, in MB": (tick_mb, 1024 * MEMORY_GB[Function.TICK]),
        "The tick's seconds spent queueing sweeps": (queueing, tick_seconds),
        "`live_concurrency`": (org.live_seconds / 3600, settings.live_concurrency),
        "Fixes an hour": (events["ec2:ModifyVpcPeeringConnectionOptions"], DEFAULTS.fixes.per_hour),
        "Stack instances in a StackSet": (org.places * (org.accounts > 1), 100_000),
        "STS calls a second, at one for each invocation": (hour["queue invocations"] / 3600, 600),
        "Events a second into the hub's bus": (org.records_an_hour / 3600, 10_000),
    }


def rounded(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 50 or isinstance(amount, int) else f"{amount:.2f}"


def most_accounts(limit: str, counted: Mapping[str, Usage]) -> str:
    def exceeded(accounts: int) -> bool:
        used, allowed = limits(Organization(accounts, counted))[limit]
        return used > allowed

    first = bisect_left(range(MAX_ACCOUNTS + 1), True, lo=1, key=exceeded)
    return f"{first - 1:,}" if first <= MAX_ACCOUNTS else f"over {MAX_ACCOUNTS:,}"


def report(counted: Mapping[str, Usage]) -> None:
    orgs = [Organization(size, counted) for size in SIZES]
    sizes = [f"{size:,} account{'s' * (size > 1)}" for size in SIZES]
    bills = [bill | {"**A month**": sum(bill.values())} for bill in map(month, orgs)]
    bills = [
        bill | {"The baseline and its backlog, once": baseline(org)} for bill, org in zip(bills, orgs, strict=True)
    ]
    table(["Dollars", *sizes], ([line, *(f"{bill[line]:,.2f}" for bill in bills)] for line in bills[0]))
    uses = [limits(org) for org in orgs]
    rows = (
        [name, f"{allowed:,.0f}", *(rounded(use[name][0]) for use in uses), most_accounts(name, counted)]
        for name, (_, allowed) in uses[0].items()
    )
    table(["Limit", "Allows", *sizes, "Most accounts"], rows)
    starts = [first_days(org) for org in orgs]
    table(["After the first deploy", *sizes], ([name, *(rounded(s[name]) for s in starts)] for name in starts[0]))
    columns = ["Other writes a day", "Lookups in a sweep", "Its seconds", "A month for each of 1,000 accounts"]
    busier = (Organization(1000, counted, writes) for writes in OTHER_WRITES)
    table([*columns, "Bulk workers for their sweeps"], map(with_other_writes, busier))


def first_days(org: Organization) -> dict[str, float]:
    return {
        "Lookups that a place's baseline makes": org.first_reading.lookups,
        "Lookups that it leaves to the backlog": org.first_reading.left,
        "Seconds for a place's baseline": org.baseline_seconds,
        "Worker hours for the whole baseline": org.places * org.baseline_seconds / 3600,
        "Worker hours for the backlog": org.backlog_seconds / 3600,
    }


def with_other_writes(org: Organization) -> list[str]:
    each, workers = sum(month(org).values()) / org.accounts, limits(org)[SWEEPS][0]
    return [
        f"{org.other_writes:,}",
        str(org.sweep_lookups),
        f"{org.sweep_seconds:.1f}",
        f"${each:.3f}",
        f"{workers:.2f}",
    ]


def main() -> None:
    counted = calls.measure()
    calls.report(counted)
    report(counted)


if __name__ == "__main__":
    main()
