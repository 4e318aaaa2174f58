"""Times commands against each other."""

import contextlib
import os
import pty
import resource
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import memory

SPARE_MIB = 256  # for what the kernel keeps about the files
LONG_SECONDS = 5  # a warm-up that takes so long, and writes little, is as good as a run
IDLE_SECONDS = 5


def shell(line: str) -> None:
    subprocess.run(line, shell=True, check=True, stdin=subprocess.DEVNULL,
                   stdout=subprocess.DEVNULL)


def output_kib() -> int:
    sizes = subprocess.run("du -sk out out.*", shell=True, capture_output=True, text=True,
                           check=False).stdout
    return sum(int(line.split()[0]) for line in sizes.splitlines())


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def time_to_end(line: str) -> float:
    """Seconds that a command takes. It must succeed; what it says is shown only if it fails."""
    start = time.perf_counter()
    done = subprocess.run(line, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, check=False)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        raise SystemExit(f"{line}: status {done.returncode}\n{done.stderr.decode()}")
    return seconds


def time_to_screen(line: str) -> float:
    """Seconds until the browser has drawn its line of hints, which comes last."""
    start = time.perf_counter()
    child, terminal = pty.fork()
    if child == 0:
        os.environ.update(TERM="xterm-256color", LINES="24", COLUMNS="80")
        os.execlp("sh", "sh", "-c", "exec " + line)
    seen = b""
    while b"quit" not in seen:
        seen += os.read(terminal, 65536)
    seconds = time.perf_counter() - start
    os.kill(child, signal.SIGTERM)
    os.close(terminal)
    os.waitpid(child, 0)
    return seconds


@dataclass
class Runner:
    """A command, with the times of its runs and the most memory that it took."""

    label: str
    line: str
    before: str = ":"  # neither this nor `after` is timed
    after: str = "rm -rf out out.*"
    clock: Callable[[str], float] = time_to_end
    reads: str | None = None  # a file or tree that may leave the cache during the others' turns
    from_idle: bool = False  # it starts after a pause, with no memory made ready
    seconds: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)
    peak_mib: float = 0
    output_kib: int = 0
    first_seconds: float = 0

    @contextlib.contextmanager
    def prepared(self) -> Iterator[None]:
        if self.reads is not None:
            shell(f"find {self.reads} -type f -exec cat {{}} +")
        shell(self.before)
        try:
            yield
        finally:
            shell(self.after)

    def record(self, line: str) -> None:
        start = cpu_seconds()
        self.seconds.append(self.clock(line))
        self.cpu_seconds.append(cpu_seconds() - start)

    def warm_up(self) -> None:
        """Our own commands are weighed here, so that the scales cost the timed runs nothing."""
        is_weighed = self.line.startswith("lfstool ") and self.clock is time_to_end
        with self.prepared():
            self.record("env time -f %M -o peak " + self.line if is_weighed else self.line)
            self.output_kib = output_kib()
        self.first_seconds = self.seconds[0]
        if is_weighed:
            with open("peak", encoding="ascii") as kib:
                self.peak_mib = int(kib.read()) / 1024

    def run(self) -> None:
        with self.prepared():
            if self.from_idle:
                time.sleep(IDLE_SECONDS)
            else:
                memory.make_ready(int(self.output_kib / 1024 + self.peak_mib) + SPARE_MIB)
            self.record(self.line)


def race(runners: list[Runner], rounds: int) -> None:
    """Takes turns, so that a slow minute on the machine is slow for all."""
    os.sync()
    for runner in runners:
        runner.warm_up()
    if any(runner.first_seconds < LONG_SECONDS or runner.output_kib > SPARE_MIB * 1024
           for runner in runners):
        for runner in runners:
            runner.seconds.clear()
            runner.cpu_seconds.clear()
    while len(runners[0].seconds) < rounds:
        for runner in runners:
            runner.run()
