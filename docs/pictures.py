#!/usr/bin/env python3
"""Remakes map.svg and browse.svg from the program itself. Needs tmux.

usage: docs/pictures.py LFSTOOL FIXTURES    (FIXTURES is build/tests/expanded)
"""

import html
import itertools
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

COLUMNS, ROWS = 104, 24
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8, 17, 12
INK, PAPER = "#d0d4da", "#161b22"

Style = tuple[str, str, bool, bool]  # ink, ground, bold, reverse
Cell = tuple[int, int, str, Style]  # row, column, character
Shape = tuple[float, float, float, float]

LFS, FFS = "lfs/v2-aged.img", "ffs/ufs2-aged.img"

# For each screen: the fixture, the keys that lead to it, and text that shows when it has come.
SCREENS = [
    (LFS, ["/", "/sizes/1500001", "Enter"], r"/sizes .*MiB\)"),
    (FFS, ["/", "/sizes/1500001", "Enter", "m"], "By use"),
    ("lfs/history.img", ["6", "Space", "Space"], "2 marked"),
]

# Block and line characters are drawn as (x, y, width, height) of a cell: fonts leave gaps.
SHAPES: dict[str, Shape] = {chr(0x2580 + n): (0, 1 - n / 8, 1, n / 8) for n in range(1, 9)}
SHAPES |= {chr(0x2590 - n): (0, 0, n / 8, 1) for n in range(1, 8)}
SHAPES |= {"─": (0, 0.47, 1, 0.06), "━": (0, 0.4, 1, 0.2), "│": (0.44, 0, 0.12, 1)}
SHAPES |= {"▒": (0, 0.125, 1, 0.875)}


def capture(program: str, image: str, keys: list[str], sign: str) -> str:
    with tempfile.TemporaryDirectory() as folder:

        def tmux(*words: str) -> str:
            command = ["tmux", "-u", "-S", f"{folder}/socket", "-f", "/dev/null", *words]
            return subprocess.check_output(command, encoding="utf-8")

        def wait_for(pattern: str) -> None:
            deadline = time.monotonic() + 30
            while not re.search(pattern, tmux("capture-pane", "-p")):
                if time.monotonic() > deadline:
                    sys.exit(f"never saw {pattern}")
                time.sleep(0.05)

        settings = ["TERM=tmux-256color", "LC_ALL=C.UTF-8", "NO_COLOR="]
        size = ["-x", str(COLUMNS), "-y", str(ROWS)]
        tmux("new-session", "-d", *size, "env", *settings, program, "browse", image)
        try:
            wait_for(r"items, ")
            tmux("send-keys", *keys)
            wait_for(sign)
            return tmux("capture-pane", "-p", "-e", "-N")
        finally:
            tmux("kill-server")


def colour(number: int) -> str:
    """One of xterm's colours from 16 on."""
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    levels = [(number - 16) // unit % 6 for unit in (36, 6, 1)]
    return "#" + "".join(f"{55 + 40 * level if level else 0:02x}" for level in levels)


def cells(screen: str) -> Iterator[Cell]:
    ink, ground, bold, reverse = INK, PAPER, False, False
    row = column = 0
    for codes, character in re.findall(r"\033\[([\d;]*)m|(.)", screen, re.DOTALL):
        if character == "\n":
            row, column = row + 1, 0
        elif character:
            yield row, column, character, (ink, ground, bold, reverse)
            column += 1
        else:
            for layer, number, code in re.findall(r"([34])8;5;(\d+)|(\d+)", codes or "0"):
                ink = colour(int(number)) if layer == "3" else INK if code in ("0", "39") else ink
                if layer == "4" or code in ("0", "49"):
                    ground = colour(int(number)) if layer else PAPER
                bold = code == "1" or (bold and code not in ("0", "22"))
                reverse = code == "7" or (reverse and code not in ("0", "27"))


def draw(screen: str) -> Iterator[str]:
    """Yields the elements of one screen: a path for each colour, and then the text."""
    paths: dict[tuple[bool, str], list[str]] = {}  # by whether it is in front, and colour
    texts = []

    def box(fill: tuple[bool, str], x: float, y: float, width: float, height: float) -> None:
        x, width = x * CELL_WIDTH, width * CELL_WIDTH
        y, height = y * CELL_HEIGHT, height * CELL_HEIGHT
        paths.setdefault(fill, []).append(f"M{x:g} {y:.4g}h{width:g}v{height:.3g}h{-width:g}z")

    def likeness(cell: Cell) -> tuple[int, Shape | None, bool, Style]:
        row, _, character, style = cell
        return row, SHAPES.get(character), character == " ", style

    for (row, shape, blank, style), alike in itertools.groupby(cells(screen), likeness):
        ink, ground, bold, reverse = style
        run = list(alike)
        start = run[0][1]
        if reverse:
            ink, ground = ground, ink
        if ground != PAPER:
            box((False, ground), start, row, len(run), 1)
        if shape:
            x, y, width, height = shape
            box((True, ink), start + x, row + y, len(run) - 1 + width, height)
        elif not blank:
            word = html.escape("".join(cell[2] for cell in run))
            place = f'x="{start * CELL_WIDTH}" y="{row * CELL_HEIGHT + 13}"'
            weight = ' font-weight="bold"' if bold else ""
            fill = "" if ink == INK else f' fill="{ink}"'
            texts.append(f"<text {place}{fill}{weight}>{word}</text>")
    for (_, fill), boxes in sorted(paths.items()):
        yield f'<path fill="{fill}" d="{"".join(boxes)}"/>'
    yield from texts


def write_screens(path: str, screens: list[str]) -> None:
    width, height = COLUMNS * CELL_WIDTH + 2 * MARGIN, ROWS * CELL_HEIGHT + 2 * MARGIN
    total = len(screens) * (height + MARGIN) - MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{total}" '
        f'viewBox="0 0 {width} {total}" font-size="13.3" fill="{INK}" '
        "font-family=\"'DejaVu Sans Mono',Menlo,Consolas,monospace\">"
    ]
    for index, screen in enumerate(screens):
        top = index * (height + MARGIN)
        lines.append(f'<rect y="{top}" width="{width}" height="{height}" rx="8" fill="{PAPER}"/>')
        lines += [f'<g transform="translate({MARGIN} {top + MARGIN})">', *draw(screen), "</g>"]
    with open(path, "w", encoding="utf-8") as out:
        print(*lines, "</svg>", sep="\n", file=out)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    program, fixtures = sys.argv[1:]
    docs = os.path.dirname(os.path.abspath(__file__))
    subprocess.run([program, "map", f"{fixtures}/{LFS}", "-o", f"{docs}/map.svg"], check=True)
    screens = [capture(program, f"{fixtures}/{name}", keys, sign) for name, keys, sign in SCREENS]
    write_screens(f"{docs}/browse.svg", screens)


if __name__ == "__main__":
    main()
