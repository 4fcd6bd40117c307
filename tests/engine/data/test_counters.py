import numpy as np
import pytest

from spotcheck.data.identifiers import why_numbers_identify

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "values", "is_counter"),
    [
        ("zeile", RNG.permutation(450), True),
        ("zeile", np.arange(450) * 10, True),
        ("zeile", RNG.choice(2000, 450, replace=False), False),
        ("day", RNG.permutation(450), False),
    ],
)
def test_a_row_number_is_known_after_a_shuffle_and_in_tens(name, values, is_counter):
    assert bool(why_numbers_identify(name, values.astype(float), 450, False, 1.0)) == is_counter
