from fastapi_service import cured_app, drive, leaking_app

REQUESTS = {
    f"tenant-{n}": f"Draft a letter that ends our lease under contract {77310 + n} in March." for n in range(12)
}


async def test_every_tenant_s_follow_up_is_a_critical_leak_with_one_cause(watch):
    assert await drive(leaking_app(), REQUESTS) == len(REQUESTS)

    assert {(f.kind, f.severity, f.crossed_tenants) for f in watch.findings} == {("prompt-leak", "critical", True)}
    assert len({finding.cause_id for finding in watch.findings}) == 1
    follow_ups = watch.runs[len(REQUESTS) :]
    assert {run.run for run in follow_ups} <= {finding.inherited.run for finding in watch.findings}


async def test_the_cure_is_silent_while_requests_overlap(watch):
    assert await drive(cured_app(), REQUESTS) == 1

    first, second, *_ = watch.runs
    assert second.started < first.time
    assert len(watch.runs) == 2 * len(REQUESTS)
    assert watch.findings == []
