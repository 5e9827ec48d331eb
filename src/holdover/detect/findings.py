"""Turns what a detector saw into a finding: severity, exceptions, blocking, and one report for each run."""

import os
import time
from functools import lru_cache
from typing import Any

from xxhash import xxh3_64_hexdigest

from holdover import privacy
from holdover.detect.runs import Cause, Run
from holdover.detect.tasks import Stamp
from holdover.records import Finding, Kind, Side
from holdover.state.holders import Site

_AT_THE_MODEL = ("prompt-leak", "service-carryover")
_BLOCKING = ("carried-state", "failed-reset", *_AT_THE_MODEL)


def report(
    run: Run,
    kind: Kind,
    path: str,
    cause: Cause,
    *,
    executor: str | None,
    writer: Stamp | None = None,
    written_by: str | None = None,
    written_at: float | None = None,
    wasted: int = 0,
    **more: Any,
) -> bool:
    """Records a finding, unless an exception in the contract covers it. Returns whether it counts."""
    crossed = writer is not None and run.task.crosses(writer.task)
    one_tenant = writer is not None and run.task.same_tenant(writer.task)
    critical = crossed or (kind in _AT_THE_MODEL and not one_tenant)
    first = (kind, path, critical) not in run.reported
    run.reported.add((kind, path, critical))
    if kind != "contract-breach" and not (critical and kind in _AT_THE_MODEL):
        allowance = run.settings.allowance(run.instance.name, path)
        if allowance:
            run.allowed += [allowance.path] * first
            return False
    if wasted:
        run.wasted[kind] = run.wasted.get(kind, 0) + wasted
    if not first:
        return True
    blocked = kind in _BLOCKING and any(
        each and each.contract and each.contract.on_leak == "block" for each in (run, run.parent, run.top)
    )
    finding = Finding(
        time=time.time(),
        workflow=run.instance.name,
        kind=kind,
        severity="critical" if critical else "warning",
        path=path,
        cause_id=xxh3_64_hexdigest(privacy.without_uuids(repr(cause.key)).encode())[:12],
        cause=cause.cause,
        fix=cause.fix,
        executor=executor,
        written=side(writer, written_by, written_at) if writer else None,
        inherited=side(run.stamp, executor),
        crossed_tenants=crossed,
        wasted_tokens=wasted,
        blocked=blocked,
        **more,
    )
    run.outbox.append(finding)
    run.findings.append(finding)
    if blocked:
        run.blocked = run.blocked or finding
    return True


def side(stamp: Stamp, executor: str | None, at: float | None = None) -> Side:
    return Side(
        run=stamp.run,
        task=task_name(stamp),
        time=at or stamp.time,
        executor=executor,
        site=stamp.site and where(stamp.site),
        tenant=stamp.task.tenant,
        conversation=stamp.task.conversation,
        label=stamp.label,
    )


def task_name(stamp: Stamp) -> str:
    task = stamp.task
    link = task.conversation or task.session
    return privacy.digest(f"{task.tenant}\n{link}")[:10] if link else task.id


@lru_cache(maxsize=1024)
def where(site: Site | None) -> str:
    """file:line, from the working folder if the file lies in it."""
    if site is None:
        return "an unknown line"
    file, line = site
    try:
        folder = os.getcwd() + os.sep
    except OSError:
        folder = os.sep
    return f"{file.removeprefix(folder) if file.startswith(folder) else os.path.basename(file)}:{line}"
