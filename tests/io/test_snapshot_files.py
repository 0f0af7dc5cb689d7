import gzip
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from engine.errors import GraphWarning, InputError
from engine.io import sources
from engine.io.snapshot_files import read_snapshots

START = 1_700_000_000  # 2023-11-14 22:13:20, a Tuesday.


def contacts(rows=600):
    rng = np.random.default_rng(0)
    pairs = np.array([rng.choice(12, 2, replace=False) for _ in range(rows)])
    seconds = rng.choice(np.r_[0:7000, 20_000:26_000], rows, replace=False)
    names = np.array([f"é{number}" for number in range(12)])
    return pd.DataFrame(
        {"source": names[pairs[:, 0]], "target": names[pairs[:, 1]], "time": START + seconds}
    )


def check(snapshots, frame, directed=False):
    groups = frame.groupby(pd.to_datetime(frame.time, unit="s").dt.floor("20min"))
    assert snapshots.times.astype("M8[s]").tolist() == [*groups.groups]
    assert np.diff(snapshots.windows).max() > 5
    for graph, (_, rows) in zip(snapshots.graphs, groups, strict=True):
        weights = rows.get("weight", pd.Series(1, rows.index))
        counts = weights.groupby([rows.source, rows.target]).sum().unstack()
        counts = counts.reindex(index=graph.names, columns=graph.names).fillna(0).to_numpy()
        assert graph.csr.toarray() == pytest.approx(counts if directed else counts + counts.T)


def dates(frame):
    return pd.to_datetime(frame.time, unit="s")


@pytest.mark.parametrize(
    "written",
    [
        lambda frame: frame.time,
        lambda frame: frame.time * 1000,
        lambda frame: frame.time * 10**9,
        dates,
        lambda frame: dates(frame).dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata"),
    ],
)
@pytest.mark.parametrize("kind", ["csv", "parquet", "frame"])
def test_windows_match_pandas(tmp_path, written, kind):
    frame, path = contacts(), tmp_path / f"log.{kind}"
    table = frame.assign(time=written(frame))
    if kind != "frame":
        getattr(table, f"to_{kind}")(path, index=False)
    check(read_snapshots(table if kind == "frame" else path, "20min"), frame)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("directed", [False, True])
def test_a_streamed_file_is_read_like_a_whole_one(tmp_path, monkeypatch, ending, directed):
    frame, path = contacts().assign(weight=np.linspace(0.1, 9, 600)), tmp_path / "log.csv.gz"
    path.write_bytes(gzip.compress(frame.to_csv(index=False, lineterminator=ending).encode()))
    monkeypatch.setattr(sources, "_CHUNK", 2001)
    pieces = []
    options = {"directed": directed, "progress": lambda done, _: pieces.append(done)}
    check(read_snapshots(path, timedelta(minutes=20), **options), frame, directed)
    assert len(pieces) > 10


def test_an_error_in_a_later_piece_names_its_line(tmp_path, monkeypatch):
    frame = contacts().pipe(lambda x: x.assign(time=dates(x).astype(str)))
    frame.loc[498, "time"] = "noon"
    frame.to_csv(tmp_path / "log.csv", index=False)
    monkeypatch.setattr(sources, "_CHUNK", 2001)
    with pytest.raises(InputError, match="line 500: the time 'noon' is not"):
        read_snapshots(tmp_path / "log.csv", "1h")


@pytest.mark.parametrize(
    ("times", "every", "labels"),
    [
        ("2024-01-31 2024-02-01 2024-04-30", "1mo", "2024-01 2024-02 2024-04"),
        ("20240107 20240108 20240114", "1w", "2024-01-01 2024-01-08"),
        ("1999 2000 2011", 10, "1990 2000 2010"),
        ("-0.1 0.3 0.39", "0.1", "-0.1 0.3"),
    ],
)
def test_windows_start_on_the_calendar(tmp_path, times, every, labels):
    (tmp_path / "log").write_text("u v time\n" + "".join(f"a b {x}\n" for x in times.split()))
    assert read_snapshots(tmp_path / "log", every).labels.tolist() == labels.split()


def test_a_contact_that_both_ends_log_counts_once(tmp_path):
    (tmp_path / "log").write_text("1 2 5\n2 1 5\n2 1 6\n10 10 6\n1 2 15\n")
    first = read_snapshots(tmp_path / "log", 10).graphs[0]
    assert first.names.tolist() == ["1", "2", "10"]
    assert first.csr.toarray().tolist() == [[0, 2, 0], [2, 0, 0], [0, 0, 1]]
    assert not read_snapshots(tmp_path / "log", 10, weight=False).graphs[0].weighted


def test_a_folder_is_read_in_order_of_number_and_matched_by_name(tmp_path):
    for name, text in {"day10.txt": "3 1\n", "day9.txt": "1 2\n", ".hidden": "?"}.items():
        (tmp_path / name).write_text(text)
    with pytest.warns(GraphWarning, match="2 of 3 nodes are missing"):
        snapshots = read_snapshots(tmp_path)
    assert snapshots.times.tolist() == ["day9.txt", "day10.txt"]
    assert snapshots.graphs[1].csr.toarray().tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("text", "every", "message"),
    [
        ("u,v,time\na,b,1\nb,c,2\n", "1d", "one snapshot"),
        ("u,v,time\n" + "".join(f"a,b,{x}\n" for x in range(6000)), 1, "6,000 snapshots"),
        ("u,v,time\na,b,01/02/2024\n", "1d", "line 2: the time '01/02/2024'"),
        ("u,v,time\na,b,2024-01-02\n", 5, "needs a unit"),
        ("u,v,time\na,b,1\nb,c,\n", 1, "line 3: the time is missing"),
        ("u,v,date,time\na,b,1,2\n", 1, "'date' or column 'time' could hold"),
        ("1 2 7\n2 3 4\n", 1, "name one with the time option"),
        ("u,v,time\na,b,1\n", None, "set the every option"),
        *(("u,v,time\na,b,1\n", x, "every must be") for x in (0, -1, "", "5m", "1.5mo", "nan")),
    ],
    ids=lambda value: str(value)[:25],
)
def test_bad_times_and_windows_are_refused(tmp_path, text, every, message):
    (tmp_path / "log.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_snapshots(tmp_path / "log.txt", every)
