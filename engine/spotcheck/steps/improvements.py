"""Steps that make new candidates out of the board's."""

from spotcheck.steps import compare
from spotcheck.steps.best import best
from spotcheck.steps.kind import StepKind
from spotcheck.steps.stack import stack
from spotcheck.steps.tune import tune

STEPS: dict[str, StepKind] = {
    "tune": StepKind(tune),
    "stack": StepKind(stack),
    "best": StepKind(best, compare.admit),
}
