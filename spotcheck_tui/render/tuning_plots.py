"""A search's scores by parameter: a list for one, a heatmap for two, and a strip for each of more."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rich.text import Text

from spotcheck.api.improve import Trial
from spotcheck_tui.render.styles import ACCENT, GOOD, MUTED, STRONG
from spotcheck_tui.render.text import decimals_for, fit, parameter_value, plain, score

SHADES = " ░▒▓█"
STYLES = (MUTED, "", ACCENT, GOOD, f"bold {GOOD}")
MAX_LINES = 16
MAX_BAR = 30
WIDEST_LABEL = 18


@dataclass(frozen=True)
class Axis:
    name: str
    labels: list[str]
    places: dict[str, int]  # by the value's repr

    def place(self, trial: Trial) -> int:
        return self.places[repr(trial.params[self.name])]

    @property
    def label_width(self) -> int:
        return min(max(map(len, self.labels)), WIDEST_LABEL)


class ScorePictures:
    """Where several trials share a cell, it shows the best of them."""

    def __init__(self, trials: Sequence[Trial], greater_is_better: bool, width: int) -> None:
        self.trials, self.width = [trial for trial in trials if trial.mean is not None], width
        self.pick = max if greater_is_better else min
        self.worst_first = sorted({t.mean or 0.0 for t in self.trials}, reverse=not greater_is_better)
        self.decimals = decimals_for(self.worst_first[::-1][:2])
        self.score_width = max((len(score(mean, self.decimals)) for mean in self.worst_first), default=0)

    def lines(self) -> list[Text]:
        names = [name for name in self.trials[0].params if len(self._values(name)) > 1] if self.trials else []
        if len(names) == 1:
            return self._list(self._axis(names[0], MAX_LINES))
        if len(names) == 2:
            across, down = sorted(names, key=lambda name: len(self._values(name)))
            is_scattered = len(self._values(across)) * len(self._values(down)) > 2 * len(self.trials)
            return self._heatmap(self._axis(down, 6 if is_scattered else MAX_LINES), across)
        return [line for name in names for line in self._strip(name)]

    def _list(self, axis: Axis) -> list[Text]:
        left, cells = max(axis.label_width, len(axis.name)), self._best(axis)
        worst, best = self.worst_first[0], self.worst_first[-1]
        room = min(MAX_BAR, max(self.width - left - self.score_width - 8, 1))
        lines = [Text(fit(plain(axis.name), left, right=True), STRONG)]
        for place, label in enumerate(axis.labels):
            mean = cells[place,]
            length = 1 + round((room - 1) * ((mean - worst) / (best - worst) if best != worst else 1))
            cell = self._cell(mean, self.score_width + 4, is_shaded=False)
            lines.append(Text.assemble(fit(label, left, right=True), cell, " ", ("█" * length, cell[1])))
        return lines

    def _heatmap(self, down: Axis, name: str) -> list[Text]:
        left = max(down.label_width, len(down.name))
        across, cell = self._across(name, self.width - left)
        cells = self._best(down, across)
        lines = [
            Text(" " * (left + 2) + plain(name), STRONG),
            Text.assemble((fit(plain(down.name), left, right=True), STRONG), _heads(across, cell)),
        ]
        for row, label in enumerate(down.labels):
            means = (cells.get((row, column)) for column in range(len(across.labels)))
            lines.append(Text.assemble(fit(label, left, right=True), *(self._cell(m, cell) for m in means)))
        return lines

    def _strip(self, name: str) -> list[Text]:
        left = min(max(map(len, self.trials[0].params)), WIDEST_LABEL)
        axis, cell = self._across(name, self.width - left)
        means = [mean for _, mean in sorted(self._best(axis).items())]
        return [
            Text.assemble((fit(plain(name), left), STRONG), _heads(axis, cell)),
            Text.assemble(" " * left, *(self._cell(mean, cell) for mean in means)),
        ]

    def _across(self, name: str, room: int) -> tuple[Axis, int]:
        """As many columns as fit."""
        count = len(self._values(name))
        for most in range(count if count <= 10 else 5, 0, -1):
            axis = self._axis(name, most)
            cell = max(axis.label_width + 3, self.score_width + 5)
            if cell * len(axis.labels) <= room:
                break
        return axis, cell

    def _values(self, name: str) -> list[Any]:
        values = list({repr(trial.params[name]): trial.params[name] for trial in self.trials}.values())
        numbers = [value for value in values if type(value) in (int, float)]
        return sorted(numbers) + [value for value in values if type(value) not in (int, float)]

    def _axis(self, name: str, most: int) -> Axis:
        """Neighbouring values share a place where there are too many."""
        values = self._values(name)
        count = min(most, len(values))
        places = {repr(value): number * count // len(values) for number, value in enumerate(values)}
        runs = [[value for value in values if places[repr(value)] == place] for place in range(count)]
        ends = (dict.fromkeys(plain(parameter_value(value)) for value in (run[0], run[-1])) for run in runs)
        return Axis(name, ["–".join(pair) for pair in ends], places)

    def _best(self, *axes: Axis) -> dict[tuple[int, ...], float]:
        cells: dict[tuple[int, ...], list[float]] = defaultdict(list)
        for trial in self.trials:
            cells[tuple(axis.place(trial) for axis in axes)].append(trial.mean or 0.0)
        return {place: self.pick(means) for place, means in cells.items()}

    def _cell(self, mean: float | None, width: int, is_shaded: bool = True) -> tuple[str, str]:
        if mean is None:
            return fit("· ", width, right=True), MUTED
        # By rank, so that one far-off score does not make the rest look alike.
        rank = self.worst_first.index(mean) + 1
        level = (rank * len(SHADES) - 1) // len(self.worst_first)
        shade = SHADES[level] * 2 if is_shaded else ""
        mark = "*" if rank == len(self.worst_first) else " "
        return fit(f"{shade} {score(mean, self.decimals)}{mark}", width, right=True), STYLES[level]


def _heads(axis: Axis, cell: int) -> str:
    return "".join(fit(f"{label} ", cell, right=True) for label in axis.labels)
