"""How far a run has come, and what its workers are doing."""

import time

from rich.text import Text

from spotcheck.ranking.leaderboard import Leaderboard
from spotcheck_tui.render.styles import ACCENT, BAD, GOOD, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import count, fit, listed, plain, rough_duration

DEFAULT_STAGE = "comparing"
STATUS_WIDTH = 32  # so that the bar keeps its length as the words change


def progress_words(board: Leaderboard) -> str:
    progress = board.progress
    fits = f"{progress.done:,}/{progress.total:,} fits"
    if board.state == "finished":
        return f"finished · {count(progress.done, 'fit')} in {rough_duration(progress.seconds)}"
    if board.state == "stopped":
        return f"stopped · {fits}"
    parts = [plain(progress.stage)] if progress.stage not in ("", DEFAULT_STAGE) else []
    if progress.done < progress.total:
        parts.append(fits)
        if progress.seconds_left is not None:
            parts.append(f"{rough_duration(progress.seconds_left)} left")
    return " · ".join(parts) or ("running" if progress.total else "starting")


def progress_line(board: Leaderboard, width: int) -> Text:
    words, progress = progress_words(board), board.progress
    length = max(width - max(len(words), STATUS_WIDTH) - 1, 0)
    share = 1.0 if board.state == "finished" else min(progress.done / max(progress.total, 1), 1.0)
    filled = int(length * share)
    colour = BAD if board.failure else {"running": ACCENT, "stopped": WARNING, "finished": GOOD}[board.state]
    bar = ("━" * filled, colour), ("─" * (length - filled), MUTED)
    return Text.assemble(*bar, fit(words, width - length, right=True), no_wrap=True)


def render_workers(board: Leaderboard, now: float | None = None) -> Text:
    if board.state != "running" or not board.progress.fitting:
        return Text(f"Nothing is being fitted: {progress_words(board)}.")
    now = time.time() if now is None else now
    lines = [Text(f"worker  {'for':>7}  {'on':<14}  fitting", STRONG)]
    for worker, job in enumerate(board.progress.fitting, 1):
        seconds = now - job.started
        spent = "<1 s" if seconds < 1 else rough_duration(seconds)
        lines.append(Text(f"{worker:>6}  {spent:>7}  {fit(plain(job.where), 14)}  {listed(job.names, 3)}"))
    return Text("\n", no_wrap=True, overflow="ellipsis").join(lines)
