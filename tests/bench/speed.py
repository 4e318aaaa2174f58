#!/usr/bin/env python3
"""Prepares the inputs, races lfstool against its peers, and prints the table in docs/speed.md."""

import argparse
import os
from pathlib import Path

from heats import HEATS, Row
from stopwatch import race, shell

TOP = Path(__file__).resolve().parents[2]
PACKAGES = ("linux-source-6.1 isal zstd xz-utils makefs e2fsprogs sleuthkit fuse3 time strace "
            "qemu-utils")


def figure(row: Row) -> float:
    return row.ours.seconds / (row.peer.seconds if row.peer else 1)


def cells(results: tuple[Row, ...]) -> list[str]:
    """The median of one row's races, the worse if there are two, and the range of them all."""
    ranked = sorted(results, key=figure)
    row = ranked[len(ranked) // 2]
    target = "" if row.most is None else f"{row.most:g}" + ("" if row.peer else " s")
    peak = f"{row.ours.peak_mib:.0f}" if row.ours.peak_mib else ""
    if row.most is not None and figure(row) > row.most:
        target += " **missed**"
    if row.most_mib is not None and row.ours.peak_mib > row.most_mib:
        peak += f" **over {row.most_mib:.0f}**"
    ratio = f"{figure(row):.2f}"
    if len(ranked) > 1:
        ratio += f" ({figure(ranked[0]):.2f} to {figure(ranked[-1]):.2f})"
    peer = [row.peer.label, f"{row.peer.seconds:.3f}", ratio] if row.peer else [""] * 3
    return [row.ours.label, f"{row.ours.seconds:.3f}", *peer, target, peak]


def raced(heat: str, rounds: int) -> list[Row]:
    rows = HEATS[heat]()
    runners = {id(runner): runner for row in rows for runner in (row.ours, row.peer) if runner}
    race(list(runners.values()), rounds)
    return rows


def add_place_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--build", type=Path, default=TOP / "build", help="where lfstool is built")
    parser.add_argument("--work", type=Path, default=TOP / "build/bench",
                        help="where the inputs are kept; all of them take 35 GB")


def enter(options: argparse.Namespace) -> None:
    """Goes to the inputs, with the peers and the real program, not libtool's script, on PATH."""
    build = options.build.resolve()
    shell(f"'{TOP}/bootstrap' install-packages {PACKAGES}")
    os.environ["PATH"] = f"{build}/lfstool/.libs:{os.environ['PATH']}:/usr/sbin:/sbin"
    os.environ["LD_LIBRARY_PATH"] = f"{build}/libfsimg/.libs"
    options.work.mkdir(parents=True, exist_ok=True)
    os.chdir(options.work)
    shell("rm -rf out out.*")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heats", nargs="*", metavar="HEAT", help="only these: " + ", ".join(HEATS))
    add_place_options(parser)
    parser.add_argument("--rounds", type=int, default=5, help="take the best of so many")
    parser.add_argument("--races", type=int, default=1,
                        help="repeat each heat, and print the median ratio with its range")
    options = parser.parse_args()
    for name in options.heats:
        if name not in HEATS:
            parser.error(f"there is no heat '{name}'")

    enter(options)
    print("| lfstool | s | Peer | s | Ratio | Target | Peak MiB |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for name in options.heats or HEATS:
        for results in zip(*(raced(name, options.rounds) for _ in range(options.races))):
            print("| " + " | ".join(cells(results)) + " |", flush=True)


if __name__ == "__main__":
    main()
