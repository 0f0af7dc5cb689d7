import json
import subprocess
import sys

import pandas as pd
import pytest
from scipy import sparse

from benchmarks import graph_series as made
from engine.cli.main import main

MEMBERS = {f"<n{row}>" for row in range(25)}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Twelve plain days and twelve with a dense group, as a log and as a file a day."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "days").mkdir()
    days, listing = [], ["file,season"]
    for day, graph in enumerate(made.changing([(12, made.blocks()), (12, made.clique(25))], 0, 0)):
        ends = ([f"<n{row}>" for row in rows] for rows in sparse.triu(graph).nonzero())
        edges = pd.DataFrame(dict(zip(("source", "target"), ends, strict=True)))
        edges.to_csv(f"days/{day}.csv", index=False)
        days.append(edges.assign(date=f"2024-03-{day + 1:02}"))
        listing.append(f"days/{day}.csv,{'early' if day < 12 else 'late'}")
    pd.concat(days).to_csv("log.csv", index=False)
    (tmp_path / "groups.csv").write_text("\n".join(listing))
    (tmp_path / "bare.csv").write_text("\n".join(listing[1:]))
    return tmp_path


def test_compare_groups_writes_a_table_and_a_page(folder, capsys):
    assert main(["compare-groups", "groups.csv", "-o", "out.csv", "--report", "out.html"]) == 0
    assert "early (12), late (12)" in capsys.readouterr().out
    table = pd.read_csv("out.csv")[:25]
    assert set(table.node) == MEMBERS
    assert (table.degree_late > table.degree_early).all()
    page = (folder / "out.html").read_text()
    assert "&lt;n0&gt;" in page
    assert page.count("<img") == 3
    assert main(["compare-groups", "bare.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["groups"] == {"early": 12, "late": 12}


def test_change_points_reads_a_log_or_a_folder(folder, capsys):
    outputs = ["-o", "out.csv", "--report", "out.html"]
    assert main(["change-points", "log.csv", "--every", "1d", *outputs]) == 0
    assert "  2024-03-13: p = " in capsys.readouterr().out
    assert pd.read_csv("out.csv").event.dropna().to_dict() == {12: "change"}
    assert "The change at 2024-03-13" in (folder / "out.html").read_text()
    assert main(["change-points", "days", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["times"][facts["points"][0]] == "12.csv"
    assert set(facts["changed"][0][:25]) == MEMBERS


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("compare-groups groups.csv -o days/3.csv", "would overwrite"),
        ("change-points days -o days/3.csv", "among the snapshots"),
        ("compare-groups log.csv --group date", "line 2: there is no file"),
        ("change-points log.csv --every 1w", "4 snapshots with links are too few"),
    ],
)
def test_mistakes_are_named(folder, capsys, words, message):
    assert main(words.split()) == 1
    assert message in capsys.readouterr().err


def test_the_host_needs_no_torch(folder):
    code = (
        "import sys; from engine.io.snapshot_files import read_snapshots;"
        "from engine.inference.series.changes import change_points;"
        "change_points(read_snapshots('log.csv', '1d')); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
