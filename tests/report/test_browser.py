"""The page, in headless Chromium."""

import subprocess
import sys
from pathlib import Path

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright
from report.made_records import finding, one_leak, replans, report_of, run, side
from support.programs import require_program

from holdover.contract.load import load_settings
from holdover.contract.model import Allow, Contract, Settings
from holdover.records import Graph, Unchecked

pytestmark = pytest.mark.asyncio(loop_scope="module")

EXAMPLES = Path(__file__).parents[2] / "examples"
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
HOSTILE = [
    "<script>alert(1)</script>",
    "\"'><img src=x onerror=alert(1)>",
    "</title></svg></style>",
    "{{7*7}}",
    "x" * 300,
]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    program = require_program("chromium", "chromium-browser", "google-chrome")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest_asyncio.fixture(loop_scope="module")
async def show(browser, tmp_path):
    """Opens a report. Every page has to load nothing, log nothing and fit the width of its window."""
    file, requests, messages = tmp_path / "report.html", [], []
    page = await browser.new_page()
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))

    async def show(report=None, width=1200):
        if report:
            report.write_html(file)
        await page.set_viewport_size({"width": width, "height": 800})
        await page.goto(file.as_uri())
        assert await page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield show
    await page.close()
    assert set(requests) == {file.as_uri()}
    assert not messages


def holdover(folder, *arguments):
    command = [sys.executable, "-c", "from holdover.cli import main; main()", *arguments]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


async def texts(page, selector):
    return await page.locator(selector).all_text_contents()


async def test_the_journals_of_real_programs(show, tmp_path):
    for name in ("magentic_replans", "shared_session"):
        holdover(tmp_path, "run", "--journal", f"{name}.jsonl", EXAMPLES / f"{name}.py")
    holdover(tmp_path, "report", "magentic_replans.jsonl", "shared_session.jsonl", "--html", "report.html")
    page = await show()
    assert await texts(page, ".cause .badge") == ["critical", "warning"]
    assert "for each task" in (await texts(page, ".fix"))[0]
    assert await texts(page, ".node.leaks .name") == ["writer", "analyst"]
    assert await page.locator(".timeline .leak").count() == 1
    assert "analyst" in await texts(page, ".chart .values code")


@pytest.mark.parametrize("width", [1200, 360])
async def test_the_arrow_joins_the_writer_to_the_run_that_inherited(show, width):
    page = await show(report_of([run(0), run(1), finding(0, 2), run(2)]), width)
    writer, _, heir = [await bar.bounding_box() for bar in await page.locator(".timeline .run").all()]
    tail, head = [await page.locator(f".leak {part}").bounding_box() for part in ("circle", ".head")]
    assert tail["x"] + tail["width"] / 2 == pytest.approx(writer["x"] + writer["width"], abs=1)
    assert tail["y"] + tail["height"] / 2 == pytest.approx(writer["y"] + writer["height"] / 2, abs=1)
    assert heir["x"] < head["x"] < heir["x"] + heir["width"]
    assert head["y"] + head["height"] == pytest.approx(heir["y"], abs=2)


async def test_names_stay_text_at_phone_width(show):
    graph = Graph(tuple(HOSTILE), tuple((HOSTILE[0], name) for name in HOSTILE))
    records = []
    for n, name in enumerate(HOSTILE):
        fields = dict.fromkeys(("workflow", "path", "detail", "cause", "cause_id", "fix", "executor"), name)
        calls = replans(**{name: [1, 9]})
        records += [
            finding(n, n + 1, **fields),
            run(n + 1, workflow=name, tenant=name, graph=graph, replan_calls=calls),
        ]
    contracts = {name: Contract(allow=(Allow(path=name, reason=name),)) for name in HOSTILE}
    page = await show(report_of(records, Settings(workflow=contracts)), 360)
    assert await page.locator("script, img, [onerror]").count() == 0
    for selector in (".path", ".fix", ".workflow h3", ".chart .values code", ".audit h3 code"):
        assert sorted(await texts(page, selector)) == sorted(HOSTILE)


async def test_invisible_characters_are_spelled_out(show):
    page = await show(report_of(one_leak(path="a\u202eb\x00\udc80")))
    assert await texts(page, ".path") == [r"a\u202eb\x00\udc80"]


async def test_the_offered_exception_can_be_pasted(show, tmp_path):
    workflow, path = 'the "a.b" flow', 'cache["k\\"]\x7f'
    page = await show(report_of([*one_leak(workflow=workflow, path=path), finding(0, 1, workflow=workflow)]))
    await page.get_by_text("Deliberate?").click()
    entry = await page.locator(".cure pre").inner_text()
    (tmp_path / "holdover.toml").write_text(entry.replace('reason = ""', 'reason = "codes only"'))
    settings = load_settings(tmp_path / "holdover.toml")
    assert [settings.allowance(workflow, each).reason for each in (path, "writer.seen")] == ["codes only"] * 2


async def test_one_leak_in_100_000_runs_is_a_small_page_that_shows_it(show):
    records = (record for n in range(100_000) for record in (*([finding(5, n)] if n == 60_000 else ()), run(n)))
    page = await show(report_of(records))
    assert await texts(page, "h1") == ["1 root cause in 100,000 runs"]
    assert await page.locator("*").count() < 1000
    assert await texts(page, ".leak > title") == ["writer.seen: from run r5 to run r60000"]
    assert (await page.locator(".activity rect.warning").bounding_box())["height"] > 2


async def test_the_audit_appears_only_with_a_contract(show):
    page = await show(report_of(one_leak()))
    assert await page.locator("#contract").count() == 0
    page = await show(report_of(one_leak(), Settings(workflow={"support": Contract(carries_forward="nothing")})))
    assert await texts(page, "#contract tr:has(.critical) th") == ["carries_forward"]


async def test_unchecked_runs_are_not_called_clean(show):
    page = await show(report_of([run(0), run(1, start="unchecked", unchecked=(Unchecked("opaque", "a.frame"),))]))
    assert "a.frame: a container" in await page.inner_text("#unchecked")
    assert "may hide a leak" in await page.inner_text("header")
    assert await texts(page, ".workflow .badge") == ["unchecked"]


async def test_the_empty_page_says_what_to_do_in_light_and_dark(show):
    page = await show(report_of([]), 360)
    assert "holdover run --journal" in await page.inner_text(".empty")
    background = "getComputedStyle(document.body).backgroundColor"
    light = await page.evaluate(background)
    await page.emulate_media(color_scheme="dark")
    assert await page.evaluate(background) != light


async def test_the_header_is_green_only_when_all_is_checked_and_held(show):
    damaged = report_of([run(0)])
    damaged.notice("j.jsonl: 2 damaged lines")
    contract = Settings(workflow={"support": Contract(carries_forward="nothing")})
    reports = [
        (report_of([run(0), finding(0, 1, severity="note"), run(1)]), "clean", "No leaks found in 2 runs"),
        (damaged, "unchecked", "not everything was checked"),
        (report_of([run(0, permitted=("writer.seen",))], contract), "critical", "the contract is broken"),
        (report_of([run(0, workflow="billing")], contract), "unchecked", "the contract is not proven"),
    ]
    for report, tone, words in reports:
        page = await show(report)
        assert await page.get_attribute("header", "class") == tone
        assert words in await page.inner_text("h1")
    assert "2 damaged lines" in await (await show(damaged)).inner_text("#unchecked")


async def test_a_card_shows_the_line_and_a_note_its_reason(show):
    note = finding(0, 1, severity="note", lowered="loaded-once", evidence="changed")
    page = await show(report_of([note, *one_leak(line="app.py:12", code="self.seen.append(text)")]), 360)
    assert await page.inner_text(".cause .source") == "app.py:12 self.seen.append(text)"
    assert "filled once" in await page.text_content("#notes")


async def test_a_blocked_run_is_counted_as_stopped(show):
    leak = finding(0, 1, kind="prompt-leak", blocked=True, detail="about 9 tokens reached the model")
    page = await show(report_of([run(0), leak, run(1, outcome="blocked")]))
    assert "1 stopped" in await page.inner_text(".figures")
    assert "reached the model" not in await page.content()


async def test_the_chart_is_of_the_cards_run_and_reads_without_hovering(show):
    records = []
    for number, tokens in enumerate(([100, 250, 400], [100, 900, 1700])):
        records += [finding(None, number, kind="token-growth"), run(number, replan_calls=replans(writer=tokens))]
    page = await show(report_of(records), 360)
    assert "run r0, started" in await page.inner_text(".facts")
    assert "run r0" in await page.inner_text(".chart figcaption")
    assert await page.locator(".chart td").all_inner_texts() == ["100", "250", "400"]


async def test_timeline_rows_have_dates_and_whole_tenants_on_a_phone(show):
    one, other = "northwind-traders-europe-production-1", "northwind-traders-europe-production-2"
    leak = finding(0, 1, written=side(0, tenant=one))
    page = await show(report_of([run(0, tenant=one), leak, run(1, tenant=other)]), 360)
    assert await page.locator(".lanes time").all_inner_texts() == ["2026-09-21 14:13:20", "2026-09-21 14:13:21"]
    assert [label[-2:] for label in await page.locator(".lanes span").all_inner_texts()] == ["-1", "-2"]
    rows = await page.locator(".lanes ol").bounding_box()
    for label in await page.locator(".lanes span").all():
        box = await label.bounding_box()
        assert box["x"] + box["width"] <= rows["x"] + rows["width"]


async def test_150_workflows_are_counted_indexed_and_linked_to_their_causes(show):
    records = [run(n, workflow=f"w{n}") for n in range(150)]
    for n in (3, 120, 149):
        records += [finding(n, 200 + n, workflow=f"w{n}", path="app.SEEN"), run(200 + n, workflow=f"w{n}")]
    page = await show(report_of(records), 360)
    assert "in 3 of 150 workflows" in await page.inner_text(".figures")
    assert await page.locator(".index a").count() == 150
    assert await texts(page, ".cause .links a") == ["w3", "w120", "w149"]
    assert "[[allow]]" in await page.text_content(".cure pre")
    await page.click(".cause .links a >> text=w149")
    await page.click(":target .its-causes a")
    assert "app.SEEN" in await page.inner_text(".cause :target")
    await page.click(".index .clean summary")
    await page.click(".index a >> text=w148")
    assert "r148" in await page.inner_text(":target")
