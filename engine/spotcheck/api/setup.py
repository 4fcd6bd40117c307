"""Preparing everything that a run needs from a table and options, before any fit."""

from dataclasses import dataclass, replace
from functools import cached_property

from spotcheck.catalog.choose import choose_candidates, why_lightgbm_is_left_out
from spotcheck.catalog.cost import seconds_with_preprocessing
from spotcheck.catalog.keys import embeds
from spotcheck.catalog.presets import PRESETS
from spotcheck.catalog.recipe import Candidate
from spotcheck.catalog.standard import FOLDS_OF_A_REFIT, allowance
from spotcheck.data.combine import read_test
from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.execution.pool import local_limits
from spotcheck.options import BEST, BUDGET_OF_BEST, DEFAULT_PRESET, Options
from spotcheck.planning.embeddings import download_notice
from spotcheck.planning.plan import Plan
from spotcheck.planning.planner import make_plan
from spotcheck.planning.raw_forms import RAW_CHOICES as RAW_CHOICES
from spotcheck.planning.timeline import describe_steps as describe_steps
from spotcheck.planning.timeline import describe_timeline as describe_timeline
from spotcheck.resampling.resampling import Rows
from spotcheck.runtime.text.embeddings import short_name as short_name
from spotcheck.store.specs import BestSpec, CompareSpec
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.threshold import OWN

SECONDS_TO_START = 2.0
BASE_FILE_BYTES = 80_000
FOLD_SCORES_BYTES = 1_500


@dataclass(frozen=True, eq=False)
class Setup:
    """A run that is ready to start: its table, options, plan, splits and candidate models."""

    dataset: Dataset
    options: Options
    plan: Plan
    rows: Rows
    candidates: list[Candidate]

    @property
    def is_best(self) -> bool:
        return BEST in self.options.preset

    @cached_property
    def allowance(self) -> float | None:
        """The estimated seconds that optional models may take in each fold, under the preset `standard`."""
        is_standard = DEFAULT_PRESET in self.options.presets and not self.is_best
        problem = self.plan.problem
        return allowance(problem) if is_standard and PRESETS[DEFAULT_PRESET].has_allowance(problem) else None

    @property
    def step(self) -> CompareSpec:
        """The run's first step."""
        candidates, race = tuple(self.candidates), not self.options.no_race
        if self.is_best or self.allowance is not None:
            return BestSpec(candidates, race, allowance=self.allowance, budget=self.budget)
        combines = bool(TASKS[self.plan.task].combination and self.options.presets)
        return CompareSpec(candidates, race, combines, budget=self.budget)

    @property
    def budget(self) -> float | None:
        return self.options.budget or (BUDGET_OF_BEST if self.is_best else None)

    @cached_property
    def download(self) -> str:
        """A sentence on what the run will download, if anything."""
        return download_notice(self.plan) if any(embeds(each.recipe) for each in self.to_fit) else ""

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
    def may_stop_early(self) -> bool:
        """Whether the time, and not the list of candidates, decides how many are tried."""
        return self.is_best or any(candidate.is_optional for candidate in self.candidates)

    @property
    def fits(self) -> int:
        return len(self.to_fit) * self.plan.scheme.count

    @property
    def table_bytes(self) -> int:
        return int(self.dataset.frame.memory_usage(deep=True).sum())

    @property
    def seconds(self) -> float:
        """A rough estimate of the run's duration, if racing eliminates no model."""
        if self.is_best:  # this preset tunes until its budget is spent
            return self.budget or BUDGET_OF_BEST
        problem, main = self.plan.problem, [each.recipe for each in self.to_fit if not each.is_optional]
        one_fold, folds = seconds_with_preprocessing(main, problem), float(self.plan.scheme.count)
        if self.allowance is not None:
            extra = seconds_with_preprocessing([each.recipe for each in self.to_fit], problem) - one_fold
            one_fold, folds = one_fold + min(extra, max(self.allowance, 0)), folds + FOLDS_OF_A_REFIT
        workers = local_limits(self.options, self.table_bytes).workers
        seconds = SECONDS_TO_START + one_fold * folds / workers
        return min(seconds, self.options.budget or 1e12)

    @property
    def file_bytes(self) -> int:
        """An approximate upper bound on the size of the run file."""
        n_tested = sum(len(split.test) for split in self.rows.splits)
        n_classes = len(self.plan.labels)
        row_bytes = 1 + 12 * n_classes if n_classes else 8  # a model stores one or two scores for each class
        row_bytes *= self.plan.problem.targets
        results = len(self.to_fit) * n_tested * row_bytes + self.fits * FOLD_SCORES_BYTES
        return BASE_FILE_BYTES + self.table_bytes + self.rows.target.nbytes + 4 * n_tested + results


def prepare_run(dataset: Dataset, options: Options) -> Setup:
    """Validate the options against the table, plan the splits and choose the candidate models."""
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
