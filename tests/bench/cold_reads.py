#!/usr/bin/env python3
"""Counts the reads of a check of the Linux tree with a cold cache."""

import argparse
import os
import re
from pathlib import Path

import inputs
from speed import add_place_options, enter
from stopwatch import shell, time_to_end

SECTORS_IN_MIB = 2048


def forget(image: str) -> None:
    with open(image, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def disk_reads(image: str) -> tuple[int, int]:
    """Requests and sectors that the image's disk has served since boot."""
    device = os.stat(image).st_dev
    fields = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat").read_text().split()
    return int(fields[0]), int(fields[2])


def cold_run(line: str, image: str) -> tuple[float, int, int]:
    """Seconds, requests and sectors."""
    forget(image)
    requests, sectors = disk_reads(image)
    seconds = time_to_end(line)
    more_requests, more_sectors = disk_reads(image)
    return seconds, more_requests - requests, more_sectors - sectors


def offsets_read(line: str, image: str) -> list[int]:
    shell(f"strace -o trace -s 0 -e pread64 -P '{os.path.abspath(image)}' {line} 2>/dev/null")
    return [int(offset) for offset in re.findall(r"(\d+)\) += ", Path("trace").read_text())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_place_options(parser)
    enter(parser.parse_args())
    print("| Check | s | Requests to the disk | MiB | Calls to read | Of them, backwards |")
    print("|---|--:|--:|--:|--:|--:|")
    for kind in "lfs", "ufs2", "ext4":
        tool = "e2fsck -fn" if kind == "ext4" else "lfstool fsck -n"
        image = inputs.image(inputs.linux(), kind)
        offsets = offsets_read(f"{tool} {image}", image)
        backwards = sum(later < earlier for earlier, later in zip(offsets, offsets[1:]))
        seconds, requests, sectors = min(cold_run(f"{tool} {image}", image) for _ in range(5))
        print(f"| `{tool}` {kind} | {seconds:.3f} | {requests:,} | {sectors / SECTORS_IN_MIB:.0f} "
              f"| {len(offsets):,} | {backwards:,} |")


if __name__ == "__main__":
    main()
