"""Input tokens of each agent's first model call, plan by plan, in one run."""

import math
from typing import NamedTuple

from holdover.records import ReplanCall, RunRecord

_MOST_AGENTS = 6
_MOST_POINTS = 60
_MOST_REPLAN_TICKS = 8
_MARGIN = 4.0


class Point(NamedTuple):
    call: ReplanCall
    x: float
    y: float


class Series(NamedTuple):
    agent: str
    points: list[Point]
    estimated: bool
    tokens: dict[int, int]  # by replan


class Tick(NamedTuple):
    value: int
    at: float


class Chart(NamedTuple):
    """Positions are percentages of the plot, from its top left."""

    run: str
    series: list[Series]
    replan_ticks: list[Tick]
    token_ticks: list[Tick]
    agents_left_out: int

    @property
    def replans(self) -> list[int]:
        return sorted({replan for series in self.series for replan in series.tokens})


def growth(record: RunRecord) -> int:
    """The most that any agent's first call grew between its first plan and its last."""
    return max(map(_growth, _calls_by_agent(record)))


def draw_chart(record: RunRecord) -> Chart:
    agents = sorted(_calls_by_agent(record), key=_growth, reverse=True)
    drawn = [_thinned(calls) for calls in agents[:_MOST_AGENTS]]
    last_replan = max(1, *(calls[-1].replan for calls in drawn))
    most_tokens = max(1, *(call.input_tokens for calls in drawn for call in calls))
    token_step = _round_step(most_tokens, 4)
    top = -(-most_tokens // token_step) * token_step

    def x(replan: int) -> float:
        return _MARGIN + (100 - 2 * _MARGIN) * (max(replan, 0) / last_replan)

    def y(tokens: int) -> float:
        return 100 - 100 * (max(tokens, 0) / top)

    series = [
        Series(
            calls[0].agent,
            [Point(call, x(call.replan), y(call.input_tokens)) for call in calls],
            any(call.estimated for call in calls),
            {call.replan: call.input_tokens for call in calls},
        )
        for calls in drawn
    ]
    replans = range(0, last_replan + 1, _round_step(last_replan, _MOST_REPLAN_TICKS))
    return Chart(
        record.run,
        series,
        [Tick(replan, x(replan)) for replan in replans],
        [Tick(tokens, y(tokens)) for tokens in range(0, top + 1, token_step)],
        len(agents) - len(drawn),
    )


def _calls_by_agent(record: RunRecord) -> list[list[ReplanCall]]:
    agents: dict[str, list[ReplanCall]] = {}
    for call in sorted(record.replan_calls, key=lambda call: call.replan):
        agents.setdefault(call.agent, []).append(call)
    return list(agents.values())


def _growth(calls: list[ReplanCall]) -> int:
    return calls[-1].input_tokens - calls[0].input_tokens


def _thinned(calls: list[ReplanCall]) -> list[ReplanCall]:
    return [*calls[: -1 : math.ceil(len(calls) / _MOST_POINTS)], calls[-1]]


def _round_step(most: int, steps: int) -> int:
    """The least of 1, 2, 5, 10, 20 ... that reaches `most` in so many steps."""
    power = 1
    while 5 * power * steps < most:
        power *= 10
    return next(step for step in (power, 2 * power, 5 * power) if step * steps >= most)
