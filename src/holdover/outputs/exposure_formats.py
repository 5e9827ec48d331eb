"""An exposure as a table for the terminal, as CSV and as JSON. Each comes in pieces, since there may be many rows."""

import csv
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter
from typing import TextIO

from holdover.outputs.clock import moment, period, timestamp
from holdover.outputs.exposure import Exposure, Route, Total
from holdover.outputs.listing import coverage_fields
from holdover.outputs.words import counted, printable

VERSION = 1
_COLUMNS = (
    *("owner", "recipient", "blocked", "kind", "workflow", "path", "first", "last", "runs", "tokens"),
    *("owner_tenant", "owner_user", "recipient_tenant", "recipient_user"),
)
_HEADER = ("Owner", "Recipient", "Runs", "Tokens", "First (UTC)", "Last (UTC)", "Route")
_WIDEST = 48
# A spreadsheet runs a formula, drops a number's leading zeros and its digits past 15, and reads 12e3 as 12000.
_NOT_KEPT_AS_TEXT = re.compile(r"\s*([=+\-@'].*|0\d+|\d{16,}|\d+[eE]\d+)")


def scope_lines(exposure: Exposure) -> Iterator[str]:
    """What the rows cover, and what they do not."""
    coverage = exposure.coverage
    if coverage.runs:
        yield f"covers {counted(coverage.runs, 'run')}, {period(coverage.first, coverage.last)}"
    else:
        yield "the journals hold no runs, so nothing was checked"
    yield from (f"not checked: {line}" for line in coverage.missed())
    yield from exposure.caveats()


def write_table(exposure: Exposure, out: TextIO) -> None:
    rows = _sorted(exposure)
    for blocked, title in ((False, "Data that got through"), (True, "Attempts that were blocked")):
        if section := [row for row in rows if row[0].blocked == blocked]:
            owners = len({route.owner for route, _ in section})
            print(f"{title}: {counted(owners, 'owner')}", file=out)
            _write_aligned(section, out)
        elif not blocked:
            print("No data was seen to get through to another task.\n", file=out)
    print(*scope_lines(exposure), sep="\n", file=out)


def _write_aligned(rows: list[tuple[Route, Total]], out: TextIO) -> None:
    owners = max(len(printable(route.owner.name)) for route, _ in rows)
    recipients = max(len(printable(route.recipient.name)) for route, _ in rows)
    owners, recipients = (min(max(width, len("Recipient")), _WIDEST) for width in (owners, recipients))
    line = f"  {{:<{owners}}}  {{:<{recipients}}}  {{:>6}}  {{:>9}}  {{:<19}}  {{:<19}}  {{}}\n".format
    out.write(line(*_HEADER))
    for route, total in rows:
        names = printable(route.owner.name), printable(route.recipient.name)
        way = printable(f"{route.kind} at {route.path} in {route.workflow}")
        out.write(line(*names, f"{total.runs:,}", f"{total.tokens:,}", moment(total.first), moment(total.last), way))
    out.write("\n")


def write_csv(exposure: Exposure, out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(_COLUMNS)
    writer.writerows(map(_cell, _values(*row)) for row in _sorted(exposure))


@lru_cache(maxsize=4096, typed=True)
def _cell(value: str | int) -> str:
    if not isinstance(value, str):
        return str(value).lower()
    return f"'{printable(value)}" if _NOT_KEPT_AS_TEXT.fullmatch(printable(value)) else printable(value)


def write_json(exposure: Exposure, out: TextIO) -> None:
    head = {"v": VERSION, **coverage_fields(exposure.coverage), "caveats": list(exposure.caveats())}
    out.write(json.dumps(head, indent=2).removesuffix("\n}") + ',\n  "exposures": [')
    for index, row in enumerate(_sorted(exposure)):
        out.write(f"{',' if index else ''}\n    {json.dumps(dict(zip(_COLUMNS, _values(*row), strict=True)))}")
    out.write("\n  ]\n}\n")


def _sorted(exposure: Exposure) -> list[tuple[Route, Total]]:
    return sorted(exposure.routes.items(), key=itemgetter(0))


def _values(route: Route, total: Total) -> tuple[str | int, ...]:
    owner, recipient = route.owner, route.recipient
    return (
        *(owner.name, recipient.name, route.blocked, route.kind, route.workflow, route.path),
        *(timestamp(total.first), timestamp(total.last), total.runs, total.tokens),
        *(owner.tenant, owner.user, recipient.tenant, recipient.user),
    )
