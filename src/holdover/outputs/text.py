"""Findings as plain text: one block for each root cause."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from holdover.records import SEVERITIES, Finding, Grade, Kind, Lowered, Reason, Side, Unchecked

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
_EVIDENCE: dict[Grade, str] = {
    "flowed": "another task's data went to a model, a caller or a service",
    "kept": "state within reach holds another task's data",
    "changed": "another task changed the state, and none of its data was seen there",
}
_ONLY_A_NOTE: dict[Lowered | None, str] = {
    "store": "a cache or table that is shared on purpose, and judged by what comes out of it",
    "loaded-once": "it was filled once, and holds no task's data",
    "not-named": "no code of this run names it",
    "no-writer": "no task was seen to write it",
    "same-user": "both tasks are the same user's",
    None: "it is shared on purpose",
}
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
_RANKS = {kind: rank for rank, kind in enumerate(HEADLINES)}
_MOST_PATHS = 6
_MOST_EXAMPLES = 64


def badness(finding: Finding) -> tuple[int, bool, int]:
    return SEVERITIES.index(finding.severity), finding.crossed_tenants, -_RANKS[finding.kind]


def cause_key(finding: Finding) -> tuple[str, bool]:
    """Notes are grouped apart, so that they add nothing to the paths and figures of a leak."""
    return finding.cause_id, finding.severity == "note"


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
    causes: dict[tuple[str, bool], RootCause] = {}
    for finding in findings:
        causes.setdefault(cause_key(finding), RootCause(finding)).add(finding)
    return worst_first(causes.values())


def worst_first(causes: Iterable[RootCause]) -> list[RootCause]:
    return sorted(causes, key=lambda cause: (badness(cause.worst), cause.count), reverse=True)


def block(cause: RootCause) -> str:
    worst = cause.worst
    details: dict[str, list[str]] = {}
    for (_, path), finding in cause.examples.items():
        details.setdefault(path, []).append(finding.detail)
    paths = [f"{path}     {'; '.join(filter(None, dict.fromkeys(said)))}".rstrip() for path, said in details.items()]
    rows = [("workflow", worst.workflow), ("found", ", ".join(cause.kinds))]
    rows += [("" if index else "path", path) for index, path in enumerate(_first(paths))]
    if worst.evidence:
        rows.append(("evidence", evidence_of(worst)))
    if worst.severity == "note":
        rows.append(("note", why_a_note(worst)))
    if worst.written:
        rows.append(("written", written_by(worst, worst.written)))
    rows.append(("inherited" if worst.written else "seen in", inherited_by(worst.inherited)))
    if cause.wasted_tokens:
        rows.append(("wasted", f"about {counted(cause.wasted_tokens, 'input token')}"))
    rows += [("cause", worst.cause), ("fix", worst.fix)]
    title = f"holdover: {cause.headline:<55} {worst.severity}"
    return "\n".join([title, *(f"  {name:<10} {printable(value)}" for name, value in rows)])


def evidence_of(finding: Finding) -> str:
    if finding.evidence is None:
        return ""
    score = "" if finding.score is None else f" (a match of {counted(finding.score, 'bit')})"
    return f"{finding.evidence}: {_EVIDENCE[finding.evidence]}{score}"


def why_a_note(finding: Finding) -> str:
    return f"not counted as a leak: {_ONLY_A_NOTE[finding.lowered]}"


def unchecked_lines(counts: Mapping[Unchecked, int]) -> list[str]:
    """What was not checked and why: one line for each reason, with its most frequent paths."""
    lines = []
    for reason, why in _UNREAD.items():
        found = {each.path: count for each, count in counts.items() if each.reason == reason and count}
        paths = sorted(filter(None, found), key=found.__getitem__, reverse=True)
        if found:
            what = f"{', '.join(_first(paths))}: " if paths else ""
            lines.append(printable(f"{what}{why} ({counted(sum(found.values()), 'time')})"))
    return lines


def _first(items: list[str]) -> list[str]:
    more = len(items) - _MOST_PATHS
    return [*items[:_MOST_PATHS], f"and {more:,} more"] if more > 0 else items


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
