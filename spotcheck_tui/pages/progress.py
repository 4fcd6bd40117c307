"""How far a run has come, and what its workers are doing."""

import time

from spotcheck.api.leaderboard import Leaderboard, Progress
from spotcheck_tui.render.blocks import Block, Span, Words, number_table
from spotcheck_tui.render.styles import ACCENT, MUTED
from spotcheck_tui.render.text import count, listed, rough_duration

DEFAULT_STAGE = "comparing"
BAR = 24


def progress_words(leaderboard: Leaderboard) -> str:
    progress = leaderboard.progress
    if leaderboard.state == "finished":
        return f"{count(progress.done, 'fit')} in {rough_duration(progress.seconds)}"
    if leaderboard.state == "stopped":
        return f"stopped after {progress.done:,} of {progress.total:,} fits"
    return _under_way(progress, progress.stage if progress.stage != DEFAULT_STAGE else "")


def progress_bar(share: float, words: str) -> Words:
    filled = int(BAR * min(max(share, 0), 1))
    return Words([Span("━" * filled, ACCENT), Span("─" * (BAR - filled), MUTED), f" {words}"])


def run_progress(leaderboard: Leaderboard) -> Words:
    progress = leaderboard.progress
    return progress_bar(progress.done / max(progress.total, 1), progress_words(leaderboard))


def fits_progress(progress: Progress) -> Words:
    """Of the new fits that a plot needs. Until they begin, the counts are those of earlier work."""
    share = progress.done / progress.total if progress.done < progress.total else 0
    return progress_bar(share, _under_way(progress, ""))


def workers(leaderboard: Leaderboard) -> list[Block]:
    if leaderboard.state != "running" or not leaderboard.progress.fitting:
        return [Words("Nothing is being fitted.")]
    rows = [
        [
            str(worker),
            listed(map(leaderboard.title_of, job.names), 2),
            job.where,
            rough_duration(time.time() - job.started),
        ]
        for worker, job in enumerate(leaderboard.progress.fitting, 1)
    ]
    return [number_table(["worker", "fitting", "on", "for"], rows, words=3)]


def _under_way(progress: Progress, stage: str) -> str:
    parts = [stage] if stage else []
    if progress.done < progress.total:
        parts.append(f"{progress.done:,} of {progress.total:,} {progress.unit}")
        parts += (
            [] if progress.seconds_left is None else [f"about {rough_duration(progress.seconds_left)} left"]
        )
    return ", ".join(parts) or ("running" if progress.total else "starting")
