"""The inputs. Each function makes its file in the current folder, once, and returns the name."""

import os
import random
import tarfile
from collections.abc import Iterable, Iterator

from memory import MIB
from stopwatch import shell

LINUX_TOP = "/linux-source-6.1"
LINUX_XZ = "/usr/src/linux-source-6.1.tar.xz"
NOISE = random.Random(1).randbytes(4 * MIB)

Member = tuple[str, int]  # a regular file's path and size


def made(name: str, recipe: str) -> str:
    """The recipe writes `part`, so that an interrupted one leaves nothing that looks whole."""
    if not os.path.exists(name):
        shell(f"rm -rf part && {recipe} && mv part {name}")
    return name


def header(path: str, size: int) -> bytes:
    """A ustar header. The tarfile module would take minutes over millions of them."""
    start = path.encode().ljust(100, b"\0") + b"0000644\0" + b"0000000\0" * 2
    start += b"%011o\0%011o\0" % (size, 1_700_000_000)
    rest = b"0".ljust(101, b"\0") + b"ustar\x0000"
    checksum = sum(start) + sum(b" " * 8) + sum(rest)
    return (start + b"%06o\0 " % checksum + rest).ljust(512, b"\0")


def archive(name: str, members: Iterable[Member]) -> str:
    if os.path.exists(name):
        return name
    with open("part", "wb") as out:
        for path, size in members:
            out.write(header(path, size))
            for done in range(0, size, len(NOISE)):
                out.write(NOISE[:size - done])
            out.write(bytes(-size % 512))
        out.write(bytes(1024))
    os.rename("part", name)
    return name


def linux(suffix: str = "") -> str:
    if suffix == ".xz":
        return LINUX_XZ
    plain = made("linux.tar", f"xz -dc {LINUX_XZ} >part")
    compressor = {".gz": "gzip", ".zst": "zstd -q"}.get(suffix)
    return made(plain + suffix, f"{compressor} <{plain} >part") if compressor else plain


def contained(suffix: str) -> str:
    """The Linux tree as UFS2, in a container made by that container's own tool."""
    raw = image(linux(), "ufs2")
    recipes = {".qcow2": f"qemu-img convert -O qcow2 {raw} part",
               ".xz": f"xz -1 -T0 --block-size=24MiB <{raw} >part"}
    return made(raw + suffix, recipes[suffix])


def package_members(count: int) -> Iterator[Member]:
    """Like pkgsrc: categories of packages, each with a few files of about a kilobyte."""
    chance = random.Random(2)
    names = ["DESCR", "Makefile", "PLIST", "distinfo", "buildlink3.mk", "options.mk",
             "patches/patch-aa", "patches/patch-ab"]
    for i in range(count):
        package, name = divmod(i, len(names))
        size = min(int(chance.lognormvariate(6.5, 1.1)), 200_000)
        yield f"pkgsrc/category{package // 500}/package{package}/{names[name]}", size


def packages() -> str:
    return archive("packages.tar", package_members(200_000))


def one_file() -> str:
    return archive("one.tar", [("large", 4_000_000_000)])


def crowd_paths(shape: str, count: int) -> Iterator[str]:
    """Paths that are "flat" in one directory, or "nested" a hundred to each."""
    return (f"file{i}" if shape == "flat" else f"d{i // 10_000}/d{i // 100}/file{i}"
            for i in range(count))


def crowd(shape: str, count: int) -> str:
    return archive(f"{shape}-{count}.tar", ((path, 100) for path in crowd_paths(shape, count)))


def unpacked(tarball: str) -> str:
    return made(tarball + ".d", f"mkdir part && tar xf {tarball} -C part")


def image(tarball: str, kind: str, options: str = "") -> str:
    name = "-".join([tarball, kind, *options.split()]) + ".img"
    if kind == "ext4":
        return made(name, f"mke2fs -q -t ext4 -N 250000 -d {unpacked(tarball)} part 2g")
    return made(name, f"lfstool mkimage -t {kind} {options} part from {tarball}")


def script(name: str, lines: Iterable[str]) -> str:
    with open(name, "w", encoding="ascii") as out:
        out.writelines(line + "\n" for line in lines)
    return name


def renames(count: int) -> str:
    """For a flat crowd. Each new name is too long for the room that the old one leaves."""
    return script(f"renames-{count}", (f"mv /{path} /renamed-to-longer-{path}"
                                       for path in crowd_paths("flat", count)))


def deep(levels: int) -> str:
    name = f"deep-{levels}.tar"
    with tarfile.open(name, "w", format=tarfile.PAX_FORMAT) as tar:
        tar.addfile(tarfile.TarInfo("d/" * levels + "f"))
    return name


def deleted_deep(levels: int) -> str:
    return made(f"deleted-{levels}.img", f"lfstool mkimage -s 200m part from {deep(levels)}"
                " && lfstool edit part rm -r /d")


def with_past(files: int, commits: int) -> str:
    """An LFS of one directory, to which each commit has added a name."""
    lines = script("commits", (f"ln -s file0 /new{i}" for i in range(commits)))
    return made(f"past-{files}-{commits}.img",
                f"lfstool mkimage --free 400m part from {crowd('flat', files)}"
                f" && lfstool edit --commit each part <{lines}")


def aged_lfs() -> str:
    """1 GB live in 2 GiB: files written in no order, a third of them deleted, and more added."""
    chance = random.Random(3)
    members: list[Member] = []
    total = 0
    while total < 1_350_000_000:
        size = min(int(chance.lognormvariate(9.5, 1.6)), 20 * MIB)
        members.append((f"d{chance.randrange(40)}/d{chance.randrange(40)}/f{len(members)}", size))
        total += size
    old, new = members[:len(members) * 7 // 9], members[len(members) * 7 // 9:]
    script("aging", [*(f"rm /{path}" for path, _ in old[::3]),
                     f"untar {archive('new.tar', new)} /"])
    return made("aged.img", f"lfstool mkimage -s 2g part from {archive('old.tar', old)}"
                " && lfstool edit part <aging")
