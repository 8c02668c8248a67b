"""report.html in headless Chromium, which must be on PATH, as must pdftotext: `make browser`."""

import re
import shutil
import subprocess
from collections import Counter

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import analysis
from analysis.store.folder import Folder
from analysis.store.runs import Run, Wanted
from tests.analysis.folders import invent, only, renamed, run_searches, setting

CHROMIUM = shutil.which("chromium")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(CHROMIUM is None, reason="`make browser` installs Chromium, and runs these"),
]

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
HOSTILE = "<img src=x onerror=document.title=1></script>$&学" + "long" * 12
N = np.arange(1, 7) * 40
NOISE = [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4]
SHARES = {"fast": 1.0, "half": 0.5, "third": 0.33, HOSTILE: 0.25}
"""Of the erasure channel's capacity, 1 − p, that each learner reaches."""
ABOUT = {"algorithm": {"half": "Asks every <b>point</b> twice.", HOSTILE: HOSTILE}}
OVERLAPS = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), boxes = [];
  for (let node; (node = walker.nextNode()); ) {
    if (!node.data.trim() || !node.parentNode.checkVisibility()) continue;
    const range = document.createRange();
    range.selectNode(node);
    for (const box of range.getClientRects()) boxes.push([box, node.data]);
  }
  // A card's label is no text node. It is a block, so it lies above all the text of its cell.
  for (const cell of document.querySelectorAll(".cards td:not(:empty)")) {
    const { x, y, width } = cell.getBoundingClientRect();
    const height = parseFloat(getComputedStyle(cell, "::before").height);
    boxes.push([new DOMRect(x, y, width, height), cell.dataset.name]);
  }
  boxes.sort(([a], [b]) => a.top - b.top);
  const found = [];
  boxes.forEach(([a, text], i) => {
    if (a.right > innerWidth + 1) found.push(`outside: ${text}`);
    for (let j = i + 1; j < boxes.length && boxes[j][0].top < a.bottom - 3; j++) {
      const [b, other] = boxes[j];
      const shared = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      if (shared > 1) found.push(`${text} / ${other}`);
    }
  });
  return [boxes.length, found];
}"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    luck = np.random.default_rng(0).uniform(0.1, 0.2, (len(N), 64))
    plan = {}
    for p in NOISE:
        for name, share in (SHARES | ({"peeker": 1.5} if p == 0.4 else {})).items():
            errors = luck * 2 ** (-share * (1 - p) * N[:, None])
            part = invent(out, renamed(setting("pba", "bec", p=p), name), N, errors)
            plan[part.footer.curve.id] = Wanted(N.tolist(), 64)
    config = {"grid": {"algorithm": list(SHARES)}, "out": str(out), "about": ABOUT}
    Folder.open(out).record(Run(config, plan))
    analysis.analyze(out, figures=1)
    return out


@pytest.fixture(scope="module")
def searches(tmp_path_factory):
    out = tmp_path_factory.mktemp("searches")
    for stop in [(1e-3, 0.05), (1e-9, 0.05), (1e-9, 1e-12)]:
        run_searches(out, setting("confirming_pba", "bsc", p=0.1), stop, 500, 100)
    analysis.analyze(out, figures=0)
    return out


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def visit(browser, out):
    """Open the page. It may raise no error and fetch nothing."""
    pages, faults = [], []

    def visit(folder=out, width=1366, **options):
        address = (folder / "report.html").as_uri()
        page = browser.new_page(offline=True, viewport={"width": width, "height": 768}, **options)
        page.on("pageerror", faults.append)
        page.on("request", lambda asked: asked.url != address and faults.append(asked.url))
        page.goto(address)
        pages.append(page)
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


def rows(page, table="rates"):
    """The text of the visible rows' cells."""
    return page.locator(f"#table-{table} tbody tr:visible").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    )


def choose(page, table, **values):
    for key, label in values.items():
        page.select_option(f"#table-{table} [data-key={key}]", label=label)


def saved(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return download.value.path()


def test_the_answer_and_its_figure_are_on_the_first_screen(visit):
    page = visit()
    assert page.inner_text("#found li").startswith("peeker is faster than the bound")
    box = page.locator("#opening .panels img").first.bounding_box()
    assert box["y"] + box["height"] < 768


def test_failures_come_first_and_rows_are_chosen_by_their_curves_values(visit):
    page = visit()
    assert [row[1] for row in rows(page)[:3]] == ["peeker", "peeker", HOSTILE]
    assert len(rows(page)) == 25
    choose(page, "rates", p="0.1", learner="half")
    assert [row[:2] for row in rows(page)] == [["bec, p=0.1", "half"]]
    assert page.inner_text("#table-rates output") == "1 of 34 rows."
    choose(page, "rates", p="any", learner="any")
    page.check("#table-rates .good input")
    assert [row[1] for row in rows(page)] == ["fast"] * len(NOISE)


def test_a_typed_number_finds_the_curves_that_have_it(visit, searches):
    page = visit()
    # At p = 0.2 the predicted exponent is 0.8, and half's is 0.4.
    for words, p in {"BEC(0.2)": 0.2, "bec 0.4": 0.4, "p=1e-1 capacity": 0.1}.items():
        page.fill("#table-rates [type=search]", words)
        assert {row[0] for row in rows(page)} == {f"bec, p={p}"}
    page = visit(searches)
    page.fill("#table-stops [type=search]", "1e-9")
    assert [row[1] for row in rows(page, "stops")] == ["1e-09"] * 2


def test_a_choice_still_acts_after_back(visit):
    page = visit()
    choose(page, "rates", p="0.1")
    page.fill("#table-rates [type=search]", "half")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("#table-rates output:text('1 of 34 rows')")
    assert [row[:2] for row in rows(page)] == [["bec, p=0.1", "half"]]


def test_any_value_can_be_looked_up_with_its_paired_ratio(visit, out):
    page = visit()
    choose(page, "errors", p="0.2", n="80", learner="half")
    [(*_, value, ratio)] = rows(page, "errors")
    wanted = {"p": 0.2, "n": 80, "metric": "error", "statistic": "typical"}
    stored = only(pl.read_csv(out / "summary.csv"), algorithm="half", **wanted)
    paired = only(analysis.compare(out, "half", "fast"), **wanted)
    for text, row in ((value, stored), (ratio, paired)):
        assert text == "{value:.3g} ({ci_low:.3g} to {ci_high:.3g})".format_map(row)
    choose(page, "errors", n="every n")
    assert [row[2] for row in rows(page, "errors")] == list(map(str, N))


def test_numbers_sort_by_their_values(visit):
    page = visit()
    page.check("#table-errors .all input")
    for descending in (False, True):
        page.click("#table-errors th:has-text('value')")
        values = [float(row[5].split()[0]) for row in rows(page, "errors")]
        assert len(values) == 33
        assert values == sorted(values, reverse=descending)


def test_the_chosen_rows_are_saved_with_their_reasons(visit, out):
    page = visit()
    whole = saved(page, "#table-rates button:text('LaTeX')").read_text("utf-8")
    written = (out / "rates.tex").read_text("utf-8")
    lines = [{line for line in text.splitlines() if line[:1] != "%"} for text in (whole, written)]
    assert lines[0] == lines[1]  # the page has the failures first
    choose(page, "rates", learner="peeker")
    some = saved(page, "#table-rates button:text('LaTeX')").read_text("utf-8")
    assert some.count("peeker") == some.count("suspect") == 2
    assert "half" not in some
    table = pl.read_csv(saved(page, "#table-rates button:text('CSV')"))
    assert table["learner"].to_list() == ["peeker"] * 2
    row = only(table, statistic="typical error")
    rates = pl.read_csv(out / "rates.csv")
    stored = only(rates, algorithm="peeker", metric="error", statistic="typical")
    assert (row["measured a"], row["measured a high"]) == (stored["exponent"], stored["ci_high"])
    assert row["verdict reason"] == stored["reason"]
    pdf = saved(page, "figure a").read_bytes()
    assert pdf == (out / "figures/typical-error.pdf").read_bytes()


def test_all_reasons_open_at_once_and_lead_to_their_figure(visit):
    page = visit()
    page.check("#table-rates [name=reasons]")
    assert page.locator("#table-rates details p:visible").count() == 25
    page.locator("#table-rates details a").first.click()
    assert "bec, p=0.05" in page.get_attribute("figure:target .panels img", "alt")


def test_a_word_is_explained_where_it_is_used(visit):
    page = visit()
    page.locator("#table-rates td dfn[data-term=half]").first.hover()
    assert page.inner_text("#meaning") == "half: (learner) Asks every <b>point</b> twice."
    page.locator("#found dfn[data-term=typical]").first.focus()
    assert "geometric mean" in page.inner_text("#meaning")
    page.keyboard.press("Escape")
    assert page.is_hidden("#meaning")


@pytest.mark.parametrize("width", [320, 390, 820, 960, 1366])
def test_no_text_overlaps_or_leaves_the_page(visit, searches, width):
    for page in (visit(width=width), visit(searches, width)):
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        boxes, faults = page.evaluate(OVERLAPS)
        assert boxes > 100
        assert faults == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_header_stays_in_view(visit):
    page = visit(width=1280)
    page.evaluate("document.querySelector('#table-rates tbody tr:nth-child(9)').scrollIntoView()")
    assert page.locator("#table-rates th").first.bounding_box()["y"] == pytest.approx(0, abs=1)


def test_a_phone_gets_whole_panels_and_a_legend_of_text(visit):
    page = visit(width=390)
    assert page.locator(".panels img").first.bounding_box()["width"] > 350
    label = page.locator(".legend li", has_text="third").first
    assert label.evaluate("label => parseFloat(getComputedStyle(label).fontSize)") >= 13


def test_a_dark_scheme_has_light_text_on_a_dark_page(visit):
    style = "body => ['color', 'backgroundColor'].map(key => getComputedStyle(body)[key])"
    colours = visit(color_scheme="dark").locator("body").evaluate(style)
    text, paper = (min(map(int, re.findall(r"\d+", colour))) for colour in colours)
    assert text > 200
    assert paper < 40


def test_without_scripts_every_row_and_reason_can_be_read(visit):
    page = visit(java_script_enabled=False)
    page.check("#table-rates .all input")
    assert page.locator("#table-rates tbody tr:visible").count() == 34
    page.locator("#table-rates summary").first.click()
    assert "cannot see the truth" in page.locator("#table-rates details p").first.inner_text()
    assert page.locator(":is(select, [type=search]):visible").count() == 0


@pytest.mark.parametrize("scripts", [True, False])
def test_the_printed_page_has_every_verdict_and_reason(visit, out, tmp_path, scripts):
    visit(java_script_enabled=scripts).pdf(path=tmp_path / "page.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "page.pdf", "-"], text=True)
    typical = pl.read_csv(out / "rates.csv").filter(metric="error", statistic="typical")
    printed = re.findall(r"±.*\(C\) +(\S.*?) *$", text, re.MULTILINE)
    assert Counter(printed) == Counter(typical["verdict"])
    reasons = typical["reason"].str.starts_with("The exponent").sum()
    assert text.count("The exponent") >= reasons > 30
    with_rows = [sheet for sheet in text.split("\f") if "(C)" in sheet]
    assert len(with_rows) > 1
    assert all("predicted" in sheet for sheet in with_rows)
