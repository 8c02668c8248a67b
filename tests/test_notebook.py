"""examples/tour.ipynb, and what a notebook needs of a sweep, in a real kernel."""

import re
import signal
import threading
from contextlib import contextmanager

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel

import analysis
from tests.sweep.harness import ROOT

TOUR = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
CELLS = [cell.source for cell in TOUR.cells if cell.cell_type == "code"]


@contextmanager
def kernel(folder):
    """Gives a function that runs a cell and returns what it printed, with any error's name."""
    manager, client = start_new_kernel(cwd=folder, startup_timeout=300)

    def run(source, interrupt_at=None):
        printed = []

        def hear(message):
            content = message["content"]
            printed.append(content.get("text") or content.get("ename") or "")
            printed.append(content.get("evalue", ""))
            if interrupt_at and re.search(interrupt_at, printed[-2]) and not heard.is_set():
                heard.set()
                manager.signal_kernel(signal.SIGINT)

        heard = threading.Event()
        reply = client.execute_interactive(source, output_hook=hear, timeout=1200)
        assert interrupt_at or reply["content"]["status"] == "ok", "".join(printed)
        return "".join(printed)

    try:
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel()


def test_the_tour_is_stored_without_outputs():
    assert [cell.outputs for cell in TOUR.cells if cell.get("outputs")] == []


@pytest.mark.slow
def test_the_tour_runs_and_a_restarted_kernel_computes_nothing(tmp_path):
    with kernel(tmp_path) as run:
        printed = [run(cell) for cell in CELLS]
    assert "Ours &" in printed[-1]
    assert (tmp_path / "tour.pdf").read_bytes().startswith(b"%PDF")
    rows = analysis.load(tmp_path / "results/tour").collect()
    assert dict(rows.unique("curve")["algorithm"].value_counts().rows()) == {"Stepper": 4, "pba": 2}
    assert "3,200 stored in results/tour, 3,200 to run" in printed[4]
    with kernel(tmp_path) as run:
        run("unrelated = 1")
        run(CELLS[0])
        assert "3,200 stored in results/tour, 0 to run" in run(CELLS[1])


@pytest.mark.slow
def test_progress_is_one_line_an_interrupt_keeps_its_rows_and_an_error_names_the_cell(tmp_path):
    sweep = "sweep.run(algorithm=Stepper, n=100, trials=10**8, cluster='inline', out='out')"
    with kernel(tmp_path) as run:
        run(CELLS[0])
        printed = run(sweep, interrupt_at=r"\r[1-9][\d,]*/100,000,000")
        assert "run the same command again to continue" in printed
        assert sum("/100,000,000 cell-trials" in line for line in printed.split("\n")) == 1
        run("def broken(self):\n    return 1 / 0\n\nStepper.estimate = broken")
        assert "(Cell In[3], line 2)" in run(sweep, interrupt_at="never")
    assert analysis.load(tmp_path / "out").collect().height > 0
