"""Options as a list of values to change, drawn from their declarations."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from rich.text import Text

from spotcheck.errors import SpotcheckError
from spotcheck.options import DEFAULTS, SPECS, Options, flag, join_list, split_list
from spotcheck_tui.render.styles import ACCENT, MUTED
from spotcheck_tui.render.text import fit, plain
from spotcheck_tui.widgets.dialogs import AskDialog, Choice, PickDialog
from spotcheck_tui.widgets.shell import Shell

LABEL_WIDTH = 13
AUTOMATIC = "auto"
# A flag that switches something off is shown as that thing, with yes or no.
NEGATION = "no_"
SHORT_LABELS = {"shuffle_holdout": "  at random"}  # it stands under `holdout`
NEXT_SWITCH = {None: True, True: False, False: None}


def label(name: str) -> str:
    return SHORT_LABELS.get(name) or name.removeprefix(NEGATION).replace("_", " ")


def typed_value(name: str, options: Options) -> str:
    value, form = getattr(options, name), SPECS[name].form
    if value is None:
        return ""
    if form in ("flag", "switch"):
        return "yes" if value != name.startswith(NEGATION) else "no"
    if form in ("list", "repeated"):
        return join_list(value)
    return str(value).removesuffix(".0") if form == "number" else str(value)


def setting_line(name: str, options: Options, otherwise: str = AUTOMATIC) -> Text:
    """A value that the user set stands out; `otherwise` says what holds without one."""
    chosen = getattr(options, name) != getattr(DEFAULTS, name)
    value = plain(typed_value(name, options) or otherwise)
    return Text.assemble(fit(label(name), LABEL_WIDTH), (value, f"bold {ACCENT}" if chosen else MUTED))


def setting_help(name: str) -> str:
    return f"{flag(name)}: {SPECS[name].help}"


def parse_value(name: str, text: str) -> Any:
    """An empty text gives the default."""
    form = SPECS[name].form
    if not (text if name == "sep" else text.strip()):
        return getattr(DEFAULTS, name)
    if form in ("list", "repeated"):
        return split_list(text)
    if form == "text":
        return text.strip() or text
    try:
        value: Any = int(text) if form == "integer" else float(text)
    except ValueError:
        wanted = "a whole number" if form == "integer" else "a number"
        raise SpotcheckError(f"{flag(name)} needs {wanted}, not {text!r}.") from None
    replace(DEFAULTS, **{name: value})  # refuses a value out of range
    return value


def ask_value(
    shell: Shell, name: str, options: Options, then: Callable[[Any], object], choices: Sequence[Choice] = ()
) -> None:
    """Calls `then` with the new value, unless the user backs out."""
    form, value = SPECS[name].form, getattr(options, name)

    def answered(answer: tuple[Any] | None) -> None:
        if answer is not None:
            then(answer[0])

    if form in ("flag", "switch"):
        then(not value if form == "flag" else NEXT_SWITCH[value])
    elif choices:
        # In a tuple, since None is both a value and what Esc gives.
        every = [Choice(None, AUTOMATIC, "Leave it to spotcheck."), *choices]
        boxed = [replace(choice, value=(choice.value,)) for choice in every]
        shell.push_screen(PickDialog(label(name).capitalize(), boxed, (value,)), answered)
    else:
        prompt = f"{SPECS[name].help} Leave it empty for the default."
        start, hint = typed_value(name, options), SPECS[name].metavar.lower()
        dialog = AskDialog(flag(name), prompt, start, lambda text: (parse_value(name, text),), hint)
        shell.push_screen(dialog, answered)
