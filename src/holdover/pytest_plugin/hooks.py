"""The hooks that are in force under `--holdover`: they turn a test's findings into its failure."""

import logging
from collections.abc import Generator
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
import pytest

from holdover import health
from holdover.outputs.coverage import STOPPED, Coverage
from holdover.outputs.gate import Gate
from holdover.pytest_plugin import ALLOW_MARKER
from holdover.pytest_plugin.findings import at_paths
from holdover.pytest_plugin.summary import Observed, Summary
from holdover.pytest_plugin.watch import Watch
from holdover.records import EXIT_UNCHECKED, Finding

Phase = Generator[None, None, None]

_RUNS_NO_TEST = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")


class Hooks:
    def __init__(self, config: pytest.Config) -> None:
        self.watch = Watch(config)
        config.add_cleanup(self.watch.close)
        health.logger.addFilter(self._is_news)
        config.add_cleanup(partial(health.logger.removeFilter, self._is_news))
        self._summary = Summary(Gate(self.watch.settings, self.watch.baseline))
        self._outside: list[Observed] = []
        self._observed: Observed | None = None

    def _is_news(self, record: logging.LogRecord) -> bool:
        """A test's report shows its findings, so its captured log need not. Only they take several lines."""
        return "\n" not in record.getMessage()

    def pytest_report_header(self) -> str:
        if self.watch.settings.disabled:
            return "holdover: switched off"
        return f"holdover: watching, with {self.watch.file or 'no contract'}"

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Phase:
        self._keep_outside()
        self.watch.begin(item.nodeid)
        try:
            yield
            _allowed_paths(item)
        except BaseException:
            self._judge(item)
            raise
        # What leaked in a fixture is judged with the test's body, which may expect it.

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Phase:
        self.watch.follow()
        yield from self._judged(item, body=True)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Phase:
        self.watch.follow()
        try:
            yield from self._judged(item, body=False)
        finally:
            self.watch.end()

    def _judged(self, item: pytest.Item, *, body: bool) -> Phase:
        """Raising, as the test itself would, leaves xfail, reruns, JUnit and --last-failed to work as usual."""
        try:
            yield
        finally:
            leaks = self._judge(item, unwatched=body and self.watch.interrupted)
        if leaks:
            pytest.fail(leaks, pytrace=False)

    def _judge(self, item: pytest.Item, *, unwatched: bool = False) -> str:
        """What there is to say of the leaks since the last call, if any."""
        paths = []
        with suppress(pytest.fail.Exception):  # a bad marker, which set-up has reported
            paths = _allowed_paths(item)
        self._observed = self._take(paths, STOPPED if unwatched else None)
        return self._summary.blocks(self._observed) if self._observed else ""

    def _keep_outside(self) -> None:
        if observed := self._take([]):
            self._outside.append(observed)

    def _take(self, allowed_paths: list[str], gap: str | None = None) -> Observed | None:
        """What has been seen since the last call, if anything."""
        found, notes = self.watch.findings.take_unjudged(), self.watch.findings.take_notes()
        coverage, wasteful = self.watch.take_coverage(allowed_paths), self.watch.take_wasteful()
        if gap:
            coverage.gap(gap)
        if not (found or notes or coverage.runs or coverage.skipped or gap):
            return None
        rest = _not_allowed(found, allowed_paths) if found else []
        return Observed.of(rest + notes, wasteful if rest else [], len(found) - len(rest), coverage)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        report = yield
        observed, self._observed = self._observed, None
        if observed:
            report.holdover = msgspec.to_builtins(observed)  # xdist sends a report's attributes to the controller
            blocks = self._summary.blocks(observed)
            if blocks and blocks not in report.longreprtext:  # the test failed by itself
                section = ("holdover: this test also leaked", blocks)
                if hasattr(report.longrepr, "addsection"):
                    report.longrepr.addsection(*section)
                else:
                    report.sections.append(section)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if sent := getattr(report, "holdover", None):
            self._summary.add_test(report.nodeid, msgspec.convert(sent, Observed))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        for sent in getattr(node, "workeroutput", {}).get("holdover", ()):
            self._summary.add_rest(msgspec.convert(sent, Observed))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._keep_outside()
        own = Coverage()
        own.add_health()
        self._outside.append(Observed.of([], [], 0, own))
        for observed in self._outside:
            self._summary.add_rest(observed)
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput["holdover"] = msgspec.to_builtins(self._outside)
        elif session.exitstatus == pytest.ExitCode.OK:
            ran_tests = not any(session.config.getoption(name, False) for name in _RUNS_NO_TEST)
            if self._summary.outside:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
            elif ran_tests and not self._summary.gate.coverage.complete:
                session.exitstatus = EXIT_UNCHECKED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.watch.settings.disabled:
            terminalreporter.line("holdover: switched off, so nothing was checked", yellow=True)
            return
        terminalreporter.section("holdover")
        for line in self._summary.lines():
            terminalreporter.line(line)


def _allowed_paths(item: pytest.Item) -> list[str]:
    paths: list[str] = []
    for marker in item.iter_markers(ALLOW_MARKER):
        valid = marker.args and all(isinstance(path, str) and path for path in marker.args)
        if not valid or marker.kwargs.keys() - {"reason"}:
            usage = f'{ALLOW_MARKER}("classifier.cache", reason="...")'
            pytest.fail(f"holdover: the marker takes paths and a reason, as in {usage}", pytrace=False)
        paths += marker.args
    return paths


def _not_allowed(findings: list[Finding], paths: list[str]) -> list[Finding]:
    allowed = at_paths(findings, paths)
    allowed_ids = set(map(id, allowed))
    rest = [finding for finding in findings if id(finding) not in allowed_ids]
    # Carried state also breaks `carries_forward`, in a finding whose path is the contract's.
    excused = {finding.cause_id for finding in allowed} - {each.cause_id for each in rest if each.answer is None}
    return [finding for finding in rest if finding.answer != "carries_forward" or finding.cause_id not in excused]
