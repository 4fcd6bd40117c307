"""Steps that fit a model for use."""

from spotcheck.steps.kind import StepKind

STEPS: dict[str, StepKind] = {}
