"""Dates and times, as the outputs print them. Always UTC: a report is read far from where it was made."""

from datetime import UTC, datetime

_LATEST = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


def within_calendar(time: float) -> float:
    return min(max(time, 0.0), _LATEST)


def moment(time: float, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromtimestamp(within_calendar(time), UTC).strftime(pattern)


def timestamp(time: float) -> str:
    return moment(time, "%Y-%m-%dT%H:%M:%SZ")


def period(first: float, last: float) -> str:
    start, end = moment(first), moment(last)
    if start == end:
        return f"{start} UTC"
    day, _, _ = start.partition(" ")
    return f"{start} to {end.removeprefix(f'{day} ')} UTC"
