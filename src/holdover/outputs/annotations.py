"""Root causes at their lines of the program: as SARIF, and as annotations for GitHub Actions.

Notes are only counted, since both formats raise an alert for whatever they hold.
"""

import json
import re
from collections.abc import Iterator
from hashlib import blake2b
from importlib.metadata import version
from urllib.parse import quote

from msgspec.structs import replace

from holdover.outputs.causes import RootCause
from holdover.outputs.facts import facts, headline
from holdover.outputs.listing import Listing, coverage_fields
from holdover.outputs.text import allow_hint
from holdover.outputs.words import counted, first_few, printable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"critical": "error", "warning": "warning"}
_ROWS = ("written", "also", "inherited", "seen in", "stopped", "wasted")
_SITE = re.compile(r"(.+):([1-9][0-9]{0,8})", re.DOTALL)
_IN_COMMAND = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_MESSAGE = str.maketrans(_IN_COMMAND)
_IN_PROPERTY = str.maketrans(_IN_COMMAND | {":": "%3A", ",": "%2C"})


def as_sarif(listing: Listing, journal: str) -> str:
    """Code scanning refuses a result with no place, so a cause with no known line is put at `journal`."""
    causes = listing.causes.leaks()
    kinds = {cause.worst.kind: headline(replace(cause.worst, blocked=False)) for cause in causes}
    rules = [{"id": kind, "shortDescription": {"text": said}} for kind, said in kinds.items()]
    notices = [("warning", line) for line in listing.warnings()] + [("note", line) for line in listing.gate.remarks()]
    run = {
        "tool": {"driver": {"name": "holdover", "version": version("holdover"), "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": True,
                "toolExecutionNotifications": [
                    {"level": level, "message": _sarif_text(line)} for level, line in notices
                ],
            }
        ],
        "results": [_result(listing, cause, journal) for cause in causes],
        "properties": {**coverage_fields(listing.gate.coverage), "notes": listing.gate.notes},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _result(listing: Listing, cause: RootCause, journal: str) -> dict[str, object]:
    file, line = _site(cause) or (journal, 1)
    place = {"artifactLocation": {"uri": quote(file, errors="replace")}, "region": {"startLine": line}}
    # Not cause_id, which changes when lines move.
    identity = blake2b(ascii(min(listing.places(cause))).encode(), digest_size=8).hexdigest()
    result: dict[str, object] = {
        "ruleId": cause.worst.kind,
        "level": _LEVELS[cause.worst.severity],
        "message": _sarif_text(_message(listing, cause)),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"holdover/v1": identity},
        "occurrenceCount": cause.count,
    }
    if listing.gate.baseline.entries:
        result["baselineState"] = "new" if listing.is_new(cause) else "unchanged"
    return result


def _sarif_text(text: str) -> dict[str, str]:
    """In a message, [a](b) is a link and {0} a placeholder."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")}


def as_github(listing: Listing) -> Iterator[str]:
    gate = listing.gate
    for cause in listing.causes.leaks():
        level = _LEVELS[cause.worst.severity] if listing.is_new(cause) else "notice"
        properties = {"title": f"holdover: {cause.worst.kind}"}
        if site := _site(cause):
            properties |= {"file": printable(site[0]), "line": str(site[1])}
        yield _command(level, _message(listing, cause), **properties)
    yield from (_command("warning", line, title="holdover") for line in listing.warnings())
    yield from (_command("notice", line, title="holdover") for line in gate.remarks())
    yield f"holdover: {gate.totals()}"


def _command(level: str, message: str, **properties: str) -> str:
    listed = ",".join(f"{name}={value.translate(_IN_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {listed}::{message.translate(_IN_MESSAGE)}"


def _site(cause: RootCause) -> tuple[str, int] | None:
    """The line that wrote; else the one that built the workflow; else one that started a run."""
    worst = cause.worst
    for site in (worst.line, cause.run and cause.run.built, worst.inherited.site, worst.written and worst.written.site):
        if site and (match := _SITE.fullmatch(site)):
            return match[1].replace("\\", "/"), int(match[2])
    return None


def _message(listing: Listing, cause: RootCause) -> str:
    worst = cause.worst
    lines = [
        f"{headline(worst).capitalize()}: {worst.cause}.",
        f"Fix: {worst.fix}.",
        *(f"{label.capitalize()}: {said}." for label, said in facts(cause) if label in _ROWS),
        *(f"{hint[0].upper()}{hint[1:]}." for hint in allow_hint(cause.allowable)),
        f"{counted(cause.count, 'finding')}: {'; '.join(first_few(list(map(str, listing.places(cause)))))}.",
    ]
    return "\n".join(map(printable, lines))
