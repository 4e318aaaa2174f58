"""What is compared with what. Each heat is a list of rows, whose commands race together."""

from collections.abc import Callable
from dataclasses import dataclass

import inputs
from memory import MIB
from stopwatch import Runner, time_to_screen

KINDS = ["lfs", "ufs2"]  # speed.py may leave one out
FEW = 200_000


@dataclass
class Row:
    ours: Runner
    peer: Runner | None = None
    most: float | None = None  # the target: a ratio to the peer, or seconds if there is none
    most_mib: float | None = None
    most_size: float | None = None  # of the output, as a ratio to the peer's


def dd(source: str) -> Runner:
    return Runner("`dd bs=1M`", f"dd bs=1M if={source} of=out", reads=source)


def mkimage(kind: str, what: str, source: str) -> Runner:
    return Runner(f"`mkimage` {kind}, {what}", f"lfstool mkimage -t {kind} out from {source}",
                  reads=source)


def makefs(tree: str, size: str) -> str:
    return f"makefs -t ffs -o version=2 -s {size} -f 20% out.img {tree}"


def on_linux(kind: str, line: str) -> Runner:
    """`line` has {} for the image."""
    label = line.partition(" {}")[0]
    image = inputs.image(inputs.linux(), kind)
    return Runner(f"`{label}` {kind}", "lfstool " + line.format(image), reads=image)


def build() -> list[Row]:
    tarball = inputs.linux()
    copy = dd(tarball)
    return [Row(mkimage(kind, "Linux", tarball), copy, 1.5, 100) for kind in KINDS]


def from_compressed(suffix: str, peer: str, most: float, most_mib: float = 100) -> list[Row]:
    tarball = inputs.linux(suffix)
    alone = Runner(f"`{peer}`", f"{peer} {tarball}", reads=tarball)
    return [Row(mkimage(kind, "Linux " + suffix, tarball), alone, most, most_mib) for kind in KINDS]


def build_gzip() -> list[Row]:
    return from_compressed(".gz", "igzip -dc", 1.2)


def build_gzip_idle() -> list[Row]:
    """As a user meets it: the image goes into pages that nothing has touched of late."""
    rows = build_gzip()
    for row in rows:
        row.ours.label += ", from idle"
        row.ours.from_idle = True
        row.most = None
    return rows


def build_zstd() -> list[Row]:
    return from_compressed(".zst", "zstd -dc", 1.2)


def build_xz() -> list[Row]:
    return from_compressed(".xz", "xz -T0 -t", 1.25, 1024)


def build_rivals() -> list[Row]:
    tree = inputs.unpacked(inputs.linux())
    ours = mkimage("ufs2", "Linux", inputs.linux())
    return [Row(ours, Runner("`makefs`, unpacked", makefs(tree, "2g"), reads=tree), 0.2),
            Row(ours, Runner("`mke2fs -d`, unpacked", f"mke2fs -q -t ext4 -d {tree} out 2g",
                             reads=tree))]


def build_small() -> list[Row]:
    tarball = inputs.packages()
    both = Runner("`tar x`, `makefs`",
                  f"mkdir out && tar xf {tarball} -C out && {makefs('out', '1g')}", reads=tarball)
    return [Row(mkimage(kind, "200,000 files", tarball), both, 0.1) for kind in KINDS]


def build_large() -> list[Row]:
    copy = dd(inputs.one_file())
    return [Row(mkimage(kind, "one 4 GB file", inputs.one_file()), copy) for kind in KINDS]


def check() -> list[Row]:
    ext4, ufs2 = inputs.image(inputs.linux(), "ext4"), inputs.image(inputs.linux(), "ufs2")
    e2fsck = Runner("`e2fsck -fn`", f"e2fsck -fn {ext4}", reads=ext4)
    fls = Runner("`fls -r`", f"fls -r {ufs2}", reads=ufs2)
    return ([Row(on_linux(kind, "fsck -n {}"), e2fsck, 0.5, 100) for kind in KINDS]
            + [Row(on_linux(kind, "ls -R {}"), fls, 0.5) for kind in KINDS])


def export() -> list[Row]:
    copy = dd(inputs.linux())
    return [Row(on_linux(kind, "export {} -o out"), copy, 1.5) for kind in KINDS]


def to_compressed(suffix: str, tool: str, folder: str = "") -> list[Row]:
    rows = []
    for kind in KINDS:
        image = inputs.image(inputs.linux(), kind)
        line = f"lfstool export {image} {inputs.LINUX_TOP}/{folder}"
        label = f"`export` {kind} to {suffix}" + (f", `{folder}/` only" if folder else "")
        rows.append(Row(Runner(label, f"{line} -o out.tar{suffix}", reads=image),
                        Runner(f"a pipe to `{tool}`", f"{line} | {tool} >out", reads=image),
                        1.1, 1024, 1.05))
    return rows


def export_gzip() -> list[Row]:
    return to_compressed(".gz", "pigz", "arch")


def export_xz() -> list[Row]:
    return to_compressed(".xz", "xz -T0", "fs")


def export_zstd() -> list[Row]:
    return to_compressed(".zst", "zstd -T0")


def verify() -> list[Row]:
    tarball = inputs.linux()
    copy = dd(tarball)
    rows = [Row(on_linux(kind, "verify {}"), copy, 1.5) for kind in KINDS]
    for kind in KINDS:
        image = inputs.image(tarball, kind)
        rows.append(Row(Runner(f"`verify --against` {kind}",
                               f"lfstool verify {image} --against {tarball}",
                               reads=f"{image} {tarball}"), copy, 1.5))
    return rows


def extract() -> list[Row]:
    tarball = inputs.linux()
    tar = Runner("`tar x`", f"tar xf {tarball} -C out", before="mkdir out", reads=tarball)
    return [Row(on_linux(kind, "extract {} out"), tar, 1) for kind in KINDS]


def extract_rivals() -> list[Row]:
    image = inputs.image(inputs.linux(), "ufs2")
    return [Row(on_linux("ufs2", "extract {} out"),
                Runner("`tsk_recover`", f"tsk_recover -a {image} out", reads=image), 1)]


def look() -> list[Row]:
    """GNU tar reads no data when it writes to /dev/null, hence the pipes."""
    tree = inputs.unpacked(inputs.linux())
    local = Runner("`tar c`, local", f"tar c -C {tree} . | cat", reads=tree)
    images = {kind: inputs.image(inputs.linux(), kind) for kind in KINDS}
    rows = [Row(Runner(f"`tar c` of `mount` {kind}", "tar c -C out . | cat",
                       before=f"mkdir out && lfstool mount {image} out",
                       after="fusermount3 -u out && rmdir out", reads=image), local, 3)
            for kind, image in images.items()]
    images["lfs, 476,940 segments"] = inputs.made(
        "wide.img", "lfstool mkimage -s 500107862016 part")
    return rows + [Row(Runner(f"`browse` {what}, first screen", f"lfstool browse {image}",
                              clock=time_to_screen), most=0.2) for what, image in images.items()]


def change() -> list[Row]:
    """These flush, and so do their peers."""
    live = Runner("`dd conv=fsync`", f"dd bs=1M count=1000000000B conv=fsync if={inputs.linux()}"
                  " of=out", reads=inputs.linux())
    defrag = Runner("`defrag-clean`, 1 GB live", "lfstool defrag-clean out",
                    before=f"cp {inputs.aged_lfs()} out && sync out")
    rows = [Row(defrag, live, 3, 128)]
    for kind, flushes in ("lfs", 3), ("ufs2", 5):
        image = inputs.image(inputs.linux(), kind)
        put = Runner(f"`edit put` {kind}", f"lfstool edit {image} put small /small",
                     before="echo small >small", after=f"lfstool edit {image} rm /small",
                     reads=image)
        peer = Runner(f"`fsck -n`, {flushes} flushes", f"lfstool fsck -n {image} && dd bs=4k"
                      f" count={flushes} oflag=sync if={image} of=out", reads=image)
        rows.append(Row(put, peer, 1))
    return rows


def tenfold(*lines: str) -> list[Row]:
    """Each line has {tarball} and {kind}, or {image}."""
    def runner(line: str, kind: str, shape: str, count: int) -> Runner:
        tarball = inputs.crowd(shape, count)
        source = tarball if "{tarball}" in line else inputs.image(tarball, kind)
        label = f"`{line.split()[0]}` {kind}, {count:,} {shape}" if count > FEW else f"{count:,}"
        return Runner(label, "lfstool " + line.format(kind=kind, tarball=source, image=source),
                      reads=source)

    return [Row(runner(line, kind, shape, 10 * FEW), runner(line, kind, shape, FEW), 12,
                64 + 200 * 10 * FEW / MIB)
            for kind in KINDS for shape in ("flat", "nested") for line in lines]


def scale_build() -> list[Row]:
    return tenfold("mkimage -t {kind} out from {tarball}")


def scale_read() -> list[Row]:
    return tenfold("fsck -n {image}", "export {image}", "salvage {image} -o -")


def renames() -> list[Row]:
    """Each is one transaction, which flushes."""
    def runner(label: str, kind: str, count: int) -> Runner:
        image = inputs.image(inputs.crowd("flat", count), kind, "--free 32m")
        return Runner(label, f"lfstool edit out <{inputs.renames(count)}",
                      before=f"cp {image} out && sync out")

    return [Row(runner(f"`edit` {kind}, 40,000 renames in one directory", kind, 40_000),
                runner("10,000", kind, 10_000), 5) for kind in KINDS]


def depth() -> list[Row]:
    def convert(label: str, kind: str, levels: int) -> Runner:
        image = inputs.image(inputs.deep(levels), kind)
        return Runner(label, f"lfstool mkimage out from {image}", reads=image)

    return ([Row(convert(f"`mkimage` from {kind}, 20,000 levels", kind, 20_000),
                 convert("2,000", kind, 2_000), 15) for kind in KINDS]
            + [Row(Runner(f"`edit untar` {kind}, 20,000 levels",
                          f"lfstool edit out untar {inputs.deep(20_000)} /",
                          before=f"lfstool mkimage -t {kind} -s 400m --free-inodes 21000 out"),
                   most_mib=100) for kind in KINDS])


def past() -> list[Row]:
    def history(label: str, files: int, commits: int) -> Runner:
        image = inputs.with_past(files, commits)
        return Runner(label, f"lfstool history {image} /file{files - 1}", reads=image)

    deleted = inputs.deleted_deep(20_000)
    return [Row(history("`history`, 20,000 files and 1,000 commits", 20_000, 1_000),
                history("2,000 and 100", 2_000, 100), 15),
            Row(Runner("`undelete` lfs, 20,000 levels", f"lfstool undelete {deleted}",
                       reads=deleted), most_mib=100)]


def sparse() -> list[Row]:
    rows = []
    for kind, size, what in (("lfs", "500107862016", "500 GB"), ("ufs2", "500107862016", "500 GB"),
                             ("lfs64", "8000000000000", "8 TB")):
        create = f"mkimage -t {kind} -s {size}"
        image = inputs.made(f"empty-{kind}.img", f"lfstool {create} part")
        rows += [Row(Runner(f"`{line.split()[0]}` {kind}, empty {what}", "lfstool " + line))
                 for line in (f"{create} out", f"info {image}", f"dump {image}",
                              f"fsck -n {image}")]
    rows[0].most, rows[0].most_mib = 2, 64
    return rows


def containers() -> list[Row]:
    qcow2, xz = inputs.contained(".qcow2"), inputs.contained(".xz")
    return [Row(Runner("`export` ufs2, qcow2", f"lfstool export {qcow2} -o out", reads=qcow2),
                on_linux("ufs2", "export {} -o out"), 2, 200),
            Row(Runner("`ls /` ufs2, .xz", f"lfstool ls {xz} /", reads=xz),
                Runner("`xz -t`", f"xz -t {xz}", reads=xz), 0.2, 200)]


HEATS: dict[str, Callable[[], list[Row]]] = {
    heat.__name__.replace("_", "-"): heat
    for heat in (build, build_gzip, build_gzip_idle, build_zstd, build_xz, build_rivals,
                 build_small, build_large, check, verify, export, export_gzip, export_xz,
                 export_zstd, extract, extract_rivals, look, containers, change, renames, depth,
                 past, scale_build, scale_read, sparse)}
