"""Users' graphs and clustering methods in the entropy and margin studies, and their answers."""

import sys

import networkx as nx
import pandas as pd
import pytest
import torch

import engine
from engine.user_code import MethodError
from tests.sweeping import configure

CODE = """
import numpy as np
from engine import models

def blocks(seed):
    return models.sample_sbm([15, 15], 0.7, 0.05, seed=seed)

def in_order(matrix, k):
    return np.arange(matrix.shape[0]) * k // matrix.shape[0]

def broken(matrix):
    raise KeyError("mine")
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "own.py").write_text(CODE)
    nx.write_edgelist(nx.barbell_graph(6, 0), "edges.txt", data=False)
    pd.DataFrame({"node": range(12), "side": [*"aaaaaabbbbbb"]}).to_csv("sides.csv", index=False)


def run(experiment, *overrides):
    study = configure(experiment, *overrides)[0]
    parts = [study.run([cell], torch.device("cpu"))[0] for cell in study.cells()]
    names = {name for part in parts for name in part}
    return study, {name: pd.concat(each[name] for each in parts if name in each) for name in names}


GRAPHS = "graphs=[own.py:blocks,{graph:edges.txt,labels:sides.csv}]"


def test_the_panel(tmp_path):
    options = GRAPHS, "methods=[own.py:in_order,communities,leiden_cpm]", "replicates=2"
    study, tables = run("entropy_real", *options)
    mine = tables["results"].query("method == 'own.py:in_order'")
    assert (mine.ari == 1).all()
    assert mine.groupby("dataset").h2.nunique().to_dict() == {"edges.txt": 1, "own.py:blocks": 2}
    assert set(study.datasets()) == {"edges.txt", "own.py:blocks"}
    answer = study.answer(tables)
    assert "The highest mean NMI, 1.00" in answer

    for name in "own.py", "edges.txt":
        (tmp_path / name).unlink()
    again = configure("entropy_real", *options)[0]
    assert (again.cells(), again.answer(tables)) == (study.cells(), answer)
    assert list(again.report(tables))


def test_a_failure_names_the_method():
    with pytest.raises(MethodError, match=r"own\.py:broken raised KeyError"):
        run("entropy_real", "graphs=karate", "methods=own.py:broken")
    with pytest.raises(engine.InputError, match="has no labels"):
        configure("margin_real", "graphs=edges.txt")[0].datasets()


def test_margins():
    study, tables = run("margin_real", GRAPHS, "methods=own.py:in_order", "replicates=1")
    assert tables["methods"][["delta", "vi"]].abs().to_numpy().max() < 1e-9
    assert "methods" in [section.name for section in study.report(tables)]
    positive = (tables["results"].query("groups == 'fixed'").margin > 0).sum()
    assert study.answer(tables).endswith(f"on {positive} at their own K.")
