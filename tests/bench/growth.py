#!/usr/bin/env python3
"""Runs the commands at a usual size and at ten times that, and prints the ratio of CPU times."""

import argparse
import os
import random
import subprocess
import tarfile
from collections.abc import Callable, Iterable

import inputs
from heats import KINDS
from speed import add_place_options, enter
from stopwatch import cpu_seconds, shell

MOST_RATIO = 15
NOISE_SECONDS = 0.3  # a ratio of times below this says little
LIMIT_SECONDS = 10

# Each works on a fresh copy, v.img, of a volume that was made from in.tar.
READING = ["ls -R v.img", "ls -lR v.img", "ls --deleted -R v.img", "export v.img",
           "export --format mtree v.img", "export --format bodyfile v.img", "export --unused v.img",
           "extract v.img out", "salvage v.img", "info v.img", "dump v.img",
           "dump v.img offset=3000000", "map v.img -o out.svg", "fsck -n v.img", "verify v.img",
           "verify v.img --against in.tar", "diff v.img first.img", "mkimage out from v.img",
           "mkimage out from in.tar in.tar", "mkimage out --exclude *.o from v.img",
           "undelete v.img", "checkpoints v.img", "diff v.img checkpoint", "history v.img /d"]
CHANGING = ["fsck -y v.img", "roll-forward v.img", "clean v.img", "defrag-clean v.img",
            "trim v.img", "resize v.img +64m", "resize v.img min", "tune v.img --minfree 3",
            "edit v.img untar in.tar /new", "edit v.img untar in.tar /", "edit v.img rm -r /d",
            "edit v.img chmod -R go-r /d", "set v.img inode=2 uid=5"]
OPERATIONS = ["put one /d/new{}", "append one /d/file0", "mkdir /d/new{}", "rm /d/file{}",
              "mv /d/file{0} /d/a-longer-name-{0}", "ln /d/file0 /d/new{}", "ln -s x /d/new{}",
              "chmod 600 /d/file{}", "truncate 0 /d/file{}", "touch /d/new{}",
              "setattr user.a b /d/file{}"]


def members(names: Iterable[str], kind: bytes, target: str = "") -> None:
    with tarfile.open("in.tar", "w", format=tarfile.GNU_FORMAT) as tar:
        tar.addfile(tarfile.TarInfo("d/file0"))
        for name in names:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = kind, target
            tar.addfile(info)


def build(kind: str, count: int, then: str = ":") -> None:
    shell(f"lfstool mkimage -t {kind} --free 200m --free-inodes {count + 1000}"
          f" first.img from in.tar && {then}")


def crowd(shape: str, kind: str, count: int, then: str = ":") -> None:
    inputs.archive("in.tar", (("d/" + path, 100) for path in inputs.crowd_paths(shape, count)))
    build(kind, count, then)


def files(kind: str, count: int) -> list[str]:
    crowd("nested", kind, count)
    return READING + CHANGING


def width(kind: str, count: int) -> list[str]:
    crowd("flat", kind, count)
    return READING + CHANGING


def directories(kind: str, count: int) -> list[str]:
    members((f"d/d{i}" for i in range(count)), tarfile.DIRTYPE)
    build(kind, count)
    return READING + CHANGING


def links(kind: str, count: int) -> list[str]:
    members((f"d/link{i}" for i in range(count)), tarfile.LNKTYPE, "d/file0")
    build(kind, count)
    return READING + CHANGING


def depth(kind: str, count: int) -> list[str]:
    """What prints each path has a hundred times as much to print, and is left out."""
    members(["d/" * count + "f"], tarfile.REGTYPE)
    build(kind, count)
    return [line for line in READING + CHANGING
            if line.split()[0] not in ("ls", "export", "salvage")]


def deletions(kind: str, count: int) -> list[str]:
    crowd("flat", kind, count, "lfstool edit first.img rm -r /d")
    return READING + ["undelete v.img -o out.tar", "salvage --deleted v.img", "clean v.img",
                      "trim v.img"]


def commits(kind: str, count: int) -> list[str]:
    inputs.script("script", (f"ln -s x /d/new{i}" for i in range(count)))
    crowd("flat", kind, 10 * count, "lfstool edit --commit each first.img <script")
    if kind != "lfs":
        return READING + CHANGING
    shell("lfstool checkpoints first.img | awk 'NR == 3 { print $1 }' >oldest")
    return READING + CHANGING + ["rollback v.img --to $(cat oldest)", "diff v.img $(cat oldest)"]


def operations(kind: str, count: int) -> list[str]:
    crowd("flat", kind, count, "echo >one")
    return ["edit v.img <" + inputs.script(f"{i}-{line.split()[0]}", map(line.format, range(count)))
            for i, line in enumerate(OPERATIONS)]


def wounds(kind: str, count: int) -> list[str]:
    """Sectors with data in them, chosen at random, become zeros. So many more were never read."""
    crowd("nested", kind, 20 * count)
    with open("first.img", "r+b") as image:
        used = [at for at in range(0, os.path.getsize("first.img"), 512)
                if image.read(512).strip(b"\0")]
        chosen = random.Random(4).sample(used[1024:], 2 * count)
        for at in chosen[:count]:
            os.pwrite(image.fileno(), bytes(512), at)
    edges = [0, *(edge for at in sorted(chosen[count:]) for edge in (at, at + 512)),
             os.path.getsize("first.img")]
    inputs.script("map", ["0 +", *(f"{start} {end - start} {'+-'[i % 2]}" for i, (start, end)
                                   in enumerate(zip(edges, edges[1:])) if end > start)])
    return READING + ["fsck -y v.img", "export --rescue-map map --report out.json v.img",
                      "fsck -n --rescue-map map v.img"]


DIRECTIONS: dict[str, tuple[Callable[[str, int], list[str]], int]] = {
    make.__name__: (make, usual)
    for make, usual in ((files, 4000), (width, 4000), (directories, 3000), (links, 3000),
                        (depth, 2000), (deletions, 4000), (commits, 100), (operations, 2000),
                        (wounds, 200))}


def cost(line: str) -> tuple[float, int]:
    """CPU seconds, and the exit status."""
    shell("rm -rf out out.* v.img* && cp --sparse=always first.img v.img")
    start = cpu_seconds()
    done = subprocess.run(f"set -f; ulimit -t {LIMIT_SECONDS}; exec lfstool {line}", shell=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL, check=False)
    return cpu_seconds() - start, done.returncode


def costs(name: str, kind: str, factor: int, only: str) -> dict[str, tuple[float, int]]:
    make, usual = DIRECTIONS[name]
    shell("rm -f in.tar first.img*")
    return {line: cost(line) for line in make(kind, factor * usual) if only in line}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directions", nargs="*", metavar="DIRECTION",
                        help="only these: " + ", ".join(DIRECTIONS))
    parser.add_argument("--only", default="", metavar="TEXT", help="only commands with this text")
    parser.add_argument("--type", choices=KINDS, help="only this format")
    add_place_options(parser)
    options = parser.parse_args()
    for name in options.directions:
        if name not in DIRECTIONS:
            parser.error(f"there is no direction '{name}'")
    options.work /= "growth"
    enter(options)
    for name in options.directions or DIRECTIONS:
        for kind in [options.type] if options.type else KINDS:
            usual, tenfold = (costs(name, kind, factor, options.only) for factor in (1, 10))
            for line, (seconds, status) in tenfold.items():
                ratio = seconds / usual[line][0]
                grows = ratio > MOST_RATIO and seconds > NOISE_SECONDS
                print(f"{name:12}{kind:5}{seconds:6.2f} s {ratio:6.1f}  {line}"
                      + (f"  (status {status})" if status else "") + ("  GROWS" if grows else ""),
                      flush=True)
    shell("rm -rf out out.* v.img* first.img* in.tar")


if __name__ == "__main__":
    main()
