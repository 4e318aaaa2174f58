"""Goes on writing to a journalled volume from which files were removed, and asks for them back.

After each round, a file that is called whole must be what the kernel listed before the removals.
If every later file was only added or removed, none of their bytes may be in the archive at all.
"""
import argparse
import collections
import hashlib
import json
import os
import random
import re
import shutil
import subprocess
import tarfile

MARK = b"written afterwards\n"
ROUNDS = 4


def digests(listing: str) -> dict[str, str]:
    with open(listing, "rb") as lines:
        found = re.findall(rb"^\.(\S+) .*sha256digest=(\w+)", lines.read(), re.MULTILINE)
    return {os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), path)):
            digest.decode() for path, digest in found}


def next_operation(chance: random.Random, files: list[str], only_whole_files: bool) -> str:
    kind = chance.choice(["put", "put", "rm"] + ([] if only_whole_files else
                                                 ["append", "truncate", "replace"]))
    source = f"source-{chance.getrandbits(32)}"
    size = chance.choice([chance.randrange(1, 5000), 2048 * chance.randrange(1, 300)])
    with open(source, "wb") as content:
        content.write((MARK * (size // len(MARK) + 1))[:size])
    if kind == "put" or not files:
        files.append(f"/{chance.choice('abcd')}/{source}")
        return f"put {source} {files[-1]}"
    path = chance.choice(files)
    if kind == "rm":
        files.remove(path)
    return {"rm": f"rm {path}", "append": f"append {source} {path}", "replace":
            f"put {source} {path}", "truncate": f"truncate {size // 64} {path}"}[kind]


def judge(truth: dict[str, str], only_whole_files: bool, tally: collections.Counter[str]) -> None:
    result = subprocess.run(["lfstool", "undelete", "test.img", "--json", "-o", "back.tar"],
                            capture_output=True, check=False)
    assert result.returncode in (0, 4), result.stderr
    with tarfile.open("back.tar") as archive:
        written = set(archive.getnames())
        for file in json.loads(result.stdout)["deleted"]:
            name = file["archive_path"][1:]
            if file["type"] != "file" or file["path"] not in truth:
                continue
            tally[file["survival"]] += 1
            assert name in written or file["survival"] != "whole", file
            assert result.returncode == 4 or file["survival"] == "whole", file
            member = archive.extractfile(name) if name in written else None
            content = member.read() if member is not None else b""
            if file["survival"] == "whole":
                assert hashlib.sha256(content).hexdigest() == truth[file["path"]], file
            assert not (only_whole_files and MARK in content), file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image")
    parser.add_argument("listing")
    parser.add_argument("seeds", type=int)
    args = parser.parse_args()
    truth = digests(args.listing)
    tally: collections.Counter[str] = collections.Counter()

    for seed in range(args.seeds):
        chance, only_whole_files = random.Random(seed), seed % 2 == 0
        files: list[str] = []
        shutil.copyfile(args.image, "test.img")
        for _ in range(ROUNDS):
            script = "".join(next_operation(chance, files, only_whole_files) + "\n"
                             for _ in range(chance.randrange(1, 4)))
            print(f"seed {seed}:\n{script}", end="", flush=True)
            subprocess.run(["lfstool", "edit", "test.img", "--no-undo"],
                           input=script.encode(), check=True)
            judge(truth, only_whole_files, tally)
    print(dict(tally))
    assert all(tally[survival] > 0 for survival in ("whole", "suspect", "gone"))


main()
