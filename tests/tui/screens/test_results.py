from dataclasses import replace

from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.ranking.leaderboard import Fitting, Progress
from tests.support.leaderboards import ScriptedRun, board_of, done, live_board, unranked, usual_rows
from tests.support.user import watching


async def serve(user, run, leaderboard):
    run.shown = leaderboard
    user.app.screen_stack[1].watcher.read()
    await user.settle()


def names(user):
    return [line.row.name for line in user.app.screen.table.matching]


def highlighted(user):
    return user.app.screen.table.row.name


def boxes(user):
    return [line.split("┤")[0].strip() for line in user.lines if "┤" in line]


async def test_the_answer_comes_first_and_the_boxplots_stay_in_view_at_80_by_24():
    async with watching(ScriptedRun(board_of())) as user:
        assert [line.strip() for line in user.lines[1:3]] == [
            "Best: Gradient boosting. Expect about 82% accuracy on new rows (79 to 85%).",
            "Always answering no gets 62%. SVM (RBF) is as good, and 7 times as fast.",
        ]
        assert (
            " ".join(user.lines[5].split()) == "› 1 Gradient boosting 0.832 ± 0.028 0.732 0.732 0.21 s best"
        )
        assert "failed: collinear columns" in user.line_with("Quadratic discriminant")
        assert boxes(user) == ["Gradient boosting", "XGBoost", "SVM (RBF)", "Logistic regression"]
        assert "1 column excluded: Id" in user.lines[-2]
        await user.press("f")
        assert "press x on it" in user.prose and "--keep" not in user.text
        assert '"As good" means' in user.text


async def test_the_table_fills_live_and_the_cursor_stays_on_its_model():
    run = ScriptedRun(live_board([done("baseline", 0.6), unranked("rf", "running", folds_done=6)]))
    async with watching(run) as user:
        assert "30 of 80 fits, about 6 s left" in user.lines[2]
        assert "fold 7 of 10" in user.line_with("Random forest")
        rows = [done("baseline", 0.6), done("rf", 0.8), done("knn-3", 0.7), done("knn-5", 0.65)]
        await serve(user, run, live_board(rows))
        assert highlighted(user) == "rf"
        await user.press("j")
        await serve(user, run, live_board([*rows, done("gbm", 0.9), done("et", 0.85)]))
        assert names(user) == ["gbm", "et", "rf", "knn-3", "baseline"]
        assert highlighted(user) == "knn-3"
        await serve(user, run, live_board([*rows, done("knn-9", 0.95)]))
        assert highlighted(user) == "knn-9"


async def test_keys_act_on_the_winner_also_where_it_won_a_tie_from_second_place():
    leaderboard = board_of(
        [done("gbm", 0.83), done("stack-greedy", 0.82, won_tie=True), done("baseline", 0.6)]
    )
    async with watching(ScriptedRun(leaderboard), (120, 36)) as user:
        assert highlighted(user) == "stack-greedy"
        assert user.line_with("Gradient boosting  ").split()[0] == "1"


async def test_a_family_unfolds_and_the_palette_ranks_every_model():
    async with watching(ScriptedRun(board_of())) as user:
        await user.press("right")
        assert "hides no other model" in user.lines[-1]
        await user.press("j", "right", "j")
        assert highlighted(user) == "xgb-6" and user.line_with("depth 6").startswith("›")
        await user.press("left")
        assert highlighted(user) == "xgb-3" and "depth 6" not in user.text
        await user.choose("every model")
        assert names(user)[:5] == ["gbm", "xgb-3", "svmr", "xgb-6", "logistic"]


async def test_sorting_reverses_and_a_search_finds_titles_and_typed_names_inside_folded_families():
    async with watching(ScriptedRun(board_of())) as user:
        await user.press("o", *"fit", "enter")
        assert names(user) == ["baseline", "logistic", "svmr", "xgb-3", "gbm", "knn", "qda"]
        assert "fit↑" in user.text
        await user.press("o", "enter")
        assert names(user) == ["gbm", "xgb-3", "svmr", "logistic", "baseline", "knn", "qda"]
        for typed in ("xgboost depth 6", "xgb-6"):
            await user.find(typed)
            assert names(user) == ["xgb-6"]
        await user.press("escape")
        assert highlighted(user) == "xgb-6" and "gbm" in names(user)


async def test_boxplots_follow_top_n_and_the_selection_and_stand_beside_a_wide_table():
    async with watching(ScriptedRun(board_of())) as user:
        await user.choose("boxplots")
        await user.answer("0")
        assert "must be at least 1" in user.text
        await user.answer("2")
        assert boxes(user) == ["Gradient boosting", "XGBoost"]
        await user.press("space", "j", "space")
        assert boxes(user) == ["Gradient boosting", "SVM (RBF)"]
        await user.pilot.resize_terminal(160, 50)
        await user.settle()
        assert "┃" in user.line_with("0.832 ± 0.028") and boxes(user) == []


async def test_a_metric_switch_names_the_positive_class_and_gets_its_own_expected_score():
    async with watching(ScriptedRun(board_of())) as user:
        await user.press("m", *"f1", "enter")
        await user.until("Expect about 0.71 F1")
        assert "F1 of 'yes'" in user.lines[0]
        assert "0.732 ±" in user.line_with("1  Gradient boosting")


async def test_enter_opens_a_failed_models_whole_error_and_r_retries():
    run = ScriptedRun(board_of())
    async with watching(run) as user:
        await user.press("G", "enter")
        assert "LinAlgError: rank 3 of 9" in user.text
        await user.press("escape", "r")
        await user.choose("finish elim")
        assert run.calls == [("complete", ["qda"]), ("complete", ["knn"])]


async def test_a_live_run_can_be_watched_skipped_stopped_and_resumed():
    rows = [done("gbm", 0.8), unranked("rf-1", "running"), unranked("rf-2", "waiting")]
    run = ScriptedRun(live_board(rows, progress=Progress(1, 30, fitting=(Fitting(("rf-1",), "fold 3", 0),))))
    async with watching(run) as user:
        await user.press("s")
        assert "Only a waiting or running model" in user.lines[-1]
        await user.press("j", "s")
        await user.choose("workers")
        assert "Random forest" in user.line_with("fold 3")
        await serve(user, run, live_board(rows, progress=Progress(fitting=(Fitting(("gbm",), "fold 9", 0),))))
        assert "Gradient boosting" in user.line_with("fold 9")
        await user.press("escape", "x", "j", "enter")
        await serve(user, run, replace(run.shown, state="stopped"))
        await user.press("r")
        assert run.calls == [("skip", ["rf-1", "rf-2"]), ("stop",), ("resume",)]


async def test_models_and_hyperparameters_are_added_and_a_misspelling_is_caught_in_the_dialog():
    run = ScriptedRun(board_of())
    async with watching(run) as user:
        await user.press("a", "j", "enter", *"knnn", "enter")
        assert "Did you mean 'knn'?" in user.text
        await user.press("backspace", "enter", "g", "enter")
        await user.press(
            "a", "j", "j", "j", "enter", *"gbm.max_depth=2, 3 gbm.subsample=0.5", "enter", "g", "enter"
        )
        grid = Options(param=("gbm.max_depth=2, 3", "gbm.subsample=0.5"))
        assert run.calls == [("add_models", Options(models=("knn",))), ("add_models", grid)]
        await user.choose("show the log")
        assert "spotcheck run ships.csv --target Survived" in user.text
        assert "started 2 workers" in user.text


async def test_a_run_that_cannot_be_read_keeps_its_leaderboard_and_says_so():
    def refuse(*arguments):
        raise SpotcheckError("The file is gone.")

    run = ScriptedRun(board_of())
    async with watching(run) as user:
        run.leaderboard = refuse
        await serve(user, run, run.shown)
        assert "The file is gone." in user.line_with("Cannot read the run")
        assert "0.832" in user.line_with("1  Gradient boosting")


async def test_the_baseline_stays_in_sight_among_a_thousand_models():
    rows = [done(f"m{index % 40}-{index}", 0.9 - index / 10000) for index in range(1000)]
    async with watching(ScriptedRun(board_of([*rows, done("baseline", 0.5)]))) as user:
        assert "0.500" in user.line_with("Baseline")
        await user.choose("every model")
        await user.press("G", "k")
        assert highlighted(user) == "m39-999"


async def test_ascii_mode_draws_nothing_else_and_hostile_names_stay_text():
    leaderboard = board_of([*usual_rows(), done("[red]é\x1b[2J", 0.7)])
    async with watching(ScriptedRun(leaderboard), ascii_only=True) as user:
        assert "[red]e\\x1b[2J" in user.text
        for key in ("?", "escape", "m", "escape", "ctrl+p", "escape", "t"):
            await user.press(key)
            assert user.text.isascii()


async def test_no_color_sends_no_colour(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with watching(ScriptedRun(board_of())) as user:
        for keys in ([], ["m"], ["escape", "ctrl+p"]):
            await user.press(*keys)
            styles = [part.style for strip in user.app.screen._compositor.render_strips() for part in strip]
            colours = {
                colour for style in styles if style for colour in (style.color, style.bgcolor) if colour
            }
            assert all(colour.is_default for colour in colours)
            assert any(style.reverse for style in styles if style)
