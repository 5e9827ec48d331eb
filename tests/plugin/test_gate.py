"""`pytest --holdover`, run on small test suites."""

import logging
from xml.etree import ElementTree

import pytest

from holdover import runtime

LEAKS = """
    def test_leaks(): leak()
    def test_clean(): run(build(), ORDER); run(build(), TRAINS)
"""
SHARED = """
    workflow = build()
    def test_first(): run(workflow, ORDER)
    def test_second(): run(workflow, TRAINS)
"""


def test_is_inert_and_light_until_asked(pytester):
    pytester.makepyfile("""
        import sys
        def test_modules():
            ours = {name for name in sys.modules if name.startswith("holdover")}
            assert ours == {"holdover", "holdover.errors", "holdover.scopes", "holdover.pytest_plugin"}
            assert not {"agent_framework", "opentelemetry", "wrapt", "msgspec"} & sys.modules.keys()
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_the_waste_is_that_of_the_whole_run(suite):
    result = suite(
        """
        from offline import OfflineModel
        def test_asks_thrice():
            writer = Agent(client=OfflineModel(), name="writer", default_options={"conversation_id": "conv_1"})
            class Asks(Executor):
                @handler
                async def ask(self, text: str, ctx: WorkflowContext):
                    for _ in range(3):
                        await writer.run(text)
            findings, runs = [], []
            holdover.runtime.active().listen(lambda each: (runs if hasattr(each, "wasted") else findings).append(each))
            for text in (ORDER, TRAINS):
                run(WorkflowBuilder(start_executor=Asks("asks")).build(), text)
            print("WASTED", findings[-1].wasted_tokens, sum(each.tokens for each in runs[-1].wasted))
        """,
        "--holdover",
    )
    first, whole = next(map(int, line.split()[1:]) for line in result.outlines if line.startswith("WASTED"))
    assert whole > first
    result.stdout.fnmatch_lines([f"  wasted     about {whole} input tokens"])


def test_a_leak_passes_when_not_asked(suite):
    suite(LEAKS).assert_outcomes(passed=2)


@pytest.mark.parametrize("asking", [["--holdover"], ["-o", "holdover=true"]])
def test_a_leaking_test_fails_with_the_whole_finding(suite, asking):
    result = suite(LEAKS, *asking, "--show-capture=no")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(
        [
            "*_ test_leaks _*",
            "holdover: state from an earlier task reached the model*critical",
            "  path       writer._session.state*",
            "  cause      the workflow built at app.py:* is used for more than one task",
            "  fix        build it for each task*",
            "holdover: 4 runs, leaks with 1 root cause",
        ]
    )
    result.stdout.no_fnmatch_line("*also leaked*")
    result.stdout.no_fnmatch_line("*88213*")
    assert runtime.active() is None


def test_state_carried_between_tests_names_both(suite):
    result = suite(SHARED, "--holdover")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["  written *in test_it.py::test_first*", "  inherited *in test_it.py::test_second"])


def test_knows_the_line_in_conftest_that_built_a_session_workflow(suite, pytester):
    pytester.makeconftest("""
        import pytest, app
        from agent_framework import WorkflowBuilder
        built = WorkflowBuilder(start_executor=app.Counter()).build()
        @pytest.fixture(scope="session")
        def workflow(): return built
    """)
    result = suite("@pytest.mark.parametrize('n', 'ab')\ndef test_it(workflow, n): run(workflow, n)", "--holdover")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["  written *test_it[[]a[]]*", "  cause *built at conftest.py:3 *"])


def test_texts_and_service_ids_that_tests_share_are_no_leak(suite):
    suite(
        """
        from agent_framework import ContextProvider

        class Tickets(ContextProvider):
            async def before_run(self, *, context, **_):
                context.extend_instructions(self.source_id, f"An open ticket says: {ORDER}")

        def test_asks(): run(build(), ORDER)
        def test_has_the_same_words_in_its_data():
            run(Agent(client=OfflineModel(), context_providers=[Tickets("tickets")]), TRAINS)

        @pytest.mark.parametrize("tenant", "ab")
        def test_same_made_up_id(tenant):
            with holdover.scope(tenant=tenant):
                run(Agent(client=OfflineModel(stores=True), default_options={"conversation_id": "conv_1"}), ORDER)
        """,
        "--holdover",
    ).assert_outcomes(passed=4)


def test_earlier_tests_do_not_hide_a_leak_of_the_same_text(suite):
    suite(
        """
        def test_has_it_as_an_example(): run(Agent(client=OfflineModel(), instructions=ORDER), TRAINS)
        def test_leaks(holdover_findings):
            run(Agent(client=OfflineModel()), ORDER)
            run(Agent(client=OfflineModel(), instructions=ORDER), TRAINS)
            holdover_findings.expect("prompt-leak")
        """,
        "--holdover",
    ).assert_outcomes(passed=2)


def test_own_failure_comes_first_and_the_leak_beside_it(suite, pytester):
    result = suite(
        """
        import unittest
        def test_both(): leak(); assert 1 + 1 == 3
        class Case(unittest.TestCase):
            def test_both(self): leak(); self.assertEqual(2, 3)
        def test_leaks(): leak()
        """,
        *("--holdover", "--junitxml=junit.xml"),
    )
    result.assert_outcomes(failed=3)
    plain, unit, leak = ElementTree.parse(pytester.path / "junit.xml").iter("failure")
    assert "1 + 1" in plain.get("message") and "2 != 3" in unit.get("message")
    assert "holdover: state from" in leak.get("message")
    assert [failure.text.count("build it for each task") for failure in (plain, unit, leak)] == [1, 1, 1]


def test_leaks_in_fixtures(suite):
    result = suite(
        """
        @pytest.fixture
        def before(): leak()
        @pytest.fixture
        def after(): yield; leak()
        @pytest.fixture
        def broken(): leak(); raise KeyError("its own")
        def test_before(before): pass
        def test_after(after): pass
        def test_broken(broken): pass
        def test_expects_it(before, holdover_findings): holdover_findings.expect()
        def test_next(): pass
        """,
        "--holdover",
    )
    result.assert_outcomes(passed=3, failed=1, errors=2)
    result.stdout.fnmatch_lines(
        ["*ERROR at teardown of test_after*", "holdover: state*", "E*KeyError*", "*also leaked*"]
    )
    result.stdout.fnmatch_lines(["FAILED test_it.py::test_before*"])


def test_xfail_and_skip_keep_their_meaning_and_are_listed(suite):
    result = suite(
        """
        @pytest.mark.xfail(strict=True, reason="a known leak")
        def test_known(): leak()
        def test_skips(): leak(); pytest.skip("no more")
        def test_next(): pass
        """,
        "--holdover",
    )
    result.assert_outcomes(passed=1, xfailed=1, skipped=1)
    result.stdout.fnmatch_lines(["  in test_it.py::test_known, test_it.py::test_skips"])


def test_a_leak_on_import_fails_the_run_and_no_test(suite):
    result = suite("leak()\ndef test_it(): pass", "--holdover")
    result.assert_outcomes(passed=1)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["*outside any test*", "holdover: state from*"])


def test_the_marker_allows_its_paths_only(suite, pytester):
    pytester.makefile(".toml", holdover='[workflow.counting]\ncarries_forward = "nothing"')
    result = suite(
        """
        @pytest.mark.holdover_allow("counter.s*", reason="a spy")
        def test_allowed(): leak(counting)
        @pytest.mark.holdover_allow("writer")
        def test_within(): leak()
        @pytest.mark.holdover_allow("counter.seen")
        def test_other(): leak(counting); leak()
        def test_unmarked(): leak(counting)
        @pytest.mark.holdover_allow
        def test_bad_marker(): pass
        """,
        "--holdover",
    )
    result.assert_outcomes(passed=2, failed=2, errors=1)
    result.stdout.fnmatch_lines(["*the marker takes paths*", "*6 findings allowed by markers"])
    result.stdout.fnmatch_lines(["FAILED *test_other*", "FAILED *test_unmarked*"])


FIXTURE = """
    def test_reads(holdover_findings):
        assert holdover_findings == []
        leak()
        assert {finding.kind for finding in holdover_findings} == {"carried-state", "prompt-leak"}
    def test_expects(holdover_findings):
        leak()
        assert holdover_findings.expect("prompt-leak", path="writer").severity == "critical"
    def test_expects_in_vain(holdover_findings):
        leak(counting)
        holdover_findings.expect("prompt-leak")
    def test_leaks_after_reading(holdover_findings):
        assert not holdover_findings
        leak()
    def test_expects_one_of_two(holdover_findings):
        leak(); leak(counting)
        holdover_findings.expect(path="counter.seen")
"""


def test_the_fixture_takes_over_what_the_test_reads_or_expects(suite):
    result = suite(FIXTURE, "--holdover")
    result.assert_outcomes(passed=2, failed=3)
    result.stdout.fnmatch_lines(["*expected prompt-leak at *, and found [[]carried-state at counter.seen[]]"])
    result.stdout.fnmatch_lines(["FAILED *in_vain*", "FAILED *after_reading*", "FAILED *one_of_two*"])


def test_the_fixture_works_without_the_option(suite):
    suite(FIXTURE).assert_outcomes(passed=4, failed=1)
    assert runtime.active() is None


def test_tests_may_start_and_stop_holdover_themselves(suite):
    result = suite(
        """
        @pytest.fixture
        def own():
            holdover.uninstrument(); holdover.instrument()
            yield
            holdover.uninstrument()
        def test_stops(): holdover.uninstrument(); leak()
        def test_after(): holdover.instrument(); leak()
        def test_own(own): leak()
        def test_last(): leak()
        """,
        "--holdover",
    )
    result.assert_outcomes(passed=1, failed=3)
    result.stdout.fnmatch_lines(["not checked: holdover was stopped*", "tests not fully checked: *::test_stops"])


@pytest.mark.parametrize(("marker", "other"), [("asyncio", "anyio"), ("anyio", "asyncio")])
def test_async_tests(suite, marker, other):
    result = suite(
        f"""
        pytestmark = pytest.mark.{marker}
        @pytest.fixture
        def anyio_backend(): return "asyncio"
        workflow = build()
        async def test_first(): await workflow.run(ORDER)
        async def test_second(): await workflow.run(TRAINS)
        """,
        *("--holdover", "-p", f"no:{other}"),
    )
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["  written *test_first*"])


def test_xdist_workers_report_to_the_controller(suite):
    pytest.importorskip("xdist")
    result = suite(LEAKS + "    leak(counting)", "--holdover", "-n2", own_process=True)
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(
        ["  in test_it.py::test_leaks", "*outside any test*", "*counter.seen*", "holdover: 8 runs, leaks with 2 root*"]
    )


def test_the_contract_beside_the_ini_file_applies_from_any_folder(suite, pytester, monkeypatch):
    pytester.makefile(".toml", holdover='[workflow.support]\nreset = "before-task"')
    monkeypatch.chdir(pytester.mkdir("below"))
    suite(SHARED, "--holdover", str(pytester.path)).assert_outcomes(passed=2)


def test_a_bad_contract_stops_the_run_in_one_line(suite, pytester):
    pytester.makefile(".toml", holdover='[workflow.support]\nreset = "often"')
    result = suite(LEAKS, "--holdover")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["ERROR: holdover: holdover.toml: *reset*"])


def test_says_when_nothing_was_checked(suite, monkeypatch):
    result = suite("def test_it(): pass", "--holdover")
    result.stdout.fnmatch_lines(["*no workflow or agent ran*"])
    assert result.ret == 67
    assert suite("def test_it(): pass", "--holdover", "--collect-only").ret == 0
    monkeypatch.setenv("HOLDOVER_DISABLED", "1")
    result = suite(LEAKS + "    def test_fixture(holdover_findings): pass", "--holdover")
    result.assert_outcomes(passed=2, skipped=1)
    result.stdout.fnmatch_lines(["holdover: switched off, so nothing was checked"])
    assert result.ret == 67


@pytest.mark.parametrize(
    ("then", "status"),
    [("pass", 0), ("holdover.uninstrument()", 67), ("holdover.health.failed('journal', 'full')", 67), ("leak()", 1)],
)
def test_only_a_run_that_was_checked_passes(suite, then, status):
    assert suite(f"def test_it(): run(build(), ORDER); {then}", "--holdover").ret == status


@pytest.mark.parametrize("options", [[], ["-n2"]])
def test_the_baseline_passes_known_leaks_and_fails_new_ones(suite, pytester, options):
    known = '[[known]]\nworkflow = "counting"\nkind = "carried-state"\npath = "counter.{}"\n'
    (pytester.path / "holdover-baseline.toml").write_text("version = 1\n" + known.format("seen") + known.format("old"))
    source = "def test_known(): leak(counting)\ndef test_new(): leak()"
    result = suite(source, "--holdover", *options, own_process=bool(options))
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*perhaps cured: carried-state at counter.old*", "*1 known from the baseline*"])
    result.stdout.no_fnmatch_line("*counter.seen*")


def test_a_note_fails_no_test_and_is_apart_in_the_fixture(suite):
    result = suite(
        """
        def test_noted(): note()
        def test_reads(holdover_findings):
            note()
            assert holdover_findings == []
            assert holdover_findings.expect(path="*CALLS") in holdover_findings.notes
            with pytest.raises(pytest.fail.Exception, match="and the notes"):
                holdover_findings.expect("carried-state")
        """,
        "--holdover",
    )
    assert result.ret == 0
    result.stdout.fnmatch_lines(["holdover: 4 runs, no leaks, * note*"])


@pytest.mark.parametrize("options", [[], ["-n2"]])
def test_state_that_cannot_be_read_does_not_pass_unless_a_marker_waives_it(suite, options):
    source = """
        def test_skips(): skip_some()
        @pytest.mark.holdover_allow("counter.seen")
        def test_waived(): skip_some()
    """
    result = suite(source, "--holdover", *options, own_process=bool(options))
    result.assert_outcomes(passed=2)
    assert result.ret == 67
    result.stdout.fnmatch_lines(
        ["not checked: counter.seen*deeply*", "tests not fully checked: test_it.py::test_skips"]
    )


def test_a_table_that_matched_nothing_is_named(suite, pytester):
    pytester.makefile(".toml", holdover='[workflow.suport]\nreset = "before-task"')
    result = suite("def test_it(): run(build(), ORDER)", "--holdover")
    result.stdout.fnmatch_lines(['*workflow.suport* matched no workflow that ran; did you mean "support"?'])
    assert result.ret == 0


def test_a_finding_is_shown_once_and_other_warnings_stay_in_the_log(suite):
    source = "def test_leaks(): holdover.health.logger.warning('holdover: something else'); leak()"
    result = suite(source, "--holdover", "-rN")
    assert result.stdout.str().count("state from an earlier task reached the model") == 1
    result.stdout.fnmatch_lines(["*Captured log call*", "WARNING *something else"])
    assert logging.getLogger("holdover").filters == []
