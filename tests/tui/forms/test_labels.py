import pytest

from spotcheck_tui.forms.labels import in_labels


@pytest.mark.parametrize(
    ("message", "in_the_app"),
    [
        ("Choose another target (--target).", "Choose another target."),
        ("--gap needs --time, the column.", '"Time gap" needs "Time column", the column.'),
        ("The column 'no --time' is empty.", None),
        ("Name it again with --plugin.", None),
        ("Run it afresh (spotcheck run a.csv --target y).", None),
        (
            "Leave out --test and use `spotcheck predict`.",
            'Leave out "Test file" and use `spotcheck predict`.',
        ),
    ],
)
def test_the_app_names_an_option_by_its_label(message, in_the_app):
    assert in_labels(message) == (in_the_app or message)
