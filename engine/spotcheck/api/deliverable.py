"""The options that `predict` takes. It loads no library, so the first screens can ask."""

from spotcheck.options import READING, SPECS

# Every row gets a prediction, so there is no --sample.
READING_OPTIONS = [name for name, spec in SPECS.items() if spec.group == READING and name != "sample"]
