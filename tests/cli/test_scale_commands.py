import json
import shlex

import pandas as pd
import pytest

from benchmarks.answers_communities import hierarchy
from engine.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    graph, fine = hierarchy(3, 20, seed=0)
    edges = pd.DataFrame(dict(zip("ab", graph.csr.nonzero(), strict=True))).query("a < b")
    edges.to_csv("my edges.csv", index=False)
    pd.DataFrame({"node": range(180), "team": fine}).to_csv("teams.csv", index=False)

    def run(line, status=0):
        assert main(shlex.split(line)) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in line else printed.out + printed.err

    return run


def test_communities_writes_every_scale(run, tmp_path):
    line = "communities 'my edges.csv' --columns a b --labels teams.csv"
    facts = run(f"{line} -o groups.csv --report page.html --json")
    scales = [facts, *facts["scales"]]
    assert {3, 9} <= {scale["k"] for scale in scales}
    table = pd.read_csv("groups.csv").drop(columns=["node", "given_label"])
    assert table.nunique().tolist() == [scale["k"] for scale in scales]
    assert "Also stable" in (tmp_path / "page.html").read_text()


def test_the_survey_recommends_commands_that_give_its_result(run):
    line = "survey 'my edges.csv' --columns a b --labels teams.csv --seed 3 --clusterings spectral"
    facts = run(f"{line} --embeddings gee --report page.html --json")
    rows = {row["method"]: row for row in facts["table"]}
    again = run(
        rows["spectral"]["command"].removeprefix("graphsweep") + " --labels teams.csv --json"
    )
    assert again["ari"] == rows["spectral"]["ari"]
    assert "GEE in 9 dimensions" in run(rows["gee"]["command"].removeprefix("graphsweep"))


def test_a_failed_method_gives_a_status_of_1_and_the_other_rows(run, tmp_path):
    (tmp_path / "mine.py").write_text("def short(matrix):\n    return [0, 1]\n")
    line = "survey 'my edges.csv' --columns a b"
    text = run(f"{line} --labels teams.csv --embeddings --clusterings mine.py:short infomap", 1)
    assert "mine.py:short returned shape (2,)" in text
    assert "Best clustering: infomap" in text
    assert "needs --labels" in run(line, 1)


def test_an_audit_of_modularity(run):
    line = "audit 'my edges.csv' --columns a b --labels teams.csv --objective modularity"
    facts = run(f"{line} --resolution 2 --resamples 0 -o best.csv --json")
    assert facts["summary"].startswith("Modularity recovers the labels closely")
    table = pd.read_csv("best.csv")
    assert table.best_partition.nunique() == facts["recovery"]["free"]["k"] == 9
