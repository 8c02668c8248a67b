import io
import sys

from sweep.execution import progress
from sweep.execution.progress import Progress


def test_plain_lines_give_trials_speed_and_time_left(capsys, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(progress, "monotonic", lambda: clock[0])
    with Progress(10_000) as shown:
        for clock[0] in (1.0, 10.0, 11.0):
            shown.update(1000, workers=2, seconds_left=600)
    assert capsys.readouterr().err.splitlines() == [
        "2,000/10,000 cell-trials, 200/s, 2 workers, 5 min left",
        "3,000/10,000 cell-trials, 273/s, in 11 s",
    ]


def test_an_overdue_trial_takes_the_place_of_the_time_left(capsys, monkeypatch):
    monkeypatch.setattr(progress, "monotonic", iter([0.0, 10.0, 10.0]).__next__)
    with Progress(10) as shown:
        shown.update(5, workers=1, seconds_left=1, overdue="trial 7 of mine has run 10 s")
    assert (
        capsys.readouterr().err.splitlines()[0].endswith("1 worker, trial 7 of mine has run 10 s")
    )


def test_a_terminal_gets_a_bar(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    for name, value in {"TERM": "xterm", "COLUMNS": "120", "TTY_COMPATIBLE": "1"}.items():
        monkeypatch.setenv(name, value)
    with Progress(100) as shown:
        shown.update(50, workers=1, seconds_left=7)
    assert all(text in terminal.getvalue() for text in ("━", "50%", "7 s left"))
