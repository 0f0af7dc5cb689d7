import itertools

import igraph
import infomap
import leidenalg
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine import InputError, audit, margin, models
from engine.clustering.objectives import objective_for
from engine.entropy.evaluate import Scorer
from engine.report.margins import audit_sections
from tests.graphs import random_graph

OTHERS = "modularity", "cpm", "infomap"


def library_value(name, matrix, labels, resolution=None):
    labels = np.unique(labels, return_inverse=True)[1].tolist()
    network = igraph.Graph.Weighted_Adjacency(matrix.tolist(), "undirected")
    if name == "modularity":
        return network.modularity(labels, "weight", resolution=resolution or 1)
    if name == "cpm":
        resolution = resolution or matrix.sum() / len(matrix) / (len(matrix) - 1)
        options = {"weights": "weight", "resolution_parameter": resolution}
        return leidenalg.CPMVertexPartition(network, labels, **options).quality() / matrix.sum()
    links = infomap.Network()
    links.add_links([(*edge.tuple, edge["weight"]) for edge in network.es])
    options = infomap.Options(two_level=True, no_infomap=True)
    return links.run(options=options, initial_partition=dict(enumerate(labels))).codelength


def connected(n, seed, weighted):
    path = np.eye(n, k=1) + np.eye(n, k=-1)
    return np.maximum(random_graph(n, 0.3, seed, weighted), path)


@pytest.mark.parametrize("name", OTHERS)
@given(st.integers(4, 25), st.integers(0, 99), st.booleans())
def test_values_are_the_libraries(name, n, seed, weighted):
    matrix, labels = (
        connected(n, seed, weighted),
        np.random.default_rng(seed).integers(-1, 3, size=n),
    )
    resolution = 0.6 if seed % 2 and name != "infomap" else None
    scorer = Scorer(engine.Graph(matrix))
    value = objective_for(scorer, name, resolution).value(scorer, labels)
    assert value == pytest.approx(library_value(name, matrix, labels, resolution), abs=1e-9)


def partitions(n):
    rows = itertools.product(*(range(node + 1) for node in range(n)))
    return [row for row in rows if all(row[i] <= max(row[:i]) + 1 for i in range(1, n))]


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize("k", [None, 2])
def test_the_margin_is_that_of_brute_force_with_an_unlabelled_node(name, k):
    matrix, labels = connected(7, 3, weighted=True), np.array([0, 0, 0, 1, 1, 1, -1])
    sign, own = 1 if name == "infomap" else -1, library_value(name, matrix, labels)
    found = margin(matrix, labels, k, objective=name)
    candidates = [np.array([*row, -1]) for row in partitions(6) if k in (None, max(row) + 1)]
    far = [each for each in candidates if engine.vi(each, labels) >= found.eta - 1e-9]
    losses = [sign * (library_value(name, matrix, each) - own) for each in (found.witness, *far)]
    assert found.score == pytest.approx(own)
    assert found.value == pytest.approx(losses[0]) == pytest.approx(min(losses))


@pytest.mark.parametrize("name", OTHERS)
def test_planted_labels_track_and_shuffled_ones_are_not_recovered(name):
    graph, labels = models.sample_sbm([25] * 4, 0.5, 0.02)
    found = audit(graph, labels, name, resamples=5)
    assert found.verdicts == {"free": "tracks", "fixed": "tracks"}
    assert found.recovery["free"] == pytest.approx((1, 1, 4, 1))
    assert found.score == pytest.approx(library_value(name, graph.csr.toarray(), labels))
    assert [section.name for section in audit_sections(found)] == ["margins", "structure"]
    shuffled = audit(graph, np.random.default_rng(0).permutation(labels), name, resamples=0)
    assert "does not recover the labels" in shuffled.summary.splitlines()[0]
    assert abs(shuffled.recovery["free"].attained) < 0.1


def test_the_map_equation_is_minimised_as_well_as_by_infomap():
    for graph in engine.load_dataset("karate")[0], models.sample_sbm([80], 0.12)[0]:
        theirs = engine.cluster(graph, "infomap", effort="high").labels
        best = library_value("infomap", graph.csr.toarray(), theirs)
        assert audit(graph, objective="infomap", resamples=0).score <= best + 1e-9


@pytest.mark.filterwarnings("ignore::engine.GraphWarning")
def test_football_does_not_read_like_shuffled_labels(data_dir):
    path = data_dir / "formats/football.gml"
    graph = engine.read_graph(path)
    summary = audit(graph, engine.read_labels(path, graph, "value"), resamples=0).summary
    assert summary.startswith("Entropy recovers the labels closely")
    assert "entropy misleads" not in summary


def test_bad_options():
    graph, labels = engine.load_dataset("karate")
    with pytest.raises(InputError, match="entropy, modularity, cpm, infomap"):
        audit(graph, labels, "conductance")
    with pytest.raises(InputError, match="resolution is for modularity and cpm"):
        margin(graph, labels, resolution=2)
