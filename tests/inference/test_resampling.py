import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from engine.inference.resampling import gated_q_values, p_value, standard_scores


def test_a_p_value_counts_the_observation_and_ties():
    assert p_value(2.0, np.array([1.0, 2.0 - 1e-12, 3.0, 0.0])) == 3 / 5


def test_a_standard_score_leaves_its_own_value_out():
    values = np.random.default_rng(0).exponential(size=12)
    others = np.array([np.delete(values, at) for at in range(12)])
    expected = (values - others.mean(1)) / others.std(1, ddof=1) * (11 / 12) ** 0.5
    np.testing.assert_allclose(
        standard_scores(np.array([values, np.ones(12)])), [expected, [0] * 12]
    )


@given(st.lists(st.floats(0, 1), min_size=2, max_size=30).map(np.array))
def test_q_values_are_benjamini_and_hochbergs_but_not_below_the_overall_p_value(p_values):
    expected = stats.false_discovery_control(p_values)
    for overall, floor in (None, 0), (1 / 20, 0), (0.3, 0.3):
        np.testing.assert_allclose(gated_q_values(p_values, overall, 19), expected.clip(floor))
