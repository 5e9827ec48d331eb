"""An audit as a table for the terminal, as Markdown and as JSON."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from holdover.contract.results import AuditResult, ExceptionUse, Status, WorkflowAudit
from holdover.outputs.text import unchecked_lines
from holdover.outputs.words import counted, printable
from holdover.records import FORMAT_VERSION, Unchecked

_MOST_ROWS = 20
_NARROWEST = 30
_COLOURS = {"held": "32", "broken": "1;31", "no evidence": "33", "exists": "1;31", "overdue": "1;31"}
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


@dataclass
class _Section:
    title: str
    lines: list[str] = field(default_factory=list)
    header: tuple[str, ...] = ()
    rows: list[tuple[str, ...]] = field(default_factory=list)


def as_json(audit: AuditResult) -> str:
    return json.dumps({"v": FORMAT_VERSION, **msgspec.to_builtins(audit)}, indent=2)


def as_markdown(audit: AuditResult) -> str:
    blocks = [f"# {_conclusion(audit)}"]
    for section in _sections(audit):
        blocks.append(f"## {_escaped(section.title)}")
        if section.lines:
            blocks.append("\n".join(f"- {_escaped(line)}" for line in section.lines))
        if section.rows:
            rows = [section.header, ("---",) * len(section.header), *section.rows]
            blocks.append("\n".join(f"| {' | '.join(map(_escaped, row))} |" for row in rows))
    return "\n\n".join(blocks)


def as_table(audit: AuditResult, width: int) -> str:
    """With ANSI colours, which `click.echo` drops where they do not belong."""
    blocks = []
    for section in _sections(audit):
        lines = [_styled(printable(section.title), "1"), *(f"  {printable(line)}" for line in section.lines)]
        blocks.append("\n".join([*lines, *_aligned(section, width)]))
    return "\n\n".join([*blocks, _styled(_conclusion(audit), _COLOURS[_words(audit.status)])])


def _aligned(section: _Section, width: int) -> Iterator[str]:
    """Columns that fit their text, but for the last, which wraps."""
    if not section.rows:
        return
    rows = [[printable(cell) for cell in row] for row in (section.header, *section.rows)]
    widths = [max(len(row[column]) for row in rows) for column in range(len(section.header) - 1)]
    indent = sum(widths) + 2 * len(widths) + 2
    for number, (*cells, last) in enumerate(rows):
        padded = [
            _styled(cell, _COLOURS.get(cell)) + " " * (size - len(cell))
            for cell, size in zip(cells, widths, strict=True)
        ]
        wrapped = textwrap.wrap(last, max(width - indent, _NARROWEST), break_long_words=False, break_on_hyphens=False)
        line = "  ".join(["", *padded, f"\n{' ' * indent}".join(wrapped)]).rstrip()
        yield line if number else _styled(line, "2")


def _sections(audit: AuditResult) -> Iterator[_Section]:
    hints = {entry.name: entry.hint for entry in audit.unmatched}
    for workflow in audit.workflows:
        hint = hints.get(workflow.name)
        yield _Section(
            f"Workflow {workflow.name}: {_words(workflow.status)}",
            [_starts(workflow) if hint is None else f"This entry matches no workflow in the journals{hint}"],
            ("Answer", "Declared", "Result", "Why"),
            [(item.answer, item.declared or "-", _words(item.status), item.reason) for item in workflow.answers],
        )
    if audit.exceptions:
        yield _Section(
            "Exceptions",
            header=("Workflow", "Path", "Hits", "Review", "State", "Reason"),
            rows=[
                (use.workflow or "(all)", use.path, f"{use.hits:,}", str(use.review or "-"), _state(use), use.reason)
                for use in audit.exceptions
            ],
        )
    if audit.expired:
        yield _expired(audit)
    if audit.without_contract:
        yield _Section(
            "In the journals, with no contract",
            header=("Workflow", "Findings", "Service objects", "Tasks"),
            rows=[
                (other.name, f"{other.findings:,}", f"{other.service_objects:,}", _starts(other))
                for other in audit.without_contract
            ],
        )
    skipped: Counter[Unchecked] = Counter()
    for workflow in (*audit.workflows, *audit.without_contract):
        skipped.update({Unchecked(each.reason, each.path): each.count for each in workflow.unchecked})
    if skipped:
        yield _Section("Not checked", unchecked_lines(skipped))
    if audit.notices:
        yield _Section("Notices", list(audit.notices))


def _expired(audit: AuditResult) -> _Section:
    total = len(audit.expired) + audit.expired_unlisted
    lines = [f"The first {_MOST_ROWS} of {total:,}; --format json lists more."] if total > _MOST_ROWS else []
    return _Section(
        "Service-side objects past their retention",
        lines,
        ("Workflow", "Object", "Id", "Past by", "At the service", "Owner"),
        [
            (item.workflow, item.object, item.id, counted(item.days_over, "day"), _words(item.existence), item.owner)
            for item in audit.expired[:_MOST_ROWS]
        ],
    )


def _starts(workflow: WorkflowAudit) -> str:
    tasks = workflow.tasks
    parts = [f"{tasks.clean:,} of {counted(tasks.total, 'task')} started provably clean"]
    if tasks.carried:
        parts.append(f"{tasks.carried:,} with carried state")
    if tasks.unchecked:
        parts.append(f"{tasks.unchecked:,} unchecked")
    return ", ".join(parts) + (f"; {counted(workflow.notes, 'note')}" if workflow.notes else "")


def _state(use: ExceptionUse) -> str:
    states = [word for word, applies in (("unused", use.unused), ("overdue", use.overdue)) if applies]
    return ", ".join(states) or ("in use" if use.hits else "-")


def _conclusion(audit: AuditResult) -> str:
    counts: Counter[Status] = Counter(item.status for workflow in audit.workflows for item in workflow.answers)
    tally = ", ".join(f"{count} {_words(status)}" for status, count in sorted(counts.items()))
    damaged = "; journal lines are damaged" if audit.damaged else ""
    return f"Reset contract on {audit.today}: {_words(audit.status)} (answers: {tally or 'none declared'}{damaged})"


def _words(status: str) -> str:
    return status.replace("-", " ")


def _styled(text: str, code: str | None) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if code else text


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))
