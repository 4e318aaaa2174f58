"""Does the same random operations to an image and to a plain directory, and compares the two.

Each round is one script, which ends in an operation that the directory refused. Committed line by
line, the rest of it must stand. As one transaction it must change nothing, and is then run again
without that line. `fsck -n` must pass after every round.
"""
import argparse
import json
import os
import re
import subprocess
import sys
import tempfile

from mirror import Mirror, Tree, leads_out
from operations import Generator, spell

ROUND_OPERATIONS = 100
LARGEST_FILE_BYTES = 16 << 20


def unescape(text: str) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]),
                              text.encode()))


class Image:
    def __init__(self, path: str, refcheck: str | None) -> None:
        self.path, self.refcheck = path, refcheck

    def read(self, *words: str) -> str:
        done = subprocess.run(["lfstool", words[0], self.path, *words[1:]], capture_output=True,
                              text=True, errors="replace")
        if done.returncode != 0:
            sys.exit(f"{words[0]} gave {done.returncode}:\n{done.stdout[-2000:]}{done.stderr}")
        return done.stdout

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
        self.remove([entry["path"] for entry in json.loads(self.read("ls", "-R", "--json"))
                     ["entries"] if entry["size"] > LARGEST_FILE_BYTES])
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


def play_round(image: Image, generator: Generator, commit: str) -> int:
    """The number of operations done; 0 if the volume filled up, and the mirror is ahead of it."""
    before = {path: dict(keys) for path, keys in generator.mirror.tree().items()}
    lines: list[str] = []
    while True:
        line, taken = generator.step()
        if taken:
            lines.append(line)
        elif len(lines) >= (len(before) // 3 if generator.is_full else ROUND_OPERATIONS):
            break
    complaint = image.edit(lines + [line], commit)
    if f"line {len(lines) + 1}: " not in complaint and not is_full(complaint):
        number = re.search(r"line (\d+): ", complaint)
        sys.exit(f"only the last line should fail: {line}\n{complaint}"
                 f"{lines[int(number[1]) - 1] if number else ''}")
    if commit == "end":
        complaint = image.edit(lines)
        if complaint and not is_full(complaint):
            sys.exit(complaint)
    if not is_full(complaint):
        image.expect(generator.mirror.tree())
    elif commit == "end":
        image.expect(before)
    image.audit()
    return 0 if is_full(complaint) else len(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--operations", type=int, default=2000)
    parser.add_argument("--refcheck", help="the second reader, to audit every round")
    options = parser.parse_args()
    image = Image(options.image, options.refcheck)
    image.prune()
    with tempfile.TemporaryDirectory() as scratch:
        generator = Generator(options.seed, scratch)
        mirror = image.mirror(f"{scratch}/tree")
        total = rounds = full_rounds = 0
        done = 1
        while total < options.operations:
            generator.look_at(mirror, done == 0)
            done = play_round(image, generator, "each" if rounds % 4 == 1 else "end")
            total, rounds, full_rounds = total + done, rounds + 1, full_rounds + (done == 0)
            if full_rounds > rounds * 2 // 3 + 3:
                sys.exit("the volume stays full")
            if done == 0:
                mirror = image.mirror(mirror.root)
    print(f"seed {options.seed}: {total} operations in {rounds} rounds; full in {full_rounds}")


main()
