"""What the app sends down the line: bytes and redraws during a run, when idle, and for a key.

    python benchmarks/link.py [--size 80x24] [RUN OPTIONS, such as: train.csv --target y]

It starts a run, attaches to it in a pseudo-terminal and presses no key until the end. Then it moves the
cursor up and down the leaderboard.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import pexpect
import pyte

SPOTCHECK = str(Path(sys.executable).with_name("spotcheck"))
DEFAULT_RUN = ["sample:classification", "--preset", "classic"]
IDLE_SECONDS = 5
SETTLING_SECONDS = 2
MAX_RUN_SECONDS = 600
MOVES = "jjjjkkkk"
PAUSE_BETWEEN_REDRAWS = 0.02  # output that follows sooner is the same redraw, read in two parts

Chunks = list[tuple[float, int]]  # when, and how many bytes


class Terminal:
    def __init__(self, arguments: list[str], columns: int, rows: int) -> None:
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.child = pexpect.spawn(SPOTCHECK, arguments, dimensions=(rows, columns))

    def record(self, seconds: float, until: str | None = None) -> tuple[Chunks, float]:
        chunks, start = [], time.monotonic()
        while time.monotonic() - start < seconds:
            try:
                output = self.child.read_nonblocking(1 << 20, timeout=0.1)
            except pexpect.TIMEOUT:
                if until and any(until in line for line in self.screen.display):
                    break
            else:
                chunks.append((time.monotonic(), len(output)))
                self.stream.feed(output)
        return chunks, time.monotonic() - start


def report(phase: str, chunks: Chunks, seconds: float) -> None:
    times = [float("-inf"), *(at for at, _ in chunks)]
    redraws = [at for before, at in pairwise(times) if at - before > PAUSE_BETWEEN_REDRAWS]
    busiest = max((sum(start <= at < start + 1 for at in redraws) for start in redraws), default=0)
    sent = sum(size for _, size in chunks)
    print(
        f"{phase}: {seconds:.1f} s, {sent:,} bytes, {sent / 1024 / seconds:.2f} KiB/s,"
        f" {len(redraws) / seconds:.1f} redraws a second ({busiest} in the busiest second)"
    )


def bytes_for_a_move(terminal: Terminal, pause: float) -> float:
    sent = 0
    for key in MOVES:
        terminal.child.send(key)
        sent += sum(size for _, size in terminal.record(pause)[0])
    terminal.record(SETTLING_SECONDS)
    return sent / len(MOVES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--size", default="80x24")
    settings, run_options = parser.parse_known_args()
    columns, rows = map(int, settings.size.split("x"))
    with tempfile.TemporaryDirectory() as home:
        # A terminal that takes every colour, so that the app is not held back.
        os.environ.update(SPOTCHECK_HOME=home, TERM="xterm-256color", COLORTERM="truecolor", LC_ALL="C.UTF-8")
        subprocess.run(
            [SPOTCHECK, "run", *(run_options or DEFAULT_RUN), "--detach"], check=True, capture_output=True
        )
        terminal = Terminal(["attach", "last"], columns, rows)
        try:
            report("opening", *terminal.record(60, until="model"))
            report("during the run", *terminal.record(MAX_RUN_SECONDS, until="Best:"))
            terminal.record(SETTLING_SECONDS)
            report("idle", *terminal.record(IDLE_SECONDS))
            print(f"a cursor move in passing: {bytes_for_a_move(terminal, 0.05):,.0f} bytes")
            print(f"a cursor move that rests: {bytes_for_a_move(terminal, 1):,.0f} bytes")
        finally:
            terminal.child.close(force=True)
            subprocess.run([SPOTCHECK, "stop", "last"], capture_output=True)


if __name__ == "__main__":
    main()
