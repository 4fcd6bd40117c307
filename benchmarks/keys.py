"""How soon the app opens and answers keys, in a pseudo-terminal, while a run keeps every core busy.

python -m benchmarks.keys [--rows 1000000] [--candidates 1000]
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.link import SPOTCHECK, Terminal
from benchmarks.speed import write_table

PRESSES = 20


def seconds_until(terminal: Terminal, is_shown: Callable[[list[str]], bool]) -> float:
    began = arrived = time.perf_counter()
    while not is_shown(terminal.screen.display):
        output = terminal.child.read_nonblocking(1 << 20, timeout=60)
        arrived = time.perf_counter()  # before the emulator's own work
        terminal.stream.feed(output)
    return arrived - began


def cursor_line(lines: list[str]) -> int:
    return next((number for number, line in enumerate(lines) if line.startswith("›")), -1)


def opening(arguments: list[str], shown: str) -> tuple[Terminal, float]:
    began, terminal = time.perf_counter(), Terminal(arguments, 80, 24)
    started = time.perf_counter() - began
    return terminal, started + seconds_until(terminal, lambda lines: any(shown in line for line in lines))


def while_running(title: str, options: list[str]) -> None:
    subprocess.run([SPOTCHECK, "run", *options, "--detach"], check=True, capture_output=True)
    time.sleep(20)
    terminal, seconds = opening(["attach", "last"], "#  model")
    try:
        waits = []
        for press in range(PRESSES):
            terminal.record(0.3)
            terminal.child.delaybeforesend = None
            before = cursor_line(terminal.screen.display)
            terminal.child.send("jk"[press % 2])
            waits.append(
                seconds_until(terminal, lambda lines, was=before: cursor_line(lines) not in (was, -1))
            )
    finally:
        terminal.child.close(force=True)
        subprocess.run([SPOTCHECK, "stop", "last"], capture_output=True)
    median, slowest = statistics.median(waits) * 1000, max(waits) * 1000
    print(
        f"{title}: attach {seconds:.2f} s; a key {median:.0f} ms, the slowest of {PRESSES} {slowest:.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--candidates", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(SPOTCHECK_HOME=folder, TERM="xterm-256color", LC_ALL="C.UTF-8")
        terminal, seconds = opening([], "Samples")
        terminal.child.close(force=True)
        print(f"first screen: {seconds:.2f} s")
        alphas = f"ridge.alpha=1..{arguments.candidates}"
        many = ["sample:digits", "--models", "ridge,lda,bayes", "--param", alphas, "--no-race"]
        while_running(f"{arguments.candidates:,} candidates", many)
        write_table(Path(folder) / "table.csv", arguments.rows, 20)
        while_running(
            f"{arguments.rows:,} rows", [f"{folder}/table.csv", "--target", "y", "--preset", "quick"]
        )


if __name__ == "__main__":
    main()
