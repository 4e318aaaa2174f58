"""Times commands against each other."""

import contextlib
import os
import pty
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import memory

SPARE_MIB = 256  # for what the kernel keeps about the files


def shell(line: str) -> None:
    subprocess.run(line, shell=True, check=True, stdin=subprocess.DEVNULL,
                   stdout=subprocess.DEVNULL)


def output_mib() -> int:
    sizes = subprocess.run("du -sm out out.*", shell=True, capture_output=True, text=True,
                           check=False).stdout
    return sum(int(line.split()[0]) for line in sizes.splitlines())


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
    """A command, with the least time and the most memory that it took."""

    label: str
    line: str
    before: str = ":"  # neither this nor `after` is timed
    after: str = "rm -rf out out.*"
    clock: Callable[[str], float] = time_to_end
    seconds: float = float("inf")
    peak_mib: float = 0
    output_mib: float = 0
    first_seconds: float = 0
    reads: str | None = None  # a file or tree that may leave the cache during the others' turns

    @contextlib.contextmanager
    def prepared(self) -> Iterator[None]:
        shell(self.before)
        try:
            yield
        finally:
            shell(self.after)

    def warm_up(self) -> None:
        """Our own commands are weighed here, so that the scales cost the timed runs nothing."""
        is_weighed = self.line.startswith("lfstool ") and self.clock is time_to_end
        with self.prepared():
            self.first_seconds = self.clock(
                "env time -f %M -o peak " + self.line if is_weighed else self.line)
            self.output_mib = output_mib()
        if is_weighed:
            with open("peak", encoding="ascii") as kib:
                self.peak_mib = int(kib.read()) / 1024

    def run(self) -> None:
        if self.reads is not None:
            shell(f"find {self.reads} -type f -exec cat {{}} +")
        mib = int(self.output_mib + self.peak_mib) + SPARE_MIB
        with self.prepared(), memory.ready(mib, min(self.seconds, self.first_seconds)):
            self.seconds = min(self.seconds, self.clock(self.line))


def race(runners: list[Runner], rounds: int) -> None:
    """Takes turns, so that a slow minute on the machine is slow for all."""
    os.sync()
    for runner in runners:
        runner.warm_up()
    for _ in range(rounds):
        for runner in runners:
            runner.run()
