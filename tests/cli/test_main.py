"""What every command promises: clear errors, safe outputs and a quick start."""

import csv
import gzip
import json
import os
import time
from pathlib import Path

import pandas as pd
import pytest

from engine.cli import entropy, progress
from engine.cli.main import COMMANDS, main
from engine.report import page

NAMES = ["=1+1", "@a", "-5", "\x1b[2Jb", "007"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = zip(NAMES, NAMES[1:] + NAMES[:1], strict=True)
    Path("g.csv").write_text("source,target\n" + "".join(f"{a},{b}\n" for a, b in rows))
    Path("broken.csv").write_text("1,2\n2,3\n4\n3,1\n")
    Path("signed.csv").write_text("1,2,-1\n2,3,1\n")
    Path("wide.csv").write_text("node,a,b\n=1+1,x,y\n@a,x,y\n")
    Path("old.csv").write_text("kept")


def contents():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("entropy absent.csv", "absent.csv cannot be read"),
        ("cluster broken.csv", "broken.csv, line 3"),
        ("cluster signed.csv", "negative weights"),
        ("cluster g.csv -k 6", "from 1 to 5"),
        ("cluster g.csv --depth 2 -k 2", "--depth is for"),
        ("embed g.csv --epochs 3", "--epochs is for --method vgae"),
        ("embed g.csv --dim 9", "dim"),
        ("embed g.csv --device gpu", "device must be"),
        ("entropy g.csv --labels wide.csv", "--label-column"),
        ("entropy g.csv --label-column a", "needs --labels"),
        ("audit g.csv --radius 1", "none were given"),
        ("find-clique g.csv --size 9", "size"),
        ("compare g.csv signed.csv", "share no node names"),
        ("entropy g.csv --report nowhere/page.html", "there is no folder"),
        ("entropy g.csv --report g.csv", "would overwrite"),
        ("entropy g.csv --report old.csv", "would overwrite"),
    ],
)
def test_a_failed_command_names_the_cause_and_changes_no_file(capsys, line, cause):
    before = contents()
    assert main([*line.split(), "-o", "old.csv"]) == 1
    printed = capsys.readouterr()
    assert printed.err.startswith("error: ")
    assert cause in printed.err
    assert (printed.out, contents()) == ("", before)


@pytest.mark.parametrize(("failure", "status"), [(KeyboardInterrupt, 130), (MemoryError, 1)])
def test_a_late_failure_keeps_the_old_table(monkeypatch, failure, status):
    def fail(*_):
        raise failure

    monkeypatch.setattr(page, "render_page", fail)
    before = contents()
    assert main(["entropy", "g.csv", "-o", "old.csv", "--report", "new.html"]) == status
    assert contents() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_outputs_are_written_all_or_none(capsys):
    before = contents()
    assert main(["entropy", "g.csv", "-o", "old.csv", "--report", "/dev/full"]) == 1
    assert "No space left" in capsys.readouterr().err
    assert contents() == before


def test_csv_is_not_written_under_another_formats_name(capsys):
    for name in "t.bw", "t.bedgraph", "t.csv.bz2", "t.html":
        assert main(["entropy", "g.csv", "-o", name]) == 1
        assert "files are not written" in capsys.readouterr().err


def test_names_stay_text_in_every_table():
    for name in "t.csv", "t.tsv.gz", "t.json", "t.parquet":
        assert main(["entropy", "g.csv", "-o", name]) == 0
    safe = {"'=1+1", "'@a", "-5", "\x1b[2Jb", "007"}
    with open("t.csv") as plain, gzip.open("t.tsv.gz", "rt") as packed:
        for rows in csv.DictReader(plain), csv.DictReader(packed, delimiter="\t"):
            assert {row["node"] for row in rows} == safe
    assert {row["node"] for row in json.loads(Path("t.json").read_text())} == set(NAMES)
    assert set(pd.read_parquet("t.parquet").node) == set(NAMES)


def test_names_cannot_steer_the_terminal(capsys):
    assert main(["find-clique", "g.csv", "--size", "5", "--resamples", "0"]) == 0
    printed = capsys.readouterr().out
    assert "\\x1b[2Jb" in printed
    assert "\x1b" not in printed


def test_a_replaced_file_keeps_its_mode_and_links():
    os.chmod("old.csv", 0o600)
    os.symlink("old.csv", "link.csv")
    assert main(["entropy", "g.csv", "-o", "link.csv"]) == 0
    assert Path("link.csv").is_symlink()
    assert Path("old.csv").read_text().startswith("node,")
    assert os.stat("old.csv").st_mode & 0o777 == 0o600


def test_progress_and_notes_stay_off_standard_output(capsys, monkeypatch):
    def slow(arguments, run=entropy.run):
        progress.counting("searching", "resampling")(2, 5)
        time.sleep(0.2)
        return run(arguments)

    monkeypatch.setattr(progress, "LOG_SECONDS", 0.01)
    monkeypatch.setattr(entropy, "run", slow)
    assert main(["entropy", "g.csv", "--directed", "--json"]) == 0
    printed = capsys.readouterr()
    assert "resampling: 2 of 5" in printed.err
    (note,) = json.loads(printed.out)["notes"]
    assert "directions were dropped" in note
    assert f"note: {note}" in printed.err


def test_help_imports_nothing_heavy(python):
    script = f"""
import contextlib, sys
from engine.cli.main import main
for command in [[], *([name] for name in {list(COMMANDS)})]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
assert not {{"numpy", "torch", "pandas", "pyarrow"}} & sys.modules.keys()
"""
    assert python("-c", script).stdout.count("usage: graphsweep") == 1 + len(COMMANDS)
