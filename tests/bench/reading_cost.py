#!/usr/bin/env python3
"""The CPU time that export and extract take, as a ratio to another build of lfstool."""

import argparse
import os
import resource
import shlex
import tempfile

from stopwatch import shell

JOBS = {"export": "{} export image >/dev/null", "extract": "{} extract image out"}


def cpu_seconds(line: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    shell(line)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    shell("rm -rf out")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def least_times(lines: list[str], rounds: int) -> list[float]:
    """Takes turns, so that a slow minute on the machine is slow for all."""
    turns = [[cpu_seconds(line) for line in lines] for _ in range(rounds)]
    return [min(times) for times in zip(*turns)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ours", help="the path of the lfstool to measure")
    parser.add_argument("peer", help="the path of the lfstool to compare it with")
    parser.add_argument("source", help="a tree or archive, such as that of Linux")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--folder", help="where to work; best in memory, as /dev/shm is")
    given = parser.parse_args()
    ours, peer, source = (shlex.quote(os.path.abspath(path))
                          for path in (given.ours, given.peer, given.source))
    with tempfile.TemporaryDirectory(dir=given.folder) as folder:
        os.chdir(folder)
        for kind in "lfs", "ufs2":
            shell(f"rm -f image && {peer} mkimage -t {kind} image from {source}")
            for name, job in JOBS.items():
                mine, theirs = least_times([job.format(ours), job.format(peer)], given.rounds)
                print(f"{kind:5}{name:8}{mine:6.2f} s, against {theirs:.2f} s: {mine / theirs:.2f}",
                      flush=True)
        os.chdir("/")


if __name__ == "__main__":
    main()
