"""The catalog's families, presets and preprocessing steps, as choices."""

from spotcheck.api.catalog import PRESETS, VIEWS, families_for, view_usage
from spotcheck_tui.forms.form import Choice


def family_choices(task: str) -> list[Choice]:
    return [Choice(family.name, family.title, family.description) for family in families_for(task)]


def preset_choices(task: str | None) -> list[Choice]:
    return [Choice(p.name, p.name, p.description) for p in PRESETS.values() if not task or p.suits(task)]


def view_choices() -> list[Choice]:
    return [Choice(view.name, view_usage(view), view.description) for view in VIEWS.values()]
