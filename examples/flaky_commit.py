"""Find the commit that made a test flaky. Stop it at any time: it continues from its file.

python examples/flaky_commit.py search.json
"""

import random
import sys
from pathlib import Path

from algorithms import ThresholdSearch

COMMITS = [f"commit-{index}" for index in range(500)]  # oldest first
BROKEN = COMMITS[180:200]


def fails(commit):
    """Stands in for a checkout and a test run: True, False, or None if it does not build."""
    if commit in BROKEN:
        return None
    return COMMITS.index(commit) >= 317 and random.random() < 0.3


(saved,) = map(Path, sys.argv[1:])
if saved.exists():
    search = ThresholdSearch.from_json(saved.read_text())
else:
    # The test never fails on a good commit (p0), and passes on a bad one 7 times in 10 (p1).
    search = ThresholdSearch(0, len(COMMITS) - 1, integer=True, p0=0, p1=0.7, confidence=0.999)

while not search.done:
    index = search.ask()
    failed = fails(COMMITS[index])
    if failed is None:
        search.skip(index)
    else:
        search.tell(index, failed)
    draft = saved.with_suffix(".tmp")
    draft.write_text(search.to_json())
    draft.replace(saved)

print(search)
if search.estimate < len(COMMITS):
    print("The first bad commit is", COMMITS[search.estimate])
