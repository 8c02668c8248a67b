"""What a report opens with, what it explains, and what it says to run next."""

import html
import re
import shlex
from dataclasses import replace

import numpy as np
import pytest

import analysis
import sweep
from analysis.report import terms
from analysis.report.charts import value_charts
from analysis.report.content import Chart
from analysis.report.outputs import _within
from analysis.report.sections import errors, stopping, verdicts
from analysis.store.folder import Folder
from analysis.store.results import Results
from analysis.store.runs import Run, Wanted
from analysis.tables.study import study
from tests.analysis.folders import invent, renamed, run_searches, setting

N = np.array([50, 100, 200, 400, 800])
LUCK = np.random.default_rng(0).uniform(0.1, 0.2, (len(N), 64))


def capacity(channel, p):
    return 1 - p if channel == "bec" else 1 + p * np.log2(p) + (1 - p) * np.log2(1 - p)


def falling(out, name, channel, p, share=1.0):
    errors = LUCK * 2 ** (-share * capacity(channel, p) * N[:, None])
    return invent(out, renamed(setting("pba", channel, p=p), name), N, errors).footer.curve


def record(out, curves, config, **more):
    plan = {curve.id: Wanted(N.tolist(), 64) for curve in curves}
    Folder.open(out).record(Run(config, plan, **more))


def page_of(out):
    analysis.analyze(out, figures=0)
    return html.unescape((out / "report.html").read_text("utf-8"))


def test_the_answer_names_what_fails_and_who_wins_where(tmp_path):
    for p in (0.05, 0.1, 0.15, 0.2, 0.25, 0.3):
        falling(tmp_path, "plain", "bsc", p)
        falling(tmp_path, "plain", "bec", p, 0.98)
        falling(tmp_path, "tempered", "bsc", p, 0.8 if p < 0.3 else 0.99)
        falling(tmp_path, "tempered", "bec", p)
    found = study(Results(tmp_path), {})
    assert (
        verdicts.section(found)
        .answer[0]
        .startswith(
            "tempered is slower than the bound in 5 of 6 bsc settings: the exponent of its typical"
            " error is 80% of the bound's. It attains the bound in 7 of 12 settings"
        )
    )
    first, second = errors.section(found).answer
    assert first.startswith("tempered has the smallest typical error in all 6 bec settings. On bec")
    assert re.fullmatch(
        r"plain has the smallest typical error in all 6 bsc settings\. On bsc, p=0\.\d+ it is \S+"
        r" with 800 labels, and the next, tempered, has \S+\.",
        second,
    )


def test_one_slow_verdict_among_many_is_said_to_be_possibly_chance(tmp_path):
    for step in range(1, 41):
        falling(tmp_path, "pba", "bec", step / 80, 0.9 if step == 7 else 1)
    assert "so few can be chance" in verdicts.section(study(Results(tmp_path), {})).answer[0]


def test_a_log_factor_is_graver_than_attaining_the_bound(tmp_path, monkeypatch):
    monkeypatch.setattr(verdicts, "_MOST_LEARNERS", 0)
    n = np.geomspace(1000, 100_000, len(N)).round()[:, None]
    for mu, log in ((0.5, 1), (0.4, np.log(n) ** 0.9)):
        errors = LUCK * np.sqrt(100 * log / n)
        invent(
            tmp_path, setting("pba", "tsybakov", kappa=2, mu=mu), n[:, 0], errors, risk=errors**2
        )
    assert verdicts.section(study(Results(tmp_path), {})).answer == [
        "The gravest verdict of pba is “within a log factor of the bound on this noise”."
    ]


def test_equal_learners_get_no_winner(tmp_path):
    for name in ("one", "twin"):
        falling(tmp_path, name, "bsc", 0.1)
    [sentence] = errors.section(study(Results(tmp_path), {})).answer
    assert sentence.startswith("one and twin tie for")


def test_a_failed_curve_is_shown_as_failed_and_has_no_rank(tmp_path):
    curves = [falling(tmp_path, name, "bsc", 0.1, share) for name, share in (("a", 0.5), ("b", 1))]
    record(tmp_path, curves, {}, failed={curves[1].id: {1600: "ZeroDivisionError: in tell"}})
    found = study(Results(tmp_path), {})
    assert verdicts.section(found).answer[0] == (
        "b failed on bsc, p=0.1, at n = 1,600: ZeroDivisionError: in tell."
    )
    [sheet] = errors.section(found).sheets
    places = [sheet.header.index(name) for name in ("learner", "rank", "not ranked")]
    assert [[row[i].text for i in places] for row in sheet.rows] == [
        ["a", "1", ""],
        ["b", "", "failed"],
    ]
    panel = value_charts(found).charts[0].panels[0]()
    assert [curve.label for curve in panel.curves] == ["a", "b (failed)"]


def test_a_minimax_verdict_is_on_this_noise_and_names_the_search(tmp_path, capsys):
    n = np.array([1000, 3000, 10_000, 30_000, 100_000])
    risk = np.random.default_rng(0).uniform(0.9, 1.1, (len(n), 200)) / n[:, None]
    chosen = setting("pba", "tsybakov", kappa=2, mu=0.5)
    curve = invent(tmp_path, chosen, n, np.sqrt(risk), risk=risk).footer.curve
    config = {"grid": {"algorithm": "pba", "channel": "tsybakov", "n": n.tolist()}}
    Folder.open(tmp_path).record(Run(config, {curve.id: Wanted(n.tolist(), 200)}))
    page, printed = page_of(tmp_path), capsys.readouterr().out
    for text in (page, printed, (tmp_path / "rates.tex").read_text("utf-8")):
        assert "attains the bound on this noise" in text
        assert "grid.channel=worst_case" in text
    assert "grid.kappa=2 grid.mu=0.5" in printed.replace("2.0", "2")


def test_no_bound_applies_is_said_once(tmp_path, capsys):
    for p in (0.1, 0.2, 0.3):
        falling(tmp_path, "pba", "bsc", p)
    analysis.analyze(tmp_path, figures=0, law="power")
    assert capsys.readouterr().out.count("no bound applies") == 1


def test_the_page_explains_the_words_and_plugins_that_it_has_and_no_others(tmp_path):
    about = {
        "algorithm": {"mine": "Halves.", "absent": "Was not run."},
        "channel": {"bsc": "Flips."},
        "model": {"logistic": "Is the default, which only pools use."},
    }
    record(tmp_path, [falling(tmp_path, "mine", "bsc", 0.1)], {"about": about})
    page = page_of(tmp_path)
    meanings = dict(re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", page))
    assert (meanings["mine"], meanings["bsc"]) == ("(learner) Halves.", "(channel) Flips.")
    assert {"typical", "capacity", "p", "attains the bound"} <= meanings.keys()
    assert (
        not {"absent", "logistic", "bec", "κ", "regret", "slower than the bound"} & meanings.keys()
    )
    assert "about" not in re.search('"command"><pre>(.*?)</pre>', page, re.DOTALL)[1]
    assert not re.search(r"In the report|summary\.csv|\b(SF|CN) ", page)


def test_a_paper_is_cited_by_its_authors():
    reason = terms.cited("Its own guarantee is 0.27 (SF Theorem 5.1).")
    assert "Minimax active learning" in terms.used(terms.GENERAL, [reason])["Shayovitz and Feder"]


def test_a_sweep_of_python_objects_gets_no_command(tmp_path):
    record(tmp_path, [falling(tmp_path, "Mine", "bsc", 0.1)], {"objects": ["Mine"]})
    page = page_of(tmp_path)
    assert "The Python code that passed Mine" in page
    assert "python -m sweep" not in page


@pytest.mark.slow
def test_stopping_gives_totals_and_claims_nothing_of_a_tiny_delta(tmp_path):
    for delta in (0.2, 1e-12):
        run_searches(tmp_path, setting("confirming_pba", "bsc", p=0.1), (1e-6, delta), 500, 500)
    section = stopping.section(study(Results(tmp_path), {}))
    sheet = section.sheets[0]
    loose, strict = (dict(zip(sheet.header, row)) for row in sheet.rows)
    best = np.log2(1e6) / capacity("bsc", 0.1) + 2 * np.log2(1e12) / (0.8 * np.log2(9))
    assert strict["best possible"].numbers[0] == pytest.approx(best)
    assert loose["coverage"].text == "within δ"
    assert strict["coverage"].text == "too few trials to test δ"
    total, doubt = section.answer[-2:]
    assert f"{strict['mean labels'].numbers[0]:.1f} for confirming_pba" in total
    assert total.endswith(f"The best possible is about {best:.0f}.")
    assert doubt.startswith("500 trials cannot test a δ of 1e-12")
    assert f"fewer than {1 - 0.025 ** (1 / 500):.2%}" in doubt


def test_a_table_has_linear_axes_and_the_largest_class(tmp_path):
    falling(tmp_path, "pba", "bsc", 0.1)
    found = study(Results(tmp_path), {})
    [info] = found.results.infos
    facts = {
        "real_data": True,
        "pooled": True,
        "largest_class_error": 0.3,
        "table": "t",
        "table_reading": "9 rows.",
    }
    vars(info)["facts"] = replace(info.facts, **facts)
    [chart] = [chart for chart in value_charts(found).charts if chart.name == "mean-error"]
    panel = chart.panels[0]()
    assert not panel.log_x
    assert not panel.log_y
    assert {line.label: line.y[0] for line in panel.references}["always the largest class"] == 0.3
    assert terms.tables_read(found.results) == ["t: 9 rows."]


def test_by_default_a_chart_is_drawn_whole_or_not_at_all():
    def pages(stem, count):
        further = [Chart(f"{stem}-{i}", "", [], continues=stem) for i in range(2, count + 1)]
        return [Chart(stem, "", []), *further]

    charts = [*pages("main", 30), *pages("long", 30), *pages("short", 2), *pages("one", 1)]
    assert [chart.name for chart in _within(charts, 16)] == ["main", "short", "one", "short-2"]
    assert [c.name for c in _within(charts, 5)] == ["main", "long", "short", "one", "main-2"]


@pytest.mark.parametrize("channel", ["bsc", "tsybakov"])
@pytest.mark.slow
def test_one_command_settles_the_open_verdicts(tmp_path, monkeypatch, channel):
    def state():
        section = verdicts.section(study(Results("open"), {}))
        words = [row[-1].text for row in section.sheets[0].rows]
        return words.count("not enough data"), section.commands

    monkeypatch.chdir(tmp_path)
    grid = "grid.algorithm=[pba,castro_nowak]", f"grid.channel={channel}", "grid.n=[10,20,30]"
    sweep.run(*grid, "trials=40", "cluster=inline", "analysis.figures=0", "out=open")
    before, commands = state()
    [command] = [one for one in commands if "settle" in one.why]
    sweep.run(*shlex.split(command.line)[3:], "cluster=inline")
    assert before > 0
    assert state()[0] == 0
