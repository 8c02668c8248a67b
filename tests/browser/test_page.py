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
from tests.analysis.folders import invent, only, renamed, setting

CHROMIUM = shutil.which("chromium")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(CHROMIUM is None, reason="`make browser` installs Chromium, and runs these"),
]

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
HOSTILE = "<img src=x onerror=document.title=1>" + "long" * 12
N = np.arange(1, 7) * 40
NOISE = [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4]
SHARES = {"fast": 1.0, "half": 0.5, "third": 0.33, HOSTILE: 0.25}
"""Of the erasure channel's capacity, 1 − p, that each learner reaches."""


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
    Folder.open(out).record(Run({"grid": {"algorithm": list(SHARES)}, "out": str(out)}, plan))
    analysis.analyze(out, figures=1)
    return out


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def visit(browser, out):
    """Open the page. It may raise no error and fetch nothing."""
    pages, faults, address = [], [], (out / "report.html").as_uri()

    def visit(**options):
        page = browser.new_page(offline=True, **options)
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


def test_failures_come_first_and_rows_can_be_filtered(visit):
    page = visit()
    assert [row[1] for row in rows(page)[:3]] == ["peeker", "peeker", HOSTILE]
    assert len(rows(page)) == 25
    page.fill("#table-rates [type=search]", "p=0.1 half")
    assert [row[:2] for row in rows(page)] == [["bec, p=0.1", "half"]]
    assert page.inner_text("#table-rates output") == "1 of 34 rows"
    page.fill("#table-rates [type=search]", "")
    page.click("#table-rates button.good")
    assert [row[1] for row in rows(page)] == ["fast"] * len(NOISE)


def test_numbers_sort_by_their_values(visit):
    page = visit()
    page.check("#table-errors .all input")
    for descending in (False, True):
        page.click("#table-errors th:has-text('value')")
        values = [float(row[5].split()[0]) for row in rows(page, "errors")]
        assert (len(values), values) == (33, sorted(values, reverse=descending))


def test_tables_and_figures_can_be_saved(visit, out):
    page = visit()

    def saved(selector):
        with page.expect_download() as download:
            page.click(selector)
        return download.value.path()

    row = only(
        pl.read_csv(saved("#table-rates a:text('CSV')")),
        learner="peeker",
        statistic="typical error",
    )
    stored = only(
        pl.read_csv(out / "rates.csv"), algorithm="peeker", metric="error", statistic="typical"
    )
    assert (row["measured a"], row["measured a high"]) == (stored["exponent"], stored["ci_high"])
    assert saved("#table-rates a:text('LaTeX')").read_bytes() == (out / "rates.tex").read_bytes()
    assert saved("figure a").read_bytes() == (out / "figures/typical-error.pdf").read_bytes()


def test_a_verdict_leads_to_its_figure(visit):
    page = visit()
    page.locator(".to-figure").first.click()
    assert "bec, p=0.05" in page.inner_text("figure:target figcaption")


@pytest.mark.parametrize("width", [390, 1000])
def test_nothing_scrolls_sideways(visit, width):
    page = visit(viewport={"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    widths = page.locator("html, .table").evaluate_all("all => all.map(one => one.scrollWidth)")
    assert max(widths) <= width


def test_a_dark_scheme_has_light_text_on_a_dark_page(visit):
    style = "body => ['color', 'backgroundColor'].map(key => getComputedStyle(body)[key])"
    colours = visit(color_scheme="dark").locator("body").evaluate(style)
    text, paper = (min(map(int, re.findall(r"\d+", colour))) for colour in colours)
    assert (text > 200, paper < 40) == (True, True)


def test_without_scripts_every_row_and_reason_can_be_read(visit):
    page = visit(java_script_enabled=False)
    page.check("#table-rates .all input")
    assert page.locator("#table-rates tbody tr:visible").count() == 34
    page.locator("#table-rates summary").first.click()
    assert "cannot see the truth" in page.locator("#table-rates details p").first.inner_text()
    assert page.locator("[type=search]:visible").count() == 0


@pytest.mark.parametrize("scripts", [True, False])
def test_the_printed_page_has_every_verdict_and_reason(visit, out, tmp_path, scripts):
    visit(java_script_enabled=scripts).pdf(path=tmp_path / "page.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "page.pdf", "-"], text=True)
    typical = pl.read_csv(out / "rates.csv").filter(metric="error", statistic="typical")
    printed = re.findall(r"±.*\(C\) +(\S.*?) *$", text, re.MULTILINE)
    assert Counter(printed) == Counter(typical["verdict"])
    assert (
        text.count("The exponent") >= typical["reason"].str.starts_with("The exponent").sum() > 30
    )
    with_rows = [sheet for sheet in text.split("\f") if "(C)" in sheet]
    assert len(with_rows) > 1
    assert all("predicted" in sheet for sheet in with_rows)
    images = subprocess.check_output(["pdfimages", "-list", tmp_path / "page.pdf"], text=True)
    image_page = int(images.splitlines()[2].split()[0])
    assert "Bands are 95%" in " ".join(text.split("\f")[image_page - 1].split())
