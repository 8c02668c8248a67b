"""Separate hosts on one Linux machine. Needs root, iproute2, util-linux and a C compiler.

Each has its own network, processes, name, /tmp and HOME, and sees the project read-only. They share
/mnt/shared, and a bridge with no route out. Two more safeguards lie in `kit/`. A host lives only
as long as a pipe from this process, and takes all its processes with it.
"""

import itertools
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.sweep.harness import PATIENCE, ROOT, wait_for

KIT = Path(__file__).with_name("kit")
SETTINGS = {
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}:/usr/sbin",
    "LANG": "C.UTF-8",
    "HOME": "/tmp/home",
    "PYTHONPATH": f"/mnt/shared/kit:{ROOT}",
    "LD_PRELOAD": "/mnt/shared/kit/fence.so",
    "NUMBA_CACHE_DIR": "/mnt/cache/numba",
    "MPLCONFIGDIR": "/mnt/cache/matplotlib",
    "AWS_EC2_METADATA_DISABLED": "true",
    "RAY_ENABLE_AUTO_CONNECT": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # So that the manual's commands, as typed, make small nodes.
    "RAY_OVERRIDE_RESOURCES": '{"CPU": 1}',
    "RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES": "200000000",
    "RAY_enable_metrics_collection": "0",
    "RAY_worker_niceness": "0",
}
_BOOT = """
hostname {name}
for folder in /mnt /run /dev/shm; do mount -t tmpfs none $folder; done
mkdir /mnt/shared /mnt/cache
mount --bind {shared} /mnt/shared
mount --bind {cache} /mnt/cache
mount --bind {shared}/hosts /etc/hosts
mount --bind {shared}/resolv.conf /etc/resolv.conf
mount --bind -o ro {project} {project}
mount --bind {tmp} /tmp
"""


class Namespaces(subprocess.Popen):
    """New namespaces, set up by a script, and held open by a shell that reaps orphans."""

    def __init__(self, kinds, script=""):
        command = ["unshare", *kinds, "bash", "-ec", f"{script}\necho ready\nread"]
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.stdout.readline() == "ready\n"
        self.inside = _child_of(self.pid) if "--fork" in kinds else self.pid
        assert os.readlink(f"/proc/{self.inside}/ns/net") != os.readlink("/proc/self/ns/net")

    def ip(self, *commands):
        enter = ["nsenter", f"--target={self.inside}", "--net", "ip", "-batch", "-"]
        subprocess.run(enter, input="\n".join(commands), text=True, check=True)

    def end(self):
        if self.poll() is None:
            self.communicate()


class Host(Namespaces):
    def __init__(self, number, folder, cache):
        self.name, self.address = f"h{number}", f"10.88.0.{number}"
        self.tmp = folder / self.name
        self.work = self.tmp / "work"
        self._logs = (self.tmp / f"log{count}" for count in itertools.count())
        self.work.mkdir(parents=True, exist_ok=True)
        (self.tmp / "home").mkdir(exist_ok=True)
        # Without this file, Ray's head asks the clouds' metadata addresses where it runs.
        (self.tmp / "home/ray_bootstrap_config.yaml").write_text("{}\n")
        paths = {"shared": folder / "shared", "cache": cache, "project": ROOT, "tmp": self.tmp}
        script = _BOOT.format(name=self.name, **{k: shlex.quote(str(v)) for k, v in paths.items()})
        kinds = "--net --mount --uts --ipc --pid --fork --kill-child --mount-proc"
        super().__init__(kinds.split(), script)

    def start(self, script, **settings):
        """Run shell commands in the background, in /tmp/work."""
        enter = [
            "nsenter",
            f"--target={self.inside}",
            "--net",
            "--mount",
            "--uts",
            "--ipc",
            "--pid",
        ]
        words = ["env", "-i", "-C", "/tmp/work", *map("=".join, (SETTINGS | settings).items())]
        return Command([*enter, *words, "bash", "-ec", script], next(self._logs))

    def run(self, script, status=0, **settings):
        return self.start(script, **settings).ends_with(status)


class Command(subprocess.Popen):
    def __init__(self, words, log):
        self.log = log
        with log.open("w") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            super().__init__(words, start_new_session=True, **streams)

    @property
    def output(self):
        return self.log.read_text()

    def until(self, condition):
        wait_for(lambda: condition() or self.poll() is not None)
        assert condition(), self.output

    def ends_with(self, status):
        assert self.wait(3 * PATIENCE) == status, self.output
        assert "Traceback" not in self.output
        return self.output

    def send_signal(self, number):
        os.kill(_child_of(self.pid), number)


class Network:
    """The hosts h1 to h4. `cache` keeps their compiled code between runs."""

    def __init__(self, folder, cache):
        assert not ROOT.is_relative_to("/tmp"), "a host's own /tmp would hide the project"
        self._folder, self._cache, self.shared = folder, cache, folder / "shared"
        kit = shutil.copytree(KIT, self.shared / "kit")
        compile_fence = "cc -O2 -shared -fPIC fence.c -o fence.so -ldl"
        subprocess.run(compile_fence.split(), cwd=kit, check=True)
        names = "".join(f"10.88.0.{number} h{number}\n" for number in range(1, 5))
        (self.shared / "hosts").write_text(f"127.0.0.1 localhost\n{names}")
        (self.shared / "resolv.conf").write_text("nameserver 127.0.0.1\n")
        self._switch, self._cables = Namespaces(["--net"]), itertools.count()
        self._switch.ip("link add bridge0 type bridge", "link set bridge0 up")
        self.hosts = {}
        for number in range(1, 5):
            self.boot(number)

    def boot(self, number):
        """Switch a host on, or off and on again. Its /tmp stays."""
        if number in self.hosts:
            self.hosts[number].end()
        host = self.hosts[number] = Host(number, self._folder, self._cache)
        cable = f"cable{next(self._cables)}"
        self._switch.ip(
            f"link add {cable} type veth peer name eth0 address 02:00:00:00:00:0{number}"
            f" netns {host.inside}",
            f"link set {cable} master bridge0 up",
        )
        host.ip(
            "link set eth0 addrgenmode none",  # no IPv6
            f"address add {host.address}/24 dev eth0",
            "link set eth0 up",
            "link set lo up",
        )
        return host

    def cut(self, *numbers):
        """Lose every packet between two hosts, in silence: it goes to a card that is not there."""
        for one, other in itertools.permutations(map(self.hosts.get, numbers)):
            one.ip(f"neighbour replace {other.address} dev eth0 lladdr 02:00:00:00:00:ff")

    def mend(self):
        for host in self.hosts.values():
            if host.poll() is None:
                host.ip("neighbour flush dev eth0 nud permanent")

    def close(self):
        for namespaces in (*self.hosts.values(), self._switch):
            namespaces.end()
        trespasses = self.shared / "trespasses"
        assert not trespasses.exists(), trespasses.read_text()


def _child_of(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])
