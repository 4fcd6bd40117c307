import pytest

import spotcheck
from spotcheck.api.keywords import MODEL_KEYWORDS, in_keywords
from spotcheck.api.messages import split_message
from tests.support.tables import people


def options_named(message):
    parts = list(split_message(message))
    assert "".join((option.written if option else "") + text for option, text in parts) == message
    return [option.name for option, _ in parts[1:]]


@pytest.mark.parametrize(
    ("message", "names"),
    [
        ("--gap needs --time, the column.", ["gap", "time"]),
        ("Choose the column (--by COLUMN), or a class (--class).", ["by", "label"]),
        ("The run's --where and the files' --sep differ.", ["where", "sep"]),
        ("--query takes one SELECT, since spotcheck only reads. Use --table.", ["query", "table"]),
        ("Run it afresh (spotcheck run a.csv --target y), or give --seed.", ["seed"]),
        ("Try: spotcheck run . --where 'a. b' --drop y. Or use --keep.", ["keep"]),
        ("Leave out --test and use `spotcheck predict --id a`.", ["test"]),
        ("The columns 'no --time here' and \"it's --group a\" are empty.", []),
        ("No file --test.csv, a--time or --timely, and no --unknown.", []),
    ],
)
def test_only_declared_flags_outside_quotes_and_commands_name_options(message, names):
    assert options_named(message) == names


@pytest.mark.parametrize(
    ("message", "in_python"),
    [
        ("--holdout and --test each give a test set.", "holdout= and test= each give a test set."),
        ("Try --cv kfold --folds 10.", "Try cv='kfold' folds=10."),
        ("With --no-shuffle every repeat is alike.", "With no_shuffle=True every repeat is alike."),
        ("--keep uses it, and --group none undoes this.", "keep= uses it, and group='none' undoes this."),
        ("Use --decimal '.' or --na=-1 (--sample ROWS).", "Use decimal='.' or na='-1' (sample=)."),
        ("Use --kind zip=category, or --sample ROWS.", "Use kind='zip=category', or sample=ROWS."),
        ("Add --task classification.", "Add task='classification'."),
        ("No row meets --where Age > 3.", "No row meets where= Age > 3."),
        ("Replace it with --overwrite.", "Replace it with overwrite=True."),
        ("Give a smaller --inner.", "Give a smaller --inner."),
    ],
)
def test_python_names_an_option_by_its_keyword(message, in_python):
    assert in_keywords(message) == in_python


def test_a_runs_methods_call_a_model_by_name():
    assert in_keywords("Use --models last-value", MODEL_KEYWORDS) == "Use name='last-value'"


def test_errors_and_findings_reach_python_in_keywords(people_run):
    with pytest.raises(spotcheck.SpotcheckError, match=r"^folds= must be at least 2"):
        spotcheck.compare(people(), "fate", folds=1)
    with pytest.raises(spotcheck.SpotcheckError, match=r"\(label=\) needs reasons too \(reasons=\)"):
        spotcheck.open_run().predict(people(), label="died")
    assert any("keep='id'" in finding.message for finding in spotcheck.open_run().findings)
    assert any("--keep id" in finding.message for finding in people_run.leaderboard().findings)
