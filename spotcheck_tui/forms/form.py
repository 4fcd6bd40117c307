"""Options as a form shows them: one at a time, each with its value and what it may be changed to."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from spotcheck.api.monitor import Monitor
from spotcheck.errors import SpotcheckError
from spotcheck.options import Spec, check_range, flags_of, join_list, split_list

Request = TypeVar("Request")
Result = TypeVar("Result")

AUTOMATIC = "auto"
BEFORE_NAME = re.compile(r"\s+(?=[\w.-]+\s*=)")


class Choice(NamedTuple):
    """One entry of a list to pick from."""

    value: Any  # or a further Setting, whose own answer is then the value
    label: str
    detail: str = ""
    group: str = ""


@dataclass(frozen=True, eq=False)
class Setting:
    """One row of a form: an option, its value and the values on offer."""

    name: str
    spec: Spec
    value: Any = None
    default: Any = None
    otherwise: str = AUTOMATIC  # what holds while it is left at its default
    choices: Sequence[Choice] = ()
    is_open: bool = False  # whether values beyond the choices may be typed
    more_help: str = ""
    heading: str = ""  # of its group, in a long form

    @classmethod
    def of(cls, request: Any, name: str, otherwise: str = AUTOMATIC, **more: Any) -> "Setting":
        declared = next(item for item in fields(request) if item.name == name)
        return cls(
            name, declared.metadata["spec"], getattr(request, name), declared.default, otherwise, **more
        )

    @property
    def flag(self) -> str:
        return flags_of(self.name, self.spec)[0]

    @property
    def is_set(self) -> bool:
        return self.value != self.default

    @property
    def is_several(self) -> bool:
        return self.spec.form in ("list", "repeated")

    @property
    def typed(self) -> str:
        """Return the text that `parse` turns into its value."""
        if self.value is None:
            return ""
        if self.is_several:
            return " ".join(self.value) if self._takes_assignments else join_list(self.value)
        if isinstance(self.value, bool):
            return "yes" if self.value else "no"
        return str(self.value).removesuffix(".0" if self.spec.form == "number" else "")

    @property
    def offered(self) -> list[Choice]:
        """Return its choices, after any values that were typed in their place."""
        known = {text for choice in self.choices for text in (choice.label, str(choice.value))}
        typed = [value for value in self.value if value not in known] if self.is_several else []
        return [*(Choice(value, value) for value in typed), *self.choices]

    @property
    def in_force(self) -> Any:
        """Return its value, or else that of the choice which holds by default."""
        usual = [choice.value for choice in self.choices if choice.label == self.otherwise]
        return self.value if self.is_set or not usual else tuple(usual) if self.is_several else usual[0]

    @property
    def is_yes_or_no(self) -> bool:
        return self.spec.form in ("flag", "switch")

    @property
    def answers(self) -> list[Choice]:
        """Return the choices of a flag or a switch."""
        automatic = [Choice(None, AUTOMATIC)] if self.spec.form == "switch" else []
        return [*automatic, Choice(True, "yes"), Choice(False, "no")]

    @property
    def toggled(self) -> bool | None:
        """Return the next value of a flag, or of a switch that may also be left to spotcheck."""
        return (
            not self.value if self.spec.form == "flag" else {None: True, True: False, False: None}[self.value]
        )

    def parse(self, text: str) -> Any:
        """Return the value that a text stands for, or the default if it is empty."""
        if not (text if self.name == "sep" else text.strip()):
            return self.default
        if self.is_several:
            return tuple(BEFORE_NAME.split(text.strip())) if self._takes_assignments else split_list(text)
        if self.spec.form == "text":
            return text.strip() or text
        try:
            number = int(text) if self.spec.form == "integer" else float(text)
        except ValueError:
            wanted = "a whole number" if self.spec.form == "integer" else "a number"
            raise SpotcheckError(f"{self.spec.label} needs {wanted}, not {text!r}.") from None
        check_range(self.spec.label, number, self.spec)
        return number

    @property
    def _takes_assignments(self) -> bool:
        """Return whether its values are NAME=VALUES, which hold commas and so are separated by spaces."""
        return self.spec.form == "repeated" and "=" in self.spec.metavar


class Form(Generic[Request]):
    """The settings of one request, which is a dataclass of options."""

    title = ""
    action = ""  # what submitting it does: "Start tuning"
    about = ""

    def __init__(self, request: Request) -> None:
        self.request = request

    def settings(self) -> list[Setting]:
        raise NotImplementedError

    def change(self, name: str, value: Any) -> None:
        """Set one option, which may be slow. A value that is refused changes nothing."""
        self.request = self.checked(replace(self.request, **{name: value}))  # type: ignore[type-var]

    def checked(self, request: Request) -> Request:
        return request


class Action(Form[Request], Generic[Request, Result]):
    """A form that does some work when it is submitted."""

    @property
    def replaces(self) -> str | None:
        """Return the file that submitting would replace, if any."""
        return None

    def prepare(self, watch: Monitor) -> None:
        """Find out, or refuse, whatever can be known before the work itself."""

    def submit(self, watch: Monitor, overwrite: bool = False) -> Result:
        raise NotImplementedError


def unused_file_name(name: str) -> str:
    """Return a file name, with a number added if it is taken."""
    path, number = Path(name), 1
    while os.path.lexists(path):
        number += 1
        path = Path(name).with_stem(f"{Path(name).stem}-{number}")
    return str(path)
