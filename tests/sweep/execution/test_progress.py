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


def test_a_terminal_gets_a_bar(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    for name, value in {"TERM": "xterm", "COLUMNS": "120", "TTY_COMPATIBLE": "1"}.items():
        monkeypatch.setenv(name, value)
    with Progress(100) as shown:
        shown.update(50, workers=1, seconds_left=7)
    assert all(text in terminal.getvalue() for text in ("━", "50%", "7 s left"))
