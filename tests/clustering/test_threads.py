"""The search of one large network, at sizes lowered to suit small graphs."""

from typing import NamedTuple

import networkx
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import kernels
from engine import Graph, ari, cluster, leiden, models
from engine.entropy.evaluate import Scorer
from kernels.clustering import Constraints, Entropy, multilevel, refinement, threaded
from tests.entropies import slow_entropy
from tests.graphs import random_graph


def split_up(patch):
    patch.setattr(kernels.entropy.network, "LARGE_ENTRIES", 0)
    patch.setattr(threaded, "_LEAST_ENTRIES", 1)
    patch.setattr(kernels.runtime, "_NANOSECONDS_PER_THREAD", 100)


def network_of(seed, n=200, density=0.05):
    matrix = random_graph(n, density, seed, weighted=True)
    ring = np.roll(np.eye(n), 1, 0)
    return matrix + ring + ring.T, Scorer(Graph(matrix + ring + ring.T))


@given(st.integers(0, 99), st.sampled_from([3, 20, 200]), st.booleans())
def test_batches_gain_exactly_what_they_claim(seed, k, fixed):
    matrix, scorer = network_of(seed)
    labels = np.random.default_rng(seed).permutation(200).astype(np.int32) % k
    constraints = Constraints(k, k, join_unlinked=True) if fixed else Constraints(1, 200)
    before, state = slow_entropy(matrix, labels), np.array([seed], np.uint64)
    with pytest.MonkeyPatch.context() as patch:
        split_up(patch)
        gain = multilevel._move(Entropy(), scorer.network, labels, k, constraints, 0.0, state)
    assert before - slow_entropy(matrix, labels) == pytest.approx(gain / matrix.sum() / np.log(2))
    assert not fixed or len(set(labels)) == k
    assert gain > 0 or (fixed and k == 200)


@given(st.integers(0, 99), st.integers(1, 60))
def test_refinement_and_contraction_in_pieces(seed, k):
    matrix, scorer = network_of(seed)
    labels = np.random.default_rng(seed).permutation(200).astype(np.int32) % k
    arguments = Entropy(), scorer.network, labels
    whole = refinement.refine(*arguments, np.array([seed], np.uint64))
    with pytest.MonkeyPatch.context() as patch:
        split_up(patch)
        assert (refinement.refine(*arguments, np.array([seed], np.uint64)) == whole).all()
        indptr, indices, weights, _, inner = kernels.entropy.contract(scorer.network, labels, k)
    members = np.eye(k)[labels]
    coarse = sparse.csr_array((weights, indices, indptr), (k, k)).toarray() + np.diag(inner)
    np.testing.assert_allclose(coarse, members.T @ matrix @ members)


def test_the_groups_are_right_and_the_same_on_any_thread_count(monkeypatch, threads):
    graph, labels = models.sample_sbm([100] * 30, 0.12, 0.001)
    split_up(monkeypatch)
    results = []
    for count in (1, 2, 5):
        threads(count)
        results.append([leiden(graph), cluster(graph).labels, cluster(graph, k=30).labels])
    np.testing.assert_array_equal(results[1:], results[:1] * 2)
    assert ari(np.stack(results[0]), labels).min() > 0.98


@given(st.integers(1, 40), st.floats(0, 0.3), st.integers(1, 4), st.integers(0, 99))
def test_connected_pieces_match_networkx(n, density, k, seed):
    matrix = random_graph(n, density, seed)
    labels = np.random.default_rng(seed).integers(min(k, n), size=n, dtype=np.int32)
    pieces = kernels.clustering.connected_pieces(Scorer(Graph(matrix)).network, labels)
    inside = networkx.Graph(matrix * (labels[:, None] == labels))
    found = [set(np.flatnonzero(pieces == piece)) for piece in range(pieces.max() + 1)]
    assert found == list(networkx.connected_components(inside))


class Table(NamedTuple):
    columns: int
    join: int


def test_the_objectives_methods_hide_no_other_tuples_fields():
    assert numba.njit(lambda table: table.columns + table.join)(Table(2, 3)) == 5
