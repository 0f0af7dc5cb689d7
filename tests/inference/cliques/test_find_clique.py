import itertools
import math

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from engine import Graph, GraphWarning, InputError, find_clique, load_dataset
from engine.inference.cliques import null as clique_null
from engine.inference.cliques.background import Spectrum
from engine.inference.cliques.evidence import Judge
from engine.models import plant_clique, planted_pair, sample_rdpg, unlabeled_positions
from engine.randomness import stream_key
from tests.graphs import random_graph


def f1(found, nodes):
    return 2 * np.isin(found, nodes).sum() / (len(found) + len(nodes))


@pytest.mark.parametrize(
    ("kind", "size", "given_size"),
    [("full", 16, 16), ("pseudo", 22, 22), ("full", 20, None), ("pseudo", 30, None)]
    + [(kind, size, None) for kind in ("full", "pseudo") for size in (100, 300)],
)
def test_recovers_cliques_at_the_documented_sizes(kind, size, given_size, device):
    seeds = range(20 if given_size else 2)  # Those are near the limit, where a few are missed.
    pairs = [planted_pair(unlabeled_positions(1500, seed), size, kind) for seed in seeds]
    found = [find_clique(pair.after, given_size, 0, device=device) for pair in pairs]
    assert np.mean([f1(a.nodes, b.nodes) for a, b in zip(found, pairs, strict=True)]) >= 0.9


def test_finds_a_clique_whose_eigenvector_is_the_weakest():
    key = stream_key(0, "detection", 1500, 1)  # Here every start drifts to the background.
    pair = planted_pair(unlabeled_positions(1500, key), 39, "full", seed=key)
    assert set(find_clique(pair.after, resamples=0).nodes) == set(pair.nodes)


@pytest.mark.parametrize("size", [32, None])
def test_tells_a_clique_from_the_departments_of_email_eu(data_dir, size):
    graph, _ = load_dataset("email_eu")
    for seed in range(3):
        nodes = np.random.default_rng(seed).choice(graph.n_nodes, 32, replace=False)
        assert set(find_clique(plant_clique(graph, nodes), size, 0).nodes) == set(nodes)


def test_the_record_describes_the_set():
    pair, calls = planted_pair(unlabeled_positions(200), 20, "full"), []
    named = Graph(pair.after, [f"v{node}" for node in range(200)])
    found = find_clique(named, resamples=9, progress=lambda *call: calls.append(call))
    assert found.names.tolist() == [f"v{node}" for node in pair.nodes]
    assert set(np.argsort(found.scores)[-20:]) == set(pair.nodes)
    assert (found.p_value, found.density, found.dim) == (0.1, 1, 2)
    before = pair.before.csr[pair.nodes][:, pair.nodes].nnz / (20 * 19)
    assert found.expected_density == pytest.approx(before, abs=0.08)
    assert calls == [(done, 9) for done in range(10)]
    assert found.scores[found.nodes].sum() / 2 - math.log(math.comb(200, 20)) == pytest.approx(
        found.evidence
    )


def test_p_values_are_not_small_without_a_clique():
    graphs = (sample_rdpg(unlabeled_positions(120, seed), seed) for seed in range(24))
    values = [find_clique(graph, 8, 3).p_value for graph in graphs]
    assert np.mean(values) > 0.625 - 3 * 0.28 / math.sqrt(24)  # Uniform on ¼, ½, ¾ and 1.


def test_a_second_clique_does_not_make_the_first_look_ordinary():
    graph = sample_rdpg(unlabeled_positions(300), 0)
    for nodes in (np.arange(40), np.arange(40, 80)):
        graph = plant_clique(graph, nodes)
    found = find_clique(graph, resamples=4)
    assert len(found.nodes) == 40
    assert found.null_evidence.max() < 10 < found.evidence


def test_a_community_that_is_nearly_dense_enough_has_little_evidence():
    graph = nx.planted_partition_graph(3, 30, 0.45, 0.02, seed=1)
    found = find_clique(plant_clique(graph, range(0, 90, 6)), resamples=9)
    assert found.nodes.tolist() == list(range(0, 90, 6))
    assert found.null_evidence.max() < 20 < found.evidence


def test_a_known_size_reaches_the_best_set_of_all():
    graph = plant_clique(random_graph(12, 0.25), [1, 4, 6, 9])
    spectrum = Spectrum.of(graph, 32, torch.device("cpu"))
    judge = Judge(graph.csr, spectrum.background(), spectrum, 4, 0.5)
    best = max(
        judge.weigh(np.array(each)).evidence for each in itertools.combinations(range(12), 4)
    )
    assert find_clique(graph, 4, 0).evidence == pytest.approx(best)


@pytest.mark.parametrize("coupling", ["shared", "independent"])
def test_what_the_reference_has_is_no_evidence(coupling):
    pair = planted_pair(unlabeled_positions(300), 14, "full", coupling)
    old = np.setdiff1d(np.arange(300), pair.nodes)[:30]
    before, after = (plant_clique(each, old) for each in (pair.before, pair.after))
    assert set(find_clique(after, resamples=0).nodes) == set(old)
    found = find_clique(after, resamples=4, reference=before)
    assert (set(found.nodes), found.p_value) == (set(pair.nodes), 0.2)


def test_a_large_sparse_graph_is_searched_where_its_triangles_are(monkeypatch):
    monkeypatch.setattr(clique_null, "LARGE_GRAPH", 1000)
    ends = np.random.default_rng(0).integers(6000, size=(2, 20_000), dtype=np.int32)
    matrix = sparse.csr_array((np.ones(20_000), tuple(ends)), (6000, 6000))
    nodes = np.arange(8) * 700
    found = find_clique(plant_clique(matrix + matrix.T, nodes), resamples=2)
    assert set(found.nodes) == set(nodes)
    assert found.null_evidence.max() < 10 < found.evidence


def test_repeats_for_a_seed_whatever_the_threads_or_input(threads):
    matrix = random_graph(170)
    threads(1)
    first = find_clique(matrix, 6, 2, seed=3)
    threads(3)
    second = find_clique(torch.tensor(3 * matrix + np.eye(170)), 6, 2, seed=3)
    assert isinstance(second.nodes, torch.Tensor)
    assert first.nodes.tolist() == second.nodes.tolist()
    np.testing.assert_allclose(first.null_evidence, second.null_evidence, rtol=1e-4)
    with pytest.warns(GraphWarning, match="directions"):
        assert find_clique(np.triu(matrix), 6, 0, seed=3).nodes.tolist() == first.nodes.tolist()


@given(st.integers(3, 24), st.floats(0, 1), st.integers(0, 99), st.booleans(), st.booleans())
def test_any_small_graph_gets_a_finite_answer(n, density, seed, sized, referenced):
    graph, other = (plant_clique(random_graph(n, density, seed + at), [0, 1]) for at in (0, 1))
    size = 3 + seed % (n - 2) if sized else None
    found = find_clique(graph, size, 2, reference=other if referenced else None)
    assert len(set(found.nodes)) == (size or len(found.nodes)) >= 3
    assert np.isfinite([*found.scores, found.evidence, found.p_value]).all()


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (nx.path_graph(2), {}, "at least 3 nodes"),
        (nx.empty_graph(5), {}, "no edges"),
        (nx.path_graph(5), {"size": 6}, "from 3 to 5"),
        (nx.path_graph(5), {"resamples": -1}, "resamples"),
        (nx.path_graph(5), {"min_fill": 1}, "min_fill"),
        (nx.path_graph(5), {"reference": nx.path_graph("abc")}, "share no node names"),
        (-random_graph(9), {}, "negative weights"),
    ],
)
def test_bad_input_names_its_cause(graph, options, message):
    with pytest.raises(InputError, match=message):
        find_clique(graph, **options)
