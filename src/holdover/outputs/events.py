"""One OpenTelemetry log record for each finding."""

import importlib
import importlib.util
from typing import Any

from holdover.outputs.facts import detail, headline
from holdover.records import Finding

EVENT_NAME = "holdover.finding"
_LEVELS = {"critical": "ERROR", "warning": "WARN", "note": "INFO"}


def logs_api() -> Any:
    """The logs API is public from OpenTelemetry 1.46, where its old name warns."""
    public = importlib.util.find_spec("opentelemetry.logs")
    return importlib.import_module("opentelemetry.logs" if public else "opentelemetry._logs")


def emit(provider: Any, finding: Finding) -> None:
    api = logs_api()
    written = finding.written
    attributes = {
        "kind": finding.kind,
        "severity": finding.severity,
        "evidence": finding.evidence,
        "lowered": finding.lowered,
        "score": finding.score,
        "workflow": finding.workflow,
        "path": finding.path,
        "detail": detail(finding),
        "line": finding.line,
        "blocked": finding.blocked,
        "cause_id": finding.cause_id,
        "cause": finding.cause,
        "fix": finding.fix,
        "executor": finding.executor,
        "run": finding.inherited.run,
        "tenant": finding.inherited.tenant,
        "user": finding.inherited.user,
        "written.run": written and written.run,
        "written.executor": written and written.executor,
        "written.tenant": written and written.tenant,
        "written.user": written and written.user,
        "also_written": len(finding.also_written),
        "crossed_tenants": finding.crossed_tenants,
        "wasted_tokens": finding.wasted_tokens,
    }
    (provider or api.get_logger_provider()).get_logger("holdover").emit(
        timestamp=int(finding.time * 1e9),
        event_name=EVENT_NAME,
        severity_number=api.SeverityNumber[_LEVELS[finding.severity]],
        severity_text=finding.severity,
        body=headline(finding),
        attributes={f"holdover.{name}": value for name, value in attributes.items() if value is not None},
    )
