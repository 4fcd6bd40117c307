"""Asking the runner for the fits that a plot needs, and following them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from spotcheck.api.run import POLL_SECONDS, Run
from spotcheck.errors import Cancelled, SpotcheckError
from spotcheck.ranking.leaderboard import Progress
from spotcheck.steps.analyses import stage_of
from spotcheck.store.agenda import Step


@dataclass(frozen=True)
class Wanted:
    kind: str
    spec: dict[str, Any]

    def is_asked_by(self, step: Step) -> bool:
        # By their spelling, since 1 and 1.0 are different settings.
        return step.kind == self.kind and all(repr(step.spec.get(k)) == repr(v) for k, v in self.spec.items())

    def result_among(self, steps: Sequence[Step]) -> Any:
        results = (step.result for step in steps if self.is_asked_by(step))
        return next((result for result in results if result and "failure" not in result), None)


class FitsNeeded(SpotcheckError):
    def __init__(self, wanted: Sequence[Wanted]) -> None:
        super().__init__("This needs new fits, which have not been made.")
        self.wanted = wanted


class ExtraFits:
    """Starts the fits, or joins those that are under way already."""

    def __init__(self, run: Run, wanted: Sequence[Wanted]) -> None:
        self.run, self.wanted = run, wanted
        state = run.board().state
        # A runner would go on to the comparison, which the user had stopped.
        then = {"then_stop": state == "stopped"}
        waiting = [step for step in run.steps() if not step.finished and state == "running"]
        self._tokens = [
            next((step.spec["token"] for step in waiting if item.is_asked_by(step)), None)
            or run.request(item.kind, item.spec | then)
            for item in wanted
        ]

    def progress(self) -> Progress | None:
        """None once they are done. Raises if they failed or were cancelled."""
        board = self.run.board()
        by_token = {step.spec.get("token"): step for step in self.run.steps()}
        steps = [by_token.get(token) for token in self._tokens]
        if not all(step and step.finished for step in steps):
            if board.state != "running":
                raise SpotcheckError(board.failure or "The run was stopped before these fits were done.")
            stages = [stage_of(item.kind, item.spec["model"]) for item in self.wanted]
            return board.progress if board.progress.stage in stages else Progress(stage="starting")
        for item, step in zip(self.wanted, steps, strict=True):
            if step is None or step.result is None:
                raise Cancelled
            if failure := step.result.get("failure"):
                raise SpotcheckError(f"No {item.kind} for {item.spec['model']}: {failure.rstrip('.')}.")
        return None

    def wait(self, watch: Callable[[Progress], None] = lambda progress: None) -> None:
        try:
            while (progress := self.progress()) is not None:
                watch(progress)
                time.sleep(POLL_SECONDS)
        except KeyboardInterrupt:
            self.cancel()
            raise

    def cancel(self) -> None:
        for token in self._tokens:
            self.run.cancel(token)
