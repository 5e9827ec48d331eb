"""Findings as plain text: one block for each root cause."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from holdover.records import Finding, Kind, Side

# Worst first: the worst kind among a cause's findings gives the block its headline.
HEADLINES: dict[Kind, str] = {
    "prompt-leak": "state from an earlier task reached the model",
    "output-leak": "a caller was given another task's data",
    "credential-leak": "a call used another task's credential",
    "service-carryover": "a task continued another task's conversation",
    "failed-reset": "a reset left state behind",
    "carried-state": "a run inherited state from another task",
    "duplicate-history": "the model was sent the same history twice",
    "token-growth": "input tokens grow with each replan",
    "contract-breach": "the reset contract was broken",
}
_RANKS = {kind: rank for rank, kind in enumerate(HEADLINES)}
_MOST_PATHS = 6
_MOST_EXAMPLES = 64


def badness(finding: Finding) -> tuple[bool, bool, int]:
    return finding.severity == "critical", finding.crossed_tenants, -_RANKS[finding.kind]


@dataclass
class RootCause:
    """The findings that share a cause, in bounded space."""

    worst: Finding
    examples: dict[tuple[Kind, str], Finding] = field(default_factory=dict)
    count: int = 0
    wasted_tokens: int = 0

    def add(self, finding: Finding) -> None:
        self.count += 1
        self.wasted_tokens += finding.wasted_tokens
        if len(self.examples) < _MOST_EXAMPLES:
            self.examples.setdefault((finding.kind, finding.path), finding)
        if badness(finding) > badness(self.worst):
            self.worst = finding

    @property
    def headline(self) -> str:
        return HEADLINES[self.worst.kind]

    @property
    def kinds(self) -> list[Kind]:
        return sorted({kind for kind, _ in self.examples}, key=_RANKS.__getitem__)


def root_causes(findings: Iterable[Finding]) -> list[RootCause]:
    """Groups findings by cause, worst first."""
    causes: dict[str, RootCause] = {}
    for finding in findings:
        if finding.cause_id not in causes:
            causes[finding.cause_id] = RootCause(finding)
        causes[finding.cause_id].add(finding)
    return worst_first(causes.values())


def worst_first(causes: Iterable[RootCause]) -> list[RootCause]:
    return sorted(causes, key=lambda cause: (badness(cause.worst), cause.count), reverse=True)


def block(cause: RootCause) -> str:
    worst = cause.worst
    details: dict[str, list[str]] = {}
    for (_, path), finding in cause.examples.items():
        details.setdefault(path, []).append(finding.detail)
    paths = [f"{path}     {'; '.join(filter(None, dict.fromkeys(said)))}".rstrip() for path, said in details.items()]
    if len(paths) > _MOST_PATHS:
        paths[_MOST_PATHS:] = [f"and {len(paths) - _MOST_PATHS} more"]
    rows = [("workflow", worst.workflow), ("found", ", ".join(cause.kinds))]
    rows += [("" if index else "path", path) for index, path in enumerate(paths)]
    if worst.written:
        rows.append(("written", written_by(worst, worst.written)))
    rows.append(("inherited" if worst.written else "seen in", inherited_by(worst.inherited)))
    if cause.wasted_tokens:
        rows.append(("wasted", f"about {counted(cause.wasted_tokens, 'input token')}"))
    rows += [("cause", worst.cause), ("fix", worst.fix)]
    title = f"holdover: {cause.headline:<55} {worst.severity}"
    return "\n".join([title, *(f"  {name:<10} {printable(value)}" for name, value in rows)])


def written_by(finding: Finding, written: Side) -> str:
    who = f"run {written.run}" if written.run else "one of several runs"
    if written.executor:
        who += f" by executor {written.executor}"
    parts = [who, f"{duration(finding.time - written.time)} earlier"]
    if finding.crossed_tenants:
        parts.append("for another tenant")
    if written.label:
        parts.append(f"in {written.label}")
    return ", ".join(parts)


def inherited_by(side: Side) -> str:
    parts = [f"run {side.run}", side.site and f"started at {side.site}", side.label and f"in {side.label}"]
    return ", ".join(filter(None, parts))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Escapes control characters, so that a name from the user's program cannot drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0) * 1000:.0f} ms"
