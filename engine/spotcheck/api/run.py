"""A viewer's handle on a run, which reads the leaderboard and sends requests to the runner."""

import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from spotcheck.catalog.choose import choose_candidates
from spotcheck.catalog.families import family_named
from spotcheck.catalog.keys import is_given
from spotcheck.catalog.library import version_changes
from spotcheck.catalog.plugins import loaded_plugins
from spotcheck.catalog.recipe import Candidate
from spotcheck.errors import SpotcheckError
from spotcheck.options import BEST, Options
from spotcheck.ranking.leaderboard import Leaderboard
from spotcheck.ranking.reader import RunReader
from spotcheck.runner.process import RunnerProcess, RunnerTask, take_runner
from spotcheck.store import home
from spotcheck.store.lease import RUNNER, live_files
from spotcheck.store.opening import edit_file
from spotcheck.store.requests import Cancel, Detach, Request, Skip, Stop, add_request, post, send_or_edit
from spotcheck.store.results import SKIPPED_BY_USER, read_entries, write_entries
from spotcheck.store.runfile import RunFile
from spotcheck.store.specs import CompareSpec, StepSpec
from spotcheck.store.state import has_work
from spotcheck.store.steps import unfinished_steps, write_step
from spotcheck.store.waiting import Waiting
from spotcheck.store.writer import Writer

Edited = TypeVar("Edited", bound=Writer | None)

POLL_SECONDS = 0.1
MIN_PAUSE_SECONDS, MAX_PAUSE_SECONDS, WATCH_CPU_SHARE = 0.5, 2.0, 0.01
LIMITS = ("workers", "timeout", "memory")


class Run(RunReader):
    """A saved or live run that can be read, stopped, resumed and given more work."""

    def __init__(self, path: Path, runner: RunnerProcess | None = None) -> None:
        super().__init__(path)
        self._runner = runner
        self.detach = True  # whether a runner started from here outlives this process
        self.mix_versions = False
        self.unasked_tokens: set[str] = set()  # of steps that this process started without a user's request
        self._limits: dict[str, Any] = {}
        # Trust a stored cluster address only if this process has just written the file.
        self._cluster = self.options.cluster if runner else None

    def check_not_input_table(self, out: str) -> None:
        """Refuse a file name that is one of the tables that the run learnt from."""
        if os.path.realpath(os.path.expanduser(out)) in map(os.path.realpath, self.dataset(()).paths):
            raise SpotcheckError(
                f"{out} is a table that this run learnt from, and would be lost. Choose another name."
            )

    def leaderboard(self, metric_name: str | None = None) -> Leaderboard:
        board = super().leaderboard(metric_name)
        if board.state == "stopped" and not board.failure and self._runner and self._runner.error:
            return replace(board, failure=self._runner.error)
        return board

    def leaderboard_with_expected_score(self, metric_name: str | None = None) -> Leaderboard:
        """Return the leaderboard after computing its expected score. A live run has none yet."""
        if not self.is_live:
            self.compute_expected_score(metric_name)
        return self.leaderboard(metric_name)

    def wait(self, on_update: Callable[[Leaderboard], None] | None = None) -> Leaderboard:
        """Return the leaderboard once no runner is at work."""
        due, waiting = 0.0, Waiting()
        while self.is_live:
            waiting.say(self.waiting_for)
            if on_update and time.monotonic() >= due:
                began = time.thread_time()
                on_update(self.leaderboard())
                # Ranking a large leaderboard takes time from the workers, so that is done less often.
                pause = (time.thread_time() - began) / WATCH_CPU_SHARE
                due = time.monotonic() + min(max(pause, MIN_PAUSE_SECONDS), MAX_PAUSE_SECONDS)
            time.sleep(POLL_SECONDS)
        return self.leaderboard()

    def set_limits(self, options: Options) -> None:
        """Set the workers, timeout, memory and cluster that `options` gives, for the next runner."""
        self._cluster = options.cluster
        self._limits = {name: getattr(options, name) for name in LIMITS if getattr(options, name)}
        if (self._limits or self._cluster) and self.is_live:
            raise SpotcheckError(
                "The workers and limits of a live run cannot change. Stop it, then resume it."
            )

    def skip(self, names: Iterable[str]) -> None:
        """Skip those of the named models that are waiting or running."""
        wanted = [entry.name for entry in self.entries(names)]
        with send_or_edit(self.path, [Skip(tuple(wanted))]) as file:
            if file:
                entries = [entry for entry in read_entries(file) if entry.name in wanted and entry.is_open]
                ended = [replace(e, status="skipped", cause="user", reason=SKIPPED_BY_USER) for e in entries]
                write_entries(file, ended)

    def complete(self, names: Iterable[str], budget: float | None = None) -> None:
        """Fit the missing folds of candidates that were dropped, skipped or failed."""
        if specs := self._completion_specs(names, budget):
            self.request(*specs)

    def _completion_specs(self, names: Iterable[str], budget: float | None) -> list[CompareSpec]:
        ended = [entry for entry in self.entries(names) if entry.status != "done" and not entry.is_open]
        candidates = tuple(Candidate(entry.name, entry.recipe) for entry in ended)
        return [CompareSpec(candidates, race=False, budget=budget)] if ended else []

    def add_models(self, options: Options) -> None:
        """Add the models that `options` chooses, making only the fits that the run lacks."""
        if BEST in options.preset:
            raise SpotcheckError("The preset best is for a new run. To improve this one, tune and stack it.")
        original, entries = self.options, self.all_entries()
        is_plain = not (options.param or options.views)
        shown = {name: entry for name, entry in entries.items() if entry.place == "board"}
        existing = [shown[name] for name in options.models if is_plain and name in shown]
        unfinished = [entry.name for entry in existing if entry.status != "done"]
        new = replace(options, models=tuple(name for name in options.models if name not in unfinished))
        specs = self._completion_specs(unfinished, options.budget)
        if new.models or new.preset or not unfinished:
            if not (new.models or new.preset or new.param):
                new = replace(
                    new,
                    preset=original.preset,
                    models=original.models,
                    exclude=original.exclude,
                    param=original.param,
                )
            elif not (new.models or new.preset):
                new = replace(new, models=tuple(dict.fromkeys(text.split(".")[0] for text in new.param)))
            chosen = choose_candidates(replace(new, views=new.views or original.views), self.plan.problem)
            race = not (options.no_race or original.no_race)
            specs.insert(
                0,
                CompareSpec(
                    tuple(each for each in chosen if not each.is_optional), race, budget=options.budget
                ),
            )
        self.request(*specs)  # even with no specs, since the named models may only be waiting

    def request(self, *specs: StepSpec) -> list[str]:
        """Request steps, and return their tokens for `step` and `cancel`. Start a runner if none is live."""
        tokens = [uuid.uuid4().hex for _ in specs]
        steps = [replace(spec, token=token) for spec, token in zip(specs, tokens, strict=True)]
        # A runner that another command started must not drop this work when that command ends.
        owns_runner = self._runner and not self._runner.has_ended.is_set() and not self.detach
        requests: list[Request] = [*steps] if owns_runner else [*steps, Detach()]
        with self._starting_runner(send_or_edit(self.path, requests)) as file:
            if file:
                for step in steps:
                    add_request(file, step)
        return tokens

    def cancel(self, *tokens: str) -> None:
        requests = [Cancel(token) for token in tokens]
        with send_or_edit(self.path, requests) as file:
            if file:
                for request in requests:
                    add_request(file, request)

    def resume(self, budget: float | None = None, no_race: bool = False) -> None:
        """Resume a stopped run, including the models that a budget, or a limit since changed, cut off."""
        causes = {"budget", *self._limits, *(("race", "screen", "unhelpful") if no_race else ())}
        entries, race = self.all_entries().values(), not (no_race or self.options.no_race)
        cut_off = [Candidate(e.name, e.recipe) for e in entries if e.cause in causes and e.place == "board"]
        with self._starting_runner(edit_file(self.path)) as file:
            for step in unfinished_steps(file):
                spec = replace(step.spec, budget=budget or step.spec.budget)
                spec = replace(spec, race=False) if no_race and isinstance(spec, CompareSpec) else spec
                write_step(file, replace(step, spec=spec))
            if cut_off:
                add_request(file, CompareSpec(tuple(cut_off), race, budget=budget, token=uuid.uuid4().hex))

    def go_on(self, options: Options, complete: bool = False) -> None:
        """Add or skip the models that `options` names, complete the eliminated ones, or else resume."""
        is_adding = options.models or options.preset or options.param or options.views
        if is_adding:
            self.add_models(options)
        elif options.exclude:
            self.skip(options.exclude)
        eliminated = (
            [row.name for row in self.leaderboard().rows if row.status == "dropped"] if complete else []
        )
        self.complete(eliminated, options.budget)
        if not (is_adding or eliminated):
            self.resume(options.budget, options.no_race)

    def stop(self) -> None:
        """Ask the runner to stop. Every finished fold is kept."""
        post(self.path, [Stop()])

    def stop_and_wait(self) -> None:
        """Stop the present runner and wait for it alone, since another command may start the next at once."""
        leases, waiting = live_files(self.path, RUNNER), Waiting()
        self.stop()
        while self.is_live and live_files(self.path, RUNNER) == leases:
            waiting.say(self.waiting_for)
            time.sleep(POLL_SECONDS)

    def does_only_unasked_work(self) -> bool:
        """Return whether the run is busy only with steps that this process started without being asked."""
        if not self.unasked_tokens or self.leaderboard().state != "running":
            return False
        return all(step.finished or step.spec.token in self.unasked_tokens for step in self.steps())

    def rename(self, name: str) -> None:
        self.path = home.rename_run(self.path, name)

    @contextmanager
    def _starting_runner(self, editing: AbstractContextManager[Edited]) -> Iterator[Edited]:
        """Enter an edit of the file, and if it leaves work to do, hand the lease to a new runner."""
        self._check_cluster()
        runner = None
        try:
            with editing as file:
                yield file
                if file is None or not has_work(file):
                    return
                self._check_versions(file)
                _check_plugins(file)
                self._check_python_objects(file)
                file.set("options", file.get("options") | self._limits | {"cluster": self._cluster})
                # The runner reads the address from the file, and a crafted file could ignore our write.
                if file.get("options")["cluster"] != self._cluster:
                    raise SpotcheckError(
                        "This run file was altered by another program, and cannot be resumed."
                    )
                file.set("failure", None)
                runner = take_runner()
                lease = file.hand_over(runner.pid)
            runner.send(RunnerTask(self.path, lease, self.detach))
        except BaseException:
            if runner:
                runner.close()
            raise
        self._runner = runner

    def _check_cluster(self) -> None:
        """Refuse an unreachable cluster once and then forget it, so that the run can resume locally."""
        if not self._cluster or self.is_live:
            return
        from spotcheck.execution.cluster.connection import DaskCluster

        try:
            DaskCluster.at(self._cluster).check_blocking()
        except SpotcheckError as error:
            self._cluster = None
            raise SpotcheckError(f"{error} Or resume without the cluster, on this machine.") from error

    def _check_python_objects(self, file: RunFile) -> None:
        """Raise if the work needs an estimator or a scorer that another Python process was given."""
        for entry in read_entries(file):
            if entry.is_open and is_given(entry.recipe):
                family_named(entry.recipe.family)
        if self.metric(None).is_unloaded:
            raise SpotcheckError(
                f"The metric {self.plan.metric} is a function from Python, and a run file never loads code. "
                "To make new fits, give it again there: spotcheck.open_run(RUN, metric=...)."
            )

    def _check_versions(self, file: RunFile) -> None:
        changes = version_changes(file.get("versions"))
        if changes and not self.mix_versions and changes != file.get("mixed_versions"):
            raise SpotcheckError(
                f"This run was made with {changes}. New scores might not compare with its old ones. "
                f"Run it afresh ({file.get('about')['command']}), or resume it with --mix-versions."
            )
        if changes:
            file.set("mixed_versions", changes)


def _check_plugins(file: RunFile) -> None:
    """Record the plugins that this process has loaded, and raise if an earlier one is missing."""
    loaded = {Path(path).name: path for path in loaded_plugins()}
    earlier = file.get("options")["plugin"]
    if missing := [path for path in earlier if Path(path).name not in loaded]:
        raise SpotcheckError(
            f"This run uses the plugin {missing[0]}, and a run file never loads code. "
            "If you trust it, name it again with --plugin."
        )
    file.set("options", file.get("options") | {"plugin": list(loaded.values())})
