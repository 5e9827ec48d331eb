"""Plain text for the terminal and the log: a block for each root cause, and what was not checked."""

from collections.abc import Iterable, Mapping

from holdover.contract.spelling import quoted
from holdover.outputs.causes import RootCause, root_causes
from holdover.outputs.facts import details, facts, headline, source_lines
from holdover.outputs.words import counted, first_few, printable
from holdover.records import Reason, Record, Unchecked

# Worst first: a list that is cut short must not lose a fault to what is only put off.
_UNREAD: dict[Reason, str] = {
    "error": "holdover failed, and its log says how",
    "framework": "this release of the framework lacks a hook or a field that holdover needs",
    "store": "the shared store gave no answer",
    "reply": "a model's reply came in a form that cannot be read",
    "opaque": "a container whose contents cannot be read",
    "too-large": "too large to read in full",
    "too-deep": "nested too deeply to read in full",
    "long-text": "text too long to read in full",
    "changing": "another thread was writing to it",
    "deferred": "large, so it is read a part at a time",
}


def blocks(records: Iterable[Record]) -> list[str]:
    return [block(cause) for cause in root_causes(records)]


def block(cause: RootCause, *, every_path: bool = False) -> str:
    worst = cause.worst
    listed = list if every_path else first_few
    paths = listed([f"{path}     {details(cause, findings)}".rstrip() for path, findings in cause.paths.items()])
    lines = source_lines(list(cause.examples.values()))
    sections = {
        "workflow": [", ".join(listed(list(dict.fromkeys([worst.workflow, *cause.workflows]))))],
        "found": [", ".join(cause.kinds)],
        "path": [*paths, "and others that were not kept"] if cause.paths_left_out else paths,
        "line": listed([f"{line}     {code}".rstrip() for line, code in lines.items()]),
        **{label: [value] for label, value in facts(cause)},
        "cause": [worst.cause],
        "fix": [worst.fix],
        "allow": allow_hint(cause.allowable),
    }
    rows = (
        f"  {'' if index else label:<10} {printable(value)}"
        for label, values in sections.items()
        for index, value in enumerate(values)
    )
    return "\n".join([f"holdover: {headline(worst):<55} {worst.severity}", *rows])


def allow_hint(paths: list[str]) -> list[str]:
    if not paths:
        return []
    entries = "; ".join(f"path = {quoted(path)}" for path in paths)
    which = "an [[allow]]" if len(paths) == 1 else "an [[allow]] for each"
    return [f"if this is on purpose, add {which} to holdover.toml, with a reason: {entries}"]


def unchecked_lines(counts: Mapping[Unchecked, int]) -> list[str]:
    """What was not checked and why: one line for each reason, with its most frequent paths."""
    lines = []
    for reason, why in _UNREAD.items():
        found = {each.path: count for each, count in counts.items() if each.reason == reason and count}
        paths = sorted(filter(None, found), key=found.__getitem__, reverse=True)
        if found:
            what = f"{', '.join(first_few(paths))}: " if paths else ""
            lines.append(printable(f"{what}{why} ({counted(sum(found.values()), 'time')})"))
    return lines
