import errno
import itertools
import os
import signal
from pathlib import Path

import pandas as pd
import pytest

from engine.errors import InputError
from engine.sweep.runner import FAILED, INTERRUPTED
from engine.sweep.store import Store
from tests.sweep import toy

BAD = "size=3 replicate=2"


def attempted():
    return sorted(itertools.chain(*toy.take_attempts()))


@pytest.mark.parametrize(("batch_size", "largest"), [(1, 1), (3, 3), (None, 4)])
def test_rows_do_not_depend_on_the_batch_size(batch_size, largest):
    assert toy.run("out", batch_size=batch_size) == 0
    assert max(map(len, toy.take_attempts())) == largest
    toy.assert_whole("out")
    assert pd.read_parquet("out/tables/extra.parquet")["size"].tolist() == [1, 3]
    assert Path("out/summary.csv").read_text().count("'=odd") == 2


def test_rows_do_not_depend_on_the_workers(quick_processes):
    assert toy.run("out", workers=3, batch_size=1) == 0
    toy.assert_whole("out")


def test_clique_rows_do_not_depend_on_batches_workers_or_shards(sweep, quick_processes):
    design = "n=[40,170]", "sizes=sqrt", "replicates=3", "epochs=20", "dims=2"
    design += ("study=tests.sweep.toy.GatedClique",)
    whole = toy.rows(sweep("clique_rdpg", *design, "batch_size=3"))
    for shard in range(2):
        options = "batch_size=1", f"workers={1 + shard}", "shards=2", f"shard={shard}"
        folder = sweep("clique_rdpg", *design, *options, folder="parts")
    assert set(whole["method"]) == {"ase", "gee_modularity", "gee_cpm", "vgae"}
    pd.testing.assert_frame_equal(toy.rows(folder), whole, rtol=1e-4)


def test_the_progress_bar_ends_full(capsys):
    toy.run("out", sizes=[1, 3, 7], batch_size=1)
    last = capsys.readouterr().err.splitlines()[-1]
    assert "12/12 cells" in last
    assert len(set(last.split("|")[1])) == 1  # No partly filled block.


def test_the_same_command_resumes_and_more_replicates_extend():
    toy.run(None, replicates=2)
    (folder,) = Path("outputs").iterdir()
    attempted()
    toy.run(None, replicates=2, sizes=[3, 1, 3], batch_size=1)
    assert attempted() == []
    toy.run(None, replicates=3)
    assert attempted() == ["size=1 replicate=2", "size=3 replicate=2"]
    toy.assert_whole(folder, replicates=3)
    toy.run(None, replicates=1)  # Asking for fewer loses nothing.
    assert len(toy.rows(folder)) == len(toy.expected_rows(replicates=3))
    toy.run(None, seed=1)
    assert len(list(Path("outputs").iterdir())) == 2


def test_killed_at_any_moment_and_resumed_equals_uninterrupted(quick_processes):
    kept = set()
    for moment in itertools.count():
        folder = Path(f"out{moment}")
        process = quick_processes.Process(target=toy.run_until_killed, args=(folder, moment))
        process.start()
        process.join()
        if process.exitcode == 0:
            break
        assert process.exitcode == -signal.SIGKILL
        attempted()
        finished = Store(folder).finished()
        kept.add(len(finished))
        assert toy.run(folder, replicates=2, sizes=1) == 0
        assert len(attempted()) == 2 - len(finished)
        toy.assert_whole(folder, replicates=2, sizes=1)
    assert kept == {0, 1, 2}


def test_an_interrupted_run_reports_what_it_has():
    assert toy.run("out", faults={BAD: "interrupt"}, batch_size=1) == INTERRUPTED
    assert "3 of 8 cells are missing" in Path("out/report.html").read_text()
    assert toy.run("out") == 0
    assert "missing" not in Path("out/report.html").read_text()
    toy.assert_whole("out")


def test_processes_on_one_folder_corrupt_nothing(quick_processes):
    barrier = quick_processes.Barrier(3)
    rivals = [
        quick_processes.Process(target=toy.run_together, args=("out", barrier)) for _ in range(3)
    ]
    for process in rivals:
        process.start()
    for process in rivals:
        process.join()
    assert [process.exitcode for process in rivals] == [0, 0, 0]
    assert len(attempted()) > 20  # They did run the same cells.
    toy.assert_whole("out", replicates=10)


def test_a_disk_that_fills_at_any_moment_loses_no_finished_batch(monkeypatch):
    design, kept = {"replicates": 2, "sizes": 1, "batch_size": 1}, set()
    for moment in itertools.count():
        folder, writes = Path(f"out{moment}"), itertools.count()

        def flush(_, moment=moment, writes=writes):
            if next(writes) >= moment:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", flush)
            try:
                toy.run(folder, **design)
                break
            except OSError as error:
                message = str(error)
        assert "No space left" in message
        assert not list(folder.rglob(".partial*"))
        ran, finished = attempted(), Store(folder).finished()
        assert len(finished) >= len(ran) - 1  # All but the batch that found no room.
        kept.add(len(finished))
        assert toy.run(folder, **design) == 0
        assert not set(attempted()) & set(finished)
        toy.assert_whole(folder, **design)
    assert kept == {0, 1, 2}


def test_every_failed_cell_is_listed_and_the_rest_are_kept(capsys):
    faults = {BAD: "raise", "size=1 replicate=0": "raise"}
    assert toy.run("out", faults=faults) == FAILED
    told, page = capsys.readouterr().err, Path("out/report.html").read_text()
    for text in (told, page, Path("out/failures.log").read_text()):
        assert all(name in text for name in faults)
    assert "&lt;b&gt;unlucky" in page
    assert len(Store(Path("out")).finished()) == 6
    attempted()
    assert toy.run("out") == 0
    assert attempted() == sorted(faults)
    assert not Path("out/failures.log").exists()
    toy.assert_whole("out")


def test_a_faulty_cell_does_not_shrink_later_batches():
    toy.run("out", sizes=1, replicates=8, batch_size=4, faults={"size=1 replicate=0": "raise"})
    assert [len(batch) for batch in toy.take_attempts()] == [4, 2, 1, 1, 2, 4]


def test_batches_shrink_when_memory_runs_out():
    assert toy.run("out", sizes=1, replicates=12, batch_size=8, fits=2) == 0
    assert [len(batch) for batch in toy.take_attempts()] == [8, 4, 2, 2, 4, 2, 2, 2, 2]
    toy.assert_whole("out", sizes=1, replicates=12)


def test_a_dying_worker_fails_only_the_cell_that_killed_it(quick_processes):
    faults = {"size=1 replicate=0": "dawdle", "size=3 replicate=0": "die"}
    assert toy.run("out", faults=faults, workers=2, batch_size=1) == FAILED
    store = Store(Path("out"))
    assert list(store.failures()) == ["size=3 replicate=0"]
    assert len(store.finished()) == 7


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"seed": 1}, "seed: 0 there, 1 here"),
        ({"sizes": [1, 4]}, r"sizes: \[1, 3\] there, \[1, 4\] here"),
        ({"data": "b" * 64}, "data of numbers: a+ there, b+ here"),
    ],
)
def test_other_settings_or_data_are_refused_with_the_difference(change, difference):
    toy.run("out", replicates=1)
    before = {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}
    with pytest.raises(InputError, match=difference):
        toy.run("out", **change)
    assert before == {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


def test_someone_elses_files_are_never_overwritten():
    Path("summary.csv").write_text("mine")
    with pytest.raises(InputError, match=r"summary\.csv would be overwritten"):
        toy.run(".")
    assert os.listdir() == ["summary.csv"]


def test_the_report_names_missing_shards_and_keeps_each_ones_failures(capsys):
    faults = {f"size={size} replicate={each}": "raise" for size, each in ((1, 0), (3, 2))}
    assert toy.run("out", shards=4, shard=3, faults=faults) == 0
    assert "Unfinished shards, of 4: 0, 1, 2." in capsys.readouterr().out
    assert [toy.run("out", shards=4, shard=i, faults=faults) for i in (0, 2, 1)] == [1, 1, 0]
    assert "Unfinished shards, of 4: 0, 2." in Path("out/report.html").read_text()
    assert all(name in Path("out/failures.log").read_text() for name in faults)
    assert [toy.run("out", shards=4, shard=i) for i in (0, 2)] == [0, 0]
    assert "Unfinished" not in Path("out/report.html").read_text()
    toy.assert_whole("out")


def test_a_shard_may_be_empty():
    assert toy.run("out", shards=9, shard=8) == 0
    assert attempted() == []
