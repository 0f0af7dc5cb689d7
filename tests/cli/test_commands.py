"""Each command on a small named graph, against answers worked out without it."""

import itertools
import json
import re
from html.parser import HTMLParser

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import engine
from engine.cli import cluster
from engine.cli.main import main
from engine.clustering import panel

AWKWARD = ["=1+1", "<b>", "NA", "007", "7", "$x^$", "#tag", "a,b", "名前"]
NAMES = [*AWKWARD, *(f"n{index}" for index in range(90 - len(AWKWARD)))]
SIDES = dict(zip(NAMES, np.repeat(["<i>", "=left", "$\\right$"], 30).tolist(), strict=True))
CLIQUE = NAMES[::6]
BLOCKS = nx.relabel_nodes(
    nx.planted_partition_graph(3, 30, 0.4, 0.02, seed=1), dict(enumerate(NAMES))
)


def save(path, rows, headings=("source", "target")):
    pd.DataFrame(list(rows), columns=headings).to_csv(path, index=False, quoting=1)
    return path


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("graph.csv", BLOCKS.edges)
    planted = nx.compose(BLOCKS, nx.complete_graph(CLIQUE))
    save("planted.csv", reversed(list(planted.edges)))
    save("labels.csv", reversed(SIDES.items()), ("node", "side"))


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text, self.sections, self.links = set(), "", [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sections += [dict(attributes)["id"]] if tag == "section" else []
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def run(capsys, tmp_path):
    """The JSON and the table of a command, whose page must hold exactly `sections`."""

    def call(line, sections=None):
        page = ["--report", "page.html"] if sections else []
        assert main([*line.split(), "--json", "-o", "out.parquet", *page]) == 0
        if sections:
            page = Page((tmp_path / "page.html").read_text(encoding="utf-8"))
            assert page.sections == sections.split()
            assert not page.tags & {"b", "i", "script"}
            assert all(re.match("data:|#", link) for link in page.links)
            assert line in page.text
        table = pd.read_parquet("out.parquet").set_index("node")
        assert sorted(table.index) == sorted(NAMES)
        return json.loads(capsys.readouterr().out), table

    return call


def h2(groups):
    degrees, volume = dict(BLOCKS.degree), 2 * BLOCKS.number_of_edges()
    total = 0
    for name in set(groups.values()):
        members = [node for node in groups if groups[node] == name]
        own = nx.volume(BLOCKS, members)
        total -= nx.cut_size(BLOCKS, members) / volume * np.log2(own / volume)
        total -= sum(degrees[node] / volume * np.log2(degrees[node] / own) for node in members)
    return total


def agrees_with_sides(column):
    return adjusted_rand_score([SIDES[name] for name in column.index], column) == 1


def test_entropy(run):
    facts, table = run("entropy graph.csv --labels labels.csv", "adjacency groups degrees")
    assert (facts["n_nodes"], facts["n_edges"]) == (90, BLOCKS.number_of_edges())
    assert facts["h1"] == pytest.approx(h2(dict.fromkeys(NAMES, 0)))
    assert facts["h2"] == pytest.approx(h2(SIDES))
    assert [table.h1.sum(), table.h2.sum()] == pytest.approx([facts["h1"], facts["h2"]])
    assert table.label.to_dict() == SIDES
    assert table.degree.to_dict() == dict(BLOCKS.degree)
    assert "h2" not in run("entropy graph.csv")[0]


def test_cluster(run):
    facts, table = run("cluster graph.csv -k 3 --labels labels.csv", "adjacency groups overlap")
    assert agrees_with_sides(table.group)
    assert (facts["sizes"], facts["ari"]) == ([30, 30, 30], 1)
    assert facts["entropy"] == pytest.approx(h2(SIDES))
    assert cluster.METHODS == panel.METHODS


def test_nested_clusters(run):
    facts, table = run("cluster graph.csv --depth 2")
    assert table.groupby("level_2").level_1.nunique().max() == 1
    assert [level["k"] for level in facts["levels"]] == table.nunique().tolist()
    assert facts["entropy"] < h2(table.level_1.to_dict())


def test_a_table_of_groups_reads_back_as_labels(run, capsys):
    assert main(["cluster", "graph.csv", "-o", "groups.csv", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    facts, _ = run("entropy graph.csv --labels groups.csv")
    assert (facts["h2"], facts["notes"]) == (pytest.approx(found["entropy"]), [])


def test_spectral_embedding(run):
    line = "embed graph.csv --dim 3 --labels labels.csv"
    facts, table = run(line, "positions scree adjacency degrees")
    values, vectors = np.linalg.eigh(nx.to_numpy_array(BLOCKS, list(table.index)))
    assert facts["eigenvalues"] == pytest.approx(values[:-4:-1], rel=1e-4)
    expected = vectors[:, -3:] * values[-3:] @ vectors[:, -3:].T
    np.testing.assert_allclose(table.to_numpy() @ table.to_numpy().T, expected, atol=2e-3)
    assert facts["ari"] == 1
    assert list(run("embed graph.csv --directed --dim 1")[1]) == ["out1", "in1"]


def test_encoder_embedding(run):
    _, table = run("embed graph.csv --method gee --labels labels.csv")
    for side in set(SIDES.values()):
        links = [sum(SIDES[other] == side for other in BLOCKS[node]) for node in table.index]
        np.testing.assert_allclose(table[f"class_{side}"], np.array(links) / 30, rtol=1e-5)


@pytest.mark.parametrize(
    ("method", "words", "options"),
    [
        ("vgae", "--epochs 3 --seed 4", {"epochs": 3, "seed": 4}),
        ("lse", "--regulariser mean", {"regulariser": "mean"}),
    ],
)
def test_options_reach_the_library(run, method, words, options):
    _, table = run(f"embed graph.csv --method {method} --dim 3 {words}")
    expected = getattr(engine, method)(engine.read_graph("graph.csv"), 3, **options)
    np.testing.assert_allclose(table, expected.positions, atol=1e-6)


def test_audit(run):
    line = "audit graph.csv --labels labels.csv --resamples 5"
    facts, table = run(line, "margins structure failure_modes adjacency")
    assert facts["verdicts"]["fixed"] == "tracks"
    gap = h2(table.witness_fixed.to_dict()) - h2(SIDES)
    assert facts["margins"]["fixed"]["value"] == pytest.approx(gap)
    assert facts["h2"] == pytest.approx(h2(table.lowest_entropy.to_dict()))


def test_find_clique(run):
    facts, table = run("find-clique planted.csv --resamples 3", "groups clique resamples members")
    assert set(facts["groups"][0]["nodes"]) == set(table.index[table.group == 1]) == set(CLIQUE)
    assert set(facts["nodes"]) == set(table.index[table.member == 1]) == set(CLIQUE)
    assert (facts["p_value"], facts["density"]) == (1 / 4, 1)
    assert (table.links_to_members[CLIQUE] == len(CLIQUE) - 1).all()
    facts, _ = run("find-clique planted.csv --reference graph.csv --resamples 0")
    assert (set(facts["nodes"]), facts["p_value"]) == (set(CLIQUE), None)


def test_compare(run):
    line = "compare graph.csv planted.csv --dim 4 --resamples 19"
    facts, table = run(line, "movement differences resamples nodes")
    assert set(facts["changed"]) == set(table.index[table.changed == 1]) <= set(CLIQUE)
    assert len(facts["changed"]) >= 0.9 * len(CLIQUE)
    assert facts["p_value"] == 1 / 20
    added = [pair for pair in itertools.combinations(CLIQUE, 2) if not BLOCKS.has_edge(*pair)]
    assert (table.degree_after - table.degree_before).sum() == 2 * len(added)
    assert np.linalg.norm(table.moved) == pytest.approx(facts["distance"], rel=1e-4)


def test_snapshots_are_matched_by_name_not_by_order(run):
    shuffled = nx.Graph()
    shuffled.add_nodes_from(NAMES[::-1])
    shuffled.add_edges_from(BLOCKS.edges)
    nx.write_graphml(shuffled, "same.graphml")
    facts, _ = run("compare graph.csv same.graphml --method gee --labels labels.csv")
    assert (facts["distance"], facts["p_value"], facts["changed"]) == (
        pytest.approx(0, abs=1e-6),
        1,
        [],
    )
