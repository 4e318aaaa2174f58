#!/usr/bin/env python3
"""Prepares the inputs, races lfstool against its peers, and prints the table in docs/speed.md."""

import argparse
import os
from pathlib import Path

from heats import HEATS, Row
from stopwatch import race, shell

TOP = Path(__file__).resolve().parents[2]
PACKAGES = "linux-source-6.1 isal zstd xz-utils makefs e2fsprogs sleuthkit fuse3 time strace"


def cells(row: Row) -> list[str]:
    figure = row.ours.seconds / (row.peer.seconds if row.peer else 1)
    target = "" if row.most is None else f"{row.most:g}" + ("" if row.peer else " s")
    peak = f"{row.ours.peak_mib:.0f}" if row.ours.peak_mib else ""
    if row.most is not None and figure > row.most:
        target += " **missed**"
    if row.most_mib is not None and row.ours.peak_mib > row.most_mib:
        peak += f" **over {row.most_mib:.0f}**"
    peer = [row.peer.label, f"{row.peer.seconds:.3f}", f"{figure:.2f}"] if row.peer else [""] * 3
    return [row.ours.label, f"{row.ours.seconds:.3f}", *peer, target, peak]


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
    options = parser.parse_args()
    for name in options.heats:
        if name not in HEATS:
            parser.error(f"there is no heat '{name}'")

    enter(options)
    print("| lfstool | s | Peer | s | Ratio | Target | Peak MiB |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for name in options.heats or HEATS:
        rows = HEATS[name]()
        runners = {id(runner): runner for row in rows for runner in (row.ours, row.peer) if runner}
        race(list(runners.values()), options.rounds)
        for row in rows:
            print("| " + " | ".join(cells(row)) + " |", flush=True)


if __name__ == "__main__":
    main()
