"""The libraries that a run's scores depend on."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

FITTING = ("scikit-learn", "xgboost", "lightgbm", "catboost", "numpy", "scipy")
OTHERS = ("spotcheck-tui", "pandas")


def library_versions() -> dict[str, str]:
    found = {}
    for name in (*OTHERS, *FITTING, "xgboost-cpu"):
        with suppress(PackageNotFoundError):
            found[name.removesuffix("-cpu")] = version(name)
    return found


def version_changes(recorded: dict[str, str]) -> str:
    """Such as "scikit-learn 1.9.1, now 1.10.0"; empty if no library that fits models has changed."""
    now = library_versions()
    shared = (name for name in FITTING if name in recorded and name in now)
    return "; ".join(
        f"{name} {recorded[name]}, now {now[name]}" for name in shared if recorded[name] != now[name]
    )
