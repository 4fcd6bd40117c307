import numpy as np

from spotcheck.ranking.selection_bias import Lineage, untried_mask


def test_a_draw_that_another_family_leads_goes_without_the_trials():
    candidates = [Lineage("knn", False), Lineage("cart", False), Lineage("knn", True), Lineage("new", True)]
    whole = np.array([0.6, 0.5, 0.7, 0.4])
    in_bag = np.array([[0.6, 0.5], [0.5, 0.6], [0.7, 0.7], [0.4, 0.4]])
    barred = untried_mask(candidates, whole, in_bag)
    assert np.argwhere(barred).tolist() == [[2, 1]]
    # A family that was tuned although it was last did not owe that to its luck.
    assert not untried_mask(candidates, whole[[1, 0, 2, 3]], in_bag).any()
