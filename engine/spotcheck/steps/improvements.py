"""Steps that make new candidates out of the board's."""

from spotcheck.steps.kind import StepKind

STEPS: dict[str, StepKind] = {}
