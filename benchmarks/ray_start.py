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
STRACE = "strace --seccomp-bpf -fqq -e trace=bind,listen,connect,sendto,sendmmsg -o trace"
CALL = re.compile(r"(?P<thread>\d+) +(?P<name>\w+)\((?P<socket>\d+)")
ADDRESS = re.compile(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"')


def seconds(python, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        subprocess.run([python, *JOB, *arguments], cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - began


def traced(python):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*STRACE.split(), python, *JOB], cwd=folder, check=True, capture_output=True)
        return Path(folder, "trace").read_text()


def addresses(trace):
    """A bind counts only if `listen` follows: Ray also binds just to see whether a port is free."""
    bound, used = {}, set()
    for line in trace.splitlines():
        if call := CALL.match(line):
            socket, found = (call["thread"], call["socket"]), ADDRESS.findall(line)
            if call["name"] == "bind":
                bound[socket] = found
            else:
                found = bound.get(socket, ["?"]) if call["name"] == "listen" else found
                used.update((call["name"], address) for address in found)
    return sorted(used)


def main(pythons):
    for python in pythons:
        seconds(python)  # it compiles
    rounds = [[seconds(python) for python in pythons] for _ in range(ROUNDS)]
    for python, times in zip(pythons, zip(*rounds)):
        inline = seconds(python, "cluster=inline")
        print(f"{python}: {statistics.median(times):.1f} s on Ray, {inline:.1f} s inline")
        for call, address in addresses(traced(python)) if shutil.which("strace") else ():
            print(f"  {call} {address}")


if __name__ == "__main__":
    main([sys.executable, *sys.argv[1:]])
