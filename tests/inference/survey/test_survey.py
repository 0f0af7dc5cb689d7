import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier

import engine
from engine import models
from engine.inference.survey import validation
from engine.inference.survey.surveying import survey

GRAPH, BLOCKS = models.sample_sbm([30] * 6, 0.5, 0.03)


def test_it_finds_the_dimension_that_the_blocks_need():
    found = survey(GRAPH, BLOCKS, clusterings="leiden_modularity", embeddings="ase", dims=[1, 6])
    assert (found.best_embedding.dim, found.best_embedding.accuracy) == (6, 1)
    assert found.table.dim.iloc[-1] == 1
    assert found.best.ari == adjusted_rand_score(engine.leiden(GRAPH), BLOCKS)
    assert "graphsweep embed GRAPH --method ase --dim 6" in found.summary


def test_an_embedding_sees_groups_that_no_clustering_does():
    graph, sides = models.sample_sbm([40, 40], 0.02, 0.4)
    found = survey(graph, sides, clusterings="communities", embeddings="ase", dims=2)
    assert (found.best.kind, found.best.ari) == ("embedding", 1)
    assert not found.best_clustering.beyond_chance
    assert "without labels" not in found.summary


def test_gee_cannot_read_a_held_out_label_even_through_a_loop():
    shuffled = np.random.default_rng(0).permutation(BLOCKS)
    looped = GRAPH.csr + 50 * sparse.eye_array(180)
    assert engine.ari(engine.gee(looped, shuffled).positions.argmax(1), shuffled) == 1
    found = survey(looped, shuffled, clusterings=[], embeddings="gee")
    assert found.best.accuracy < 0.3
    assert "No method recovers" in found.summary
    assert survey(looped, BLOCKS, clusterings=[], embeddings="gee").best.accuracy == 1


def test_labels_in_node_order_do_not_leak_through_ties():
    found = survey(GRAPH, BLOCKS, clusterings=[], embeddings=lambda matrix: np.zeros((180, 3)))
    assert (found.best.dim, found.best.beyond_chance) == (3, False)


@given(st.lists(st.integers(-1, 3), min_size=12, max_size=60), st.integers(0, 99))
def test_each_labelled_node_is_held_out_once(labels, key):
    codes = np.array([0, 1, *labels])
    folds = validation.stratified_folds(codes, key)
    tested = np.concatenate([fold.tested for fold in folds])
    assert sorted(tested) == np.flatnonzero(codes >= 0).tolist()
    for fold in folds:
        assert (fold.known[fold.tested] == -1).all()
        assert sorted(fold.training) == np.flatnonzero(fold.known >= 0).tolist()
    counts = [np.bincount(codes[fold.tested], minlength=4) for fold in folds]
    assert np.ptp(counts, axis=0).max() <= 1


def test_predictions_are_scikit_learns_where_only_length_tells_the_classes():
    rng, codes = np.random.default_rng(0), np.arange(200) % 2
    points = rng.normal(size=(200, 3))
    points *= (1 + 4 * codes[:, None]) / np.linalg.norm(points, axis=1, keepdims=True)
    folds = validation.stratified_folds(codes, 0)
    ours = validation.predicted_by_neighbours(lambda _: points, folds)
    model = KNeighborsClassifier(validation.NEIGHBOURS)
    theirs = [model.fit(points[a], codes[a]).predict(points[b]) for a, b, _ in folds]
    assert np.mean(ours == np.concatenate(theirs)) > 0.97


def test_a_failure_is_named_and_the_rest_is_kept():
    def broken(matrix, dim):
        raise RuntimeError("no licence")

    with pytest.warns(engine.GraphWarning, match="broken raised RuntimeError: no licence"):
        found = survey(GRAPH, BLOCKS, clusterings={"oracle": lambda _: BLOCKS}, embeddings=broken)
    assert (found.best.method, found.best.ari, found.best_embedding) == ("oracle", 1, None)
    assert found.summary.count("no licence") == 1
    assert found.table.ari.count() == 1


def test_a_directed_graph_keeps_both_sides_of_each_dimension():
    rng, targets = np.random.default_rng(0), np.arange(80) % 2
    matrix = rng.random((80, 80)) < np.where(targets, 0.6, 0.05)  # Only in-edges tell.
    found = survey(matrix, targets, clusterings=[], embeddings="ase", dims=[1, 8])
    assert found.table.set_index("dim").accuracy[1] == 1


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (np.zeros(180), {}, "2 to 1,000 classes"),
        (np.arange(180), {}, "180 labelled nodes have 180"),
        (BLOCKS, {"dims": [0]}, "each of dims"),
        (BLOCKS, {"clusterings": "louvain"}, "must be one of communities"),
        (BLOCKS, {"clusterings": [], "embeddings": []}, "at least one"),
    ],
)
def test_bad_input(labels, options, message):
    with pytest.raises(engine.InputError, match=message):
        survey(GRAPH, labels, **options)
