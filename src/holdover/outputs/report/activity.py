"""Every run, counted by when it ended, in bars that widen as the period grows."""

from collections import Counter, defaultdict
from typing import NamedTuple

from holdover.outputs.clock import within_calendar
from holdover.outputs.report.runs import STATUSES, Status

_MOST_BARS = 120
# In milliseconds. Each divides the next, so that bars merge exactly. After a day they double.
_WIDTHS = [1, 5, 10, 50, 100, 500] + [
    1000 * seconds for seconds in (1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10800, 21600, 43200, 86400)
]
_LEAST_HEIGHT = 4.0  # so that one leak among thousands of clean runs can be seen


class Segment(NamedTuple):
    status: Status
    runs: int
    top: float
    height: float


class Bar(NamedTuple):
    time: float
    left: float
    width: float
    segments: list[Segment]


class Activity:
    def __init__(self) -> None:
        self._width = _WIDTHS[0]
        self._counts: defaultdict[int, Counter[Status]] = defaultdict(Counter)

    @property
    def seconds_per_bar(self) -> float:
        return self._width / 1000

    @property
    def peak(self) -> int:
        return max(counts.total() for counts in self._counts.values())

    def add(self, time: float, status: Status) -> None:
        bars = len(self._counts)
        self._counts[int(within_calendar(time) * 1000) // self._width][status] += 1
        if len(self._counts) > bars:
            while self._span() > _MOST_BARS:
                self._widen()

    def bars(self) -> list[Bar]:
        """Positions and sizes are percentages of the plot."""
        first, step, peak = min(self._counts), 100 / self._span(), self.peak
        return [
            Bar(slot * self.seconds_per_bar, (slot - first) * step, step * 0.8, _stack(counts, peak))
            for slot, counts in sorted(self._counts.items())
        ]

    def _span(self) -> int:
        return max(self._counts) - min(self._counts) + 1

    def _widen(self) -> None:
        wider = next((width for width in _WIDTHS if width > self._width), self._width * 2)
        narrow, self._counts = self._counts, defaultdict(Counter)
        for slot, counts in narrow.items():
            self._counts[slot * self._width // wider].update(counts)
        self._width = wider


def _stack(counts: Counter[Status], peak: int) -> list[Segment]:
    room = 100 - _LEAST_HEIGHT * (len(STATUSES) - 1)
    segments, top = [], 100.0
    for status in STATUSES:
        if counts[status]:
            height = max(_LEAST_HEIGHT, room * counts[status] / peak)
            top -= height
            segments.append(Segment(status, counts[status], top, height))
    return segments
