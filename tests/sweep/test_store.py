import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

from configs import FOLDER
from engine.errors import InputError
from engine.sweep.migration import migrated_config
from engine.sweep.rebuild import rebuild_outputs
from engine.sweep.store import Store
from tests.sweep import toy

# Never regenerate these folders: they stand for the results that users already have.
FORMAT_1 = Path(__file__).parent / "format_1"
FORMAT_2 = Path(__file__).parent / "format_2"


class LaterToy(toy.Toy):
    shift: int = 0


LaterToy.__name__ = "Toy"


@pytest.mark.parametrize("stored", [FORMAT_1, FORMAT_2], ids=lambda path: path.name)
def test_a_folder_of_each_format_still_opens(stored):
    folder = shutil.copytree(stored, Path("old"))
    published = pd.read_csv(folder / "summary.csv")
    (folder / "summary.csv").unlink()
    facts = rebuild_outputs(folder)
    assert (facts["experiment"], facts["cells"], facts["cells_done"]) == ("clique_rdpg", 2, 2)
    pd.testing.assert_frame_equal(pd.read_csv(folder / "summary.csv")[published.columns], published)
    assert "data:image/png" in (folder / "report.html").read_text()


def test_a_format_1_folder_is_extended(sweep, tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "out")
    stored = Store(folder)
    before = stored.read(stored.finished(), [])["results"]
    design = "n=30", "dims=2", "cliques=full", "sizes=sqrt", "methods=gee_modularity"
    sweep("clique_rdpg", *design, "leiden=igraph", "replicates=3")
    after = pd.read_parquet(folder / "results.parquet")
    assert set(after["replicate"]) == {0, 1, 2}
    pd.testing.assert_frame_equal(after[after["replicate"] < 2], before)
    assert json.loads((folder / "manifest.json").read_text())["format_version"] == 2


@pytest.mark.parametrize(
    "experiment",
    [
        *("clique_detection", "clique_email", "clique_labeled", "clique_rdpg", "entropy_real"),
        *("entropy_synthetic", "failure_modes", "hic_domains", "margin_real", "margin_sbm"),
    ],
)
def test_each_study_of_format_1_is_found_where_it_is_now(experiment):
    path = FOLDER / "experiment" / f"{experiment}.yaml"
    now = yaml.safe_load(path.read_text())["study"]
    then = f"engine.studies.{path.stem}.{now.rpartition('.')[2]}"
    assert migrated_config({"study": then})["study"] == now


def test_a_folder_opens_after_its_method_changed_but_is_not_extended(monkeypatch):
    toy.run("out", replicates=1)
    monkeypatch.setattr(toy.Toy, "revisions", ("the coin is now fair",))
    assert rebuild_outputs(Path("out"))["cells_done"] == 2
    with pytest.raises(InputError, match=r"(?s)still opens it.*the coin is now fair"):
        toy.run("out")
    assert len(Store(Path("out")).finished()) == 2
    assert toy.run("new") == 0


def test_a_setting_added_later_matches_old_folders_at_its_default(monkeypatch):
    toy.run(None, replicates=1)
    (folder,) = Path("outputs").iterdir()
    monkeypatch.setattr(toy, "Toy", LaterToy)
    assert rebuild_outputs(folder)["cells_done"] == 2
    assert toy.run(None) == 0
    toy.assert_whole(folder)
    with pytest.raises(InputError, match="shift: 0 there, 2 here"):
        toy.run(folder, shift=2)


def test_a_run_that_never_reported_can_be_reported_after_a_move():
    study, options = toy.configure("out", faults={"size=1 replicate=0": "raise"})
    toy.run_study(study, options)
    for name in ("report.html", "results.parquet", "failures.log"):
        Path("out", name).unlink()
    folder = Path("out").rename("moved")
    assert rebuild_outputs(folder)["cells_done"] == 7
    assert "unlucky" in (folder / "report.html").read_text()
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("pattern", "content", "message"),
    [
        ("manifest.json", "{", "damaged"),
        ("manifest.json", '{"format_version": 1}', "damaged"),
        ("manifest.json", json.dumps({"format_version": 99}), "upgrade graphsweep"),
        ("config.yaml", "[", "damaged"),
        ("batches/*/cells.json", "", "delete it"),
        ("batches/*/results.parquet", "PAR1", "delete it"),
    ],
)
def test_damage_is_named(pattern, content, message):
    toy.run("out", replicates=1)
    path = next(Path("out").glob(pattern))
    path.write_text(content)
    with pytest.raises(InputError, match=message):
        rebuild_outputs(Path("out"))


def test_a_deleted_batch_is_run_again():
    toy.run("out")
    shutil.rmtree(Store(Path("out")).finished()["size=1 replicate=0"])
    toy.run("out")
    toy.assert_whole("out")


@pytest.mark.parametrize("name", ["cells.json", "results.parquet", "extra.parquet"])
def test_any_flipped_bit_in_a_batch_is_named(name):
    toy.run("out", replicates=2, sizes=1)
    (path,) = Path("out/batches").glob(f"*/{name}")
    content = path.read_bytes()
    for place in range(0, len(content), 1 + len(content) // 60):
        flipped = content[place] ^ 1 << place % 8
        path.write_bytes(content[:place] + bytes([flipped]) + content[place + 1 :])
        with pytest.raises(InputError, match=f"{path.parent.name} is damaged"):
            rebuild_outputs(Path("out"))
    path.unlink()
    with pytest.raises(InputError, match=f"{path.parent.name} is damaged"):
        rebuild_outputs(Path("out"))


def test_a_damaged_record_of_a_failure_stops_nothing():
    toy.run("out", faults={"size=1 replicate=0": "raise"})
    next(Path("out/failures").iterdir()).write_text("{")
    assert toy.run("out") == 0
    toy.assert_whole("out")


def test_a_folder_still_reports_after_its_dataset_was_corrected():
    toy.run("out")
    assert toy.run("out", data="b" * 64, report_only=True) == 0
    assert "a" * 64 in Path("out/report.html").read_text()
