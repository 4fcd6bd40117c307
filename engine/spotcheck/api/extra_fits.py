"""Starting the new fits that a plot needs, and waiting for them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from spotcheck.api.run import POLL_SECONDS, Run
from spotcheck.errors import Cancelled, SpotcheckError
from spotcheck.ranking.leaderboard import Progress
from spotcheck.store.specs import InspectSpec


class ExtraFits:
    """The new fits for a plot. Creating it starts them, or joins those that are under way already."""

    def __init__(self, run: Run, wanted: Sequence[InspectSpec], is_asked: bool = True) -> None:
        self.run, self.wanted = run, wanted
        state = run.leaderboard().state
        unfinished = [step.spec for step in run.steps() if not step.finished]
        waiting = {repr(spec): spec.token for spec in unfinished} if state == "running" else {}
        # Without `then_stop`, the runner would also resume a comparison that the user had stopped.
        new = [replace(spec, then_stop=state == "stopped") for spec in wanted if not waiting.get(repr(spec))]
        tokens = waiting | dict(zip(map(repr, new), run.request(*new) if new else (), strict=True))
        self._tokens = [str(tokens[repr(spec)]) for spec in wanted]
        if not is_asked:
            run.unasked_tokens.update(self._tokens)

    def progress(self) -> Progress | None:
        """Return the fits' progress, or None once they are done. Raise if they failed or were cancelled."""
        board = self.run.leaderboard()
        by_token = {step.spec.token: step for step in self.run.steps()}
        steps = [by_token.get(token) for token in self._tokens]
        if not all(step and step.finished for step in steps):
            if board.state != "running":
                raise SpotcheckError(board.failure or "The run was stopped before these fits were done.")
            stages = [spec.stage for spec in self.wanted]
            return board.progress if board.progress.stage in stages else Progress(stage="starting")
        for spec, step in zip(self.wanted, steps, strict=True):
            if step and step.failure:
                raise SpotcheckError(f"The new fits of {spec.model} failed: {step.failure.rstrip('.')}.")
            if step is None or step.result is None:
                raise Cancelled
        return None

    def wait(self, on_progress: Callable[[Progress], None] = lambda progress: None) -> None:
        """Block until the fits are done. An interruption cancels them."""
        try:
            while (progress := self.progress()) is not None:
                on_progress(progress)
                time.sleep(POLL_SECONDS)
        except (KeyboardInterrupt, Cancelled):
            self.cancel()
            raise

    def cancel(self) -> None:
        self.run.cancel(*self._tokens)
