"""Correlation matrices, and graphs that events make."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import snapshot_pairs as pairs
from engine import InputError, compare, read_graph
from engine.inference.comparison.correlations import _rotated
from tests.graphs import random_graph

pytestmark = pytest.mark.filterwarnings("ignore:.*missing from a graph")

FORMS = {
    "whole": lambda matrix: matrix,
    "no diagonal, rounded": lambda matrix: (matrix - np.eye(len(matrix))).round(2),
    "covariances": lambda matrix: matrix * np.outer(*[1 + np.arange(len(matrix))] * 2),
    "absolute": abs,
    "Fisher's z": lambda matrix: np.arctanh(matrix - np.eye(len(matrix))),
    "thresholded in size": lambda matrix: matrix * (abs(matrix) > 0.15),
    "thresholded": lambda matrix: matrix * (matrix > 0.2),
}


def assert_withheld(found, advice):
    assert advice in found.withheld
    assert (found.p_value, found.resampled, len(found.changed)) == (None, None, 0)
    assert sorted(found.ranking) == list(range(len(found.names)))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_correlations_need_their_sample_size(form):
    assert_withheld(compare(*(form(pairs.correlations(0, draw)) for draw in (0, 1))), "n_samples")


@pytest.mark.parametrize("scale", [0.4, 0.001])
def test_other_dense_weights_are_not_taken_for_correlations(scale):
    graphs = (scale * random_graph(60, 1, seed, weighted=True) for seed in (0, 1))
    assert compare(*graphs).resampled == "pairs"


@pytest.mark.parametrize("form", list(FORMS.values())[:3])
def test_a_new_factor_is_located_given_the_sample_sizes(form):
    before, after = pairs.correlations(0, 0, 50, 200), pairs.correlations(0, 1, 50, 100, tied=8)
    found = compare(form(before), form(after), n_samples=(200, 100))
    assert (found.p_value, found.resampled) == (1 / 200, "samples")
    assert set(found.ranking[:8]) == set(range(8)) <= set(found.changed)


def test_correlations_from_one_distribution_raise_no_alarm():
    found = [
        compare(*(pairs.correlations(seed, draw, 20, 9) for draw in (0, 1)), n_samples=9, seed=seed)
        for seed in range(16)
    ]
    assert np.mean([each.p_value for each in found]) == pytest.approx(0.5, abs=3 * 0.29 / 4)
    assert sum(len(each.changed) > 0 for each in found) <= 3


@pytest.mark.parametrize("freedoms", [[2, 5], [30, 8]])
def test_rotations_are_distributed_as_splits_of_fresh_samples(freedoms):
    random, mixing = np.random.default_rng(0), np.array([[1, 0.8, 0], [0, 0.6, 1], [0, 0, 1]])
    fresh, rotated = [], []
    for _ in range(600):
        samples = random.normal(size=(sum(freedoms), 3)) @ mixing
        halves = [half / np.linalg.norm(half, axis=0) for half in np.split(samples, freedoms[:1])]
        fresh.append((halves[0].T @ halves[0] - halves[1].T @ halves[1])[0, 1])
        first, second = _rotated(np.linalg.qr(samples, "r"), freedoms, random)
        rotated.append((first - second)[0, 1])
    assert stats.ks_2samp(fresh, rotated).pvalue > 0.01


@pytest.mark.parametrize("options", [{}, {"mean_size": 2.3}, {"mean_size": 10, "count": 100}])
def test_coauthorship_needs_its_events(options):
    rows = [pairs.papers(0, draw, **options) for draw in (0, 1)]
    assert_withheld(compare(*map(pairs.without_events, rows)), "events")
    found = compare(*map(pairs.with_events, rows))
    assert (found.resampled, len(found.changed)) == ("events", 0)
    assert found.p_value > 0.05


def test_busier_authors_are_named_given_events_and_ranked_without():
    rows, busy = [pairs.papers(0, 0), pairs.papers(0, 1, busy=8)], set(range(8))
    found = compare(*map(pairs.with_events, rows))
    assert found.p_value == 1 / 200
    assert len(busy & set(found.names[found.changed])) >= max(6, len(found.changed) - 1)
    unsure = compare(*map(pairs.without_events, rows))
    assert_withheld(unsure, "events")
    assert np.median(np.argsort(unsure.ranking)[:8]) < 300 / 4


def test_a_change_beyond_any_events_is_reported_without_them():
    rows = pairs.papers(0, 1)
    rows = rows[(rows.source >= 150) & (rows.target >= 150)]  # Half of the authors leave.
    before, after = pairs.without_events(pairs.papers(0, 0, count=1000)), pairs.without_events(rows)
    found = compare(before, after)
    assert found.p_value == 1 / 200
    assert np.isin(np.arange(150), found.changed).mean() > 0.5


def test_one_event_is_one_piece_of_evidence():
    rows = pairs.papers(0, 0)
    team = [(i, j, "new") for i in range(30) for j in range(i)]
    later = pd.concat([pd.DataFrame(team, columns=rows.columns), rows[::-1]])
    assert compare(pairs.with_events(rows), pairs.with_events(later)).p_value == 1
    assert compare(pairs.without_events(rows), pairs.without_events(later)).p_value == 1 / 200


def test_events_that_both_graphs_have_cancel():
    rows = pairs.papers(0, 0)
    more = pd.DataFrame([(0, at, f"new {at}") for at in range(1, 21)], columns=rows.columns)
    found = compare(pairs.with_events(rows), pairs.with_events(pd.concat([more, rows[::-1]])))
    assert found.names[found.changed].tolist() == [0]


def test_directed_events_keep_their_direction():
    rows = pd.DataFrame([(0, at, at) for at in range(1, 31)], columns=["source", "target", "mail"])
    back = rows.assign(source=rows.target, target=rows.source, mail=rows.mail + 100)
    found = compare(*(read_graph(each, events="mail", directed=True) for each in (rows, back)))
    assert found.names[found.changed].tolist() == [0]


def test_both_graphs_need_events_or_neither():
    rows = pairs.papers(0, 0, count=20)
    with pytest.raises(InputError, match="both graphs"):
        compare(pairs.with_events(rows), read_graph(rows[["source", "target"]]))
