"""Random operations. Each is done on a mirror, and comes back as a line of a script."""
import io
import os
import random
import tarfile
from typing import Callable

from mirror import Mirror, Tree

NAMES = ["a", "b", "c", "rc.conf", "two words", "-r", "#", "caf\u00e9", "\udcff\n'\"\\", "x" * 255]
EDGES = [512, 1024, 4096, 8192, 16384, 32768, 12 * 4096, 12 * 8192, 12 * 16384]
MODES: dict[str, Callable[[int, bool], int]] = {
    "644": lambda mode, is_directory: 0o644,
    "6751": lambda mode, is_directory: 0o6751,
    "0": lambda mode, is_directory: 0,
    "u+x": lambda mode, is_directory: mode | 0o100,
    "go-rw": lambda mode, is_directory: mode & ~0o066,
    "g=r": lambda mode, is_directory: mode & ~0o2070 | 0o040,
    "a+rX": lambda mode, is_directory: mode | (0o555 if is_directory or mode & 0o111 else 0o444),
}
FLAGS: dict[str, Callable[[set[str]], set[str]]] = {
    "0": lambda flags: set(),
    "nodump": lambda flags: flags | {"nodump"},
    "dump,schg": lambda flags: flags - {"nodump"} | {"schg"},
    "noschg": lambda flags: flags - {"schg"},
}
NODES = [(["p"], {"type": "fifo", "mode": "0644"}),
         (["c", "3", "70"], {"type": "char", "mode": "0600", "device": "3,70"})]
LONGEST_PATH_BYTES = 1200  # the host has a limit, and a volume has none

Step = tuple[list[str], Callable[[], None]]  # the words, and the same for the mirror


def spell(words: list[str]) -> str:
    return " ".join("".join(chr(byte) if chr(byte).isalnum() and byte < 128 or byte in b"/.-:"
                            else f"\\{byte:03o}" for byte in os.fsencode(word)) for word in words)


class Generator:
    def __init__(self, seed: int, scratch: str) -> None:
        self.random = random.Random(seed)
        self.scratch = scratch
        self.sources = [self.make_source(f"{scratch}/source{i}") for i in range(40)]
        self.archives = [self.make_archive(f"{scratch}/archive{i}") for i in range(8)]

    def look_at(self, mirror: Mirror, is_full: bool) -> None:
        self.mirror, self.is_full = mirror, is_full
        tree = mirror.tree()
        self.paths = [path for path in tree if 0 < len(path) < LONGEST_PATH_BYTES] or ["/a"]
        self.directories = [""] + [path for path in self.paths
                                   if path in tree and tree[path]["type"] == "dir"]

    def chance(self, percent: int) -> bool:
        return self.random.randrange(100) < percent

    def flag(self, flag: str, percent: int) -> list[str]:
        return [flag] if self.chance(percent) else []

    def make_data(self) -> bytes:
        size = self.random.choice(EDGES) + self.random.randint(-1, 1)
        return self.random.randbytes(size if self.chance(50) else self.random.randrange(3000))

    def make_source(self, path: str) -> tuple[str, int]:
        mode = self.random.choice([0o644, 0o600, 0o755])
        with open(path, "w+b") as file:
            if self.chance(15):
                file.seek(self.random.randrange(200_000))
            file.write(self.make_data() if self.chance(95) else b"")
            os.chmod(path, mode)
            return path, mode

    def make_archive(self, path: str) -> tuple[str, Tree]:
        members: Tree = {}
        with tarfile.open(path, "w", format=tarfile.GNU_FORMAT) as archive:
            for name in self.random.sample(NAMES, 4):
                member, data = tarfile.TarInfo(name), b""
                member.uid, member.gid, member.mtime, member.mode = 7, 8, 10**9, 0o640
                keys = {"uid": "7", "gid": "8", "time": f"{10**9}.000000000", "mode": "0640"}
                if members and self.chance(25):
                    keys = {"hard": next(iter(members))}
                    member.type, member.linkname = tarfile.LNKTYPE, keys["hard"][1:]
                elif self.chance(20):
                    member.type, keys["type"] = tarfile.FIFOTYPE, "fifo"
                else:
                    data = self.make_data()
                    member.size = len(data)
                    keys |= {"type": "file", "data": data.hex()}
                archive.addfile(member, io.BytesIO(data))
                members["/" + name] = keys
        return path, members

    def name(self) -> str:
        if self.chance(30):
            return "y" * 256 if self.chance(2) else self.random.choice(NAMES)
        return f"n{self.random.randrange(400)}".ljust(self.random.randrange(40), "_")

    def old_path(self) -> str:
        """Most are there, or were when the round began."""
        return self.random.choice(self.directories[1:] if self.chance(20) and self.directories[1:]
                                  else self.paths)

    def new_path(self) -> str:
        """Half go to a few directories, which so grow large."""
        if self.chance(20):
            return self.old_path()
        parent = self.old_path() if self.chance(10) else self.random.choice(
            self.directories[:3] if self.chance(50) else self.directories)
        path = f"{parent}/{self.name()}"
        if len(path) < LONGEST_PATH_BYTES:
            self.paths.append(path)
        return path

    def put(self) -> Step:
        source, mode = self.random.choice(self.sources)
        path = self.new_path()
        return ["put", source, path], lambda: self.mirror.put(source, mode, path)

    def untar(self) -> Step:
        archive, members = self.random.choice(self.archives)
        path = self.new_path()
        return ["untar", archive, path], lambda: self.mirror.untar(members, path)

    def rm(self) -> Step:
        tree, force, path = self.flag("-r", 25), self.flag("-f", 10), self.old_path()
        return (["rm", *tree, *force, path],
                lambda: self.mirror.remove(path, bool(tree), bool(force)))

    def mv(self) -> Step:
        source, path = self.old_path(), self.new_path()
        return ["mv", source, path], lambda: self.mirror.move(source, path)

    def mkdir(self) -> Step:
        parents = self.flag("-p", 30)
        path = self.new_path() + (f"/{self.name()}" if parents else "")
        return ["mkdir", *parents, path], lambda: self.mirror.mkdir(path, bool(parents))

    def ln(self) -> Step:
        symbolic, force = self.flag("-s", 50), self.flag("-f", 30)
        target, path = self.old_path(), self.new_path()
        if symbolic:
            padding = "./" * self.random.choice([0, 0, 25, 55, 300])
            target = padding + (target[1:] if self.chance(70) else self.name())
        return (["ln", *symbolic, *force, "--", target, path],
                lambda: self.mirror.link(target, path, bool(symbolic), bool(force)))

    def chmod(self) -> Step:
        tree, mode, path = self.flag("-R", 40), self.random.choice(list(MODES)), self.old_path()
        return (["chmod", *tree, mode, path],
                lambda: self.mirror.chmod(path, MODES[mode], bool(tree)))

    def chown(self) -> Step:
        tree, path = self.flag("-R", 40), self.old_path()
        owner = {key: str(self.random.choice([0, 1, 100, 1000, 65534]))
                 for key in self.random.choice([["uid"], ["gid"], ["uid", "gid"]])}
        return (["chown", *tree, f"{owner.get('uid', '')}:{owner.get('gid', '')}", path],
                lambda: self.mirror.chown(path, owner, bool(tree)))

    def append(self) -> Step:
        source, mode = self.random.choice(self.sources)
        path = self.old_path() if self.chance(80) else self.new_path()
        return ["append", source, path], lambda: self.mirror.append(source, mode, path)

    def truncate(self) -> Step:
        size = self.random.choice(EDGES) + self.random.randint(-1, 1) if self.chance(90) else 0
        path = self.old_path()
        return ["truncate", str(size), path], lambda: self.mirror.truncate(path, size)

    def touch(self) -> Step:
        time, path = self.random.randrange(2**31), self.new_path()
        return ["touch", "-d", f"@{time}", path], lambda: self.mirror.touch(path, time)

    def chflags(self) -> Step:
        tree, flags, path = self.flag("-R", 40), self.random.choice(list(FLAGS)), self.old_path()
        return (["chflags", *tree, flags, path],
                lambda: self.mirror.chflags(path, FLAGS[flags], bool(tree)))

    def mknod(self) -> Step:
        path, (words, keys) = self.new_path(), self.random.choice(NODES)
        return ["mknod", path, *words], lambda: self.mirror.create(path, dict(keys))

    def apply(self) -> Step:
        path, spec = self.old_path(), f"{self.scratch}/spec{self.random.getrandbits(64)}"
        keys = dict(self.random.sample([("uid", "5"), ("gid", "6"), ("mode", "0750")], 2))
        with open(spec, "w", encoding="ascii") as file:
            print(spell(["." + path]), *map("=".join, keys.items()), file=file)
        return ["apply", spec], lambda: self.mirror.keys(path, False).update(keys)

    def step(self) -> tuple[str, bool]:
        """A line, and whether the mirror took it."""
        kinds = {self.put: 30, self.untar: 3, self.rm: 20, self.mv: 15, self.mkdir: 8,
                 self.ln: 12, self.chmod: 6, self.chown: 6, self.append: 8, self.truncate: 8,
                 self.touch: 4, self.chflags: 3, self.mknod: 3, self.apply: 3}
        kind = self.rm if self.is_full else self.random.choices(
            list(kinds), list(kinds.values()))[0]
        words, perform = kind()
        try:
            perform()
        except OSError:
            return spell(words), False
        return spell(words), True
