"""Steps that fit again to explain a model."""

from spotcheck.steps.kind import StepKind

STEPS: dict[str, StepKind] = {}
