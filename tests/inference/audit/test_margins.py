import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine import InputError, margin, models
from tests.entropies import all_partitions, slow_entropy
from tests.graphs import random_graph


def ringed(n, seed):
    """A random graph with no isolated node."""
    ring = np.roll(np.eye(n), 1, 0)
    return np.maximum(random_graph(n, 0.35, seed, weighted=seed % 2), ring + ring.T)


def test_margins_against_brute_force():
    everything, excess = all_partitions(8), []
    for seed in range(8):
        matrix = ringed(8, seed)
        labels = engine.cluster(matrix).labels if seed < 4 else np.arange(8) % (seed // 2)
        deltas = engine.structural_entropy(matrix, everything) - slow_entropy(matrix, labels)
        distances = engine.vi(everything, labels)
        for k in None, labels.max() + 1, 5:
            found = margin(matrix, labels, k)
            allowed = k is None or everything.max(1) + 1 == k
            exact = [deltas[allowed & (distances >= r - 1e-9)].min() for r in found.radius]
            assert found.value == pytest.approx(exact[list(found.radius).index(found.eta)])
            excess += list(found.gamma - exact)
    assert min(excess) > -1e-9
    assert np.mean(np.array(excess) < 1e-9) > 0.9


@given(st.integers(4, 40), st.integers(2, 4), st.sampled_from([None, 2, 3]), st.integers(0, 99))
def test_the_witness_proves_the_margin(n, classes, k, seed):
    matrix = np.pad(ringed(n, seed), (0, 2))  # Two isolated nodes.
    labels = np.append(np.random.default_rng(seed).permutation(n) % classes, [0, 1])
    labels[: n // 8] = -1
    found = margin(matrix, labels, k, seed=seed)
    assert (np.diff(found.gamma[np.isfinite(found.gamma)]) >= 0).all()
    assert (found.gamma <= found.sampled_gamma).all()
    assert found.entropy == pytest.approx(slow_entropy(matrix, labels))
    witness = found.witness
    np.testing.assert_array_equal(witness < 0, (labels < 0) | (matrix.sum(1) == 0))
    assert slow_entropy(matrix, witness) - found.entropy == pytest.approx(found.value, abs=1e-9)
    assert engine.vi(witness, labels) == pytest.approx(found.witness_vi)
    assert found.witness_vi >= found.eta - 1e-9
    assert k in (None, len(set(witness) - {-1}))


@pytest.mark.parametrize(("k", "p_in", "p_out"), [(2, 0.3, 0.04), (4, 0.3, 0.02), (8, 0.3, 0.2)])
def test_closed_forms(k, p_in, p_out):
    labels = np.repeat(np.arange(k), 6)
    with_loops = np.where(labels[:, None] == labels, p_in, p_out)
    merged, halved = np.maximum(labels, 1), np.where(np.arange(6 * k) < 3, k, labels)
    costs = [models.merge_cost(k, p_in, p_out), models.split_cost(k, p_in, p_out)]
    shares = with_loops / with_loops.sum()

    def h2_less_h1(groups):
        same = groups[:, None] == groups
        return (shares * same).sum(1) @ np.log2(same @ shares.sum(1))

    exact = [h2_less_h1(each) - h2_less_h1(labels) for each in (merged, halved)]
    np.testing.assert_allclose(exact, costs, atol=1e-12)

    graph, labels = models.expected_sbm([480 // k] * k, p_in, p_out)
    trials = margin(graph, labels).trials
    for kind, distance, cost in zip(("merge", "split"), (2 / k, 1 / k), costs, strict=True):
        single = (trials.kind == kind) & (abs(trials.vi - distance) < 0.05 / k)
        assert np.median(trials.delta[single]) == pytest.approx(cost, abs=0.003)


def test_a_merge_beats_eight_weak_blocks():
    assert models.merge_cost(8, 0.3, 0.2) == pytest.approx(-0.01471, abs=5e-6)
    graph, labels = models.expected_sbm([30] * 8, 0.3, 0.2)
    assert margin(graph, labels).value < 4 * models.merge_cost(8, 0.3, 0.2) + 0.01


def test_search_finds_what_sampling_misses(data_dir):
    graph, labels = engine.load_dataset("cora")
    free, fixed = margin(graph, labels), margin(graph, labels, 7)
    assert free.sampled_gamma.min() > 0
    assert free.value < 5.55 - 8.7383
    assert fixed.value < 8.4140 - 8.7383


def test_very_many_classes_and_any_thread_count(threads):
    graph, labels = models.sample_sbm([6] * 1500, 1.0, 1e-4)
    found = margin(graph, labels)
    assert found.value > 0
    assert (found.gamma < found.sampled_gamma)[np.isfinite(found.sampled_gamma)].all()
    threads(1)
    np.testing.assert_array_equal(margin(graph, labels).witness, found.witness)


def test_tensors_strings_and_scale():
    matrix, labels = ringed(30, 1), np.arange(30) // 10
    plain = margin(matrix, labels, radius=0.3)
    other = margin(torch.from_numpy(matrix * 2.0**-26), [f"class {x}" for x in labels], radius=0.3)
    assert isinstance(other.witness, torch.Tensor)
    assert (other.eta, other.value) == pytest.approx((0.3, plain.value))


def test_no_rival_within_reach():
    found = margin(ringed(6, 0), np.arange(6), 6)
    assert (found.value, found.witness) == (np.inf, None)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"labels": [0, 1]}, "shape"),
        ({"labels": [0, 0, 0, -1, -1, 0]}, "two classes"),
        ({"graph": np.zeros((6, 6))}, "two classes"),
        ({"graph": -ringed(6, 0)}, "negative"),
        ({"k": 7}, "k must"),
        ({"k": 0}, "k must"),
        ({"radius": 0}, "radius"),
        ({"radius": 3}, "at most 2.585"),
    ],
)
def test_bad_input(changes, cause):
    with pytest.raises(InputError, match=cause):
        margin(**{"graph": ringed(6, 0), "labels": np.arange(6) % 2} | changes)
