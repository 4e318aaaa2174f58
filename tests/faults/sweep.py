"""sweep.py ARGUMENT...: runs lfstool on copies of the current folder, with one fault each time.

The volume is test.img, and the file `script` is standard input. A run must end just as it does
without the fault, which a failed write or flush never may, or else fail, say why, and leave the
volume whole and no litter. FAULT_SWEEP chooses the calls that fail:

    a number   that many, each from a call stack of its own, drawn with FAULT_SEED
    stacks     the first and the last call from each stack
    new        the same, without stacks that an earlier command of this run of bats had
    all        every call
"""
import os
import random
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections import namedtuple
from pathlib import Path

IMAGE, JOURNAL, PENDING = "test.img", "test.img.undo", "test.img.undo.pending"
DAMAGED, FAILED, SANITIZER = 4, 8, 99
HANG_SECONDS = 120

Outcome = namedtuple("Outcome", "status stdout stderr files")


def files_in(folder):
    return {str(path.relative_to(folder)): zlib.crc32(path.read_bytes())
            if not path.is_symlink() and path.is_file() else None for path in folder.rglob("*")}


def only_new(calls):
    with open(Path(os.environ["BATS_RUN_TMPDIR"], "stacks"), "a+") as record:
        record.seek(0)
        seen = set(record.read().splitlines())
        record.writelines(f"{stack}\n" for stack in {stack for _, _, stack in calls} - seen)
    return [call for call in calls if call[2] not in seen]


class Trial:
    """A copy of the current folder."""

    def __init__(self, scratch):
        self.folder, self.log = scratch / "work", scratch / "log"
        shutil.rmtree(self.folder, ignore_errors=True)
        subprocess.run(["cp", "-a", ".", self.folder], check=True)

    def run(self, *arguments, **settings):
        for name in "ASAN_OPTIONS", "UBSAN_OPTIONS":
            settings[name] = f"{os.environ.get(name, '')}:exitcode={SANITIZER}"
        with open("script" if os.path.exists("script") else os.devnull) as script:
            done = subprocess.run(["faulty-lfstool", *arguments], cwd=self.folder, stdin=script,
                                  env={**os.environ, **settings}, capture_output=True,
                                  timeout=HANG_SECONDS)
        return Outcome(done.returncode, done.stdout, done.stderr.decode(errors="replace"),
                       files_in(self.folder))

    def volume(self):
        """Whether it is sound, or at worst as a power cut leaves it; and its tree."""
        tree = self.run("export", IMAGE)
        return self.run("fsck", "-p", "--no-undo", IMAGE).status in (0, 1), tree.status, tree.stdout


class Sweep:
    def __init__(self, arguments, scratch):
        self.arguments, self.scratch = arguments, scratch
        trial = Trial(scratch)
        self.before = files_in(trial.folder)
        self.good = trial.run(*arguments, FAULT_LOG=str(trial.log))
        if self.good.status > DAMAGED or self.good.status < 0:
            sys.exit(f"status {self.good.status} without a fault:\n{self.good.stderr}")
        self.calls = [line.split(" ", 2) for line in trial.log.read_text().splitlines()]
        self.volumes = None

    def faults(self, extent, seed):
        stacks = {}
        for kind, number, stack in only_new(self.calls) if extent == "new" else self.calls:
            stacks.setdefault(kind, {}).setdefault(stack, []).append(number)
        if extent.isdigit():
            command = str(self.arguments).replace(os.environ["BATS_FILE_TMPDIR"], "")
            dice = random.Random(f"{seed} {command}")
            kinds = dice.sample(sorted(stacks.keys() - {"thread"}) * int(extent), int(extent))
            return [(kind, dice.choice(dice.choice(list(stacks[kind].values()))),
                     dice.choice(["once", "lasting"])) for kind in kinds]
        if extent != "all":
            return [fault for kind in stacks for numbers in stacks[kind].values()
                    for fault in [(kind, numbers[0], "lasting"), (kind, numbers[-1], "once")]]
        return [(kind, number, span) for kind, number, _ in self.calls
                for span in ("once", "lasting")]

    def is_old_or_new(self, files, name):
        return files.get(name, "absent") in (self.before.get(name, "absent"),
                                             self.good.files.get(name, "absent"))

    def holds_old_or_new_tree(self, trial):
        volume = trial.volume()
        if self.volumes is None:
            other = Trial(Path(tempfile.mkdtemp(dir=self.scratch)))
            self.volumes = [other.volume()]
            other.run(*self.arguments)
            self.volumes.append(other.volume())
        return volume in self.volumes

    def harm(self, trial, outcome):
        files = outcome.files
        if self.arguments[0] == "undo":
            again = trial.run(*self.arguments)
            return again.files[IMAGE] != self.good.files[IMAGE] and "a second undo does not help"
        if PENDING in files or JOURNAL in files:
            undone = trial.run("undo", IMAGE)
            files = undone.files
            if files[IMAGE] != self.before[IMAGE]:
                return f"undo does not restore the image: {undone.stderr}"
        if not self.is_old_or_new(files, IMAGE) and not self.holds_old_or_new_tree(trial):
            return "the volume is harmed"
        for name in files.keys() | self.before.keys():
            is_partial = name.startswith("partial") or (
                outcome.status == DAMAGED and name in self.good.files.keys() - self.before.keys())
            if name != IMAGE and not is_partial and not self.is_old_or_new(files, name):
                return f"{name} is litter, or is spoilt"

    def judge(self, trial, kind, outcome):
        if outcome._replace(stderr="") == self.good._replace(stderr=""):
            return kind in ("write", "flush") and trial.log.read_text() and "the fault is ignored"
        if outcome.status != FAILED and (outcome.status, kind) != (DAMAGED, "read"):
            return f"the result differs, with status {outcome.status}"
        if outcome.status == FAILED and "lfstool: " not in outcome.stderr:
            return "no cause is given"
        if kind == "read" and outcome.files.get(IMAGE) != self.before.get(IMAGE) \
                and outcome.status != FAILED:
            return "a failed read is taken for damage"
        return self.harm(trial, outcome)

    def passes(self, fault):
        trial = Trial(self.scratch)
        outcome = trial.run(*self.arguments, FAULT=" ".join(fault), FAULT_LOG=str(trial.log))
        complaint = self.judge(trial, fault[0], outcome)
        if complaint:
            print(f"FAULT='{' '.join(fault)}' {' '.join(self.arguments)}: {complaint}\n"
                  f"  at {trial.log.read_text()}{outcome.stderr[-3000:]}", flush=True)
        return not complaint


def main():
    with tempfile.TemporaryDirectory() as scratch:
        sweep = Sweep(sys.argv[1:], Path(scratch))
        faults = sweep.faults(os.environ.get("FAULT_SWEEP", "3"), os.environ.get("FAULT_SEED", "1"))
        passed = sum(map(sweep.passes, faults))
    print(f"{' '.join(sys.argv[1:])}: {passed} of {len(faults)} faults are handled")
    return not sweep.calls or passed < len(faults)


if __name__ == "__main__":
    sys.exit(main())
