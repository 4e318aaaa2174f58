#!/usr/bin/env python3
"""Counts what LFS and FFS write for the same work, and prints the tables of docs/write-costs.md.

The counts are those of `lfstool edit --stats`, and for ext2 of debugfs under strace. All input
is seeded and dated, so they do not depend on the machine's speed. Give --scratch a folder in
memory: the runs make many flushes.
"""
import argparse
import json
import random
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

KIB, MIB = 1 << 10, 1 << 20
EPOCH = "1700000000"
MODES = ("end", "each")
PACKAGES, FILES_PER_PACKAGE, CHURNED_FILES, LARGE_BYTES = 800, 5, 1000, 16 * MIB
FILLER_BYTES, OVERFILL_PERCENT = range(16 * KIB, 512 * KIB, 16 * KIB), 5
UNPACK, REMOVE = "Unpack", "rm -r"
CREATE, UNLINK = "Create 1,000 files", "Unlink 1,000 files"


@dataclass(frozen=True)
class Cost:
    writes: int
    seeks: int
    flushes: int
    bytes: int

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other))))

    def __str__(self) -> str:
        mib = self.bytes / MIB
        return (f"**{self.writes:,}** / {self.seeks:,} / {self.flushes:,} / "
                f"{mib:,.{0 if mib >= 100 else 1 if mib >= 1 else 2}f}")


@dataclass(frozen=True)
class Layout:
    type: str
    block_kib: int
    segment: str = ""

    def options(self) -> list[str]:
        return ["-t", self.type, "-b", f"{self.block_kib}k", "-f", f"{self.block_kib // 8}k",
                *(["--segment-size", self.segment] if self.segment else [])]

    def __str__(self) -> str:
        if self.type == "ext2":
            return f"ext2 {self.block_kib}k"
        blocks = f"{self.type.upper()} {self.block_kib}k/{self.block_kib // 8}k"
        return f"{blocks}, {self.segment}" if self.segment else blocks


SMALL_LAYOUTS = [*(Layout("lfs", 16, segment) for segment in ("256k", "1m", "4m")),
                 Layout("ufs1", 16), Layout("ufs2", 16),
                 Layout("lfs", 8, "1m"), Layout("ufs1", 8), Layout("ufs2", 8)]
EXT2_LAYOUT = Layout("ext2", 4)
LINUX_LAYOUTS = [Layout("lfs", 16, "1m"), Layout("ufs1", 16), Layout("ufs2", 16)]


@dataclass(frozen=True)
class Workload:
    """A script for each commit mode, and one before it that is not counted."""
    name: str
    scripts: dict[str, list[str]]
    preparation: tuple[str, ...] = ()


Table = dict[Layout, dict[str, Cost]]  # by row and column


def lfstool(*words: str, stdin: bytes = b"") -> bytes:
    done = subprocess.run(["lfstool", *words], input=stdin, capture_output=True)
    if done.returncode != 0:
        sys.exit(f"lfstool {shlex.join(words)}: {done.stderr.decode(errors='replace')}")
    return done.stdout


def edit(image: Path, script: Iterable[str], mode: str = "end") -> Cost:
    report = lfstool("edit", str(image), "-T", EPOCH, "--commit", mode, "--stats", "--json",
                     stdin="\n".join(script).encode())
    return Cost(**json.loads(report)["stats"])


def line(*words: str | Path) -> str:
    return shlex.join(map(str, words))


def walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        yield path
        if path.is_dir() and not path.is_symlink():
            yield from walk(path)


def tree_workloads(tree: Path) -> list[Workload]:
    """One operation would be one transaction in either mode, so `each` gets a line a file."""
    unpack, chmod, remove = ["mkdir /tree"], ["chmod go-r /tree"], ["rm -r /moved"]
    for path in walk(tree):
        name = path.relative_to(tree)
        remove.append(line("rm", "-r", f"/moved/{name}"))
        if path.is_symlink():
            unpack.append(line("ln", "-s", path.readlink(), f"/tree/{name}"))
            continue
        unpack.append(line("mkdir", f"/tree/{name}") if path.is_dir()
                      else line("put", path, f"/tree/{name}"))
        chmod.append(line("chmod", "go-r", f"/tree/{name}"))
    return [Workload(UNPACK, {"end": [line("untar", tree, "/tree")], "each": unpack}),
            Workload("chmod -R", {"end": ["chmod -R go-r /tree"], "each": chmod}),
            Workload("mv", dict.fromkeys(MODES, ["mv /tree /moved"])),
            Workload(REMOVE, {"end": ["rm -r /moved"], "each": remove[::-1]})]


def small_workloads(scratch: Path) -> list[Workload]:
    chance = random.Random(1)
    tree, small, large = scratch / "packages", scratch / "small", scratch / "large"
    for package in range(PACKAGES):
        folder = tree / f"category{package % 20}" / f"package{package}"
        folder.mkdir(parents=True)
        for number in range(FILES_PER_PACKAGE):
            (folder / f"file{number}").write_bytes(b"x" * int(2 ** chance.uniform(6, 13)))
    small.write_bytes(b"x" * KIB)
    large.write_bytes(b"x" * LARGE_BYTES)
    names = [f"/churn/file{number}" for number in range(CHURNED_FILES)]
    create = [line("put", small, name) for name in names]
    rewrite = line("put", large, "/large")
    return [*tree_workloads(tree),
            Workload(CREATE, dict.fromkeys(MODES, create), ("mkdir /churn",)),
            Workload(UNLINK, dict.fromkeys(MODES, [line("rm", n) for n in names])),
            Workload("Rewrite a file of 16 MiB", dict.fromkeys(MODES, [rewrite]), (rewrite,))]


def free_bytes(image: Path) -> int:
    return int(json.loads(lfstool("info", "--json", str(image)))["volume"]["free"])


def age(image: Path, percent_full: int) -> None:
    """Overfills it and removes files at random, so that the free space lies scattered."""
    capacity, chance = free_bytes(image), random.Random(2)
    fillers = {size: image.with_name(f"filler{size}") for size in FILLER_BYTES}
    for size, filler in fillers.items():
        filler.write_bytes(b"x" * size)
    wanted = capacity * (100 - percent_full) // 100
    sizes: dict[str, int] = {}
    # What a file takes beyond its size differs with the layout, so this closes in by steps.
    while (room := free_bytes(image) - wanted + capacity * OVERFILL_PERCENT // 100) > MIB:
        script, left = [], room * 3 // 4
        while left > 0:
            folder = f"/old{len(sizes) // 50}"
            if len(sizes) % 50 == 0:
                script.append(line("mkdir", folder))
            name, size = f"{folder}/{len(sizes)}", chance.choice(FILLER_BYTES)
            script.append(line("put", fillers[size], name))
            sizes[name] = size
            left -= size
        edit(image, script)
    script, left = [], wanted - free_bytes(image)
    for name in chance.sample(list(sizes), len(sizes)):
        if left > 0:
            script.append(line("rm", name))
            left -= sizes[name]
    edit(image, script)


def make_volume(image: Path, layout: Layout, size: str, percent_full: int) -> None:
    lfstool("mkimage", str(image), "--force", "-T", EPOCH, "-s", size, *layout.options())
    if percent_full > 0:
        age(image, percent_full)


def column_name(percent_full: int, mode: str) -> str:
    return f"{f'{percent_full}% full' if percent_full else 'Empty'}, `{mode}`"


def measure(image: Path, workloads: list[Workload], rows: list[Layout], size: str,
            fills: list[int]) -> dict[str, Table]:
    tables: dict[str, Table] = {work.name: {row: {} for row in rows} for work in workloads}
    for layout, percent, mode in ((r, f, m) for r in rows for f in fills for m in MODES):
        column = column_name(percent, mode)
        print(f"{layout}: {column}", file=sys.stderr)
        make_volume(image, layout, size, percent)
        for work in workloads:
            if work.preparation:
                edit(image, work.preparation)
            tables[work.name][layout][column] = edit(image, work.scripts[mode], mode)
        lfstool("fsck", "-n", str(image))
    return tables


def debugfs(image: Path, script: list[str], mode: str = "end") -> Cost:
    """libext2fs has no transactions. Closing the volume is what writes it all out and flushes."""
    between = ["close", f"open -w {image}"] if mode == "each" else []
    lines = [word for step in script for word in (*between, step)][len(between):]
    trace = image.with_name("trace")
    done = subprocess.run(["strace", "-f", "--seccomp-bpf", "-o", trace, "-s", "0", "-P", image,
                           "-e", "trace=write,pwrite64,lseek,fsync",
                           "debugfs", "-w", "-f", "-", image],
                          input="\n".join(lines), capture_output=True, text=True, check=True)
    if len(done.stderr.splitlines()) > 1:  # its version, and then its errors
        sys.exit(done.stderr)
    cost, position, end = Cost(0, 0, 0, 0), 0, -1
    for call, last, result in re.findall(r"(\w+)\(.*?(\w+)\) += (\d+)", trace.read_text()):
        if call == "fsync":
            cost += Cost(0, 0, 1, 0)
        elif call == "lseek":
            position = int(result)
        else:
            start = int(last) if call == "pwrite64" else position
            cost += Cost(1, start != end, 0, int(result))
            end = start + int(result)
            position = end if call == "write" else position
    return cost


def age_ext2(image: Path, size: int, percent_full: int) -> None:
    chance, sizes, script = random.Random(2), dict[str, int](), []
    for filler in FILLER_BYTES:
        image.with_name(f"filler{filler}").write_bytes(b"x" * filler)
    while sum(sizes.values()) < size * (percent_full + OVERFILL_PERCENT) // 100:
        folder, name = f"/old{len(sizes) // 50}", str(len(sizes))
        script += [f"mkdir {folder}", f"cd {folder}"] if len(sizes) % 50 == 0 else []
        sizes[f"{folder}/{name}"] = filler = chance.choice(FILLER_BYTES)
        script.append(f"write {image.with_name(f'filler{filler}')} {name}")
    for name in chance.sample(list(sizes), len(sizes)):
        if sum(sizes.values()) > size * percent_full // 100:
            script.append(f"rm {name}")
            del sizes[name]
    subprocess.run(["debugfs", "-w", "-f", "-", image], input="\n".join(script), text=True,
                   capture_output=True, check=True)


def measure_ext2(image: Path, fills: list[int]) -> dict[str, dict[str, Cost]]:
    (small := image.with_name("small")).write_bytes(b"x" * KIB)
    names = [f"/churn/file{number}" for number in range(CHURNED_FILES)]
    rows: dict[str, dict[str, Cost]] = {CREATE: {}, UNLINK: {}}
    for percent, mode in ((f, m) for f in fills for m in MODES):
        image.unlink(missing_ok=True)
        subprocess.run(["mke2fs", "-q", "-t", "ext2", "-b", str(EXT2_LAYOUT.block_kib * KIB),
                        image, "512m"], check=True, capture_output=True)
        if percent > 0:
            age_ext2(image, 500 * MIB, percent)
        debugfs(image, ["mkdir /churn"])
        column = column_name(percent, mode)
        rows[CREATE][column] = debugfs(image, [f"write {small} {name}" for name in names], mode)
        rows[UNLINK][column] = debugfs(image, [f"rm {name}" for name in names], mode)
        subprocess.run(["e2fsck", "-fn", image], check=True, capture_output=True)
    return rows


def print_table(title: str, table: Table) -> None:
    columns = list(next(iter(table.values())))
    print(f"\n### {title}\n\n| Volume | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for layout, costs in table.items():
        print(f"| {layout} | {' | '.join(str(costs[column]) for column in columns)} |")


def print_tables(title: str, tables: dict[str, Table]) -> None:
    print(f"\n## {title}")
    print_table("Unpack and remove, together", {
        layout: {column: cost + tables[REMOVE][layout][column] for column, cost in costs.items()}
        for layout, costs in tables[UNPACK].items()})
    for name, table in tables.items():
        print_table(name, table)
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scratch", type=Path, help="needs 1 GiB, and 6 GiB with --linux")
    parser.add_argument("--linux", type=Path, metavar="TARBALL", help="also unpack this tree")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        scratch = Path(folder)
        image = scratch / "volume.img"
        tables = measure(image, small_workloads(scratch), SMALL_LAYOUTS, "512m", [0, 85])
        for name, row in measure_ext2(image, [0, 85]).items():
            tables[name][EXT2_LAYOUT] = row
        print_tables("Small files", tables)
        if options.linux is not None:
            (tree := scratch / "linux").mkdir()
            subprocess.run(["tar", "-xf", options.linux, "-C", tree], check=True)
            print_tables("The Linux tree",
                         measure(image, tree_workloads(tree), LINUX_LAYOUTS, "3g", [0]))


if __name__ == "__main__":
    main()
