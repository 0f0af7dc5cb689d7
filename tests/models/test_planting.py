import numpy as np
import pytest

from engine import InputError, models
from tests.graphs import random_graph

POSITIONS = models.unlabeled_positions(400)


def planted(*arguments):
    pair = models.planted_pair(POSITIONS, *arguments)
    inside = np.zeros((400, 400), bool)
    inside[np.ix_(pair.nodes, pair.nodes)] = True
    np.fill_diagonal(inside, False)
    return pair.before.to_scipy().toarray(), pair.after.to_scipy().toarray(), inside


def test_named_sizes():
    names = "log", "sqrt", "log2", "tenth", "n34", "fifth"
    assert [models.clique_size(name, 1500) for name in names] == [7, 39, 53, 150, 241, 300]


def test_a_true_clique_adds_its_edges_and_no_others():
    before, after, inside = planted(30, "full")
    assert inside.sum() == 30 * 29
    np.testing.assert_array_equal(after, np.maximum(before, inside))


def test_a_pseudo_clique_has_its_extra_probability_inside_only():
    before, after, inside = planted(200, "pseudo")
    np.testing.assert_array_equal(after[~inside], before[~inside])
    assert (after >= before).all()
    extra = np.sqrt(1 - (POSITIONS**2).sum(1))
    p = (POSITIONS @ POSITIONS.T + np.outer(extra, extra))[inside]
    assert after[inside].sum() == pytest.approx(p.sum(), abs=4 * np.sqrt(2 * (p * (1 - p)).sum()))


def test_the_null_control_under_each_coupling():
    before, after, _ = planted(None, "none", "shared")
    np.testing.assert_array_equal(before, after)
    same, after, _ = planted(None, "none", "independent")
    np.testing.assert_array_equal(before, same)
    p = POSITIONS @ POSITIONS.T
    assert (before != after).mean() == pytest.approx((2 * p * (1 - p)).mean(), abs=0.007)


def test_planting_in_a_given_graph_keeps_its_weights():
    dense = random_graph(20, weighted=True)
    expected = dense.copy()
    expected[:5, :5] += (dense[:5, :5] == 0) - np.eye(5)
    found = models.plant_clique(dense, range(5))
    np.testing.assert_array_equal(found.to_scipy().toarray(), expected)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((401,), "401"), (("root",), "sqrt"), ((5, "true"), "full"), ((None,), "needs a size")],
)
def test_bad_plantings_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        models.planted_pair(POSITIONS, *arguments)
