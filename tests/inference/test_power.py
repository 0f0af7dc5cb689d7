from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, sparse, stats
from scipy.sparse.linalg import eigsh
from sklearn.metrics import roc_auc_score

from engine import Graph, InputError, load_dataset, power
from engine.inference.power import autoencoder
from engine.inference.power.copies import Copies
from engine.inference.power.curves import detected_share, power_interval
from engine.inference.power.embeddings import Spectral
from engine.inference.power.trials import auc
from tests.pretend_gpu import pretending

QUICK = {"replicates": 10, "null_draws": 19}


def blocks(n=240, directed=False, weighted=False, seed=0):
    rng, labels = np.random.default_rng(seed), np.arange(n) % 2
    matrix = 1.0 * (rng.random((n, n)) < np.where(labels[:, None] == labels, 0.3, 0.03))
    matrix *= 1e9 * rng.uniform(1, 3, (n, n)) if weighted else 1
    np.fill_diagonal(matrix, 0)
    return Graph(sparse.csr_array(matrix if directed else np.triu(matrix) + np.triu(matrix).T))


def by_eigsh(matrix, dim):
    values, vectors = eigsh(matrix, dim, v0=np.ones(matrix.shape[0]))
    return vectors * np.sqrt(abs(values))


@settings(max_examples=30)
@given(st.integers(0, 999), st.booleans(), st.integers(0, 11), st.sampled_from([0.4, 1.0]))
def test_a_copy_is_the_thinned_graph_and_the_group(seed, directed, size, fill):
    matrix = blocks(12, directed, weighted=True, seed=seed).csr.toarray() + np.eye(12) * 1e9
    copies = Copies(Graph(matrix), 0.3, fill, seed)
    plain, planted = copies.copy(0, "second"), copies.copy(0, "second", size)
    before, after = plain.matrix.toarray(), planted.matrix.toarray()
    assert planted.matrix.has_canonical_format
    assert np.array_equal(before[before != 0], matrix[before != 0])
    assert directed or np.array_equal(after, after.T)
    member = np.isin(np.arange(12), planted.members)
    open_pairs = np.outer(member, member) & ~np.eye(12, dtype=bool) & (before == 0)
    assert member.sum() == size
    assert np.array_equal(after[~open_pairs], before[~open_pairs])
    assert set(after[open_pairs]) <= {np.median(matrix[matrix != 0]), *[0] * (fill < 1)}
    assert (copies.copy(0, "second", size // 2).matrix.toarray() <= after).all()


def test_noise_and_fill_are_the_shares_asked_for():
    copies = Copies(graph := blocks(), 0.25, 0.4, 0)
    first, second = (copies.copy(0, role).matrix for role in ("first", "second"))
    assert first.nnz / graph.csr.nnz == pytest.approx(0.75, abs=0.02)
    assert first.multiply(second).nnz / graph.csr.nnz == pytest.approx(0.75**2, abs=0.025)
    planted = copies.copy(0, "second", 100)
    were_open = 100 * 99 - second[planted.members][:, planted.members].nnz
    assert (planted.matrix.nnz - second.nnz) / were_open == pytest.approx(0.4, abs=0.025)


@pytest.mark.parametrize(("directed", "weighted"), [(False, False), (False, True), (True, True)])
def test_spectral_positions_are_lapacks(directed, weighted):
    copies = Copies(blocks(240, directed, weighted), 0.1, 1.0, 0)
    embed = Spectral(copies, 2, None)
    batch = [copies.copy(0, "second", size) for size in (0, 10, 60)]
    for copy, found in zip(batch, embed(batch), strict=True):
        left, values, right = np.linalg.svd(copy.matrix.toarray())
        exact = np.hstack([side[:, :2] * values[:2] ** 0.5 for side in (left, right.T)])
        exact = exact if directed else exact[:, :2]
        error = found @ linalg.orthogonal_procrustes(found, exact)[0] - exact
        assert np.linalg.norm(error) < 2e-3 * np.linalg.norm(exact)


@pytest.mark.parametrize(("name", "dim", "fill"), [("cora", 6, 1.0), ("cora", 6, 0.3)])
def test_ase_and_a_users_eigsh_give_one_curve(name, dim, fill, data_dir):
    methods = {"ase": "ase", "mine": by_eigsh}
    found = power(load_dataset(name)[0], methods, [10, 100], fill, dim=dim, **QUICK)
    ours, theirs = (part for _, part in found.trials.groupby("method"))
    np.testing.assert_allclose(ours["statistic"], theirs["statistic"], rtol=5e-3)
    np.testing.assert_allclose(ours["auc"], theirs["auc"], atol=0.02)


def test_the_curve_on_email_is_the_reference(data_dir):
    table = power(load_dataset("email_eu")[0], "ase", [8, 16, 20, 24], dim=5).table
    # From 40 replicates and 100 null draws of a plain loop over eigsh, so with as much error.
    assert (
        abs(table["power"] - [0.13, 0.45, 0.90, 0.98]) < table["high"] - table["low"] + 0.03
    ).all()
    np.testing.assert_allclose(table["auc"], [0.73, 0.93, 0.99, 1.0], atol=0.04)


def test_with_nothing_planted_the_power_is_the_level():
    found = power(blocks(40), "random", 0, dim=2, replicates=600, null_draws=600)
    assert found.table["power"].item() == pytest.approx(0.05, abs=0.035)


def test_the_interval_covers_the_true_power():
    rng, shift = np.random.default_rng(0), 1.6
    truth = stats.norm.sf(stats.norm.ppf(0.95) - shift)
    draws = [(rng.normal(shift, 1, 40), rng.normal(0, 1, 100)) for _ in range(150)]
    low, high = np.transpose([power_interval(*draw) for draw in draws])
    assert ((low <= truth) & (truth <= high)).mean() > 0.91
    assert (high - low).mean() < 0.5
    assert detected_share(np.zeros(5), np.zeros(50)) == 0


@given(st.lists(st.integers(0, 3), min_size=4, max_size=12))
def test_auc_is_scikit_learns(scores):
    expected = roc_auc_score(np.arange(len(scores)) < 2, scores)
    assert auc(np.array(scores), np.arange(2)) == pytest.approx(expected)


def test_the_search_ends_where_the_whole_curve_crosses():
    calls = []
    options = {"methods": ["ase", "random"], "dim": 2, **QUICK}
    found = power(blocks(100), progress=lambda *counts: calls.append(counts), **options)
    whole = power(blocks(100), sizes=range(2, 33), **options).table.set_index(["method", "size"])
    for name, size in found.smallest.items():
        assert whole["power"][name, size - 1] < 0.8 <= whole["power"][name, size]
    assert calls[-1] == (len(found.trials), len(found.trials))
    assert all(done <= total for done, total in calls)
    blind = power(blocks(100), lambda matrix: np.ones((100, 1)), **QUICK)
    assert blind.smallest == {"lambda": None}
    assert blind.table["size"].max() == 50


@pytest.mark.filterwarnings("ignore:1 VGAE models had not settled")
@pytest.mark.parametrize("method", ["gee", "lse", "vgae", "find_clique"])
def test_each_method_sees_a_large_group_in_a_weighted_directed_graph(method, monkeypatch):
    monkeypatch.setattr("engine.embedding.autoencoder.MAX_EPOCHS", 300)
    graph = blocks(80, directed=True, weighted=True)
    found = power(graph, method, [0, 30], dim=2, rescale="rank", **QUICK)
    assert found.smallest == {method: 30}
    assert found.table["power"][0] <= 0.3
    assert found.table["auc"][1] > 0.6


@pytest.mark.parametrize(
    ("method", "directed"), [("ase", False), ("ase", True), ("gee", False), ("vgae", False)]
)
def test_a_gpu_gives_the_hosts_statistics(method, directed, monkeypatch):
    monkeypatch.setattr(autoencoder, "vgae", partial(autoencoder.vgae, epochs=20))
    monkeypatch.setattr(autoencoder, "SETTINGS", autoencoder.SETTINGS._replace(vgae_epochs=10))
    run = partial(power, blocks(90, directed), method, [8, 40], dim=2, replicates=3, null_draws=19)
    on_host = run(device="cpu")
    with pretending():
        on_gpu = run(device="cuda")
    np.testing.assert_allclose(on_gpu.trials["statistic"], on_host.trials["statistic"], rtol=2e-3)


def test_a_failure_is_named_and_finished_work_is_kept():
    graph = blocks(60)

    def fragile(matrix):
        return matrix.sum(1)[:, None] * (np.nan if matrix.nnz > graph.csr.nnz + 300 else 1)

    with pytest.warns(RuntimeWarning, match="the embedding fragile returned NaN"):
        found = power(graph, [fragile, "random"], [5, 40], **QUICK)
    assert list(found.smallest) == ["random"]
    assert list(found.failures) == ["fragile"]
    assert found.table["size"].tolist() == [5, 5, 40]
    pd.testing.assert_frame_equal(found.table[:1], power(graph, fragile, 5, **QUICK).table)
    with pytest.raises(InputError, match="the embedding lambda raised ZeroDivisionError"):
        power(graph, lambda matrix: 1 / 0)


@pytest.mark.parametrize(
    "bad",
    [{"noise": 1}, {"fill": 0}, {"sizes": [60]}, {"sizes": []}, {"dim": 0}, {"null_draws": 18}],
)
def test_bad_options_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad)).rstrip("s")):
        power(blocks(60), "ase", **bad)
