import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from benchmarks import graph_series as made
from engine.errors import InputError
from engine.inference.series import lags
from engine.inference.series.changes import change_points
from engine.io.snapshot_files import read_snapshots

PLAIN, DENSE = made.blocks(), made.clique(25)


@pytest.mark.parametrize("keep", [0, 0.7])
def test_a_group_that_forms_and_dissolves_is_dated_and_named(keep):
    found = change_points(made.changing([(14, PLAIN), (12, DENSE), (14, PLAIN)], keep, 0))
    assert found.points.tolist() == [14, 26]
    assert found.regimes.tolist() == [0] * 14 + [1] * 12 + [2] * 14
    assert (found.p_values <= 0.05).all()
    for ranking, changed in zip(found.rankings, found.changed, strict=True):
        assert sum(ranking[:25] < 25) >= 23
        assert sum(changed >= 25) <= 4
        assert keep or set(changed) >= set(range(25))


def test_a_change_of_density_alone_is_found():
    assert change_points(made.changing([(11, PLAIN), (9, 1.4 * PLAIN)], 0, 0)).points == [11]


def test_a_plain_jump_is_found_in_a_short_series():
    assert change_points(made.changing([(6, PLAIN), (6, made.clique(40))], 0, 0)).points == [6]


def test_a_long_series_is_scanned_in_stretches():
    rng = np.random.default_rng(0)
    chances = np.where(np.arange(150) < 101, 0.2, 0.3)[:, None, None]
    found = change_points(rng.random((150, 30, 30)) < chances, resamples=399)
    assert found.points.tolist() == [101]


def test_one_odd_snapshot_is_an_anomaly_and_an_empty_one_a_gap():
    graphs = made.changing([(8, PLAIN), (1, made.clique(40)), (12, PLAIN), (12, DENSE)], 0, 0)
    graphs[3] = graphs[4] = sparse.csr_array(graphs[0].shape)
    found = change_points(graphs)
    assert (found.points.tolist(), found.anomalies.tolist()) == ([21], [8])
    assert np.flatnonzero(found.regimes < 0).tolist() == [3, 4, 8]
    assert np.flatnonzero(np.isnan(found.mirror[:, 0])).tolist() == [3, 4]


@pytest.mark.parametrize(
    "kind",
    [
        "links last, with probability 0.9",
        "each block's activity is AR(1), 0.9",
        "links last, 0.8, with nights",
    ],
)
def test_autocorrelation_is_no_change(kind):
    """Shuffles alone find a step in most of these series."""
    found = [change_points(made.STATIONARY[kind](seed, 24), resamples=99) for seed in range(12)]
    assert sum(len(each.points) > 0 for each in found) <= 2


def test_series_without_noise():
    same = [made.graph_of(PLAIN)] * 12
    found = change_points(same)
    assert not len(found.points) + len(found.anomalies)
    assert change_points(same + [made.graph_of(DENSE)] * 10).points.tolist() == [12]


def test_a_users_embedding_is_used():
    graphs = made.changing([(12, PLAIN), (12, DENSE)], 0, 0)
    assert change_points(graphs, method=lambda a: a[:, :25].toarray()).points.tolist() == [12]
    assert not len(change_points(graphs, method=lambda a: a[:, 100:].toarray()).points)


def test_sums_of_squares_follow_from_distances():
    x = np.random.default_rng(0).random((7, 3))
    direct = [t * (7 - t) / 7 * np.sum((x[:t].mean(0) - x[t:].mean(0)) ** 2) for t in range(1, 7)]
    assert lags.split_sums(squareform(pdist(x, "sqeuclidean"))) == pytest.approx(direct)


def test_inflation_is_a_close_upper_bound_for_an_autoregression():
    correlations = 0.6 ** abs(np.arange(30)[:, None] - np.arange(30))
    contrast = np.repeat([-1, 1], 15) / np.sqrt(30)
    between = contrast @ correlations @ contrast
    exact = between / ((30 - correlations.sum() / 30 - between) / 28)
    assert exact <= lags.inflation(2 - 2 * correlations, 15) <= 1.1 * exact


@pytest.mark.parametrize(
    ("graphs", "options", "message"),
    [
        ([np.eye(3)] * 9, {}, "9 snapshots with links are too few.*takes 10"),
        ([np.eye(3)] * 12, {"level": 0.005}, "too few.*level 0.005"),
        ([np.eye(3)] * 12, {"level": 0.001}, "use 3,999 or more"),
        ([np.eye(3)] * 11 + [np.eye(4)], {}, "graph 11 has 4"),
        (np.eye(12), {}, "not one ndarray"),
    ],
)
def test_bad_series_are_refused(graphs, options, message):
    with pytest.raises(InputError, match=message):
        change_points(graphs, **options)


def test_lunch_starts_and_ends_on_both_school_days(data_dir):
    snapshots = read_snapshots(data_dir / "temporal/primary_school.tsv.gz", "20min")
    expected = [f"2009-10-0{day} {time}" for day in "12" for time in ("12:00", "14:20")]
    assert snapshots.labels[change_points(snapshots).points].tolist() == expected


def test_a_clique_that_forms_in_pubmed(data_dir):
    stored = np.load(data_dir / "cache/pubmed.npz")
    pubmed = sparse.csr_array((stored["adj_data"], stored["adj_indices"], stored["adj_indptr"]))
    graphs, members = made.thinned(pubmed, 40, start=18, m=30, seed=0)
    found = change_points(graphs)
    assert found.points.tolist() == [18]
    assert set(found.changed[0][:40]) == set(members)
    assert len(found.changed[0]) <= 46
