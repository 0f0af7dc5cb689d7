import sys
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import TruncatedSVD

from engine.embedding.methods import embedder, embedders
from engine.embedding.spectral import ase
from engine.errors import InputError
from engine.graph.graph import Graph
from engine.user_code import MethodError

GRAPH = Graph(sparse.csr_array(np.triu(np.ones((6, 6)), 2) + np.tril(np.ones((6, 6)), -2)))


def columns(matrix, dim=2, seed=0):
    return matrix.toarray()[:, :dim] + seed


def test_a_function_is_given_the_arguments_that_it_leaves_open():
    dense = GRAPH.csr.toarray()
    assert np.array_equal(embedder(columns)(GRAPH), dense[:, :2])
    assert np.array_equal(embedder(columns)(GRAPH, 3, seed=2**40 + 5), dense[:, :3] + 5)
    assert np.array_equal(embedder(partial(columns, dim=1, seed=1))(GRAPH, 3, 7), dense[:, :1] + 1)
    assert embedder(lambda matrix, dim: np.ones((6, dim)))(GRAPH).shape[1] == ase(GRAPH).dim


def test_a_function_cannot_change_the_graph():
    def scribble(matrix):
        matrix.data[:], matrix.indices[:] = 9, 0
        return np.ones((6, 1))

    digest = GRAPH.digest()
    embedder(scribble)(GRAPH)
    assert GRAPH.digest() == digest


def test_an_estimator_is_cloned_and_seeded():
    estimator = TruncatedSVD(2)
    expected = TruncatedSVD(2, random_state=3).fit_transform(GRAPH.csr)
    assert np.array_equal(embedder(estimator)(GRAPH, seed=3), expected)
    assert not hasattr(estimator, "components_")


def test_references_reach_the_working_folder_and_files(tmp_path, monkeypatch):
    (tmp_path / "my_rows.py").write_text(
        "def embed(a):\n    return a.toarray()[:, :ROWS]\nROWS = 3"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    for reference in ("my_rows:embed", f"{tmp_path}/my_rows.py:embed"):
        assert embedder(reference)(GRAPH).shape == (6, 3)
    for reference in ("my_rows:absent", "my_rows.py:absent", "absent:embed", "absent.py:embed"):
        with pytest.raises(MethodError, match=f"importing {reference} raised"):
            embedder(reference)
    with pytest.raises(InputError, match="must be a function"):
        embedder("my_rows:ROWS")


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda a: 1 / 0, "raised ZeroDivisionError: division by zero"),
        (lambda a: None, "returned None"),
        (lambda a: (np.ones(2), np.ones((6, 2))), "returned a tuple"),
        (lambda a: np.ones((2, 6)), r"returned shape \(2, 6\)"),
        (lambda a: np.ones((6, 2), complex), "returned complex128"),
        (lambda a: np.where(np.eye(6, 2), np.nan, 1), "returned NaN for 2 of 6 nodes"),
    ],
)
def test_a_failure_names_the_method_and_the_cause(function, cause):
    with pytest.raises(MethodError, match=f"the embedding mine {cause}"):
        embedders({"mine": function})["mine"](GRAPH)


def test_names():
    found = embedders(["ase", "ase", columns, partial(columns, dim=1), TruncatedSVD(2)])
    assert list(found) == ["ase", "columns", "columns 2", "TruncatedSVD"]
    with pytest.raises(InputError, match="or module:function, not 'asee'"):
        embedders("asee")
