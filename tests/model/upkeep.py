"""The commands that work on a whole volume, and the edits that a plain directory cannot mirror.

They are dealt from a shuffled deck, so that a few rounds meet each. Every one is held to what it
may change, and must leave a volume that passes the audit. Some are undone, and done again.
"""
import collections
import filecmp
import hashlib
import os
import random
import re
import subprocess
import sys
from typing import Any, Callable

from image import Image, is_full
from mirror import Tree
from operations import spell

MIB = 1 << 20
NEVER = "(?!)"
NO_ROOM = "no room|in one run|larger volume"
SOFTDEP_JOURNAL = "/.sujournal"


def require(holds: bool, complaint: str) -> None:
    if not holds:
        sys.exit(complaint)


def beneath(tree: Tree, top: str) -> Tree:
    """Without link counts, which names elsewhere have a part in."""
    return {path: {key: value for key, value in keys.items() if key != "nlink"}
            for path, keys in tree.items() if path == top or path.startswith(top + "/")}


class Upkeep:
    def __init__(self, image: Image, seed: int, scratch: str) -> None:
        self.image, self.random, self.scratch = image, random.Random(seed), scratch
        self.first_size = self.volume()["size"]
        self.is_lfs = self.volume()["format"].startswith("lfs")
        self.states: dict[int, Tree] = {}  # by serial
        self.deck: list[Callable[[], bool]] = []
        self.counts: collections.Counter[str] = collections.Counter()
        self.remember()

    def volume(self) -> Any:
        return self.image.report("info")["volume"]

    def remember(self) -> None:
        self.tree = self.image.tree()
        if self.is_lfs:
            self.states[self.volume()["serial"]] = self.tree

    def digest(self) -> str:
        """Of every name, byte, time and attribute."""
        archive = subprocess.check_output(["lfstool", "export", self.image.path])
        return hashlib.sha256(archive).hexdigest()

    def inodes(self) -> dict[str, int]:
        return {entry["path"]: entry["inode"] for entry in self.image.report("ls", "-R")["entries"]}

    def change(self, *words: str, excuse: str = NEVER) -> bool:
        """False if it was refused with a message that `excuse` matches."""
        before, journal = f"{self.scratch}/before.img", f"{self.scratch}/journal"
        tries_undo = self.random.randrange(4) == 0
        if tries_undo:
            subprocess.run(["cp", "--sparse=always", self.image.path, before], check=True)
        done = self.image.run(*words, *["--undo", journal] if tries_undo else [], allowed=(0, 8))
        require(done.returncode == 0 or bool(re.search(excuse, done.stderr)),
                f"{words!a}: {done.stderr}")
        if os.path.exists(journal):
            self.image.read("undo", journal)
            os.unlink(journal)
            require(filecmp.cmp(before, self.image.path, shallow=False), f"{words!a}: not undone")
            done = self.image.run(*words, allowed=(done.returncode,))
        if os.path.exists(self.image.path + ".undo"):
            os.unlink(self.image.path + ".undo")
        self.image.audit()
        self.counts[words[0]] += done.returncode == 0
        return done.returncode == 0

    def keep_files(self, *words: str, excuse: str = NEVER) -> bool:
        before = self.digest()
        done = self.change(*words, excuse=excuse)
        require(self.digest() == before, f"{words!a} changed the files")
        return done

    def tune_to(self, wanted: dict[str, Any], excuse: str = NEVER) -> bool:
        options = [f"--{key.replace('_', '-')}={value}" for key, value in wanted.items()]
        if not self.keep_files("tune", *options, excuse=excuse):
            return False
        settings = self.image.report("tune")["settings"]
        if settings.get("journal") == "wapbl":
            settings["journal"] = "on"
        require(settings == settings | wanted, f"{settings} should have {wanted}")
        return True

    # Each of these says whether it has changed the tree.

    def trim(self) -> bool:
        if self.keep_files("trim", excuse="too little free space"):
            self.states.clear()
            require(self.image.report("trim", "-n")["bytes_erased"] == 0, "trim left something")
        return False

    def grow(self) -> bool:
        size, inodes = self.volume()["size"], self.inodes()
        self.keep_files("resize", f"+{self.random.randrange(2 * MIB, 4 * MIB)}")
        require(self.volume()["size"] > size, "it did not grow")
        require(self.inodes() == inodes, "growing changed inode numbers")
        return False

    def shrink(self) -> bool:
        """And back to about where it began, so that the edits have room."""
        size = self.volume()["size"]
        self.keep_files("resize", "min")
        require(self.volume()["size"] <= size, "it did not shrink")
        if self.volume()["size"] < self.first_size - MIB:
            self.keep_files("resize", str(self.first_size + self.random.randrange(MIB)))
        return False

    def tune(self) -> bool:
        wanted: dict[str, Any] = {"minfree": self.random.randrange(5, 12)}
        volume, settings = self.volume(), self.image.report("tune")["settings"]
        if "volume_name" in settings:
            wanted["volume_name"] = f"v{self.random.randrange(1000)}"
        if not self.is_lfs:
            wanted["id"] = f"{self.random.getrandbits(64):016x}"
        if volume["os"] == "netbsd" and "journal" in settings:
            wanted["journal"] = "on" if settings["journal"] == "off" else "off"
        if volume["os"] == "netbsd" and volume["format"] == "ufs2" and self.random.randrange(2):
            wanted["type"] = "ufs2ea"
        if volume["os"] == "freebsd":
            wanted["soft_updates"] = self.random.choice(["on", "off"])
        if not self.tune_to(wanted, NO_ROOM):  # for the journal, or in an old superblock
            self.tune_to({"minfree": wanted["minfree"]})
        return False

    def journal_soft_updates(self) -> bool:
        """Only for a moment, since no edit may touch the file."""
        if self.change("tune", "--journal", "on", excuse=NO_ROOM):
            require(self.image.tree().keys() - self.tree.keys() == {SOFTDEP_JOURNAL}, "no journal")
            self.change("trim")
            self.change("tune", "--journal", "off")
        require(self.image.tree() | {"": {}} == self.tree | {"": {}}, "the files changed")
        return False

    def any_file(self) -> str | None:
        files = [path for path, keys in self.tree.items() if keys["type"] == "file"]
        return self.random.choice(files) if files else None

    def set(self) -> bool:
        if (path := self.any_file()) is None:
            return False
        mode, time = self.random.randrange(0o1000), self.random.randrange(2**31)
        self.change("set", f"inode={self.image.report('stat', path)['inode']}",
                    f"mode={0o100000 | mode:o}", f"mtime={time}", "mtimensec=0")
        found = self.image.tree()
        others = [name for name in found if found[name] != self.tree[name]]
        require(found[path] == self.tree[path] | {"mode": f"0{mode:o}", "time": f"{time}.000000000"}
                and len(others) <= int(found[path].get("nlink", 1)), f"set changed {others!a}")
        self.states.clear()  # they may share the inode
        return True

    def attributes(self) -> bool:
        if (path := self.any_file()) is None:
            return False
        values = {f"user.n{i}": "v" * self.random.randrange(1500) for i in range(3)}
        lines = [spell(["setattr", name, value + ".", path]) for name, value in values.items()]
        complaint = self.image.edit([*lines, spell(["rmattr", "user.n1", path])])
        require(not complaint or is_full(complaint), complaint)
        self.image.audit()
        found = {row["name"]: row["size"] for row in self.image.report("stat", path)["attributes"]}
        require(bool(complaint) or [found.get(name) for name in values] == [
            len(values["user.n0"]) + 1, None, len(values["user.n2"]) + 1], f"attributes: {found}")
        self.counts["setattr"] += not complaint
        return False

    def whole_state(self) -> int | None:
        """Another than the present one, if there is one."""
        serials = [row["serial"] for row in self.image.report("checkpoints")["checkpoints"]
                   if row["survival"] == "whole" and row["serial"] in self.states]
        return self.random.choice(serials[:-1] or serials) if serials else None

    def rollback(self) -> bool:
        if (serial := self.whole_state()) is None:
            return False
        done = self.change("rollback", "--to", str(serial), excuse="no clean segment")
        self.image.expect(self.states[serial] if done else self.tree)
        return done

    def restore(self) -> bool:
        if (serial := self.whole_state()) is None:
            return False
        path = self.random.choice([path for path in self.states[serial] if path.count("/") <= 1])
        complaint = self.image.edit([spell(["restore", str(serial), path or "/"])])
        require(not complaint or is_full(complaint) or "clean" in complaint, complaint)
        self.image.audit()
        found = beneath(self.image.tree(), path)
        wanted = beneath(self.tree if complaint else self.states[serial], path)
        wrong = [name for name in found | wanted if found.get(name) != wanted.get(name)]
        require(not wrong, f"restoring {path!a} from {serial} got {wrong[:5]!a} wrong")
        self.counts["restore"] += not complaint
        return True

    def new_deck(self) -> list[Callable[[], bool]]:
        volume = self.volume()
        deck = [self.trim, self.grow, self.shrink, self.tune, self.set]
        if self.is_lfs:
            deck += [self.rollback, self.restore]
        if (volume["os"], volume["format"]) == ("freebsd", "ufs2"):
            deck += [self.attributes, self.journal_soft_updates]
        if volume["format"] == "ufs2ea":
            deck += [self.attributes]
        self.random.shuffle(deck)
        return deck

    def step(self) -> bool:
        """Whether the tree has changed."""
        self.deck = self.deck or self.new_deck()
        self.remember()
        return self.deck.pop()()

    def tally(self) -> str:
        return ", ".join(f"{count} {name}" for name, count in sorted(self.counts.items()))
