"""The Results screen: the live board, its boxplots and the verdict."""

from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult

from spotcheck.errors import SpotcheckError
from spotcheck.ranking.leaderboard import Leaderboard, Row
from spotcheck.tasks.registry import TASKS
from spotcheck_tui.render.board import FIT_TIME, NAME, PREDICT_TIME
from spotcheck_tui.render.boxplots import FRAME_LINES, HOW_TO_READ, render_boxplots, spread_name, top_rows
from spotcheck_tui.render.findings import finding_lines, render_findings
from spotcheck_tui.render.model_summary import render_failure
from spotcheck_tui.render.progress import progress_line
from spotcheck_tui.render.styles import BAD, MUTED
from spotcheck_tui.render.summary import run_crumbs, run_facts
from spotcheck_tui.render.text import plain
from spotcheck_tui.render.verdict import BY_KEY, render_verdict, verdict_lines
from spotcheck_tui.screens.results_delivering import DeliveringKeys
from spotcheck_tui.screens.results_details import DetailKeys
from spotcheck_tui.screens.results_improving import ImprovingKeys
from spotcheck_tui.screens.results_like import LikeKeys
from spotcheck_tui.widgets.board_table import RANK, SPREAD, BoardTable
from spotcheck_tui.widgets.dialogs import AskDialog, Choice, PickDialog, TextDialog
from spotcheck_tui.widgets.keys import Key
from spotcheck_tui.widgets.lines import Lines, to_strips
from spotcheck_tui.widgets.pager import Pager

if TYPE_CHECKING:
    from spotcheck.api.run import Run

NEXT_LAYOUT = {"both": "plot", "plot": "table", "table": "both"}
FIXED_LINES = 3  # the header, the progress bar and the footer
MIN_BOXES = 2
AIR = 4  # the blank lines of a tall screen
TALL = 36  # from here on there is room for every finding and some air


class ResultsScreen(DetailKeys, ImprovingKeys, DeliveringKeys, LikeKeys):
    DEFAULT_CSS = """
    ResultsScreen #progress { height: 1; padding: 0 1; }
    ResultsScreen #boxes, ResultsScreen #verdict { padding: 0 1; }
    ResultsScreen.tall #progress, ResultsScreen.tall #verdict { margin: 1 0; }
    ResultsScreen #all-boxes { padding: 0 0 0 1; }
    """
    KEYS_TITLE = "Results"
    ABOUT = (
        "Each row is a family's best model, scored on rows that it was not trained on: the mean over folds,"
        ' ± their spread. A model is "as good" within 0.01 of the best (1% for an error), and "unclear" if it'
        " is further behind, but not provably. The baseline ignores every column. A clustering is scored on"
        " resamples instead, and has no standings."
    )
    KEYS = (
        Key("enter", "details", "details", "Open this model's details, or its whole error.", footer=10),
        Key("m", "metric", "metric", "Rank by another metric, with no new fit.", footer=9),
        Key("p", "layout", "plot", "Cycle: table and boxplots, boxplots alone, table alone.", footer=9),
        Key("n", "top", "top n", "Set how many models the boxplots show, unless some are marked.", footer=2),
        Key("o", "sort", "sort", "Sort by any column; the same one again reverses it.", footer=4),
        Key("f", "findings", "findings", "Read the verdict, notes and findings in full.", footer=1),
    )

    def __init__(self, run: "Run", metric: str | None = None, top: int | None = None) -> None:
        super().__init__(run, metric)
        self.top = top or run.options.top
        self.showing = "both"
        self.table = BoardTable()
        self._progress = Lines(self._draw_progress, id="progress")
        self._boxes = Lines(self._draw_boxes, id="boxes")
        self._all_boxes = Pager(id="all-boxes")
        self._verdict = Lines(self._draw_verdict, id="verdict")
        self._drawn_boxes: tuple[object, Text] = (None, Text())

    def body(self) -> ComposeResult:
        self._boxes.display = self._all_boxes.display = False
        yield from (self._progress, self.table, self._boxes, self._all_boxes, self._verdict)

    def on_mount(self) -> None:
        self.set_header("Results")
        self.set_focus(self.table)

    def on_resize(self) -> None:
        self._share_height()

    def on_row_list_changed(self) -> None:
        self._share_height()

    def show_board(self) -> None:
        if self.board is not None:
            self.set_header(*run_crumbs(self.board), right=run_facts(self.board))
            self.table.show_board(self.board)
            self.show_workers()
        self._progress.redraw()
        self._share_height()

    def why_not(self, action: str) -> str | None:
        if self.board is not None and action == "details" and self.table.row is None:
            return "No model is under the cursor."
        if self.showing == "plot" and action in ("details", "sort", "skip", "complete"):
            return "This needs the table: p brings it back."
        return super().why_not(action)

    def has_key(self, action: str) -> bool:
        return (action == "back" and self.showing == "plot") or super().has_key(action)

    def key_label(self, key: Key) -> str:
        return "table" if key.action == "layout" and self.showing == "plot" else super().key_label(key)

    def action_back(self) -> None:
        self._show("both") if self.showing == "plot" else super().action_back()

    def action_details(self) -> None:
        board, row = self.board, self.table.row
        assert board is not None and row is not None
        if row.error:
            self.app.push_screen(TextDialog(row.name, render_failure(row)))
        else:
            self.open_details(board, row)

    def action_metric(self) -> None:
        assert self.board is not None
        task, positive = TASKS[self.board.plan.task], self.board.plan.positive
        choices = [Choice(name, name, task.metric(name).description) for name in self.board.metrics]
        title = "Rank by" if positive is None else f"Rank by (the positive class is '{positive}')"
        dialog = PickDialog(title, choices, self.board.metric)
        self.app.push_screen(dialog, lambda metric: self.switch_metric(metric) if metric else None)

    def action_layout(self) -> None:
        self._show(NEXT_LAYOUT[self.showing])

    def action_top(self) -> None:
        def take(top: int | None) -> None:
            self.top = top or self.top
            self._share_height()

        prompt = f"How many models should the boxplots show? Now {self.top}."
        self.app.push_screen(AskDialog("Top n", prompt, parse=_whole_number), take)

    def action_sort(self) -> None:
        assert self.board is not None
        choices = [
            Choice(RANK, RANK, "the board's own order"),
            Choice(NAME, NAME, "by name"),
            Choice(SPREAD, SPREAD, "steadiest across folds first"),
            Choice(FIT_TIME, FIT_TIME, "quickest first"),
            Choice(PREDICT_TIME, PREDICT_TIME, "quickest first"),
            *(Choice(metric, metric, "best first") for metric in self.board.metrics),
        ]
        dialog = PickDialog("Sort by", choices, self.table.sort[0] if self.table.sort else RANK)
        self.app.push_screen(dialog, lambda title: self.table.sort_by(title) if title else None)

    def action_findings(self) -> None:
        assert self.board is not None
        findings = (
            render_findings(self.board.findings) if self.board.findings else Text("The checks found nothing.")
        )
        page = Group(findings, Text(), render_verdict(self.board, explained=True, remedies=BY_KEY))
        self.app.push_screen(TextDialog("Findings and verdict", page))

    def _show(self, showing: str) -> None:
        self.showing = showing
        self.table.display, self._all_boxes.display = showing != "plot", showing == "plot"
        self.set_focus(self._all_boxes if showing == "plot" else self.table)
        self._share_height()

    def _share_height(self) -> None:
        """The boxplots take what the table leaves, and at least half if they need it."""
        width, height = self.size
        self.set_class(height >= TALL, "tall")
        room = height - FIXED_LINES - AIR * (height >= TALL)
        room -= len(self._draw_verdict(width - 2, 0))
        boxes, spare = len(self._plotted()), room - len(self.table.items) - 2
        share = max(spare, room // 2)
        lines = _spaced_height(boxes) if _spaced_height(boxes) <= spare else min(boxes + FRAME_LINES, share)
        fits = boxes > 0 and share >= FRAME_LINES + MIN_BOXES
        self._boxes.display = self.showing == "both" and fits
        self._boxes.styles.height = max(lines, 0)
        self._boxes.redraw()
        self._verdict.redraw()
        if self.showing == "plot":
            self._all_boxes.set_content(lambda width: self._draw_all_boxes(width, room))
        self.redraw_frame()

    def _plotted(self) -> list[Row]:
        if self.board is None:
            return []
        marked = [row for row in self.table.marked_rows if row.rank]
        return marked or top_rows(self.board, self.top, self.table.every_model)

    def _boxplots(self, most: int | None, width: int, highlight: str | None, spaced: bool = False) -> Text:
        assert self.board is not None
        wanted = self._plotted()
        rows = wanted[:most]
        which = "marked" if wanted and wanted[0].name in self.table.marks else "top"
        title = f"{spread_name(self.board)} · {which} {len(rows)}"
        title += f" of {len(wanted)}, p for all" if len(rows) < len(wanted) else ""
        # Most changes to a live board leave its leaders alone, and plotting is the slow part of a redraw.
        arguments = (rows, title, width, highlight, spaced)
        if arguments != self._drawn_boxes[0]:
            self._drawn_boxes = (arguments, render_boxplots(*arguments))
        return self._drawn_boxes[1]

    def _draw_boxes(self, width: int, height: int) -> Text:
        if self.board is None or height <= FRAME_LINES:
            return Text()
        highlight = self.table.row.name if self.table.row else None
        spaced = _spaced_height(len(self._plotted())) <= height
        return self._boxplots(height - FRAME_LINES, width, highlight, spaced)

    def _draw_all_boxes(self, width: int, height: int) -> RenderableType:
        legend = Text(HOW_TO_READ, MUTED)
        spaced = _spaced_height(len(self._plotted())) + len(to_strips(legend, width)) <= height
        return Group(self._boxplots(None, width, None, spaced), legend)

    def _draw_progress(self, width: int, height: int) -> list[Text]:
        return [progress_line(self.board, width)] if self.board else []

    def _draw_verdict(self, width: int, height: int) -> list[Text]:
        lines = [Text(f"Cannot read the run: {plain(self.trouble)}", BAD)] if self.trouble else []
        if board := self.board:
            summary, further = verdict_lines(board, self.judging, BY_KEY)
            lines += [*summary, *(Text.assemble(line, style=MUTED) for line in further)]
            lines += [Text(self._with_remedy(board, note), MUTED) for note in board.notes]
        findings = finding_lines(board.findings, width, 4 if self.size.height >= TALL else 1) if board else []
        wrapped = [part for line in lines for part in line.wrap(self.app.console, max(width, 1))]
        room = max(self.size.height // 3 - len(findings), 2)
        if len(wrapped) > room:
            wrapped[room - 1 :] = [Text("… f for the rest of the verdict", MUTED)]
        return wrapped + findings

    def _with_remedy(self, board: Leaderboard, note: str) -> str:
        return plain(note) + " R completes them." * (f"dropped under {board.plan.metric}" in note)


def _spaced_height(boxes: int) -> int:
    return 2 * boxes - 1 + FRAME_LINES


def _whole_number(typed: str) -> int:
    if not (typed.strip().isdecimal() and len(typed) < 9 and int(typed) > 0):
        raise SpotcheckError("Type a whole number, 1 or more.")
    return int(typed)
