"""A local AWS on 127.0.0.1: moto, corrected where it hides the faults that vpcmend looks for."""

from .clock import Clock, ManualClock, WallClock
from .cloud import Cloud
from .faults import Fault
from .front import Call
from .identity import ACCOUNT, REGION
from .isolation import isolate
from .patterns import matches
from .switches import Switches

__all__ = [
    "ACCOUNT",
    "REGION",
    "Call",
    "Clock",
    "Cloud",
    "Fault",
    "ManualClock",
    "Switches",
    "WallClock",
    "isolate",
    "matches",
]
