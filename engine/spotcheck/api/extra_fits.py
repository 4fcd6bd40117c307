"""Starting the new fits that a plot needs, and following them to their end."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from spotcheck.api.run import POLL_SECONDS, Run
from spotcheck.errors import Cancelled, SpotcheckError
from spotcheck.ranking.leaderboard import Progress
from spotcheck.store.specs import InspectSpec


class ExtraFits:
    """Starts the fits, or joins those that are under way already."""

    def __init__(self, run: Run, wanted: Sequence[InspectSpec], is_asked: bool = True) -> None:
        self.run, self.wanted = run, wanted
        state = run.leaderboard().state
        waiting = {
            repr(step.spec): step.spec.token
            for step in run.steps()
            if not step.finished and state == "running"
        }
        # A runner would go on to the comparison, which the user had stopped.
        new = [replace(spec, then_stop=state == "stopped") for spec in wanted if not waiting.get(repr(spec))]
        tokens = waiting | dict(zip(map(repr, new), run.request(*new) if new else (), strict=True))
        self._tokens = [str(tokens[repr(spec)]) for spec in wanted]
        if not is_asked:
            run.unasked_tokens.update(self._tokens)

    def progress(self) -> Progress | None:
        """None once they are done. Raises if they failed or were cancelled."""
        board = self.run.leaderboard()
        by_token = {step.spec.token: step for step in self.run.steps()}
        steps = [by_token.get(token) for token in self._tokens]
        if not all(step and step.finished for step in steps):
            if board.state != "running":
                raise SpotcheckError(board.failure or "The run was stopped before these fits were done.")
            stages = [item.stage for item in self.wanted]
            return board.progress if board.progress.stage in stages else Progress(stage="starting")
        for item, step in zip(self.wanted, steps, strict=True):
            if step and step.failure:
                raise SpotcheckError(f"The new fits of {item.model} failed: {step.failure.rstrip('.')}.")
            if step is None or step.result is None:
                raise Cancelled
        return None

    def wait(self, watch: Callable[[Progress], None] = lambda progress: None) -> None:
        try:
            while (progress := self.progress()) is not None:
                watch(progress)
                time.sleep(POLL_SECONDS)
        except (KeyboardInterrupt, Cancelled):
            self.cancel()
            raise

    def cancel(self) -> None:
        self.run.cancel(*self._tokens)
