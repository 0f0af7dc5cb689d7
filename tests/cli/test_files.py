"""The reading and writing options that commands share."""

import json

import numpy as np
import pandas as pd
import pytest

import engine
from engine.cli.main import main

TIES = pd.DataFrame(
    {"from": list("aabcdde"), "to": list("bccdeff"), "weight": 10.0 ** np.arange(7)}
)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pd.ExcelWriter("g.xlsx", engine="openpyxl") as book:
        TIES[:3].to_excel(book, sheet_name="May")
        TIES.to_excel(book, sheet_name="June")


def test_a_sheet_is_read_and_rescaled(capsys):
    assert main(["entropy", "g.xlsx", "--sheet", "June", "--rescale", "rank", "--json"]) == 0
    ranks = (np.arange(7) + 0.5) / 7
    degrees = pd.concat([TIES["from"], TIES["to"]]).to_frame("node").assign(w=[*ranks, *ranks])
    shares = degrees.groupby("node").w.sum() / (2 * ranks.sum())
    found = json.loads(capsys.readouterr().out)["h1"]
    assert found == pytest.approx(-(shares * np.log2(shares)).sum())


def test_an_output_has_the_format_of_its_name_or_is_refused(capsys, tmp_path):
    assert main(["entropy", "g.xlsx", "--sheet", "June", "-o", "t.xlsx"]) == 0
    assert pd.read_excel("t.xlsx", engine="openpyxl").node.tolist() == list("abcdef")
    for words in "-o x.bw", "-o x.xlsx.zip", "--report x.pdf":
        assert main(f"entropy absent.csv {words}".split()) == 1
        assert "absent.csv" not in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {"g.xlsx", "t.xlsx"}


def test_a_series_of_labels_follows_its_index():
    labels = pd.Series([1, 0, 1, 0, 1, 0], list("faebdc"))
    expected = engine.structural_entropy(TIES, [0, 0, 0, 1, 1, 1])
    assert engine.structural_entropy(TIES, labels) == expected
