"""The forms that write a file from a run: a model, predictions, or anything else."""

import os
import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from spotcheck.api import deliver
from spotcheck.api.applicability import inapplicable_to_request
from spotcheck.api.deliver import FORMATS, WRITERS, Delivery, Evaluation, FileTable
from spotcheck.api.leaderboard import Row
from spotcheck.api.monitor import Monitor
from spotcheck.api.refit import Refit
from spotcheck.api.requests import ExportRequest, ModelRequest, PredictRequest
from spotcheck.api.run import Run
from spotcheck.options import JOIN_OPTIONS, OUTPUT, READING_OPTIONS, Options, Spec, arguments_of
from spotcheck_tui.forms.form import Action, Choice, Result, Setting, unused_file_name
from spotcheck_tui.forms.reading import ReadingForm
from spotcheck_tui.render.text import count

Request = TypeVar("Request", bound=ExportRequest)
Source = tuple[Options, tuple[str, ...] | None]  # how a table is read, and any id columns that were chosen

MAX_NAME_LENGTH = 80
FORMAT = Spec(OUTPUT, "Format", "text", "", "The format of the file.", flags=("--out",))
TABLE = Spec(OUTPUT, "Table", "text", "FILE", "The table whose rows are predicted.", flags=("DATA",))
LEVELS = [Choice(level, f"{level:g}", f"{level:.0%} of the true values") for level in (0.8, 0.9, 0.95, 0.99)]
NEWER = replace(
    TABLE, label="Newer rows", help="A table of newer history, or of the columns that are known in advance."
)
READ_AS = Spec(OUTPUT, "Read as", "text", "", "How the table is read.", flags=("--sep and others",))


class FileForm(Action[Request, Result], Generic[Request, Result]):
    """Base class of the forms that write a file. `formats` describes each suffix that it may have."""

    def __init__(self, run: Run, request: Request, formats: dict[str, str]) -> None:
        super().__init__(request)
        self.run, self.formats = run, formats

    @property
    def out(self) -> str:
        return self.request.out or ""

    @property
    def action(self) -> str:  # type: ignore[override]
        return f"Write {self.out}"

    @property
    def replaces(self) -> str | None:
        return self.out if os.path.lexists(os.path.expanduser(self.out)) else None

    def settings(self) -> list[Setting]:
        suffix = Path(self.out).suffix.lower()
        choices = [Choice(suffix, suffix, about) for suffix, about in self.formats.items()]
        shown = f"{suffix}  {self.formats[suffix]}"
        file = Setting.of(self.request, "out")
        return [
            replace(file, spec=replace(file.spec, metavar="NAME"), default=self.out),
            Setting("suffix", FORMAT, otherwise=shown, choices=choices),
        ]

    def change(self, name: str, value: Any) -> None:
        if name == "suffix":
            name, value = "out", str(Path(self.out).with_suffix(value)) if value else self.out
        if name == "out":
            self.check_name(value)
        super().change(name, value)

    def check_name(self, out: str) -> None:
        deliver.check_output(out, list(self.formats), True, [self.run.path])
        self.run.check_not_input_table(out)


class SaveForm(FileForm[ExportRequest, str]):
    """The form that saves any other file.

    `write` takes the path, whether to overwrite, and the Monitor. It may return what to tell the user.
    """

    def __init__(
        self,
        run: Run,
        title: str,
        stem: str,
        formats: dict[str, str],
        write: Callable[[str, bool, Monitor], str | None],
    ) -> None:
        stem = re.sub(r"[^\w.]+", "-", stem).strip("-.")[:MAX_NAME_LENGTH]
        super().__init__(run, ExportRequest(out=unused_file_name(stem + next(iter(formats)))), formats)
        self.title, self.write = title, write
        self.about = f"The working folder is {Path.cwd()}."

    @classmethod
    def for_table(cls, run: Run, title: str, stem: str, make: Callable[[], Any]) -> "SaveForm":
        return cls(
            run, title, stem, _table_formats(), lambda out, over, _: deliver.save_rows(make(), out, over)
        )

    def submit(self, watch: Monitor, overwrite: bool = False) -> str:
        self.check_name(self.out)
        watch.begin(f"Writing {self.out}")
        return self.write(self.out, overwrite, watch) or f"Wrote {self.out}."


class ModelForm(FileForm[Request, Delivery], Generic[Request]):
    """Base class of the forms whose file needs the model fitted on all rows."""

    def __init__(self, run: Run, request: Request, formats: dict[str, str]) -> None:
        super().__init__(run, request, formats)
        # By threshold, since that may be changed while one is being opened.
        self._refits: dict[str | None, Refit] = {}

    @property
    def refit(self) -> Refit:
        return self._open(self.request)

    @property
    def _refit(self) -> Refit | None:
        return self._refits.get(self.request.threshold)

    def _open(self, request: Request) -> Refit:
        if request.threshold not in self._refits:
            self._refits[request.threshold] = Refit(self.run, request.model, request.threshold)
        return self._refits[request.threshold]

    @property
    def about(self) -> str:  # type: ignore[override]
        card = self._refit and self._refit.unfitted.card
        return f"The model is fitted on all {count(card.rows, 'row')} of {card.data}." if card else ""

    @property
    def command(self) -> str:
        raise NotImplementedError

    def settings(self) -> list[Setting]:
        if "threshold" in inapplicable_to_request(self.request, self.run.plan):
            return super().settings()
        cut_off = self._refit and self._refit.unfitted.card.cut_off
        positive = f"The positive class is {self.run.plan.positive!r}."
        threshold = Setting.of(
            self.request, "threshold", str(cut_off or "the model's own"), more_help=positive
        )
        return [*super().settings(), threshold]

    def checked(self, request: Request) -> Request:
        if request.threshold != self.request.threshold:
            self._open(request)
        return request


class ExportForm(ModelForm[ExportRequest]):
    def __init__(self, run: Run, row: Row) -> None:
        super().__init__(run, ExportRequest(row.name, unused_file_name("model.skops")), FORMATS)
        self.title = f"Export {row.full_title}"

    @property
    def command(self) -> str:
        return self.refit.unfitted.card.export_command(self.out)

    def prepare(self, watch: Monitor) -> None:
        watch.begin("Opening the model")
        self.refit  # noqa: B018

    def submit(self, watch: Monitor, overwrite: bool = False) -> Delivery:
        self.check_name(self.out)
        return deliver.export(self.refit, self.out, overwrite, watch)


class PredictForm(ModelForm[PredictRequest]):
    """The form that writes predictions."""

    verb, stem, table_spec = "Predict", "predictions", TABLE

    def __init__(self, run: Run, row: Row, data: str | None, join: tuple[str, ...] = ()) -> None:
        super().__init__(
            run, PredictRequest(row.name, unused_file_name(f"{self.stem}.csv")), _table_formats()
        )
        self.title, self.reading = f"{self.verb} with {row.full_title}", ReadingForm(Options(data, join=join))
        self._last_read: tuple[Source, FileTable] | None = None
        self._has_chosen_ids = False

    @property
    def table(self) -> FileTable | None:
        """Return the table if it was read with the present choices, which may change during a long read."""
        source, table = self._last_read or (None, None)
        return table if source == self._source else None

    @property
    def _source(self) -> Source:
        return self.reading.request, self.request.id if self._has_chosen_ids else None

    @property
    def command(self) -> str:
        words = [*self.reading.request.arguments(), *arguments_of(self.request)]
        return shlex.join(["spotcheck", "predict", self.run.reference, *words])

    def settings(self) -> list[Setting]:
        names = self._last_read[1].columns if self._last_read else ()
        columns = [Choice(name, name) for name in names if name not in self.run.plan.targets]
        plan = self.run.plan
        outputs = [Choice(name, name) for name in plan.labels or plan.outputs]
        extras = [
            Setting.of(self.request, "id", "none", choices=columns, is_open=True),
            Setting.of(self.request, "probabilities"),
            Setting.of(self.request, "interval", "none", choices=LEVELS, is_open=True),
            Setting.of(self.request, "reasons", "none"),
        ]
        if self.request.reasons and len(outputs) > (1 if plan.positive is None else 2):
            extras.append(Setting.of(self.request, "label", choices=outputs))
        if self.request.reasons:
            ways = outputs if plan.labels else [Choice("up", "up"), Choice("down", "down")]
            extras.append(Setting.of(self.request, "toward", "either way", choices=ways))
        unused = inapplicable_to_request(self.request, plan)
        return [
            *_table_settings(self.reading, self.table, self.table_spec),
            *_join_settings(self.reading),
            *(setting for setting in extras if setting.name not in unused),
            *super().settings(),
        ]

    def change(self, name: str, value: Any) -> None:
        """Set one option. A table is taken even if it cannot be read, which may take several changes."""
        if name in ("data", "reading"):
            self.reading = self.reading.with_source(value or self.reading.request.data)
            self._has_chosen_ids, self._last_read = False, None
        elif name in (*READING_OPTIONS, *JOIN_OPTIONS):
            self.reading.change(name, value)
        else:
            super().change(name, value)
        if not self.request.reasons:
            self.request = replace(self.request, label=None, toward=None)
        self._has_chosen_ids |= name == "id"

    def check_name(self, out: str) -> None:
        super().check_name(out)
        card = self._refit.unfitted.card if self._refit else None
        deliver.check_output(out, list(WRITERS), True, [self.reading.request.data], card)

    def prepare(self, watch: Monitor) -> None:
        while self.table is None and self.reading.request.data:
            options, ids = source = self._source
            watch.begin(f"Reading {options.data}")
            card = self.refit.unfitted.card
            keys = [column.name for column in card.schema.columns if column.kind == "identifier"]
            with self.reading.learning_tables():
                table = deliver.read_new_table(card, options, [*keys, *(ids or ())], watch.cancelled)
            if not self._has_chosen_ids and card.delivery.predicts_each_row:
                self.request = replace(
                    self.request, id=tuple(key for key in keys if key in table.columns)[:1]
                )
            self._last_read = source, table

    def submit(self, watch: Monitor, overwrite: bool = False) -> Delivery:
        self.prepare(watch)
        self.check_name(self.out)
        return deliver.predict(self.refit, self.table, self.request, overwrite, watch, with_scores=True)


class ForecastForm(PredictForm):
    """The form that writes a forecast, which needs no table."""

    verb, stem, table_spec = "Forecast", "forecast", NEWER

    def change(self, name: str, value: Any) -> None:
        if name == "data":  # so that a blank removes the table
            self.reading = ReadingForm(Options())
        super().change(name, value)


class EvaluateForm(Action[ModelRequest, Evaluation]):
    action = "Evaluate"
    about = "The model is scored on the rows that have a target, and its columns are checked for drift."

    def __init__(self, run: Run, row: Row, data: str, join: tuple[str, ...] = ()) -> None:
        super().__init__(ModelRequest(row.name))
        self.run, self.title, self.reading = (
            run,
            f"Evaluate {row.full_title}",
            ReadingForm(Options(data, join=join)),
        )

    @property
    def command(self) -> str:
        words = [*self.reading.request.arguments(), *arguments_of(self.request)]
        return shlex.join(["spotcheck", "evaluate", self.run.reference, *words])

    def settings(self) -> list[Setting]:
        return [*_table_settings(self.reading, None), *_join_settings(self.reading)]

    def change(self, name: str, value: Any) -> None:
        if name in (*READING_OPTIONS, *JOIN_OPTIONS):
            self.reading.change(name, value)
        else:
            self.reading = self.reading.with_source(value or self.reading.request.data)

    def submit(self, watch: Monitor, overwrite: bool = False) -> Evaluation:
        watch.begin("Opening the model")
        with self.reading.learning_tables():
            return deliver.evaluate(Refit(self.run, self.request.model), self.reading.request, watch)


def _table_settings(reading: ReadingForm, table: FileTable | None, spec: Spec = TABLE) -> list[Setting]:
    options = reading.request
    if options.data is None:
        return [Setting("data", spec, otherwise="none")]
    rows = f", {count(table.rows, 'row')}" if table else ""
    how = (
        shlex.join(options.without(*JOIN_OPTIONS).arguments()[1:])
        or ", ".join(table.reading if table else ())
        or "auto"
    )
    settings = [setting for setting in reading.settings() if setting.name in READING_OPTIONS]
    ways = [Choice(setting, setting.spec.label, setting.spec.help) for setting in settings]
    return [
        Setting("data", spec, otherwise=f"{options.data}{rows}"),
        *(setting for setting in settings if setting.name == "table"),
        Setting("reading", READ_AS, otherwise=how, choices=ways),
    ]


def _join_settings(reading: ReadingForm) -> list[Setting]:
    return [Setting.of(reading.request, name) for name in JOIN_OPTIONS if reading.request.join]


def _table_formats() -> dict[str, str]:
    return dict.fromkeys(WRITERS, "")
