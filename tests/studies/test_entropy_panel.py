import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import engine
from engine import InputError
from engine.studies.entropy.correlation import correlations, spearman
from engine.sweep.runner import checked_store
from tests.sweeping import configure

COLUMNS = ["dataset", "method", "seed", "k", "h2", "h3", "nmi", "ari", "vi"]


@given(st.integers(0, 99))
def test_weighted_spearman_is_scipys_on_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    x, y, counts = rng.integers(5, size=30), rng.random(30), rng.integers(3, size=30)
    expected = stats.spearmanr(x.repeat(counts), y.repeat(counts)).statistic
    assert spearman(x + 1e-12 * rng.random(30), y, counts) == pytest.approx(expected)


def test_a_column_constant_but_for_round_off_has_no_correlation():
    assert np.isnan(spearman(3 + 1e-13 * np.arange(5), np.arange(5.0)))


def test_pooled_ranks_undo_the_difference_between_graphs():
    rows = [
        (f"graph {size}", f"method {rank}", seed, size + 0.1 * rank, size / 10 - 0.01 * rank)
        for size in range(6)
        for rank in range(4)
        for seed in range(2)
    ]
    results = pd.DataFrame(rows, columns=["dataset", "method", "seed", "h2", "nmi"])
    table = correlations(results.assign(h3=results.h2, ari=results.nmi), 0)
    pooled = table.dataset == "pooled"
    assert table.rho[pooled].min() > 0.9
    np.testing.assert_allclose(table.loc[~pooled, ["rho", "low", "high"]], -1)


def test_synthetic_sets(sweep):
    sets = "sets=[sbm_0.020,dcsbm_0.06,lfr_0.3]"
    folder = sweep("entropy_synthetic", "budget=quick", sets, "n=90", "lfr_n=200")
    results = pd.read_parquet(folder / "results.parquet")
    assert list(results) == COLUMNS
    assert len(results) == 3 * 7 * 2
    assert (results.h3 <= results.h2 + 1e-9).all()
    assert results.query("dataset == 'sbm_0.02' and method == 'se_hybrid'").nmi.min() > 0.9
    summary = pd.read_csv(folder / "summary.csv").query("entropy == 'h2' and accuracy == 'ari'")
    runs, row = (table[table.dataset == "dcsbm_0.06"] for table in (results, summary))
    expected = stats.spearmanr(runs.h2.round(9), runs.ari.round(9)).statistic
    assert row.rho.item() == pytest.approx(expected, abs=1e-4)
    assert row.low.item() < expected < row.high.item()
    assert row.published.item() == -0.76
    rest = runs[runs.method != "se_free"]
    without = pd.read_csv(folder / "tables" / "without.csv").set_index("dataset").se_free
    expected = stats.spearmanr(rest.h2.round(9), rest.nmi.round(9)).statistic
    assert without["dcsbm_0.06"] == pytest.approx(expected, abs=1e-4)


def test_real_graphs(sweep):
    folder = sweep("entropy_real", "budget=quick", "graphs=karate")
    results = pd.read_parquet(folder / "results.parquet")
    assert list(results) == COLUMNS
    assert len(results) == 6 * 2
    np.testing.assert_allclose(results.h2[results.method == "se_pure"], 3.8326, atol=1e-4)
    greedy = engine.cluster(engine.load_dataset("karate")[0], "greedy_modularity", 2, seed=5)
    np.testing.assert_allclose(results.h2[results.method == "greedy_modularity"], greedy.entropy)


def test_on_the_giant_component_greedy_modularity_reaches_k(data_dir):
    counts = []
    for flag in "false", "true":
        options = "graphs=cora", "methods=greedy_modularity", f"largest_component={flag}"
        study = configure("entropy_real", *options)[0]
        counts.append(study.run(study.cells()[:1], torch.device("cpu"))[0]["results"].k.item())
    assert counts == [78, 7]


@pytest.mark.parametrize(
    ("experiment", "override", "cause"),
    [
        ("entropy_synthetic", "sets=sbm_2", "from 0 to 1"),
        ("entropy_synthetic", "k=200", "k must"),
        ("entropy_synthetic", "methods=louvain", "spectral"),
        ("entropy_real", "graphs=corra", "cora"),
    ],
)
def test_bad_options_fail_before_any_work(experiment, override, cause):
    with pytest.raises(InputError, match=cause):
        checked_store(*configure(experiment, override))
