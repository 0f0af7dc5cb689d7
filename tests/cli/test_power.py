import json
from pathlib import Path

import pandas as pd
import pytest

from engine.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ring = "".join(f"n{i},n{(i + step) % 40}\n" for i in range(40) for step in (1, 2))
    (tmp_path / "edges.csv").write_text(f"source,target\n{ring}")
    (tmp_path / "mine.py").write_text("def degree(a):\n    return a.sum(1)[:, None]\nbad = len")

    def run(*words):
        status = main.main(["power", "edges.csv", "--replicates=10", "--null-draws=19", *words])
        return status, *capsys.readouterr()

    return run


def test_the_outputs_agree(command, tmp_path):
    methods = "--methods", "random", "$deg<b>=mine.py:degree"
    status, out, _ = command(*methods, "--json", "-o", "power.csv", "--report", "power.html")
    facts, table = json.loads(out), pd.read_csv("power.csv")
    assert status == 0
    assert (
        facts["smallest"] == table[table["power"] >= 0.8].groupby("method")["size"].min().to_dict()
    )
    page = (tmp_path / "power.html").read_text()
    assert f"$deg&lt;b&gt; {facts['smallest']['$deg<b>']} nodes" in page
    assert "data:image/png" in page


def test_a_failing_method_sets_the_status_and_spares_the_others(command):
    status, out, _ = command("--methods", "mine.py:bad", "random", "--sizes", "20")
    assert status == 1
    assert "random 20 nodes" in out
    assert "failed: the embedding mine.py:bad raised TypeError" in out
    status, _, error = command("--methods", "nowhere:embed")
    assert status == 1
    assert "importing nowhere:embed raised ModuleNotFoundError" in error


@pytest.mark.usefixtures("command")
def test_compare_takes_a_users_embedding_too(capsys):
    assert main.main(["compare", "edges.csv", "edges.csv", "--method", "mine.py:degree"]) == 0
    assert "aligned mine.py:degree positions, in 1 dimension: 0\n" in capsys.readouterr().out


@pytest.mark.usefixtures("command")
def test_the_example_encoder_runs_and_is_repeatable(capsys):
    method = f"{Path(__file__).parents[2]}/examples/pyg_encoder.py:embed"
    assert main.main(["compare", "edges.csv", "edges.csv", "--method", method, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["distance"] < 1e-3
