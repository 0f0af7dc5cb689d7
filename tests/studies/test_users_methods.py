"""Users' graphs and methods in the power and clique experiments, and the latter's noise."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from engine import InputError, load_dataset, power
from engine.sweep.rebuild import rebuild_outputs
from tests.sweeping import configure, run_sweep

CODE = """
import numpy as np

def spectral(matrix, dim):
    values, vectors = np.linalg.eigh(matrix.toarray())
    top = np.argsort(-abs(values))[:dim]
    return vectors[:, top] * np.sqrt(abs(values[top]))

def broken(matrix):
    raise KeyError("no such layer")

def sample(seed):
    upper = np.triu(np.random.default_rng(seed).random((40, 40)) < 0.2, 1)
    return upper | upper.T
"""


@pytest.fixture(autouse=True)
def _own_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(CODE)
    # The figures have tests of their own.
    monkeypatch.setattr("engine.studies.clique.base.CliqueStudy.report", lambda *_: ())


def tables_of(*overrides):
    study = configure(*overrides)[0]
    found = [study.run([cell], torch.device("cpu"))[0]["results"] for cell in study.cells()]
    return study, {"results": pd.concat(found, ignore_index=True)}


@pytest.mark.parametrize("sizes", [None, [6, 14]])
def test_shards_of_the_power_experiment_give_the_functions_table(sizes, monkeypatch):
    if sizes:
        monkeypatch.setattr("engine.studies.power.study.PowerStudy.report", lambda *_: ())
    design = "graphs=karate", "methods=[ase,random]", "replicates=8", "null_draws=19", "shards=2"
    for shard in range(2):
        assert not run_sweep("power", "out", *design, f"sizes={sizes or 'null'}", f"shard={shard}")
    expected = power(
        load_dataset("karate")[0], ["ase", "random"], sizes, replicates=8, null_draws=19
    )
    summary = pd.read_csv("out/summary.csv").drop(columns="graph").sort_values(["method", "size"])
    pd.testing.assert_frame_equal(summary.reset_index(drop=True), expected.table, rtol=1e-4)


@pytest.mark.parametrize(
    "design",
    [
        ("power", "graphs=karate", "sizes=10", "null_draws=19"),
        ("clique_noisy", "dataset=mine.py:sample", "sizes=10", "dims=2"),
    ],
)
def test_a_failing_method_loses_only_its_own_rows_and_a_report_needs_no_code(design, monkeypatch):
    monkeypatch.setattr("engine.studies.power.study.PowerStudy.report", lambda *_: ())
    methods = "methods=[ase,mine.py:broken,mine.py:spectral]"
    assert run_sweep(design[0], "out", *design[1:], methods, "replicates=2") == 1
    assert "embedding mine.py:broken raised KeyError" in Path("out/failures.log").read_text()
    rows = pd.read_parquet("out/results.parquet")
    ours, theirs = (part.filter(["distance", "statistic"]) for _, part in rows.groupby("method"))
    np.testing.assert_allclose(ours, theirs, rtol=1e-3)
    Path("mine.py").unlink()
    monkeypatch.setattr("engine.embedding.methods.Embedder.__init__", None)
    Path("out/report.html").unlink()
    rebuild_outputs(Path("out"))
    assert "mine.py:broken" in Path("out/report.html").read_text()


def test_without_noise_even_a_random_projection_finds_the_clique():
    design = "clique_rdpg", "n=200", "sizes=log", "cliques=full", "methods=random", "dims=8"
    study, exact = tables_of(*design, "replicates=6")
    assert exact["results"]["auc"].mean() > 0.98
    assert "5 nodes for Random projection, d = 8" in study.answer(exact)
    assert "even a random projection" in study.answer(exact)
    study, noisy = tables_of(*design, "replicates=6", "noise=0.1")
    assert noisy["results"]["auc"].mean() < 0.75
    assert study.answer(noisy).endswith("none up to 5 for Random projection, d = 8.")


def test_noise_drops_its_share_of_each_graph_but_spares_a_true_clique():
    Path("mine.py").write_text("def rows(matrix):\n    return matrix")
    design = "dataset=karate", "methods=mine.py:rows", "sizes=30", "replicates=1", "noise=0.5"
    study = configure("clique_noisy", *design)[0]
    graphs = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("engine.embedding.methods.own_copy", lambda g: graphs.append(g) or g.csr)
        study.run(study.cells(), torch.device("cpu"))
    original, planted, null = graphs
    assert 25 < original.n_edges < 53
    assert 25 < null.n_edges < 53
    assert original.digest() != null.digest()
    assert (planted.csr.sum(1) >= 29).sum() == 30


def test_mistakes_are_refused_before_any_work():
    with pytest.raises(InputError, match="a size, for a graph of 34 nodes"):
        run_sweep("power", "out", "graphs=karate", "sizes=50")
    with pytest.raises(InputError, match="has no labels"):
        run_sweep("clique_noisy", "out", "dataset=mine.py:sample")
    with pytest.raises(InputError, match="or module:function, not 'asee'"):
        configure("clique_rdpg", "methods=asee")
    assert not Path("out").exists()
