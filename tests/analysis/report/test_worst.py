"""What the analysis says of worst cases."""

import shlex

import numpy as np
import pytest

import analysis
import sweep
from algorithms.member import Member, NoiseClass
from analysis.errors import AnalysisError
from analysis.report.sections import worst
from analysis.store.results import Results
from analysis.tables.members import WorstMember, member
from analysis.tables.study import study
from sweep.replay import replay
from tests.analysis.folders import run, setting
from tests.analysis.worst_folders import WINDOW, run_worst_case

CLASS = {"kappa": 2, "mu": 0.5}


def section(out):
    return worst.section(study(Results(out), {}))


def column(found, name):
    [sheet] = found.sheets
    return [row[sheet.header.index(name)] for row in sheet.rows]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """`pba` is hurt by a window. With another alpha, it meets only the floor."""
    out = tmp_path_factory.mktemp("worst")
    run_worst_case(out, setting("pba", "worst_case", **CLASS), [50, 200], 400)
    other = {"tuning": {"alpha": 0.2}, **CLASS}
    floor = {"below": "floor", "above": "floor", "member_target": "0.3"}
    run_worst_case(out, setting("pba", "worst_case", **other), [50, 200], 400, **floor)
    run(out, setting("pba", "tsybakov", **other), [50, 200], 400)
    return out


@pytest.mark.slow
def test_learners_are_ranked_beside_the_floor_and_the_lower_bound(out):
    found = section(out)
    assert [one.text for one in column(found, "learner")] == ["pba alpha=0.2", "pba"]
    assert [one.text for one in column(found, "worst member")] == ["the floor", "clean window"]
    rows = analysis.load(out).filter(n=200).select("channel", "curve", "excess_risk").collect()
    means = rows.group_by("channel", "curve").mean()
    worst_cases = [one.numbers[0] for one in column(found, "worst case found")]
    assert worst_cases == pytest.approx(sorted(means.filter(channel="worst_case")["excess_risk"]))
    stored = means.filter(channel="tsybakov")["excess_risk"].item()
    assert [one.numbers[0] for one in column(found, "on tsybakov")] == pytest.approx([stored, 1e-3])
    assert 0 < column(found, "lower bound")[0].numbers[0] < worst_cases[0]
    assert f"{worst_cases[1] / 1e-3:.3g} times that on tsybakov" in found.answer[0]
    assert "For pba alpha=0.2, the search found nothing that is clearly worse" in found.answer[2]

    above, below = (panel := found.charts[0].panels[0]()).curves
    np.testing.assert_allclose(above.y, np.where(above.x <= 0.05, 1, 0.5 + above.x / 2))
    np.testing.assert_allclose(below.y, 1 - above.y, atol=1e-15)
    np.testing.assert_allclose(panel.references[0].y, 0.5 + above.x / 2)


@pytest.mark.slow
def test_member_gives_eta_and_names_what_it_lacks(out, tmp_path):
    curve = analysis.load(out, "members").filter(above=WINDOW).collect()["curve"][0]
    eta = member(out, curve=curve)
    assert (eta.n, eta.target) == (200, 0.0)
    np.testing.assert_allclose(eta(np.array([[-0.2, -0.01], [0.01, 0.2]])), [[0.4, 0], [1, 0.6]])
    assert member(out, "pba alpha=0.2", n=50)(0.01) == pytest.approx(0.505)
    with pytest.raises(AnalysisError, match="fits 2 curves"):
        member(out, "pba")
    with pytest.raises(AnalysisError, match="Stored: 50, 200"):
        member(out, curve, n=51)
    run(tmp_path, setting("pba", "tsybakov", **CLASS), [10], 5)
    assert section(tmp_path) is None
    with pytest.raises(AnalysisError, match="no curve with"):
        member(tmp_path)


@pytest.mark.slow
def test_the_reports_command_gives_the_same_rows_and_a_worst_case_replays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grid = "grid.channel=worst_case", "grid.n=[30,60]", "trials=200", "analysis.figures=0"
    noise = "channel.worst_case.effort=0.05", "channel.worst_case.epsilon0=0.3"
    out = sweep.run(*grid, *noise, "cluster=inline")
    [command] = section(out).commands
    again = sweep.run(*shlex.split(command.line)[3:], "cluster=inline")
    first, second = (
        analysis.load(one).filter(n=60).sort("trial").collect() for one in (out, again)
    )
    assert second["channel"].unique().to_list() == ["member"]
    assert first["excess_risk"].to_list() == second["excess_risk"].to_list()
    replayed = replay(out, n=30, trial="worst")
    assert replayed.matches
    assert replayed.truth == pytest.approx(member(out, n=30).target, abs=1e-15)


@pytest.mark.parametrize(
    ("below", "above", "lean", "target", "kind", "told"),
    [
        ("floor", "clean", False, 0.3, "one clean side", "allows; above they are clean."),
        ("clean", WINDOW, False, 0.0, "clean window", "the labels are clean up to 0.05, then as"),
        ("clean", WINDOW, False, 1.0, "clean throughout", "is at 1. Going out from it, the labels"),
        (
            "floor to 0.1 then x2",
            "x2 to 0.1 then floor",
            False,
            0.3,
            "steep beyond a wall and steep window",
            "2 times",
        ),
        ("floor to 0.1 then x4 to 0.2 then floor", "floor", False, 0.3, "band", "up to 0.2, then"),
        ("floor", "x3", True, (0.0, 1.0), "one steep side, leaning", "where y·x leans away from v"),
    ],
)
def test_a_member_is_described(below, above, lean, target, kind, told):
    shape = Member.parse({"below": below, "above": above, "lean": lean})
    found = WorstMember(NoiseClass(2.0, 0.5), shape, target, 100)
    assert found.kind == kind
    assert told in str(found)
