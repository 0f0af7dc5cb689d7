import json

import numpy as np
import pandas as pd
import pytest

from benchmarks import snapshot_pairs as pairs
from engine.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(["compare", *line.split()]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in line else printed.out + printed.err

    return run


def test_events_turn_a_withheld_verdict_into_an_answer(run, tmp_path):
    pairs.papers(0, 0).to_csv("a.csv", index=False)
    pairs.papers(0, 1, busy=8).to_csv("b.csv", index=False)
    text = run("a.csv b.csv -o nodes.csv --report page.html")
    assert "No verdict" in text
    assert "--events" in (tmp_path / "page.html").read_text()
    table = pd.read_csv("nodes.csv")
    assert (table.changed.sum(), table.q_value.count()) == (0, 0)
    assert f"differ most: {table.node[0]}, {table.node[1]}," in text

    facts = run("a.csv b.csv --events paper --rescale log --json")
    assert (facts["p_value"], facts["withheld"], facts["resampled"]) == (1 / 200, None, "events")
    assert set(facts["changed"][:6]) < set(map(str, range(8)))


def test_correlations_take_one_sample_size_or_two(run):
    np.save("a.npy", pairs.correlations(0, 0, 40, 200))
    np.save("b.npy", pairs.correlations(0, 1, 40, 200, tied=6))
    facts = run("a.npy b.npy --json")
    assert (facts["p_value"], facts["changed"], len(facts["ranking"])) == (None, [], 40)
    assert "--n-samples" in facts["withheld"]
    facts = run("a.npy b.npy --n-samples 200 --json")
    assert facts == run("a.npy b.npy --n-samples 200 200 --json")
    assert set(map(int, facts["changed"][:6])) == set(range(6))
    assert "or two of them" in run("a.npy b.npy --n-samples 5 6 7", 1)


def test_matrices_of_different_sizes_are_not_paired_by_row(run):
    np.save("a.npy", 1 - np.eye(5))
    np.save("b.npy", 1 - np.eye(6))
    assert "without node names" in run("a.npy b.npy", 1)
