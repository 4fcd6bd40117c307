"""How long the app takes to answer a key, on the What if screen and in the row viewer.

    python -m benchmarks.latency what-if TABLE --target y --models lgbm [--size 80x24]
    python -m benchmarks.latency rows [--size 80x24]

Each time runs from the key to the output that shows its result, in a pseudo-terminal. `rows` makes a table of
a million rows.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pexpect

from benchmarks.link import SPOTCHECK, Terminal

ROWS = 1_000_000
PRESSES = 20
PATIENCE = 60
RIGHT, LEFT, ESCAPE = "\x1b[C", "\x1b[D", "\x1b"


def timed(terminal: Terminal, keys: str, is_done: Callable[[str], bool]) -> tuple[float, int]:
    """Return the seconds until the screen shows the result, and the bytes that were sent until it rests."""
    terminal.child.delaybeforesend, sent, began = None, 0, time.monotonic()
    terminal.child.send(keys)
    arrived = began
    while not is_done("\n".join(terminal.screen.display)):
        assert time.monotonic() - began < PATIENCE, "\n".join(terminal.screen.display)
        with suppress(pexpect.TIMEOUT):
            output, arrived = terminal.child.read_nonblocking(1 << 20, timeout=1), time.monotonic()
            terminal.stream.feed(output)
            sent += len(output)
    return arrived - began, sent + sum(size for _, size in terminal.record(1)[0])


def what_if(run_options: list[str], size: tuple[int, int]) -> None:
    subprocess.run([SPOTCHECK, "run", *run_options], check=True, capture_output=True)
    terminal = Terminal(["attach", "last"], *size)
    timed(terminal, "", lambda text: "what if" in text)
    print(f"opening a row, with its fit: {timed(terminal, 'w', lambda text: 'base value' in text)[0]:.1f} s")
    terminal.record(3)
    while "Enter to edit" in "".join(terminal.screen.display) or "←" not in "".join(
        terminal.screen.display[:-1]
    ):
        for key in ("j", RIGHT, LEFT, LEFT):  # the first column that the arrows can change
            terminal.child.send(key)
            terminal.record(0.5)
    presses = []
    for key in [RIGHT, LEFT] * (PRESSES // 2):
        before = next(line for line in terminal.screen.display[1:] if "›" in line)
        presses.append(timed(terminal, key, lambda text, before=before: before not in text))
    seconds, sent = zip(*presses, strict=True)
    print(f"an arrow: {1000 * statistics.median(seconds):.0f} ms, at most {1000 * max(seconds):.0f} ms")
    print(f"an arrow after which the row rests: {statistics.median(sent):,.0f} bytes")
    terminal.child.close(force=True)


def rows(folder: str, size: tuple[int, int]) -> None:
    random, path = np.random.default_rng(0), Path(folder, "rows.csv")
    frame = pd.DataFrame(random.normal(size=(ROWS, 16)).round(3)).add_prefix("x")
    frame.insert(0, "customer_id", [f"C{number:07}" for number in range(ROWS)])
    frame["town"], frame["y"] = random.choice(["Aby", "Bor", "Cal"], ROWS), random.integers(2, size=ROWS)
    frame.to_csv(path, index=False)
    terminal, lowest = (
        Terminal(["open", str(path), "--target", "y"], *size),
        frame.customer_id[frame.x0.idxmin()],
    )
    timed(terminal, "", lambda text: "Predict y" in text)
    terminal.record(8)
    steps = {
        "opening": ("p", "C0000003"),
        "the last row": ("G", "C0999999"),
        "sorting": ("o", lowest),
        "the first letter of a search": ("/b", f"{(frame.town != 'Cal').sum():,} of"),
        "the next letter": ("o", f"{(frame.town == 'Bor').sum():,} of"),
        "ending the search": (ESCAPE, "/ search"),
        "the filter's dialog": ("|", "DuckDB"),
        "filtering": ("x1>2\r", f"{(frame.x1 > 2).sum():,} of"),
    }
    for name, (keys, shown) in steps.items():
        print(f"{name}: {timed(terminal, keys, lambda text, shown=shown: shown in text)[0]:.2f} s")
    terminal.child.send("j")
    print(f"a cursor move: {sum(size for _, size in terminal.record(1)[0]):,} bytes")
    terminal.child.close(force=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("screen", choices=["what-if", "rows"])
    parser.add_argument("--size", default="80x24")
    settings, run_options = parser.parse_known_args()
    columns, lines = map(int, settings.size.split("x"))
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(SPOTCHECK_HOME=home, TERM="xterm-256color", LC_ALL="C.UTF-8")
        if settings.screen == "rows":
            rows(home, (columns, lines))
        else:
            what_if(run_options, (columns, lines))


if __name__ == "__main__":
    main()
