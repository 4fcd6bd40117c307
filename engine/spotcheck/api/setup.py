"""A table and the user's choices become everything that a run needs, before any fit."""

from dataclasses import dataclass, replace

from spotcheck.catalog.choose import choose_candidates, why_lightgbm_is_left_out
from spotcheck.catalog.cost import seconds_for_one_fold
from spotcheck.catalog.recipe import Candidate
from spotcheck.data.combine import read_test
from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.execution.pool import local_limits
from spotcheck.options import BEST, BUDGET_OF_BEST, Options
from spotcheck.planning.plan import Plan
from spotcheck.planning.planner import make_plan
from spotcheck.planning.timeline import steps_in_words as steps_in_words
from spotcheck.planning.timeline import timeline_in_words as timeline_in_words
from spotcheck.resampling.resampling import Rows
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.threshold import OWN

SECONDS_TO_START = 2.0
BYTES_FOR_ANY_RUN = 80_000
BYTES_FOR_A_FOLDS_SCORES = 1_500


@dataclass(frozen=True, eq=False)
class Setup:
    dataset: Dataset
    options: Options
    plan: Plan
    rows: Rows
    candidates: list[Candidate]

    @property
    def is_best(self) -> bool:
        return BEST in self.options.preset

    @property
    def budget(self) -> float | None:
        return self.options.budget or (BUDGET_OF_BEST if self.is_best else None)

    @property
    def metric(self) -> Metric:
        return TASKS[self.plan.task].metric(self.plan.metric)

    @property
    def default_threshold(self) -> str:
        return self.plan.default_threshold or OWN.typed

    @property
    def to_fit(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if not candidate.skipped]

    @property
    def fits(self) -> int:
        return len(self.to_fit) * self.plan.scheme.count

    @property
    def table_bytes(self) -> int:
        return int(self.dataset.frame.memory_usage(deep=True).sum())

    @property
    def seconds(self) -> float:
        """A rough time, if nothing is dropped."""
        if self.is_best:  # it tunes for as long as it may
            return self.budget or BUDGET_OF_BEST
        one_fold = seconds_for_one_fold((candidate.recipe for candidate in self.to_fit), self.plan.problem)
        workers = local_limits(self.options, self.table_bytes).workers
        return min(
            SECONDS_TO_START + one_fold * self.plan.scheme.count / workers, self.options.budget or 1e12
        )

    @property
    def file_bytes(self) -> int:
        """About the most that the run file will take."""
        tested = sum(len(split.test) for split in self.rows.splits)
        n_classes = len(self.plan.labels)
        for_a_row = 1 + 12 * n_classes if n_classes else 8  # all give one table of scores, and some two
        for_a_row *= self.plan.problem.targets
        results = len(self.to_fit) * tested * for_a_row + self.fits * BYTES_FOR_A_FOLDS_SCORES
        return BYTES_FOR_ANY_RUN + self.table_bytes + self.rows.target.nbytes + 4 * tested + results


def prepare_run(dataset: Dataset, options: Options) -> Setup:
    test = read_test(options, dataset) if options.has_test else None
    dataset, plan, rows = make_plan(dataset, options, test)
    if cause := why_lightgbm_is_left_out(options, plan.problem):
        finding = Finding(
            "no-lightgbm",
            (),
            "LightGBM cannot load, so its models are left out",
            cause,
            "The other models are compared without it.",
            "--exclude lgbm ends this notice.",
        )
        plan = replace(plan, findings=(*plan.findings, finding))
    return Setup(dataset, options, plan, rows, choose_candidates(options, plan.problem))
