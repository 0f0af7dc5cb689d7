import shutil

import numpy as np
import pytest

from engine import InputError, load_dataset

COUNTS = {
    "karate": (34, 78, 2),
    "cora": (2708, 5278, 7),
    "citeseer": (3327, 4552, 6),
    "pubmed": (19717, 44324, 3),
    "polblogs": (1490, 16715, 2),
    "email_eu": (1005, 16064, 42),
    "amazon_photo": (7650, 119081, 8),
    "amazon_computers": (13752, 245861, 10),
}


@pytest.mark.parametrize("name", COUNTS)
def test_published_counts(name, data_dir):
    graph, labels = load_dataset(name)
    assert (graph.n_nodes, graph.n_edges, labels.max() + 1) == COUNTS[name]
    assert (graph.directed, graph.weighted, graph.n_loops) == (False, False, 0)


@pytest.mark.parametrize(
    ("name", "kind", "raw", "unlabelled"),
    [
        ("email_eu", "EmailEUCore", "EmailEUCore", 0),
        ("citeseer", "Planetoid", "Planetoid/CiteSeer", 15),
    ],
)
def test_a_missing_file_is_built_by_pyg_and_saved(
    data_dir, tmp_path, monkeypatch, name, kind, raw, unlabelled
):
    def download(dataset):
        shutil.copytree(data_dir / raw / "raw", dataset.raw_dir, dirs_exist_ok=True)

    expected, expected_labels = load_dataset(name)
    monkeypatch.setenv("GRAPHSWEEP_DATA", str(tmp_path / "new"))
    monkeypatch.setattr(f"torch_geometric.datasets.{kind}.download", download)
    graph, labels = load_dataset(name)
    assert (labels == -1).sum() == unlabelled
    assert graph.digest(labels) == expected.digest(expected_labels)
    assert [path.name for path in (tmp_path / "new").iterdir()] == [f"{name}.npz"]


def test_failures_say_what_to_do(tmp_path, monkeypatch):
    from torch_geometric.datasets import PolBlogs

    def download(_):
        raise OSError("no route")

    monkeypatch.setenv("GRAPHSWEEP_DATA", str(tmp_path))
    monkeypatch.setattr(PolBlogs, "download", download)
    with pytest.raises(InputError, match=r"no route.*GRAPHSWEEP_DATA"):
        load_dataset("polblogs")
    np.savez(tmp_path / "cora.npz", labels=[1])
    with pytest.raises(InputError, match="damaged"):
        load_dataset("cora")
    with pytest.raises(InputError, match="karate"):
        load_dataset("karat")
