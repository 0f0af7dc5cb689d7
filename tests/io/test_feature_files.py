import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import engine
from engine.cli.main import main

GRAPH = nx.path_graph(["ann", "007", "7"])
EXPECTED = [[1, 0.5], [2, 0], [3, -1]]


@pytest.mark.parametrize(
    "text",
    [
        "node,a,b\n7,3,-1\nann,1,0.5\n007,2,0\n",
        "7 3 -1\nann 1 0.5\n007 2 0",
        "ann\t1\t0.5\n7\t3\t-1\n007\t2\t0",
        ",0,1\n7,3,-1\nann,1,0.5\n007,2,0\n",
        ",a,Name,b\n0,3,7,-1\n1,1,ann,0.5\n2,2,007,0\n",
        "\ufeffID;A;B\r\n7;3;-1\r\n\r\nann;1;0,5\r\n007;2;0\r\n",
    ],
)
def test_rows_are_matched_by_name(text, tmp_path):
    (tmp_path / "x.csv").write_bytes(text.encode())
    assert engine.read_features(tmp_path / "x.csv", GRAPH).tolist() == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("node,a\nann,1\n7,2\n", "'007' 0 times"),
        ("node,a\nann,1\n7,2\n007,3\n7,4\n", "'7' 2 times"),
        ("node,a\nann,1\n7,tall\n007,3\n", "line 3.*'tall'"),
        ("node,a,b\nann,1,1\n7,,1\n007,3,1\n", "line 3.*missing"),
        ("ann\n7\n007\n", "no features"),
    ],
)
def test_a_bad_table_names_its_cause(text, cause, tmp_path):
    (tmp_path / "x.csv").write_text(text)
    with pytest.raises(engine.InputError, match=cause):
        engine.read_features(tmp_path / "x.csv", GRAPH)


def test_the_command_trains_on_them_and_says_that_it_sampled(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    graph, features = nx.karate_club_graph(), np.random.default_rng(0).random((34, 3), "f4")
    nx.write_edgelist(graph, "g.txt", data=False)
    pd.DataFrame(features).rename(columns=str).reset_index(names="node")[::-1].to_parquet(
        "x.parquet", index=False
    )
    command = "embed g.txt --method vgae --features x.parquet --sampled-loss --epochs 5 -o z.csv"
    assert main([*command.split(), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["sampled_loss"] is True
    expected = engine.vgae(graph, epochs=5, features=features, sampled_loss=True).positions
    np.testing.assert_allclose(pd.read_csv("z.csv", index_col="node"), expected, atol=1e-6)
