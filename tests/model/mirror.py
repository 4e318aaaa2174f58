"""A plain directory on which the operations of `lfstool edit` are done by system calls.

The host's kernel decides names, links and refusals: an operation that it refuses raises OSError
and changes nothing. What only root could set is kept in a table, by the host's inode number.
No symlink in it may be absolute or hold "..", so that no path leads out of it.
"""
import errno
import hashlib
import os
import shutil
import stat
from pathlib import Path
from typing import Callable, Iterator

Keys = dict[str, str]  # of a line of an mtree file
Tree = dict[str, Keys]  # by path, which is "" for the root and else starts with a slash


def leads_out(target: str) -> bool:
    return target.startswith("/") or ".." in target.split("/")


def refuse(code: int) -> OSError:
    return OSError(code, os.strerror(code))


def describe(data: bytes) -> Keys:
    return {"size": str(len(data)), "sha256digest": hashlib.sha256(data).hexdigest()}


class Mirror:
    def __init__(self, root: str, tree: Tree, inodes: dict[str, int],
                 fetch: Callable[[str], bytes]) -> None:
        """`fetch` gives the content that has a digest."""
        self.root, self.fetch = root, fetch
        self.contents: dict[str, bytes] = {}
        self.table: dict[int, Keys] = {}
        first_names: dict[int, str] = {}
        shutil.rmtree(root, ignore_errors=True)
        for path, keys in tree.items():
            if first_names.setdefault(inodes[path], path) != path:
                os.link(root + first_names[inodes[path]], root + path, follow_symlinks=False)
            else:
                self.create(path, keys)

    def keys(self, path: str, follow: bool = True) -> Keys:
        return self.table[os.stat(self.root + path, follow_symlinks=follow).st_ino]

    def is_directory(self, path: str, follow: bool) -> bool:
        return os.path.isdir(self.root + path) and (follow or not os.path.islink(self.root + path))

    def walk(self, path: str = "") -> Iterator[tuple[str, os.stat_result]]:
        """What lies beneath a directory."""
        for entry in sorted(os.scandir(self.root + path), key=lambda entry: entry.name):
            yield f"{path}/{entry.name}", entry.stat(follow_symlinks=False)
            if entry.is_dir(follow_symlinks=False):
                yield from self.walk(f"{path}/{entry.name}")

    def tree(self) -> Tree:
        """Without the times and link counts of directories, and the times of edited files."""
        tree = {"": self.keys("")}
        for path, status in self.walk():
            links = {} if stat.S_ISDIR(status.st_mode) else {"nlink": str(status.st_nlink)}
            tree[path] = self.table[status.st_ino] | links
        return tree

    def create(self, path: str, given: Keys) -> None:
        keys = {key: value for key, value in given.items() if key != "nlink"}
        if "data" in keys:
            keys |= self.store(bytes.fromhex(keys.pop("data")))
        if keys["type"] == "dir":
            os.mkdir(self.root + path)
            keys.pop("time", None)
        elif keys["type"] == "link":
            assert not leads_out(keys["link"])
            os.symlink(keys["link"], self.root + path)
        else:
            os.close(os.open(self.root + path, os.O_CREAT | os.O_EXCL))
        if "uid" not in keys:
            keys |= {"uid": "0", "gid": self.keys(path.rpartition("/")[0])["gid"]}
        self.table[os.lstat(self.root + path).st_ino] = keys

    def destination(self, source: str, path: str, follow: bool = True) -> str:
        return f"{path}/{os.path.basename(source)}" if self.is_directory(path, follow) else path

    def store(self, data: bytes) -> Keys:
        keys = describe(data)
        self.contents[keys["sha256digest"]] = data
        return keys

    def rewrite(self, path: str, change: Callable[[bytes], bytes]) -> None:
        keys = self.keys(path)
        if keys["type"] != "file":
            raise refuse(errno.EEXIST)
        digest = keys["sha256digest"]
        keys.pop("time", None)
        keys.update(self.store(change(
            self.contents[digest] if digest in self.contents else self.fetch(digest))))

    def provide(self, path: str, mode: int) -> None:
        if not os.path.lexists(self.root + path):
            self.create(path, {"type": "file", "mode": f"0{mode:o}", "data": ""})

    def put(self, source: str, mode: int, path: str) -> None:
        path = self.destination(source, path)
        self.provide(path, mode)
        self.rewrite(path, lambda old: Path(source).read_bytes())

    def append(self, source: str, mode: int, path: str) -> None:
        self.provide(path, mode)
        self.rewrite(path, lambda old: old + Path(source).read_bytes())

    def truncate(self, path: str, size: int) -> None:
        self.rewrite(path, lambda old: old[:size].ljust(size, b"\0"))

    def touch(self, path: str, time: int) -> None:
        self.provide(path, 0o644)
        if self.keys(path)["type"] != "dir":
            self.keys(path)["time"] = f"{time}.000000000"

    def remove(self, path: str, recursive: bool, force: bool) -> None:
        if recursive and self.is_directory(path, False):
            shutil.rmtree(os.path.realpath(self.root + path))
        elif not force or os.path.lexists(self.root + path):
            os.unlink(self.root + path)

    def move(self, source: str, path: str) -> None:
        old, new = self.root + source, self.root + self.destination(source, path)
        if (os.path.islink(old) and os.path.exists(old) and os.path.lexists(new)
                and os.path.samestat(os.stat(old), os.lstat(new))):
            raise refuse(errno.EINVAL)
        os.rename(old, new)

    def mkdir(self, path: str, parents: bool) -> None:
        if parents and self.is_directory(path, True):
            return
        if any(len(os.fsencode(name)) > 255 for name in path.split("/")):
            raise refuse(errno.ENAMETOOLONG)
        if parents:
            self.mkdir(path.rpartition("/")[0], True)
        self.create(path, {"type": "dir", "mode": "0755"})

    def symlink(self, target: str, path: str) -> None:
        self.create(path, {"type": "link", "mode": "0755", "link": target})

    def link(self, target: str, path: str, symbolic: bool, force: bool) -> None:
        path = self.destination(target, path, not force)
        if not force or not os.path.lexists(self.root + path):
            return self.add_link(target, path, symbolic)
        if self.is_directory(path, False):
            raise refuse(errno.EISDIR)
        folder, name = os.path.split(self.root + path)
        place, aside = f"{os.path.realpath(folder)}/{name}", self.root + ".aside"
        reached = f"{folder}/{target}" if symbolic else self.root + target
        target_was_there = os.path.exists(reached)
        os.rename(place, aside)
        try:
            if target_was_there and not os.path.exists(reached):
                raise refuse(errno.ELOOP)
            self.add_link(target, path, symbolic)
        except OSError:
            os.rename(aside, place)
            raise
        os.unlink(aside)

    def add_link(self, target: str, path: str, symbolic: bool) -> None:
        if symbolic:
            self.symlink(target, path)
        else:
            os.link(self.root + target, self.root + path, follow_symlinks=False)

    def reach(self, path: str, recursive: bool) -> list[Keys]:
        found = [self.keys(path)]
        if recursive and self.is_directory(path, True):
            found += [self.table[status.st_ino] for _, status in self.walk(path)]
        return found

    def chmod(self, path: str, change: Callable[[int, bool], int], recursive: bool) -> None:
        for keys in self.reach(path, recursive):
            if keys["type"] != "link":
                keys["mode"] = f"0{change(int(keys['mode'], 8), keys['type'] == 'dir'):o}"

    def chflags(self, path: str, change: Callable[[set[str]], set[str]], recursive: bool) -> None:
        for keys in self.reach(path, recursive):
            if keys["type"] == "link":
                continue
            if flags := change(set(keys.pop("flags", "").split(",")) - {""}):
                keys["flags"] = ",".join(sorted(flags))

    def chown(self, path: str, owner: Keys, recursive: bool) -> None:
        for keys in self.reach(path, recursive):
            keys.update(owner)

    def untar(self, members: Tree, directory: str) -> None:
        """The members are not directories. One with the key "hard" is a link to an earlier one."""
        for name in members:
            path = self.root + directory + name
            if self.is_directory(directory + name, False) and os.listdir(path):
                raise refuse(errno.ENOTEMPTY)
        self.mkdir(directory, True)
        for name, keys in members.items():
            path = self.root + directory + name
            if os.path.lexists(path):
                (os.rmdir if self.is_directory(directory + name, False) else os.unlink)(path)
            if "hard" in keys:
                self.add_link(directory + keys["hard"], directory + name, False)
            else:
                self.create(directory + name, keys)
