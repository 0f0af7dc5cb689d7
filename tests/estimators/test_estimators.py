import networkx as nx
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import engine
from engine.estimators import (
    AdjacencySpectralEmbedding,
    GraphEncoderEmbedding,
    LaplacianSpectralEmbedding,
    OmnibusEmbedding,
    VariationalGraphAutoencoder,
)
from tests.graphs import random_graph

TRANSFORMERS = [
    AdjacencySpectralEmbedding(2),
    LaplacianSpectralEmbedding(2, regulariser="mean"),
    GraphEncoderEmbedding(2, unit_rows=True),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=str)
def test_passes_scikit_learns_checks(transformer):
    results = estimator_checks.check_estimator(transformer)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("estimator", [OmnibusEmbedding(), VariationalGraphAutoencoder()], ids=str)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_set_params,
        estimator_checks.check_valid_tag_types,
    ],
)
def test_passes_the_checks_that_need_no_data(estimator, check):
    """The others fit one complete graph, which neither can take."""
    check(type(estimator).__name__, estimator)


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=str)
def test_classifies_held_out_nodes_in_a_pipeline(transformer):
    graph = nx.to_scipy_sparse_array(nx.planted_partition_graph(2, 60, 0.5, 0.1, seed=0))
    pipeline = make_pipeline(transformer, LinearDiscriminantAnalysis())
    assert cross_val_score(pipeline, graph, np.repeat([0, 1], 60), cv=3).min() > 0.95


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=str)
def test_a_grown_graph_is_matched_by_name(transformer):
    club, grown = nx.karate_club_graph(), nx.Graph()
    grown.add_edges_from(("twin", other, data) for other, data in club[5].items())
    grown.add_edges_from(club.edges(data=True))
    fitted = clone(transformer).fit(club, np.arange(34) % 2)
    placed = dict(zip(grown, fitted.transform(grown), strict=True))
    expected = fitted.embedding_[[5, 33]]
    np.testing.assert_allclose([placed["twin"], placed[33]], expected, atol=1e-9)


def test_estimators_give_what_the_functions_do():
    graphs = [random_graph(20, seed=seed) for seed in (0, 1)]
    joint = clone(OmnibusEmbedding(3, augment_diagonal=True)).fit_transform(graphs)
    assert np.array_equal(joint, engine.omnibus(graphs, 3, augment_diagonal=True).positions)
    means = VariationalGraphAutoencoder(3, epochs=5, random_state=4).fit_transform(graphs[0])
    assert np.array_equal(means, engine.vgae(graphs[0], 3, 5, seed=4).positions)
