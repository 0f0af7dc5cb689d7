import itertools

import numpy as np
import pytest
import torch

from engine._kernels import hic
from tests.contact_maps import subsets


def test_expected_band_matches_its_definition():
    random, n, width = np.random.default_rng(0), 23, 6
    bias = np.r_[random.random(n) * (np.arange(n) != 9), np.zeros(width)]
    pattern, totals, out = random.random((n, width)), np.arange(6.0), np.empty((n, width))
    pairs = pattern * bias[:n, None] * bias[np.arange(n)[:, None] + np.arange(width)]
    degrees = hic.expected_band(pattern, bias, totals, out)
    assert out == pytest.approx(pairs * totals / pairs.sum(0))
    upper = sum(np.diag(out[: n - d, d], d) for d in range(width))
    assert degrees == pytest.approx(upper.sum(0) + upper.sum(1))


@pytest.mark.parametrize("alpha", [1e-9, 0.2])
def test_roughness_matches_the_variance_of_counts(alpha):
    random = np.random.default_rng(0)
    means = random.uniform(1, 20, (4000, 20))
    counts = random.poisson(means * random.gamma(1 / alpha, alpha, means.shape)).astype(float)
    squares, poisson, extra = hic.roughness(counts, means, 20).sum((1, 2))
    assert squares == pytest.approx(poisson + alpha * extra, rel=0.03)


def test_roughness_does_not_see_a_clean_boundary():
    labels, decay = np.arange(40) >= 15, np.ones((30, 1)) / np.arange(1, 11)
    same = labels[:30, None] == labels[np.arange(30)[:, None] + np.arange(10)]
    assert hic.roughness(decay * (1 + same), decay, 10)[0] == pytest.approx(0)


@pytest.mark.parametrize("edges", [(2, 7, 7, 15), (0, 1, 1, 20), (3, 9, 12, 14), (4, 4, 8, 20)])
def test_contrasts_are_mantel_haenszel_sums(edges):
    random, (a, b, c, e) = np.random.default_rng(0), edges
    counts, means = random.poisson(5, (20, 9)).astype(float), random.uniform(3, 7, (20, 9))
    rows, partners = np.arange(20)[:, None], np.arange(20)[:, None] + np.arange(9)
    low = (rows >= a) & (rows < b) & (partners >= b) & (partners < (e if b == c else c))
    high = (rows >= b) & (rows < c) & (partners >= c) & (partners < e)
    high = (rows >= a) & (partners < e) & ~low if b == c else high
    (x, y), (ex, ey) = ([(v * part).sum(0)[1:] for part in (low, high)] for v in (counts, means))
    total = np.maximum(ex + ey, 1e-300)
    wanted = y * ex / total, x * ey / total, (x + y) * ex * ey / np.maximum(total**2, 1e-300)
    sums = [np.pad(each.cumsum(0), ((1, 0), (0, 0))) for each in (counts, means)]
    found = hic.contrasts(*sums, 2.0, np.zeros(9), np.array([edges]))
    assert found[2:, 0] == pytest.approx(np.sum(wanted, 1)[:2] / 2)
    if b < c:
        above, below, variance = np.sum(wanted, 1) / 2
        assert found[:2, 0] == pytest.approx([above - below, variance])


def test_insulation_is_the_score_test_of_a_poisson_regression():
    """With a term for each diagonal, one for the side, and the one tested for crossing the cut."""
    random, (a, b, e) = np.random.default_rng(0), (2, 6, 15)
    counts, means = random.poisson(5, (20, 9)).astype(float), random.uniform(3, 7, (20, 9))
    i, d = np.array([(i, d) for i in range(a, e) for d in range(1, min(9, e - i))]).T
    side = (i >= b).astype(float) + (i + d >= b)
    design = np.c_[d[:, None] == np.arange(1, 9), side, side == 1]
    fitted = means[i, d] * np.bincount(d, counts[i, d])[d] / np.bincount(d, means[i, d])[d]
    inverse = np.linalg.inv(design.T * fitted @ design)
    step = inverse @ design.T @ (counts[i, d] - fitted)
    sums = [np.pad(each.cumsum(0), ((1, 0), (0, 0))) for each in (counts, means)]
    score, variance = hic.contrasts(*sums, 1.0, np.zeros(9), np.array([[a, b, b, e]]))[:2, 0]
    assert (score / variance, 1 / variance) == pytest.approx((-step[-1], inverse[-1, -1]))


@pytest.mark.parametrize("seed", range(10))
def test_best_groups_by_brute_force(seed):
    random = np.random.default_rng(seed)
    stops, starts = (np.ascontiguousarray(each) for each in np.tril_indices(6, -2))
    gains = random.normal(size=len(stops))
    disjoint = (
        picks
        for picks in map(list, subsets(range(len(stops))))
        if (starts[picks][1:] >= stops[picks][:-1]).all()
    )
    best = max(disjoint, key=lambda picks: gains[picks].sum())
    assert np.flatnonzero(hic.best_groups(starts, stops, gains, 5)).tolist() == best


@pytest.mark.parametrize("k", [None, 3, 16, 17, 33, 70])
@pytest.mark.parametrize("window", [37, 70])
def test_best_chain_matches_a_table_of_every_run(k, window):
    random, m = np.random.default_rng(window), 70
    band, degrees = random.normal(0.3, size=(m, window)), random.uniform(1, 9, m)
    bonus, context = random.random((m, window)), random.uniform(9, 10, m)
    reach = np.minimum(window, m - np.arange(m))
    gains = np.full((m + 1, m + 1), -np.inf)
    for i in range(m):
        for j in range(i + 1, i + reach[i] + 1):
            inside = 2 * sum(band[a, 1 : j - a].sum() for a in range(i, j))
            ratio = context[(i + j) // 2] - np.log2(degrees[i:j].sum())
            gains[i, j] = inside * ratio + bonus[i, j - i - 1]
    by_count = [gains[0]]
    for _ in range(m - 1):
        by_count.append((by_count[-1][:, None] + gains).max(0))
    best = np.array(by_count)[:, m]
    chain = hic.Chain(band.ravel(), window, np.arange(m), reach, degrees, context)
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
