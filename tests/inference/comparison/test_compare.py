import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

import engine
from benchmarks import null_graphs
from benchmarks import snapshot_pairs as pairs
from engine import GraphWarning, InputError, compare
from engine.models import plant_clique, planted_pair, sample_sbm, unlabeled_positions
from tests.graphs import random_graph

KINDS = [{}, {"weighted": True}, {"directed": True}]
LEAST = 1 / 200


def test_the_distance_is_procrustes_within_each_sign():
    def embed(matrix, sign):
        values, vectors = np.linalg.eigh(matrix)
        top = [at for at in np.argsort(-abs(values))[:3] if values[at] * sign > 0]
        return np.pad(vectors[:, top] * np.sqrt(abs(values[top])), ((0, 0), (0, 3 - len(top))))

    graphs, rows = (random_graph(60), random_graph(60, seed=1)), 0
    for sign in 1, -1:
        a, b = (embed(graph, sign) for graph in graphs)
        rows += np.square(a @ linalg.orthogonal_procrustes(a, b)[0] - b).sum(1)
    found = compare(*graphs, dim=3, resamples=0)
    np.testing.assert_allclose(found.per_node, rows, atol=1e-4)
    assert found.distance == pytest.approx(np.sqrt(rows.sum()), rel=1e-4)
    assert (found.p_value, found.withheld) == (None, None)


@pytest.mark.parametrize("method", ["ase", "gee"])
def test_communities_differ_from_their_opposite(method):
    (before, labels), (after, _) = (
        sample_sbm([200] * 2, 0.3, 0.05),
        sample_sbm([200] * 2, 0.05, 0.3),
    )
    options = {"labels": labels} if method == "gee" else {"dim": 2}
    found = compare(before, after, method, **options)
    assert (found.p_value, len(found.changed)) == (LEAST, 400)
    # The eigenvalue 50 becomes −50; or both of a node's mean links move by 0.25.
    expected = {"ase": (2 * 50) ** 0.5, "gee": 0.25 * 800**0.5}[method]
    assert found.distance == pytest.approx(expected, rel=0.05)


def test_a_dag_differs_from_its_reverse():
    dag = np.triu(random_graph(150, 0.2))
    found = compare(dag, dag.T, dim=2)
    assert found.p_value == LEAST
    assert found.distance > 0.5 * np.linalg.norm(found.after)
    assert {0, 149} <= set(found.changed)


@pytest.mark.parametrize("method", ["ase", "gee", "vgae"])
def test_a_new_clique_is_detected_and_located(method, device):
    pair = planted_pair(unlabeled_positions(200), 30, "full")
    found = compare(pair.before, pair.after, method, 2, 9, epochs=20, device=device)
    assert (found.p_value, found.resampled) == (0.1, "pairs")
    assert set(found.changed) <= set(pair.nodes) == set(found.ranking[:30])
    assert len(found.changed) >= 27


def test_a_change_of_density_alone_is_detected():
    graph = null_graphs.dcsbm(0, 0)
    assert compare(pairs.thinned(graph, 0.5, 0), pairs.thinned(graph, 0.6, 1)).p_value == LEAST


def test_heavy_weights_do_not_hide_who_left():
    before, after = (null_graphs.lognormal(0, draw).csr.toarray() ** 2 for draw in (0, 1))
    after[:60] = after[:, :60] = 0
    left = np.flatnonzero((before[:60] > 0).sum(1) >= 16)
    assert len(left) > 10
    assert set(left) <= set(compare(before, after).changed)


def test_a_large_change_shows_among_small_ones():
    before, after = 10 + np.random.default_rng(0).normal(size=(2, 100, 100))
    after[:20, :20] += 20
    found = compare(null_graphs.undirected(before), null_graphs.undirected(after))
    assert set(range(20)) <= set(found.changed)
    assert len(found.changed) <= 22


@pytest.mark.parametrize("kind", KINDS)
def test_p_values_are_uniform_when_nothing_changed(kind):
    found = [
        compare(
            *(random_graph(30, seed=2 * at + side, **kind) for side in (0, 1)),
            "ase",
            2,
            19,
            seed=at,
        )
        for at in range(40)
    ]
    assert np.mean([each.p_value for each in found]) == pytest.approx(0.525, abs=3 * 0.29 / 40**0.5)
    assert all(each.p_value <= 0.05 for each in found if len(each.changed))


def test_one_changed_node_in_a_large_graph_decides_the_verdict():
    before, after = (sample_sbm([2000], 0.004, 0, seed=seed)[0].csr.tolil() for seed in (0, 1))
    after[7, 100:160] = after[100:160, 7] = 1
    found = compare(before.tocsr(), after.tocsr(), dim=1)
    assert (found.p_value, found.changed.tolist()) == (LEAST, [7])


@pytest.mark.parametrize("rescale", ["rank", "log", "binary"])
def test_rescaling_changes_no_pair_of_equal_weights(rescale):
    before = random_graph(80, 0.1, weighted=True)
    before[:25, :25] = 0
    after = before.copy()
    after[:25, :25] = 1e-3 * (1 - np.eye(25))
    found = compare(before, after, dim=2, rescale=rescale)
    assert found.changed.tolist() == list(range(25))
    assert found.distance != compare(before, after, dim=2, resamples=0).distance


def test_ranks_ignore_each_graphs_scale():
    graph = random_graph(40, weighted=True)
    assert compare(graph, 100 * graph).p_value == LEAST
    found = compare(graph, 100 * graph, rescale="rank")
    assert (found.p_value, found.distance) == (1, pytest.approx(0, abs=1e-4))


def test_round_off_is_no_change():
    graph = random_graph(40, weighted=True)
    assert compare(graph, graph * (1 + 1e-7)).p_value == 1


def test_a_clique_that_moves_is_not_taken_for_dependence():
    old, new = np.arange(0, 400, 12), np.arange(1, 400, 12)
    graphs = (
        plant_clique(null_graphs.erdos_renyi(0, at), each) for at, each in enumerate([old, new])
    )
    found = compare(*graphs)
    assert (found.p_value, found.resampled) == (LEAST, "pairs")
    assert set(found.ranking[:60]) <= {*old, *new}


def test_blocks_that_gain_and_lose_are_not_taken_for_dependence():
    before, after = (
        sample_sbm([150] * 2, 0.3, 0.03),
        sample_sbm([150] * 2, [0.45, 0.15], 0.03, seed=1),
    )
    found = compare(before[0], after[0])
    assert (found.p_value, found.resampled) == (LEAST, "pairs")


@pytest.mark.parametrize("kind", [null_graphs.sbm, null_graphs.geometric])
def test_rearranged_communities_are_not_taken_for_dependence(kind):
    before, after = kind(0, 0).csr, kind(0, 1).csr
    order = np.random.default_rng(0).permutation(400)
    found = compare(before, after[order][:, order])
    assert (found.p_value, found.resampled) == (LEAST, "pairs")
    assert len(found.changed) > 200


def test_nodes_are_matched_by_name_and_may_be_missing():
    club, reordered = nx.karate_club_graph(), nx.Graph()
    reordered.add_edges_from(list(club.edges(data=True))[::-1])
    same = compare(club, reordered)
    assert (same.distance, same.p_value, len(same.changed)) == (pytest.approx(0, abs=1e-9), 1, 0)
    reordered.add_edges_from(("new", node) for node in club)
    with pytest.warns(GraphWarning, match="1 of 35 nodes"):
        found = compare(club, reordered, "gee", labels=np.arange(34) % 2, resamples=0)
    assert found.names[found.changed].tolist() == ["new"]


@given(st.integers(1, 12), st.floats(0, 1), st.sampled_from(KINDS), st.sampled_from(["ase", "gee"]))
def test_any_small_pair_gets_a_finite_answer(n, density, kind, method):
    before, after = random_graph(n, density, **kind), random_graph(n, 1 - density, 1)
    found = compare(torch.tensor(before), after, method, resamples=3)
    assert isinstance(found.per_node, torch.Tensor)
    assert np.isfinite([*found.per_node, *found.q_values, *found.null_distances]).all()
    assert sorted(found.ranking.tolist()) == list(range(n))


def test_the_answer_is_the_same_for_any_method_or_thread_count(threads):
    graphs, found = (null_graphs.poisson(0, 0), null_graphs.poisson(0, 1)), []
    for count, method, labels in (1, "ase", None), (2, "gee", np.arange(400) % 2):
        threads(count)
        found.append(compare(*graphs, method, 2, 40, labels=labels))
    np.testing.assert_allclose(found[0].null_distances, found[1].null_distances, rtol=1e-3)


def test_refit_is_accepted_and_has_no_effect():
    graphs = random_graph(20), random_graph(20, seed=1)
    with pytest.warns(FutureWarning, match="no effect"):
        assert compare(*graphs, refit=True).statistic == compare(*graphs).statistic


def test_the_mice_differ_more_between_strains_than_within(data_dir):
    mice, others = pairs.mice(data_dir, "B6"), pairs.mice(data_dir, "BTBR")
    between, within = compare(mice[0], others[0]), compare(mice[0], mice[1])
    assert between.p_value == LEAST
    assert 120 in between.changed  # The corpus callosum, which BTBR mice lack.
    assert between.distance > 2 * within.distance


def test_email_sampled_more_densely_differs(data_dir):
    email = engine.load_dataset("email_eu")[0]
    half = pairs.thinned(email, 0.5, 0)
    assert compare(half, pairs.thinned(email, 0.6, 1)).p_value == LEAST
    assert compare(half, pairs.thinned(email, 0.5, 1)).p_value > 0.05


def test_the_school_names_those_who_leave_for_lunch(data_dir):
    lessons, lunch = pairs.school_hours(data_dir, 11, 12)
    left = np.flatnonzero((lessons.csr.sum(1) > 0) & (lunch.csr.sum(1) == 0))
    found = compare(lessons, lunch)
    assert (len(left), found.p_value) == (110, LEAST)
    assert np.isin(left, found.changed).mean() > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "pca"}, "method"),
        ({"method": lambda matrix: matrix[:2]}, "the embedding lambda returned shape"),
        ({"method": lambda matrix: matrix, "dim": 2}, "takes no dim"),
        ({"dim": 10}, "from 1 to 9"),
        ({"fdr": 1}, "fdr"),
        ({"rescale": "sqrt"}, "rescale"),
        ({"n_samples": 3}, "at least 4"),
        ({"n_samples": (9, 9, 9)}, "or two"),
        ({"n_samples": 2.5}, "n_samples"),
        ({"n_samples": 50}, "first graph is not symmetric and positive"),
        ({"n_samples": 50, "rescale": "rank"}, "no events or rescale"),
        ({"labels": [0] * 9}, "labels are for"),
        ({"method": "gee", "labels": [0] * 8}, "9 nodes"),
        ({"after": random_graph(8)}, "must be of one size"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        compare(**{"before": random_graph(9), "after": random_graph(9, seed=1)} | options)


def test_a_users_embedding_is_seeded_alike_and_aligned():
    def turned_rows(matrix, seed):
        rng = np.random.default_rng(int(matrix.sum()))
        columns = np.random.default_rng(seed).normal(size=(30, 3))
        return matrix @ columns @ np.linalg.qr(rng.normal(size=(3, 3)))[0]

    before = random_graph(30)
    found = compare(before, 2 * engine.Graph(before).csr, turned_rows, resamples=0)
    assert found.dim == 3
    np.testing.assert_allclose(found.after, 2 * found.before, atol=1e-9)
    assert found.distance == pytest.approx(np.linalg.norm(found.before))


def test_a_list_of_graphs_is_sent_to_the_calls_for_many():
    with pytest.raises(InputError, match=r"compare_groups.*change_points"):
        compare([np.ones((3, 3))] * 2, [np.ones((3, 3))] * 2)
