import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine import InputError, audit, models
from engine.report.margins import audit_sections
from tests.entropies import planted, slow_entropy
from tests.graphs import random_graph


def test_a_clear_sbm_tracks_and_its_shuffled_labels_mislead():
    matrix, labels = planted([150] * 4, 0.3, 0.02)
    steps = []
    found = audit(matrix, labels, progress=lambda *step: steps.append(step))
    assert found.verdicts == {"free": "tracks", "fixed": "tracks"}
    assert (found.structure.finding, found.structure.p_value) == ("stable", 1 / 20)
    assert engine.ari(found.partition, labels) == 1
    assert not any(mode.present for mode in found.failure_modes.values())
    assert found.summary.count("tracks the labels") == 2
    assert steps == sorted(steps)
    assert (steps[0], steps[-1]) == ((0, 40), (40, 40))

    shuffled = audit(matrix, np.random.default_rng(0).permutation(labels))
    assert set(shuffled.verdicts.values()) == {"misleads"}
    assert "tracks" not in repr(shuffled)
    assert set(audit(matrix, labels, resamples=0).verdicts.values()) == {"inconclusive"}


def test_a_random_graph_never_tracks_even_its_own_optimum():
    with_margin = 0
    for seed in range(8):
        matrix = random_graph(40, 0.15, seed, weighted=seed % 2)
        found = audit(matrix, engine.cluster(matrix, effort="high").labels, seed=seed)
        assert "tracks" not in found.verdicts.values()
        assert found.structure.finding == "none"
        assert ("rescale by rank" in found.summary) == seed % 2
        with_margin += found.margins["free"].value > 0
    assert with_margin >= 4  # So it is the rewirings that prevent the verdict.


def test_p_values_are_uniform_on_random_graphs():
    graphs = (random_graph(30, 0.2, seed) for seed in range(40))
    values = [audit(g, resamples=4, seed=i).structure.p_value for i, g in enumerate(graphs)]
    assert np.mean(values) == pytest.approx(0.6, abs=3 * np.sqrt(0.08 / 40))


def counts_with_hubs(seed, contrast):
    rng, labels = np.random.default_rng(seed), np.arange(120) // 30
    activity = rng.lognormal(0, 1, 120)
    means = 0.3 * np.outer(activity, activity) * np.where(labels[:, None] == labels, contrast, 1)
    counts = np.triu(rng.poisson(means), 1)
    return counts + counts.T


def test_weighted_hubs_neither_hide_groups_nor_pass_for_them():
    checks = [audit(counts_with_hubs(seed, 1), seed=seed).structure for seed in range(20)]
    assert np.mean([check.beyond_chance for check in checks]) <= 0.05
    assert abs(np.mean([check.z_score for check in checks])) < 0.75
    assert audit(counts_with_hubs(0, 5)).structure.beyond_chance


@pytest.mark.filterwarnings("ignore::engine.GraphWarning")
def test_school_classes_are_structure(data_dir):
    graph = engine.read_graph(data_dir / "temporal/high_school_totals.csv")
    assert audit(graph).structure.z_score > 10


def test_two_groups_mislead_only_at_free_k():
    matrix, labels = planted([75, 75], 0.3, 0.04)
    found = audit(matrix, labels)
    assert found.verdicts == {"free": "misleads", "fixed": "tracks"}
    free = found.margins["free"]  # An upper bound, so a better search can only lower it.
    proved = slow_entropy(matrix, free.witness) - slow_entropy(matrix, labels)
    assert free.value == pytest.approx(proved)
    assert proved < -0.18
    assert found.margins["fixed"].value == engine.margin(matrix, labels, 2).value
    network = nx.from_numpy_array(matrix)
    nx.set_node_attributes(network, dict(enumerate(labels)), "label")
    homophily = nx.attribute_assortativity_coefficient(network, "label")
    assert found.failure_modes["F1"].evidence["homophily"] == pytest.approx(homophily)
    sections = audit_sections(found)
    assert sections[0].table.Verdict.tolist() == ["misleads", "tracks"]
    assert sections[-1].table.Present.tolist() == ["yes", "no", "no", "no"]


@pytest.mark.parametrize("mode", ["F1", "F2", "F3", "F4"])
def test_each_failure_mode_is_told_from_the_others(mode):
    weights = models.power_law_weights(300, largest=17)
    graph, labels = {
        "F1": lambda: models.sample_sbm([100, 100], 0.2, 0.01),
        "F2": lambda: models.sample_sbm([5] * 60, 0.9, 0.01),
        "F3": lambda: models.sample_bipartite_groups([50] * 4, 0.3, 0.01),
        "F4": lambda: models.sample_dcsbm([100] * 3, 0.1, 0.01, weights=weights, clip=True),
    }[mode]()
    found = audit(graph, labels, resamples=0)
    assert [code for code, each in found.failure_modes.items() if each.present] == [mode]
    assert f"Known risk {mode}" in found.summary


def test_without_labels(threads):
    graph, _ = models.sample_sbm([50] * 6, 0.4, 0.01)
    found = audit(graph)
    assert found.verdicts == found.margins == {}
    assert [mode.present for mode in found.failure_modes.values()] == [None, None, None, False]
    assert found.structure.agreement > 0.9 > 0.3 > found.structure.null_agreement
    threads(1)
    np.testing.assert_array_equal(audit(graph).structure.null_savings, found.structure.null_savings)


@given(st.integers(2, 7), st.sampled_from([0.0, 0.5, 1.0]), st.integers(0, 9))
def test_tiny_graphs_get_an_answer_with_no_nan(n, density, seed):
    matrix = random_graph(n, density, seed)
    matrix[0, 1] = matrix[1, 0] = 1
    found = audit(matrix, np.arange(n) % (2 + seed), resamples=3)
    assert "nan" not in found.summary
    assert all(np.isfinite([*x.evidence.values()]).all() for x in found.failure_modes.values())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"graph": np.zeros((6, 6))}, "one edge"),
        ({"graph": np.eye(6) - 1}, "negative"),
        ({"labels": [0, 1]}, "shape"),
        ({"labels": [3] * 6}, "two classes"),
        ({"resamples": 1}, "resamples"),
        ({"radius": 0.5}, "none were given"),
    ],
)
def test_bad_input(changes, cause):
    with pytest.raises(InputError, match=cause):
        audit(**{"graph": 1 - np.eye(6)} | changes)
