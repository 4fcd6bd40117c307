from dataclasses import replace

from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.ranking.leaderboard import Fitting, Progress
from spotcheck_tui.app import SpotcheckApp
from tests.support.driving import using
from tests.support.leaderboards import ScriptedRun, board_of, done, live_board, unranked, usual_rows


def watching(run, size=(80, 24), **settings):
    return using(SpotcheckApp(run=run, **settings), size)


async def serve(user, run, board):
    run.shown = board
    user.app.screen_stack[1].read_board()
    await user.settle()


def names(user):
    return [line.row.name for line in user.app.screen.table.matching]


def cursor(user):
    return next(line for line in user.lines if line.startswith("›"))


def boxes(user):
    return [line.split("┤")[0].strip() for line in user.lines if "┤" in line]


async def test_a_finished_run_shows_board_boxes_verdict_and_findings_at_80_by_24():
    async with watching(ScriptedRun(board_of())) as user:
        assert "ships.csv › Survived" in user.lines[0]
        assert "accuracy · 10 stratified folds · 891 rows" in user.lines[0]
        assert cursor(user).split() == ["›", "1", "gbm", "0.832", "±", "0.028", "0.732", "0.21", "s", "best"]
        assert "+1 more" in user.line_with("xgb-3")
        assert "as good, fastest" in user.line_with("svmr")
        assert "failed: collinear columns" in user.line_with("qda")
        assert boxes(user) == ["gbm", "xgb-3", "svmr", "logistic"]
        assert "about 0.82 on new rows (0.79 to 0.85)" in user.text
        assert "1 column set aside: Id" in user.lines[-2]
        assert user.lines[-1].endswith("? help  q quit")
        await user.press("f")
        assert "Use --keep Id." in user.text
        assert '"As good" means' in user.text


async def test_the_table_fills_live_and_the_cursor_stays_on_its_model():
    run = ScriptedRun(live_board([done("baseline", 0.6), unranked("rf", "running", folds_done=6)]))
    async with watching(run) as user:
        assert "30/80 fits · 6 s left" in user.lines[1]
        assert "fold 7 of 10" in user.line_with("rf")
        rows = [done("baseline", 0.6), done("rf", 0.8), done("knn-3", 0.7), done("knn-5", 0.65)]
        await serve(user, run, live_board(rows))
        assert " rf " in cursor(user)
        await user.press("j")
        await serve(user, run, live_board([*rows, done("gbm", 0.9), done("et", 0.85)]))
        assert names(user) == ["gbm", "et", "rf", "knn-3", "baseline"]
        assert "knn-3" in cursor(user)
        await serve(user, run, live_board([*rows, done("knn-9", 0.95)]))
        assert "knn-9" in cursor(user)


async def test_a_family_unfolds_to_show_only_the_parameters_that_differ():
    async with watching(ScriptedRun(board_of())) as user:
        await user.press("right")
        assert "hides no other model" in user.lines[-1]
        await user.press("j", "right", "j")
        assert "xgb-6" in cursor(user) and "max_depth=6" in cursor(user)
        assert "eta=" not in user.text
        await user.press("left")
        assert "xgb-3 +1 more" in cursor(user)
        await user.press("u")
        assert names(user)[:5] == ["gbm", "xgb-3", "svmr", "xgb-6", "logistic"]


async def test_sorting_reverses_and_a_search_looks_inside_folded_families():
    async with watching(ScriptedRun(board_of())) as user:
        await user.press("o", *"fit", "enter")
        assert names(user) == ["baseline", "logistic", "svmr", "xgb-3", "gbm", "knn", "qda"]
        assert "fit time↑" in user.text
        await user.press("o", "enter")
        assert names(user) == ["gbm", "xgb-3", "svmr", "logistic", "baseline", "knn", "qda"]
        await user.press("/", *"h=6", "enter")
        assert names(user) == ["xgb-6"]
        await user.press("escape")
        assert "xgb-6" in cursor(user) and "gbm" in names(user)


async def test_boxplots_follow_top_n_marks_layout_and_size():
    async with watching(ScriptedRun(board_of())) as user:
        await user.press("n", "0", "enter")
        assert "whole number" in user.text
        await user.press("backspace", "2", "enter")
        assert boxes(user) == ["gbm", "xgb-3"]
        await user.press("space", "j", "space", "p")
        assert boxes(user) == ["gbm", "svmr"]
        assert "fit time" not in user.text
        await user.pilot.resize_terminal(160, 50)
        await user.settle()
        assert len(user.line_with("gbm ┤")) > 150
        await user.press("p")
        assert boxes(user) == []
        assert "log_loss" in user.line_with("fit time")


async def test_a_metric_switch_names_the_positive_class_and_gets_its_own_expected_score():
    run = ScriptedRun(board_of())
    async with watching(run) as user:
        await user.press("m", "f", "1", "enter")
        assert "f1 of 'yes'" in user.lines[0]
        assert "0.732 ±" in user.line_with("gbm")
        assert "f1 of about 0.71" in user.text
        await user.press("R")
        assert run.calls == [("complete", ["knn"])]


async def test_enter_opens_a_summary_or_the_whole_error_and_r_retries():
    run = ScriptedRun(board_of())
    async with watching(run) as user:
        await user.press("j", "enter")
        assert "max_depth=3 eta=0.1" in user.text
        assert "0.779  0.799" in user.line_with("By fold")
        await user.press("escape", "G", "enter")
        assert "LinAlgError: rank 3 of 9" in user.text
        await user.press("escape", "r")
        assert run.calls == [("complete", ["qda"])]


async def test_a_live_run_can_be_watched_skipped_stopped_and_resumed():
    rows = [done("gbm", 0.8), unranked("rf-1", "running"), unranked("rf-2", "waiting")]
    run = ScriptedRun(live_board(rows, progress=Progress(1, 30, fitting=(Fitting(("rf-1",), "fold 3", 0),))))
    async with watching(run) as user:
        await user.press("s")
        assert "Only a waiting or running model" in user.lines[-1]
        await user.press("j", "s", "w")
        assert "rf-1" in user.line_with("fold 3")
        await serve(
            user, run, live_board(rows, progress=Progress(fitting=(Fitting(("rf-2",), "fold 9", 0),)))
        )
        assert "rf-2" in user.line_with("fold 9")
        await user.press("escape", "x", "y")
        await serve(user, run, replace(run.shown, state="stopped"))
        await user.press("x")
        assert run.calls == [("skip", ["rf-1", "rf-2"]), ("stop",), ("resume",)]


async def test_models_and_parameters_are_added_and_a_misspelling_is_caught_in_the_dialog():
    run = ScriptedRun(board_of())
    async with watching(run) as user:
        await user.press("a", "n", *"knnn", "enter")
        assert "Did you mean 'knn'?" in user.text
        await user.press("backspace", "enter", "a", "p")
        user.app.screen.field.value += "max_depth=2, 3 gbm.subsample=0.5"
        await user.press("enter")
        grid = Options(models=("gbm",), param=("gbm.max_depth=2, 3", "gbm.subsample=0.5"))
        assert run.calls == [("add_models", Options(models=("knn",))), ("add_models", grid)]
        await user.press("i")
        assert "spotcheck run ships.csv --target Survived" in user.text
        assert "started 2 workers" in user.text


async def test_a_run_that_cannot_be_read_keeps_its_board_and_says_so():
    def refuse(*arguments):
        raise SpotcheckError("The file is gone.")

    run = ScriptedRun(board_of())
    async with watching(run) as user:
        run.board = run.complete = refuse
        await serve(user, run, run.shown)
        assert "The file is gone." in user.line_with("Cannot read the run")
        assert "0.832" in user.line_with("gbm")
        await user.press("R")
        assert "That did not work" in user.text


async def test_the_baseline_stays_in_sight_among_a_thousand_models():
    rows = [done(f"m{index % 40}-{index}", 0.9 - index / 10000) for index in range(1000)]
    async with watching(ScriptedRun(board_of([*rows, done("baseline", 0.5)]))) as user:
        assert "0.5000" in user.line_with("baseline")
        await user.press("u", "G", "k")
        assert "m39-999" in cursor(user)


async def test_ascii_mode_draws_nothing_else_and_hostile_names_stay_text():
    board = board_of([*usual_rows(), done("[red]é\x1b[2J", 0.7)])
    async with watching(ScriptedRun(board), ascii_only=True) as user:
        assert "[red]e\\x1b[2J" in user.text
        for key in ("?", "escape", "m", "escape", "p"):
            await user.press(key)
            assert user.text.isascii()


async def test_no_color_sends_no_colour(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with watching(ScriptedRun(board_of())) as user:
        styles = [part.style for strip in user.app.screen._compositor.render_strips() for part in strip]
        colours = {colour for style in styles if style for colour in (style.color, style.bgcolor) if colour}
        assert all(colour.is_default for colour in colours)
        assert any(style.reverse for style in styles if style)
