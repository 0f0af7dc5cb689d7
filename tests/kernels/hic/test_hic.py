import itertools

import numpy as np
import pytest
import torch

from engine._kernels import hic


def test_expected_band_matches_its_definition():
    random, n, width, radius = np.random.default_rng(0), 23, 6, 4
    bias = np.r_[random.random(n) * (np.arange(n) != 9), np.zeros(width)]
    pairs = bias[:n, None] * bias[np.arange(n)[:, None] + np.arange(width)]
    band, out = random.random((n, width)) * pairs * (np.arange(width) > 0), np.empty((n, width))
    degrees = hic.expected_band(band, bias, radius, out)
    for i in range(n):
        near = slice(max(0, i - radius), i + radius + 1)
        assert out[i] == pytest.approx(pairs[i] * band[near].sum(0) / (pairs[near].sum(0) + 1e-99))
    upper = sum(np.diag(out[: n - d, d], d) for d in range(width))
    assert degrees == pytest.approx(upper.sum(0) + upper.sum(1))


def test_roughness_of_poisson_counts_equals_their_mean():
    counts = np.random.default_rng(0).poisson(3, (2000, 20)).astype(float)
    squares, contacts = hic.row_roughness(counts, counts - 3, 20).sum(1)
    assert squares / contacts == pytest.approx(1, abs=0.04)


def test_roughness_does_not_see_a_clean_boundary():
    labels = np.arange(40) >= 15
    band = (labels[:30, None] == labels[np.arange(30)[:, None] + np.arange(10)]).astype(float)
    assert hic.row_roughness(band, band, 10)[0].sum() == 0


@pytest.mark.parametrize("k", [None, 3, 16, 17, 33, 70])
@pytest.mark.parametrize("window", [37, 70])
def test_best_chain_matches_a_table_of_every_run(k, window):
    random, m = np.random.default_rng(window), 70
    band, degrees = random.normal(0.3, size=(m, window)), random.uniform(1, 9, m)
    bonus, price, context = random.random((m, window)), random.random(m), random.uniform(9, 10, m)
    reach = np.minimum(window, m - np.arange(m))
    gains = np.full((m + 1, m + 1), -np.inf)
    for i in range(m):
        for j in range(i + 1, i + reach[i] + 1):
            inside = 2 * sum(band[a, 1 : j - a].sum() for a in range(i, j))
            ratio = context[(i + j) // 2] - np.log2(degrees[i:j].sum())
            gains[i, j] = inside * ratio - price[i] + bonus[i, j - i - 1]
    by_count = [gains[0]]
    for _ in range(m - 1):
        by_count.append((by_count[-1][:, None] + gains).max(0))
    best = np.array(by_count)[:, m]
    chain = hic.Chain(band.ravel(), window, np.arange(m), reach, degrees, context, price)
    edges = hic.best_chain(chain, k, bonus)
    assert k in (None, len(edges) - 1)
    assert gains[edges[:-1], edges[1:]].sum() == pytest.approx(best[k - 1] if k else best.max())


@pytest.mark.triton
def test_inner_bounds_are_exact_at_anchors_and_above_elsewhere(device):
    random, m = np.random.default_rng(1), 67
    inside, costs = random.normal(size=(2, m, m))
    stops = np.array([67, 20])
    anchors = np.sort([[*random.integers(3, 67, 15), 67], [*random.integers(1, 20, 15), 20]])
    logs = np.log2(np.cumsum(random.random((2, m)), 1))
    tensors = (torch.tensor(each, device=device) for each in (inside, costs, stops, anchors, logs))
    bounds = hic.inner_bounds(*tensors).cpu().numpy()
    for task, stop in enumerate(stops):
        best = np.zeros((stop + 1, m))  # By length, and by the length whose slope is used.
        for length in range(1, stop + 1):
            row = stop - length, slice(length), None
            best[length] = (inside[row] * logs[task] - costs[row] + best[length - 1 :: -1]).max(0)
        exact, own = np.diag(best[1:]), bounds[task, :stop]
        assert own[anchors[task] - 1] == pytest.approx(exact[anchors[task] - 1])
        assert (own >= exact - 1e-9).all()
        assert np.array_equal(np.isinf(own), np.arange(1, stop + 1) < anchors[task, 0])


def test_forward_backward_sums_over_all_paths():
    random = np.random.default_rng(2)
    likelihoods, transitions = random.random((5, 3)), random.dirichlet(np.ones(3), 3)
    posteriors, counts = np.zeros((5, 3)), np.zeros((3, 3))
    for path in map(np.array, itertools.product(range(3), repeat=5)):
        weight = likelihoods[range(5), path].prod() * transitions[path[:-1], path[1:]].prod()
        posteriors[range(5), path] += weight
        np.add.at(counts, (path[:-1], path[1:]), weight)
    total = posteriors[0].sum()
    found = hic.forward_backward(likelihoods, transitions)
    assert found[0] == pytest.approx(posteriors / total)
    assert found[1] == pytest.approx(counts / total)


def test_turning_points_are_the_corners_of_a_zigzag():
    curve = np.interp(np.arange(20), [0, 6, 11, 19], [0.0, 6, 1, 9])
    assert np.flatnonzero(hic.turning_points(curve)).tolist() == [0, 6, 11, 19]
