import itertools
import math

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse

from engine import Graph, GraphWarning, InputError, find_clique, load_dataset, models
from engine.inference.cliques.search import Search
from engine.models import plant_clique, planted_pair, sample_rdpg, unlabeled_positions
from engine.randomness import stream_key
from tests.graphs import random_graph


def f1(found, nodes):
    return 2 * np.isin(found, nodes).sum() / (len(found) + len(nodes))


def planted(graph, size, fill, seed):
    matrix, rng = Graph(graph).csr, np.random.default_rng(seed)
    nodes, pairs = rng.choice(matrix.shape[0], size, False), np.array(np.triu_indices(size, 1))
    ends = nodes[pairs[:, rng.random(pairs.shape[1]) < fill]]
    added = sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), matrix.shape)
    return (matrix + added + added.T).sign(), nodes


def citations(seed):
    """Sparse, with hubs, triangles and many small communities."""
    parts = [nx.powerlaw_cluster_graph(50, 2, 0.6, 40 * seed + at) for at in range(40)]
    graph = nx.disjoint_union_all(parts)
    graph.add_edges_from(np.random.default_rng(seed).integers(2000, size=(500, 2)).tolist())
    return Graph(graph)


CLUSTERED = {
    "citations": citations,
    "geometric": lambda seed: nx.random_geometric_graph(1000, 0.06, seed=seed),
    "blocks": lambda seed: models.sample_sbm([400, 200, 100, 60, 40], 0.15, 0.005, seed=seed)[0],
}
SHAPES = (15, 1), (20, 0.7), (40, 0.7), (40, 0.3), (100, 0.3)


@pytest.mark.parametrize("kind", CLUSTERED)
def test_a_planted_group_of_any_fill_comes_before_the_natural_ones(kind):
    graph = CLUSTERED[kind](0)
    untouched = find_clique(graph)
    assert untouched.kind == "natural"
    assert min(group.p_value for group in untouched.groups) > 0.05
    for seed, shape in enumerate(SHAPES):
        matrix, nodes = planted(graph, *shape, seed)
        found = find_clique(matrix)
        assert f1(found.nodes, nodes) >= 0.9, shape
        assert (found.kind, found.groups[1].kind) == ("strangers", "natural")
        assert found.p_value <= 0.05


@pytest.mark.parametrize("name", ["cora", "email_eu", "polblogs", "amazon_photo"])
def test_tells_planted_groups_from_those_of_a_real_graph(data_dir, name):
    graph, _ = load_dataset(name)
    assert find_clique(graph).p_value > 0.05
    for seed, shape in enumerate([(20, 1), (20, 0.7), (40, 0.3), (100, 0.3)]):
        matrix, nodes = planted(graph, *shape, seed)
        found = find_clique(matrix)
        assert f1(found.nodes, nodes) >= 0.9, shape
        assert found.p_value <= 0.05


def test_three_planted_groups_are_all_listed_and_all_pass():
    matrix, truth = citations(1), []
    for seed, shape in enumerate(SHAPES[::2]):
        matrix, nodes = planted(matrix, *shape, seed)
        truth.append(nodes)
    groups = find_clique(matrix, top=6).groups
    assert all(max(f1(each.nodes, nodes) for each in groups[:3]) >= 0.9 for nodes in truth)
    assert [group.p_value <= 0.05 for group in groups] == [True] * 3 + [False] * 3
    for part in groups[:3], groups[3:]:
        assert np.all(np.diff([group.evidence for group in part]) <= 0)


@pytest.mark.parametrize("shape", [(500, 0.5), (200, 0.1), (900, 0.9)])
def test_finds_a_group_that_makes_up_most_of_the_degrees(shape):
    matrix, nodes = planted(citations(2), *shape, 0)
    found = find_clique(matrix)
    assert f1(found.nodes, nodes) >= 0.95
    assert found.p_value <= 0.05


def test_the_natural_groups_are_the_communities():
    graph, _ = models.sample_sbm([30] * 10, 0.6, 0.01)
    groups = find_clique(graph).groups
    assert sorted(each.nodes.tolist() for each in groups) == np.arange(300).reshape(10, 30).tolist()
    assert {(each.kind, each.p_value) for each in groups} == {("natural", 1)}


@pytest.mark.parametrize(
    ("kind", "size", "given_size"),
    [
        ("full", 14, None),
        ("full", 16, 16),
        ("pseudo", 22, 22),
        ("full", 20, None),
        ("pseudo", 30, None),
    ]
    + [(kind, size, None) for kind in ("full", "pseudo") for size in (100, 300)],
)
def test_recovers_cliques_at_the_documented_sizes(kind, size, given_size):
    seeds = range(5 if size < 20 else 1)  # Those are near the limit, where a few are missed.
    pairs = [planted_pair(unlabeled_positions(1500, seed), size, kind) for seed in seeds]
    found = [find_clique(pair.after, given_size) for pair in pairs]
    assert np.mean([f1(a.nodes, b.nodes) for a, b in zip(found, pairs, strict=True)]) >= 0.9


def test_finds_a_clique_whose_eigenvector_is_the_weakest():
    key = stream_key(0, "detection", 1500, 1)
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


@pytest.mark.parametrize("size", [8, None])
def test_few_false_alarms(size):
    kinds = (
        lambda seed: sample_rdpg(unlabeled_positions(150, seed), seed),
        lambda seed: models.sample_sbm([50] * 4, 0.3, 0.05, seed=seed)[0],
        lambda seed: nx.fast_gnp_random_graph(300, 0.02, seed),
    )
    values = [find_clique(kind(seed), size).p_value for kind in kinds for seed in range(20)]
    assert np.count_nonzero(np.less_equal(values, 0.05)) <= 6  # 3 on average, for an exact test.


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


@given(st.integers(0, 99), st.integers(4, 12))
def test_evidence_is_the_likelihood_ratio_at_the_best_fill(seed, size):
    matrix, nodes = planted(random_graph(40, 0.1, seed), size, 0.7, seed)
    search, members = Search(Graph(matrix), None, None, 1, 0.1), np.sort(nodes).astype(np.uint32)
    background, pairs = search.background_of(members), np.triu_indices(size, 1)
    chances, linked = background.among(members)[pairs], matrix[members][:, members].toarray()[pairs]

    def loss(fill):
        raised = chances + fill * (1 - chances)
        return -np.log(np.where(linked, raised / chances, (1 - raised) / (1 - chances))).sum()

    ratio = -optimize.minimize_scalar(loss, bounds=(0.1, 0.999)).fun
    expected = ratio - math.log(math.comb(40, size))
    assert search.score(members, background).evidence == pytest.approx(expected, abs=0.02)


def test_a_known_size_reaches_the_best_set_of_all():
    graph = plant_clique(random_graph(12, 0.25), [1, 4, 6, 9])
    search = Search(graph, None, 4, 1, 0.5)
    sets = (np.array(each, np.uint32) for each in itertools.combinations(range(12), 4))
    best = max(search.score(each, search.background_of(each)).evidence for each in sets)
    assert find_clique(graph, 4, max_dim=1, min_fill=0.5).evidence == pytest.approx(best)


@pytest.mark.parametrize("coupling", ["shared", "independent"])
def test_what_the_reference_has_is_no_evidence(coupling):
    pair = planted_pair(unlabeled_positions(300), 14, "full", coupling)
    old = np.setdiff1d(np.arange(300), pair.nodes)[:30]
    before, after = (plant_clique(each, old) for each in (pair.before, pair.after))
    assert set(find_clique(after, resamples=0).nodes) == set(old)
    found = find_clique(after, resamples=4, reference=before)
    assert (set(found.nodes), found.p_value) == (set(pair.nodes), 0.2)


def test_finds_a_small_clique_in_a_sparse_graph():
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
        (nx.path_graph(5), {"top": 0}, "top"),
        (nx.path_graph(5), {"min_fill": 1}, "min_fill"),
        (nx.path_graph(5), {"reference": nx.path_graph("abc")}, "share no node names"),
        (-random_graph(9), {}, "negative weights"),
    ],
)
def test_bad_input_names_its_cause(graph, options, message):
    with pytest.raises(InputError, match=message):
        find_clique(graph, **options)
