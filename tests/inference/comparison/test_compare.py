import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, sparse

from engine import Graph, GraphWarning, InputError, compare
from engine.inference.comparison.shifts import Shifts
from engine.inference.resampling import p_value
from engine.inference.snapshots import Swaps
from engine.models import planted_pair, unlabeled_positions
from tests.graphs import random_graph

KINDS = [{}, {"weighted": True}, {"directed": True}]


def test_the_distance_is_procrustes_between_dense_embeddings():
    def embed(matrix):
        values, vectors = np.linalg.eigh(matrix)
        top = np.argsort(-abs(values))[:3]
        return vectors[:, top] * np.sqrt(abs(values[top]))

    graphs = random_graph(60), random_graph(60, seed=1)
    a, b = map(embed, graphs)
    rows = np.square(a @ linalg.orthogonal_procrustes(a, b)[0] - b).sum(1)
    found = compare(*graphs, dim=3, resamples=0)
    np.testing.assert_allclose(found.per_node, rows, atol=1e-9)
    assert found.distance == found.statistic == pytest.approx(np.sqrt(rows.sum()))
    assert found.p_value is None


@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize("method", ["ase", "gee", "vgae"])
def test_a_new_clique_is_detected_and_located(method, refit, device):
    pair = planted_pair(unlabeled_positions(200), 30, "full")
    found = compare(pair.before, pair.after, method, 2, 9, epochs=20, refit=refit, device=device)
    assert (found.p_value, found.refitted) == (0.1, refit)
    assert set(found.changed) <= set(pair.nodes)
    assert len(found.changed) >= 27


@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_p_values_are_uniform_when_nothing_changed(kind, refit):
    pairs = [[random_graph(30, seed=2 * seed + at, **kind) for at in (0, 1)] for seed in range(40)]
    found = [
        compare(*pair, dim=2, resamples=4, refit=refit, seed=at) for at, pair in enumerate(pairs)
    ]
    assert np.mean([each.p_value for each in found]) == pytest.approx(0.6, abs=3 * 0.283 / 40**0.5)
    assert sum(len(each.changed) > 0 for each in found) <= 5


@pytest.mark.parametrize("kind", KINDS)
def test_swaps_exchange_about_half_of_the_differing_pairs(kind, device):
    before, after = (random_graph(50, seed=seed, **kind) for seed in (0, 1))
    swaps = Swaps(Graph(before), Graph(after), device)
    first, second = (graph.csr.toarray() for graph in swaps.graphs([7]))
    swapped = first != before
    np.testing.assert_array_equal(first, np.where(swapped, after, before))
    np.testing.assert_array_equal(second, np.where(swapped, before, after))
    assert swapped[before != after].mean() == pytest.approx(0.5, abs=0.08)
    assert np.array_equal(swapped, swapped.T) != ("directed" in kind)


@pytest.mark.parametrize("kind", KINDS)
def test_shifts_are_the_change_times_the_anchors(kind, device):
    change = random_graph(20, 0.1, **kind) - random_graph(20, 0.1, 1, **kind)
    change[3] = change[:, 3] = 0
    anchors = np.random.default_rng(0).normal(size=(20, 3))
    sides = np.vstack([change, change.T]) if "directed" in kind else change
    expected = np.linalg.norm(sides @ anchors / np.square(anchors).sum(0))
    shifts = Shifts(sparse.csr_array(change), anchors, "directed" in kind, device)
    assert shifts.norm() == pytest.approx(expected, rel=1e-5)


def test_the_linear_statistic_estimates_the_distance():
    pair = planted_pair(unlabeled_positions(400), None, "none", "independent")
    found = compare(pair.before, pair.after, dim=2, resamples=0, refit=False)
    assert found.statistic == pytest.approx(found.distance, rel=0.05)


def test_nodes_are_matched_by_name_and_may_be_missing():
    club, reordered = nx.karate_club_graph(), nx.Graph()
    reordered.add_edges_from(list(club.edges(data=True))[::-1])
    same = compare(club, reordered)
    assert (same.distance, same.p_value, len(same.changed)) == (0, 1, 0)
    reordered.add_edges_from(("new", node) for node in club)
    with pytest.warns(GraphWarning, match="1 of 35 nodes"):
        found = compare(club, reordered, "gee", labels=np.arange(34) % 2, resamples=0)
    assert found.names[found.changed].tolist() == ["new"]


@given(
    st.integers(2, 12),
    st.floats(0, 1),
    st.sampled_from(KINDS),
    st.sampled_from(["ase", "gee"]),
    st.booleans(),
)
def test_any_small_pair_gets_a_finite_answer(n, density, kind, method, refit):
    before, after = random_graph(n, density, **kind), random_graph(n, 1 - density, 1)
    found = compare(torch.tensor(before), after, method, resamples=3, refit=refit)
    assert isinstance(found.per_node, torch.Tensor)
    assert np.isfinite([*found.per_node, *found.q_values, *found.null_distances]).all()


def test_a_p_value_counts_the_observation_and_ties():
    assert p_value(2.0, np.array([1.0, 2.0 - 1e-12, 3.0, 0.0])) == 3 / 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "lse"}, "method"),
        ({"dim": 10}, "from 1 to 9"),
        ({"fdr": 1}, "fdr"),
        ({"refit": "yes"}, "refit"),
        ({"labels": [0] * 9}, "labels are for"),
        ({"method": "gee", "labels": [0] * 8}, "9 nodes"),
        ({"after": random_graph(8)}, "same nodes"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        compare(**{"before": random_graph(9), "after": random_graph(9, seed=1)} | options)
