"""What is compared with what. Each heat is a list of rows, whose commands race together."""

from collections.abc import Callable
from dataclasses import dataclass

import inputs
from memory import MIB
from stopwatch import Runner, time_to_screen

KINDS = ["lfs", "ufs2"]
FEW = 200_000


@dataclass
class Row:
    ours: Runner
    peer: Runner | None = None
    most: float | None = None  # the target: a ratio to the peer, or seconds if there is none
    most_mib: float | None = None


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


def from_compressed(suffix: str, tool: str, most: float | None) -> list[Row]:
    tarball = inputs.linux(suffix)
    alone = Runner(f"`{tool} -dc`", f"{tool} -dc {tarball}", reads=tarball)
    return [Row(mkimage(kind, "Linux " + suffix, tarball), alone, most, 100) for kind in KINDS]


def build_gzip() -> list[Row]:
    rows, tarball = from_compressed(".gz", "igzip", 1.2), inputs.linux(".gz")
    to_file = Runner("`igzip -dc >file`", f"igzip -dc {tarball} >out", reads=tarball)
    return rows + [Row(rows[0].ours, to_file, 1)]


def build_zstd() -> list[Row]:
    return from_compressed(".zst", "zstd", 1.2)


def build_xz() -> list[Row]:
    return from_compressed(".xz", "xz", None)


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


def read() -> list[Row]:
    copy = dd(inputs.linux())
    return [Row(on_linux(kind, line), copy, 1.5)
            for line in ("export {} -o out", "verify {}") for kind in KINDS]


def extract() -> list[Row]:
    tarball, image = inputs.linux(), inputs.image(inputs.linux(), "ufs2")
    tar = Runner("`tar x`", f"tar xf {tarball} -C out", before="mkdir out", reads=tarball)
    tsk = Runner("`tsk_recover`", f"tsk_recover -a {image} out", reads=image)
    ours = [on_linux(kind, "extract {} out") for kind in KINDS]
    return [Row(runner, peer, 1) for peer in (tar, tsk) for runner in ours]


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
    for heat in (build, build_gzip, build_zstd, build_xz, build_rivals, build_small, build_large,
                 check, read, extract, look, containers, change, scale_build, scale_read,
                 sparse)}
