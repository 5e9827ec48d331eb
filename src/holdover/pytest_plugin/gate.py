"""The hooks that are in force under `--holdover`: they turn a test's findings into its failure."""

import logging
from collections.abc import Generator
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
import pytest

from holdover import health
from holdover.outputs import text
from holdover.pytest_plugin import ALLOW_MARKER
from holdover.pytest_plugin.findings import at_paths
from holdover.pytest_plugin.summary import Summary, Verdict
from holdover.pytest_plugin.watch import Watch
from holdover.records import Finding

Phase = Generator[None, None, None]

_TITLES = tuple(f"holdover: {headline}" for headline in text.HEADLINES.values())


class Gate:
    def __init__(self, config: pytest.Config) -> None:
        self.watch = Watch(config)
        config.add_cleanup(self.watch.close)
        health.logger.addFilter(self._is_news)
        config.add_cleanup(partial(health.logger.removeFilter, self._is_news))
        self._summary = Summary()
        self._outside: list[Finding] = []
        self._verdict: Verdict | None = None

    def _is_news(self, record: logging.LogRecord) -> bool:
        """A test's report shows its findings, so its captured log need not."""
        return not record.getMessage().startswith(_TITLES)

    def pytest_report_header(self) -> str:
        if self.watch.settings.disabled:
            return "holdover: switched off"
        return f"holdover: watching, with {self.watch.file or 'no contract'}"

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Phase:
        self._outside += self.watch.findings.take_unjudged()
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
            pytest.fail(_blocks(leaks), pytrace=False)

    def _judge(self, item: pytest.Item, *, unwatched: bool = False) -> list[Finding]:
        leaks = found = self.watch.findings.take_unjudged()
        if found:
            with suppress(pytest.fail.Exception):  # a bad marker, which set-up has reported
                leaks = _not_allowed(found, _allowed_paths(item))
        runs, self.watch.runs = self.watch.runs, 0
        if runs or found or unwatched:
            self._verdict = Verdict(runs=runs, leaks=leaks, allowed=len(found) - len(leaks), unwatched=unwatched)
        return leaks

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        report = yield
        verdict, self._verdict = self._verdict, None
        if verdict:
            report.holdover = msgspec.to_builtins(verdict)  # xdist sends a report's attributes to the controller
            blocks = _blocks(verdict.leaks)
            if blocks and blocks not in report.longreprtext:  # the test failed by itself
                section = ("holdover: this test also leaked", blocks)
                if hasattr(report.longrepr, "addsection"):
                    report.longrepr.addsection(*section)
                else:
                    report.sections.append(section)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if sent := getattr(report, "holdover", None):
            self._summary.add_test(report.nodeid, msgspec.convert(sent, Verdict))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if sent := getattr(node, "workeroutput", {}).get("holdover"):
            self._summary.add_rest(msgspec.convert(sent, Verdict))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        leaks = self._outside + self.watch.findings.take_unjudged()
        rest = Verdict(runs=self.watch.runs, leaks=leaks, errors=health.errors.total() + len(health.missing_hooks))
        self._summary.add_rest(rest)
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput["holdover"] = msgspec.to_builtins(rest)
        elif self._summary.outside and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.watch.settings.disabled:
            terminalreporter.line("holdover: switched off, so nothing was checked", yellow=True)
            return
        terminalreporter.section("holdover")
        for line in self._summary.lines():
            terminalreporter.line(line)


def _blocks(findings: list[Finding]) -> str:
    return "\n\n".join(map(text.block, text.root_causes(findings)))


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
