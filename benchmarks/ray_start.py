"""What the embedded Ray adds to the main job, and which addresses it uses.

python benchmarks/ray_start.py [OTHER_PYTHON ...]

Each further Python, with another Ray or another release of the product, is timed in turn with this
one. Where strace is installed, each also runs once under it, and every address is listed.
"""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

JOB = ("-m", "sweep", "+experiment=spm_d3")
ROUNDS = 5
STRACE = "strace --seccomp-bpf -fqq -e trace=bind,connect,sendto,sendmmsg -e signal=none -o trace"
ADDRESS = re.compile(r'(\w+)\(.*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"')


def seconds(python, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        subprocess.run([python, *JOB, *arguments], cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - began


def addresses(python):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*STRACE.split(), python, *JOB], cwd=folder, check=True, capture_output=True)
        return sorted(set(ADDRESS.findall(Path(folder, "trace").read_text())))


def main(pythons):
    for python in pythons:
        seconds(python)  # it compiles
    rounds = [[seconds(python) for python in pythons] for _ in range(ROUNDS)]
    for python, times in zip(pythons, zip(*rounds)):
        inline = seconds(python, "cluster=inline")
        print(f"{python}: {statistics.median(times):.1f} s on Ray, {inline:.1f} s inline")
        for call, address in addresses(python) if shutil.which("strace") else ():
            print(f"  {call} {address}")


if __name__ == "__main__":
    main([sys.executable, *sys.argv[1:]])
