import pytest
from pydantic import TypeAdapter, ValidationError

from engine.errors import InputError
from engine.graph.datasets import load_dataset
from engine.graph.graph import Graph
from engine.studies.user_graphs import GraphSources, UserGraph, digests, load, name_of

SAMPLER = """
import numpy as np

def draw(n, seed):
    upper = np.triu(np.random.default_rng(seed).random((n, n)) < 0.5, 1)
    return upper | upper.T, ["ab"[i % 2] for i in range(n)]

def ragged():
    return np.ones((2, 3))
"""


def test_a_dataset_keeps_its_hash():
    assert digests(["karate"]) == {"karate": Graph.digest(*load_dataset("karate"))}


def test_a_file_with_its_labels(tmp_path):
    (edges := tmp_path / "edges.csv").write_text("source,target\na,b\nb,c\n")
    (labels := tmp_path / "labels.csv").write_text("node,group\nc,y\na,x\nb,x\n")
    source = UserGraph(graph=str(edges), labels=str(labels))
    assert load(source).labels.tolist() == [0, 0, 1]
    before = digests([source])
    labels.write_text("node,group\nc,y\na,x\nb,y\n")
    assert digests([source])["edges.csv"] != before["edges.csv"]
    with pytest.raises(InputError, match="has no labels"):
        load(str(edges), need_labels=True)
    with pytest.raises(InputError, match="not a file, module:function, or a dataset"):
        load("corra")


def test_a_function_is_seeded_and_blamed(tmp_path):
    (path := tmp_path / "sampler.py").write_text(SAMPLER)
    source = UserGraph(graph=f"{path}:draw", options={"n": 12})
    assert load(source).labels.tolist() == [0, 1] * 6
    assert digests([source], 1) == digests([source], 1) != digests([source], 2)
    with pytest.raises(InputError, match="draw raised TypeError"):
        load(f"{path}:draw")
    with pytest.raises(InputError, match=r"ragged returned something unusable: .* square"):
        load(f"{path}:ragged")


def test_a_list_is_checked_without_loading():
    checked = TypeAdapter(GraphSources).validate_python
    sources = checked(["nowhere:draw", {"graph": "a/b.csv"}, "cora", "cora"])
    assert list(map(name_of, sources)) == ["b.csv", "cora", "nowhere:draw"]
    with pytest.raises(ValidationError, match="two graphs are called"):
        checked(["a/b.csv", "c/b.csv"])
