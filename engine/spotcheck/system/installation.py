"""Advice about the Python environment. spotcheck is not on PyPI, so no suggested command names it."""

import shlex
import sys
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path

XGBOOSTS = ("xgboost", "xgboost-cpu")  # both install the folder xgboost/


def pip_command(action: str, *arguments: str) -> str:
    """Return a pip command for this interpreter's environment, whichever is active in the user's shell.

    Environments that uv makes have no pip, so they get `uv pip`.
    """
    if find_spec("pip"):
        confirm = ["--yes"] if action == "uninstall" else []
        return shlex.join([sys.executable, "-m", "pip", action, *confirm, *arguments])
    return shlex.join(["uv", "pip", action, "--python", sys.executable, *arguments])


def xgboost_version() -> str | None:
    """Return the version of the XGBoost files on disk, which belong to the package installed last."""
    spec = find_spec("xgboost")
    with suppress(OSError):
        return Path(spec.origin).with_name("VERSION").read_text().strip() if spec and spec.origin else None
    return None


def xgboost_conflict() -> str | None:
    """Return a warning if both xgboost and xgboost-cpu are installed, and otherwise None."""
    try:
        user_version, _ = (version(name) for name in XGBOOSTS)
    except PackageNotFoundError:
        return None
    return (
        "This environment has both xgboost and xgboost-cpu, which spotcheck installs. They overwrite each "
        "other's files, so your other programs may have lost their XGBoost version or GPU support. "
        "spotcheck works with either. To keep yours:\n"
        f"  {pip_command('uninstall', *XGBOOSTS)}\n  {pip_command('install', f'xgboost=={user_version}')}"
    )
