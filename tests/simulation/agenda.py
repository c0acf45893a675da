"""Virtual time, and workers that take turns in it.

Each worker that is under way has a thread, but only one thread ever runs: the one whose wake-up is next on the agenda.
So an interleaving depends on the seed alone, and never on the operating system.
"""

import heapq
import itertools
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

DEPLOYED = datetime(2026, 3, 2, 9, tzinfo=UTC)  # second 0
MINUTE, HOUR, DAY = 60, 3600, 86400


def moment(seconds: float) -> datetime:
    return DEPLOYED + timedelta(seconds=seconds)


def seconds_at(time: datetime) -> float:
    return (time - DEPLOYED).total_seconds()


class Lane:
    def __init__(self) -> None:
        self.job: Callable[[], None] | None = None
        self.turn = threading.Lock()
        self.turn.acquire()


class Agenda:
    def __init__(self, start: float) -> None:
        self.time = start
        self.switches = 0  # from a worker that is under way to another
        self._heap: list[tuple[float, int, Callable[[], None] | Lane]] = []
        self._order = itertools.count()
        self._current = Lane()
        self._lanes = [self._current]
        self._over = False
        self._error: BaseException | None = None

    def at(self, time: float, what: Callable[[], None] | Lane) -> None:
        """A callback may not wait. What has to wait is spawned."""
        heapq.heappush(self._heap, (max(time, self.time), next(self._order), what))

    def spawn(self, job: Callable[[], None]) -> None:
        lane = next((lane for lane in (self._current, *self._lanes) if not lane.job), None)
        if not lane:
            self._lanes.append(lane := Lane())
            threading.Thread(target=self._serve_in_turn, args=[lane], daemon=True).start()
        lane.job = job
        self.at(self.time, lane)

    def wait(self, seconds: float) -> None:
        until = self.time + seconds
        if self._heap and self._heap[0][0] <= until:
            self.at(until, self._current)
            self._pass_turn()
        else:
            self.time = until

    def run(self) -> None:
        """Until nothing is left to do."""
        self._pass_turn()
        self._serve(self._lanes[0])
        if self._error:
            raise self._error

    def _serve_in_turn(self, lane: Lane) -> None:
        lane.turn.acquire()
        self._serve(lane)

    def _serve(self, lane: Lane) -> None:
        while lane.job and not self._over:
            try:
                lane.job()
            except Exception as error:  # noqa: BLE001 - `run` raises it, on the caller's thread
                self._error = self._error or error
            lane.job = None
            self._pass_turn()

    def _pass_turn(self) -> None:
        me = self._current
        while self._heap:
            self.time, _, what = heapq.heappop(self._heap)
            if what is me:
                return
            if isinstance(what, Lane):
                self.switches += me.job is not None
                self._current = what
                what.turn.release()
                me.turn.acquire()
                return
            try:
                what()
            except Exception as error:  # noqa: BLE001 - or it would be thrown into whichever worker is waiting
                self._error = self._error or error
        self._over = True
        for lane in self._lanes:
            if lane is not me:
                lane.turn.release()
