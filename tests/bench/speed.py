#!/usr/bin/env python3
"""Prepares the inputs, races lfstool against its peers, and prints the table in docs/speed.md."""

import argparse
import os
import shutil
from pathlib import Path
from statistics import median

from heats import HEATS, KINDS, Row
from inputs import LINUX_XZ
from stopwatch import race, shell

TOP = Path(__file__).resolve().parents[2]
PEERS = {"igzip": "isal", "pigz": "pigz", "zstd": "zstd", "xz": "xz-utils", "makefs": "makefs",
         "e2fsck": "e2fsprogs", "fls": "sleuthkit", "fusermount3": "fuse3", "time": "time",
         "strace": "strace", "qemu-img": "qemu-utils"}
HEADING = ["| Heat | lfstool | s | Peer | s | Ratio | Target | CPU ratio | Peak MiB |",
           "|---|---|--:|---|--:|--:|--:|--:|--:|"]


def ratios(ours: list[float], theirs: list[float]) -> list[float]:
    return [mine / peers for mine, peers in zip(ours, theirs)]


def table_line(heat: str, row: Row) -> str:
    ours, peer = row.ours, row.peer
    figures = ratios(ours.seconds, peer.seconds) if peer else ours.seconds
    missed = row.most is not None and median(figures) > row.most
    targets = [] if row.most is None else [f"{row.most:g}" + ("" if peer else " s")]
    against, cpu = [""] * 3, ""
    if peer:
        against = [peer.label, f"{median(peer.seconds):.3f}", f"{median(figures):.2f}"]
        if len(figures) > 1:
            against[2] += f" ({min(figures):.2f} to {max(figures):.2f})"
        cpu = f"{median(ratios(ours.cpu_seconds, peer.cpu_seconds)):.2f}"
    if peer and row.most_size is not None:
        size = ours.output_kib / peer.output_kib
        against[2] += f"; size {size:.3f}"
        targets.append(f"size {row.most_size:g}")
        missed |= size > row.most_size
    if row.most_mib is not None:
        targets.append(f"{row.most_mib:.0f} MiB")
        missed |= ours.peak_mib > row.most_mib
    return "| " + " | ".join([
        heat, ours.label, f"{median(ours.seconds):.3f}", *against,
        "; ".join(targets) + (" **missed**" if missed else ""), cpu,
        f"{ours.peak_mib:.0f}" if ours.peak_mib else ""]) + " |"


def put_into(page: Path, line: str) -> None:
    """Replaces the row of the same commands, or else adds one, in the order of the heats."""
    def key(row: str) -> list[str]:
        cells = [cell.strip() for cell in row.split("|")]
        return [cells[1], cells[2], cells[4]]

    lines = page.read_text(encoding="utf-8").splitlines()
    start = end = lines.index(HEADING[0]) + len(HEADING)
    while end < len(lines) and lines[end].startswith("|"):
        end += 1
    rows = [line if key(row) == key(line) else row for row in lines[start:end]]
    rows += [] if line in rows else [line]
    lines[start:end] = sorted(rows, key=lambda row: list(HEATS).index(key(row)[0]))
    page.write_text("\n".join(lines) + "\n", encoding="utf-8")


def raced(heat: str, rounds: int) -> list[Row]:
    rows = HEATS[heat]()
    runners = {id(runner): runner for row in rows for runner in (row.ours, row.peer) if runner}
    if rounds > 0:
        race(list(runners.values()), rounds)
    return rows if rounds > 0 else []


def add_place_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--build", type=Path, default=TOP / "build", help="where lfstool is built")
    parser.add_argument("--work", type=Path, default=TOP / "build/bench",
                        help="where the inputs are kept; all of them take 35 GB")


def enter(options: argparse.Namespace) -> None:
    """Goes to the inputs, with the peers and the real program, not libtool's script, on PATH."""
    build = options.build.resolve()
    os.environ["PATH"] = f"{build}/lfstool/.libs:{os.environ['PATH']}:/usr/sbin:/sbin"
    missing = [package for tool, package in PEERS.items() if not shutil.which(tool)]
    missing += [] if os.path.exists(LINUX_XZ) else ["linux-source-6.1"]
    if missing:
        shell(f"'{TOP}/bootstrap' install-packages {' '.join(missing)}")
    os.environ["LD_LIBRARY_PATH"] = f"{build}/libfsimg/.libs"
    options.work.mkdir(parents=True, exist_ok=True)
    os.chdir(options.work)
    shell("rm -rf out out.*")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heats", nargs="*", metavar="HEAT", help="only these: " + ", ".join(HEATS))
    add_place_options(parser)
    parser.add_argument("--type", choices=KINDS, help="where a heat has both formats, only this")
    parser.add_argument("--rounds", type=int, default=5,
                        help="take the median of so many; 0 only prepares the inputs")
    parser.add_argument("--into", type=lambda name: Path(name).resolve(), metavar="PAGE",
                        help="also put each row into the table of this page")
    options = parser.parse_args()
    for name in options.heats:
        if name not in HEATS:
            parser.error(f"there is no heat '{name}'")

    if options.type:
        KINDS[:] = [options.type]

    enter(options)
    print("\n".join(HEADING))
    for name in options.heats or HEATS:
        for row in raced(name, options.rounds):
            line = table_line(name, row)
            print(line, flush=True)
            if options.into:
                put_into(options.into, line)


if __name__ == "__main__":
    main()
