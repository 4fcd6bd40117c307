import pytest

from spotcheck.api.applicability import inapplicable_to_draft
from spotcheck.api.draft import Draft
from spotcheck.options import SPECS, Options
from spotcheck.resampling.schemes import SCHEMES


@pytest.mark.parametrize(
    ("options", "applying", "not_applying"),
    [
        (Options("sample:iris"), "folds group time no_race", "threshold horizon gap shuffle_holdout"),
        (Options("sample:iris", cv="loo"), "cv holdout", "folds group time"),
        (Options("sample:iris", holdout=0.2, no_shuffle=True), "shuffle_holdout", "known"),
        (Options("sample:iris", task="clustering"), "metric folds seed", "cv holdout group no_race"),
        (
            Options("sample:sales", horizon=7),
            "horizon series known time gap every holidays",
            "cv group costs",
        ),
    ],
)
def test_an_option_applies_only_where_the_plan_gives_it_a_meaning(options, applying, not_applying):
    draft = Draft.load(options)
    draft.check_models()
    unused = inapplicable_to_draft(options, draft.setup.plan)
    assert unused.isdisjoint(applying.split()) and unused >= set(not_applying.split())


def test_options_name_only_schemes_that_exist():
    assert {scheme for spec in SPECS.values() for scheme in spec.schemes} <= {*SCHEMES, "given"}
