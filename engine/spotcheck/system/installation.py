"""Advice on the environment that spotcheck is installed in. It is not on PyPI, so no command names it."""

import shlex
import sys
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path

XGBOOSTS = ("xgboost", "xgboost-cpu")  # both install the folder xgboost/


def pip_command(action: str, *arguments: str) -> str:
    """For this very environment, whichever is active in the user's shell. Those that uv makes have no pip."""
    if find_spec("pip"):
        asks = ["--yes"] if action == "uninstall" else []
        return shlex.join([sys.executable, "-m", "pip", action, *asks, *arguments])
    return shlex.join(["uv", "pip", action, "--python", sys.executable, *arguments])


def xgboost_version() -> str | None:
    """Of the files that are there, which are those of the package that was installed last."""
    spec = find_spec("xgboost")
    with suppress(OSError):
        return Path(spec.origin).with_name("VERSION").read_text().strip() if spec and spec.origin else None
    return None


def xgboost_conflict() -> str | None:
    try:
        theirs, _ = (version(name) for name in XGBOOSTS)
    except PackageNotFoundError:
        return None
    return (
        "This environment has both xgboost and xgboost-cpu, which spotcheck installs. They overwrite each "
        "other's files, so your other programs may have lost their XGBoost version or GPU support. "
        "spotcheck works with either. To keep yours:\n"
        f"  {pip_command('uninstall', *XGBOOSTS)}\n  {pip_command('install', f'xgboost=={theirs}')}"
    )
