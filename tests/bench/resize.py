#!/usr/bin/env python3
"""Grows the Linux image by 100 GB, against the check that a resize begins with.

usage: resize.py FOLDER [FORMAT...]    (FOLDER keeps the inputs; lfstool must be on PATH)
"""

import os
import statistics
import sys

import inputs
from stopwatch import Runner, race

ROUNDS = 5
GROWTH = 100 * 10**9
MOST_SECONDS = 1
MOST_MIB = 64


def measure(kind: str) -> bool:
    image = inputs.image(inputs.linux(), kind)
    copy = f"cp --sparse=always {image} grown.img && sync grown.img"
    check = Runner("fsck -n", f"lfstool fsck -n {image}", after=":")
    grow = Runner("resize", f"lfstool resize grown.img +{GROWTH}", before=copy,
                  after="rm -f grown.img grown.img.undo")
    race([grow, check], ROUNDS)
    seconds, check_seconds = (statistics.median(runner.seconds) for runner in (grow, check))
    is_met = seconds - check_seconds < MOST_SECONDS and grow.peak_mib < MOST_MIB
    print(f"| {kind} | {seconds:.2f} s | {check_seconds:.2f} s | {seconds - check_seconds:.2f} s "
          f"| {grow.peak_mib:.0f} MiB | {'met' if is_met else 'missed'} |", flush=True)
    return is_met


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    os.chdir(sys.argv[1])
    print("| Format | resize +100 GB | fsck -n | Beyond the check | Memory | Goal |")
    print("|---|---|---|---|---|---|")
    results = [measure(kind) for kind in sys.argv[2:] or ["lfs", "ufs2"]]
    sys.exit(not all(results))


main()
