import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.spatial.distance import pdist, squareform

from benchmarks import graph_series as made
from engine.errors import GraphWarning, InputError
from engine.graph.graph import Graph
from engine.inference.populations import grams, nodes, profiles
from engine.inference.populations.design import Design
from engine.inference.populations.groups import compare_groups
from tests.pretend_gpu import pretending

GROUPS = ["a"] * 8 + ["b"] * 8


def cohort(chances, seed=0):
    return made.changing([(8, made.blocks()), (8, chances)], 0, seed)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(2, 4), st.sampled_from([0.03, 0.9]), st.booleans())
def test_effect_sizes_and_distances_match_an_analysis_of_variance(seed, k, density, directed):
    rng = np.random.default_rng(seed)
    stack = (rng.random((23, 15, 15)) < density).astype(float)
    stack = stack if directed else np.maximum(stack, stack.transpose(0, 2, 1))
    labels = rng.permutation(np.arange(23) % k)
    with pytest.MonkeyPatch.context() as patch:  # Several blocks, each in several parts.
        patch.setattr(profiles, "_BLOCK_ENTRIES", 900)
        patch.setattr(nodes, "DENSE_ENTRIES", 3000)
        found = compare_groups(stack, labels, resamples=19)
    rows = np.concatenate([stack, stack.transpose(0, 2, 1)], 2) if directed else stack
    rows = rows - rows.mean(0)
    between = sum((labels == g).sum() * rows[labels == g].mean(0) ** 2 for g in range(k)).sum(1)
    total = (rows**2).sum((0, 2))
    assert found.effect_sizes == pytest.approx(between / total.clip(1e-9))
    assert found.effect_size == pytest.approx(between.sum() / total.sum())
    assert found.distances == pytest.approx(squareform(pdist(rows.reshape(23, -1))))


def test_the_gram_matrix_joins_rare_and_common_links():
    rng = np.random.default_rng(0)
    stack = rng.random((60, 12, 12)) * (rng.random((60, 12, 12)) < rng.random((12, 12)) ** 4)
    flat = stack.reshape(60, -1)
    assert grams.graph_gram([*map(sparse.csr_array, stack)], None) == pytest.approx(flat @ flat.T)


def test_points_in_a_plane_are_recovered():
    distances = pdist(np.random.default_rng(0).random((9, 2)))
    assert pdist(grams.plane(squareform(distances) ** 2)) == pytest.approx(distances)


def test_a_clique_in_one_group_is_found_and_named():
    found = compare_groups(cohort(made.clique(15)), GROUPS)
    assert found.p_value <= 0.003
    assert set(found.ranking[:15]) == set(range(15)) <= set(found.changed)
    assert len(found.changed) <= 18


def test_p_values_are_uniform_under_the_null():
    stacks = np.random.default_rng(0).lognormal(0, 2, (100, 12, 6, 6))
    found = [compare_groups(x, [0, 1] * 6, resamples=99, seed=at) for at, x in enumerate(stacks)]
    assert stats.kstest([each.p_value for each in found], "uniform").pvalue > 0.01
    assert sum(len(each.changed) > 0 for each in found) <= 9


def test_pairing_finds_what_differences_between_subjects_hide():
    rng = np.random.default_rng(0)
    own = rng.lognormal(0, 1, (8, 1, 1)) * rng.lognormal(0, 1, (8, 10, 10))
    stack = np.r_[own, 1.05 * own] * rng.lognormal(0, 0.02, (16, 10, 10))
    assert compare_groups(stack, GROUPS).p_value > 0.5
    paired = compare_groups(stack, GROUPS, subjects=[*range(8)] * 2)
    assert paired.shuffled == "within subjects"
    assert paired.p_value < 0.02


def test_repeated_graphs_of_a_subject_are_not_independent_evidence():
    graphs = [graph for graph in made.markov(0, 1, 8) for _ in range(3)]
    groups, subjects = np.arange(24) // 12, np.arange(24) // 3
    assert compare_groups(graphs, groups).p_value < 0.01
    assert compare_groups(graphs, groups, subjects=subjects).p_value > 0.05


@pytest.mark.parametrize("groups", ["aabb", "aabbb", "aabbcc", "aabbccc"])
def test_the_least_p_value_matches_enumeration(groups):
    splits = {
        frozenset(frozenset(i for i, x in enumerate(order) if x == g) for g in groups)
        for order in itertools.permutations(groups)
    }
    assert Design.of([*groups], None, len(groups)).least_p_value == pytest.approx(1 / len(splits))


def turned(matrix):
    """Each graph's positions have a sign of their own, which only alignment undoes."""
    return matrix[:, :20].toarray() * (-1) ** (matrix.nnz // 2)


@pytest.mark.parametrize(("method", "dim"), [(turned, None), ("omnibus", 4), ("ase", 4)])
def test_embeddings_stand_in_for_links(method, dim):
    found = compare_groups(cohort(made.clique(20)), GROUPS, method=method, dim=dim)
    assert found.p_value <= 0.005
    assert sum(found.ranking[:20] < 20) >= 18


def test_nodes_are_matched_by_name():
    graphs, rng, names = cohort(made.clique(15)), np.random.default_rng(0), np.arange(120)
    orders = [names, *(rng.permutation(120) for _ in range(15))]
    named = [
        Graph(x[order][:, order], names[order]) for x, order in zip(graphs, orders, strict=True)
    ]
    assert compare_groups(named, GROUPS).q_values == pytest.approx(
        compare_groups(graphs, GROUPS).q_values
    )
    with pytest.warns(GraphWarning, match="1 of 120 nodes are missing"):
        compare_groups([*named[:15], Graph(graphs[15][1:, 1:], names[1:])], GROUPS)


@pytest.mark.parametrize("graph", [np.zeros((5, 5)), 0.1 + np.eye(5)])
def test_equal_graphs_do_not_differ(graph):
    found = compare_groups([graph] * 16, GROUPS)
    assert (found.p_value, found.effect_size, len(found.changed)) == (1, 0, 0)


@pytest.mark.parametrize(
    ("groups", "options", "message"),
    [
        ("aaabbb", {}, "3 and 3 are too few for the level 0.05.*below 0.1"),
        ("aaaaabbbbb", {"subjects": [*"vwxyz"] * 2}, "within subjects cannot give.*0.0625"),
        ("aaaaab", {}, "'b' has one graph"),
        ("aaaa", {}, "two groups are needed"),
        ("aaaabbbb", {"subjects": [1]}, "each of the 8 graphs needs one subject"),
        ("aaaabbbb", {"resamples": 9}, "use 19 or more"),
        ("aaaabbbb", {"dim": 2}, "give a method"),
        ("aaaabbbb", {"method": "pca"}, "omnibus, ase"),
    ],
)
def test_bad_designs_are_refused(groups, options, message):
    with pytest.raises(InputError, match=message):
        compare_groups([np.eye(3)] * len(groups), [*groups], **options)


def test_a_gpu_gives_the_same_answer():
    graphs = cohort(made.clique(15))
    with pretending():
        found = compare_groups(graphs, GROUPS, resamples=99, device="cuda")
    assert found.q_values == pytest.approx(compare_groups(graphs, GROUPS, resamples=99).q_values)


def test_two_strains_of_mice_differ_at_the_corpus_callosum(data_dir):
    mice = np.load(data_dir / "connectomes/mice_B6_BTBR.npz")
    found = compare_groups(mice["graphs"], mice["strain"])
    assert found.p_value <= 0.005
    assert 120 in found.ranking[:10]
