import numpy as np
import pytest

from spotcheck.data.identifiers import identifier_evidence

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "values", "is_counter"),
    [
        ("zeile", RNG.permutation(450), True),
        ("zeile", np.arange(450) * 10, True),
        ("zeile", RNG.permutation(450) * 10, True),
        ("zeile", RNG.choice(600, 450, replace=False), True),
        ("zeile", np.sort(RNG.choice(9000, 450, replace=False)), True),
        ("zeile", RNG.choice(45, 36, replace=False), True),
        ("zeile", RNG.integers(0, 5000, 450), False),
        ("zeile", RNG.choice(10**6, 450, replace=False), False),
        ("area", RNG.choice(2000, 450, replace=False), False),
        ("day", RNG.permutation(450), False),
    ],
)
def test_a_row_number_is_known_after_a_shuffle_with_gaps_and_in_tens(name, values, is_counter):
    assert bool(identifier_evidence(name, values.astype(float), len(set(values)), False, 1.0)) == is_counter


def test_whole_measurements_are_not_taken_for_counters():
    random = np.random.default_rng(1)
    for rows, spread in random.integers([10, 10], [2000, 50_000], (500, 2)):
        values = random.lognormal(np.log(spread), 0.5, rows).round()
        assert not identifier_evidence("v", values, len(set(values)), False, 1.0)
