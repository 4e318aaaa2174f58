"""Does the same random operations to an image and to a plain directory, and compares the two.

Each round is one script, which ends in an operation that the directory refused. Committed line by
line, the rest of it must stand. As one transaction it must change nothing, and is then run again
without that line. Between the rounds come the commands of upkeep.py. `fsck -n` must pass
throughout.
"""
import argparse
import re
import sys
import tempfile

from image import Image, is_full
from operations import Generator
from upkeep import Upkeep

ROUND_OPERATIONS = 100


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
    parser.add_argument("--upkeep", type=int, default=0, help="commands after each round")
    options = parser.parse_args()
    image = Image(options.image, options.refcheck)
    image.prune()
    with tempfile.TemporaryDirectory() as scratch:
        generator = Generator(options.seed, scratch)
        mirror = image.mirror(f"{scratch}/tree")
        upkeep = Upkeep(image, options.seed, scratch)
        total = rounds = full_rounds = 0
        done = 1
        while total < options.operations:
            generator.look_at(mirror, done == 0)
            done = play_round(image, generator, "each" if rounds % 4 == 1 else "end")
            total, rounds, full_rounds = total + done, rounds + 1, full_rounds + (done == 0)
            if full_rounds > rounds * 2 // 3 + 3:
                sys.exit("the volume stays full")
            changes = [upkeep.step() for _ in range(options.upkeep)]
            if done == 0 or any(changes):
                mirror = image.mirror(mirror.root)
    print(f"seed {options.seed}: {total} operations in {rounds} rounds, with {upkeep.tally()}; "
          f"full in {full_rounds}")


main()
