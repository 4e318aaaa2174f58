"""The image under test, as lfstool shows it. A command that should not fail ends the run."""
import json
import os
import re
import subprocess
import sys
from typing import Any

from mirror import Mirror, Tree, leads_out
from operations import spell

LARGEST_FILE_BYTES = 16 << 20


def unescape(text: str) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]),
                              text.encode()))


class Image:
    def __init__(self, path: str, refcheck: str | None) -> None:
        self.path, self.refcheck = path, refcheck

    def run(self, *words: str, allowed: tuple[int, ...] = (0,)) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(["lfstool", words[0], self.path, *words[1:]], capture_output=True,
                              text=True, errors="surrogateescape")
        if done.returncode not in allowed:
            sys.exit(f"{words!a} gave {done.returncode}:\n{done.stdout[-2000:]!a}\n{done.stderr}")
        return done

    def read(self, *words: str) -> str:
        return self.run(*words).stdout

    def report(self, *words: str) -> Any:
        return json.loads(self.read(words[0], "--json", *words[1:]))

    def edit(self, lines: list[str], commit: str = "end") -> str:
        """The complaint, or nothing."""
        done = subprocess.run(["lfstool", "edit", "--commit", commit, self.path], text=True,
                              input="\n".join(lines), capture_output=True, errors="replace")
        if done.returncode not in (0, 8):
            sys.exit(f"edit gave {done.returncode}: {done.stderr}")
        return done.stderr if done.returncode != 0 else ""

    def tree(self) -> Tree:
        tree: Tree = {}
        for line in self.read("export", "--format", "mtree").splitlines()[1:]:
            path, *words = line.split(" ")
            keys = tree[unescape(path)[1:]] = dict(word.split("=", 1) for word in words)
            keys["mode"] = f"0{int(keys['mode'], 8):o}"
            if "flags" in keys:
                keys["flags"] = ",".join(sorted(keys["flags"].split(",")))
            if "device" in keys:
                keys["device"] = keys["device"].partition(",")[2]
            if "link" in keys:
                keys["link"] = unescape(keys["link"])
        return tree

    def mirror(self, root: str) -> Mirror:
        tree, lines = self.tree(), self.read("export", "--format", "bodyfile").splitlines()
        inodes = [int(line.split("|")[-9]) for line in lines]
        paths = {keys.get("sha256digest"): path for path, keys in tree.items()}
        first = root + ".img"
        subprocess.run(["cp", "--sparse=always", self.path, first], check=True)
        return Mirror(root, tree, dict(zip(tree, inodes, strict=True)),
                      lambda digest: subprocess.check_output(
                          ["lfstool", "cat", first, paths[digest]]))

    def remove(self, paths: list[str]) -> None:
        if complaint := self.edit([spell(["rm", path]) for path in paths]):
            sys.exit(complaint)

    def prune(self) -> None:
        """Takes out what is too large to digest, and what would lead out of the directory."""
        self.remove([entry["path"] for entry in self.report("ls", "-R")["entries"]
                     if entry["size"] > LARGEST_FILE_BYTES])
        self.remove([path for path, keys in self.tree().items() if leads_out(keys.get("link", ""))])

    def expect(self, expected: Tree) -> None:
        found = self.tree()
        for path in sorted(expected.keys() | found.keys()):
            wanted, got = expected.get(path, {}), found.get(path, {})
            if wanted != {key: got[key] for key in got
                          if key in wanted or key not in ("time", "nlink")}:
                sys.exit(f"{path!a} should be {wanted!a}, and is {got!a}")

    def audit(self) -> None:
        self.read("fsck", "-n")
        if self.refcheck is not None:
            subprocess.run([sys.executable, self.refcheck, "audit", self.path], check=True)


def is_full(complaint: str) -> bool:
    return "makes a larger volume" in complaint
