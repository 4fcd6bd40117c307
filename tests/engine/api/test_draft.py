from contextlib import suppress
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spotcheck.api.draft import Draft
from spotcheck.errors import SpotcheckError
from spotcheck.options import SPECS, Options
from spotcheck_tui.forms.columns import changes_for
from spotcheck_tui.forms.form import Setting
from spotcheck_tui.forms.run import RunForm
from tests.support.user import read_back

WORDS = st.text(st.sampled_from("ab ,\"'$é\\-"), min_size=1, max_size=6).filter(
    lambda word: word == word.strip()
)
# These are looked up or loaded as the command is read.
OPENED = ("like", "splits_of", "plugin")


def values_of(spec):
    if spec.form in ("flag", "switch"):
        return st.booleans()
    if spec.form == "integer":
        return st.integers(spec.minimum, spec.maximum or 10**6)
    if spec.form == "number":
        return st.floats(spec.minimum, spec.maximum or 10**6)
    return WORDS if spec.form == "text" else st.lists(WORDS, min_size=1, max_size=3).map(tuple)


CHOSEN = st.fixed_dictionaries(
    {}, optional={n: values_of(spec) for n, spec in SPECS.items() if n not in OPENED}
)


@given(CHOSEN)
def test_any_options_come_back_from_their_command_line(chosen):
    options = Options("my table.csv", **chosen)
    assert read_back(options.command_line()) == options


@given(CHOSEN)
def test_any_value_comes_back_from_the_text_that_a_form_shows_for_it(chosen):
    options = Options(**chosen)
    for name in chosen:
        if SPECS[name].form not in ("flag", "switch") and "=" not in SPECS[name].metavar:
            setting = Setting.of(options, name)
            assert setting.parse(setting.typed) == chosen[name]


@settings(max_examples=12)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 20)), max_size=5))
def test_undo_restores_each_earlier_choice_of_columns(titled, steps):
    draft = Draft.load(Options("people.csv"))
    draft.check_columns()
    states = [(draft.options, draft.table.schema)]
    for column, choice in steps:
        changes = changes_for([draft.table.schema.columns[column]], draft.table.labels)
        with suppress(SpotcheckError):
            draft.edit(changes[choice % len(changes)].value)
        states += [(draft.options, draft.table.schema)] * (draft.options != states[-1][0])
    for state in reversed(states[:-1]):
        draft.undo()
        assert (draft.options, draft.table.schema) == state
    assert not draft.can_undo


def test_an_edit_that_is_refused_changes_nothing(titled):
    draft = Draft.load(Options("people.csv", target=("lived",)))
    draft.check_columns()
    draft.check_models()
    before = draft.options, draft.setup
    for change in (
        partial(RunForm(draft).change, "metric", "rmse"),
        partial(RunForm(draft).change, "weight", "age"),
    ):
        with pytest.raises(SpotcheckError):
            change()
    assert (draft.options, draft.setup) == before and not draft.can_undo
