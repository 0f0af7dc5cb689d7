import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest

from engine import Graph, GraphWarning, InputError, read_graph
from tests.edge_sets import edges

pytestmark = pytest.mark.filterwarnings("error::engine.errors.GraphWarning")

MATRIX = pd.DataFrame([[0, 2, 0], [2, 0, 5], [0, 5, 0]], list("cab"), list("cab"))
TIES = pd.DataFrame({"to": [10, 9, 10], "from": [9, 30, 30], "weight": [1.5, 2, 4]})


@pytest.mark.parametrize("convert", [Graph, read_graph])
@pytest.mark.parametrize(
    "frame",
    [
        MATRIX,
        MATRIX.sort_index(),
        MATRIX.sort_index(axis=1).astype("Float64"),
        MATRIX.reset_index(),
        MATRIX.reset_index(drop=True),
        MATRIX.mask(np.eye(3, dtype=bool)),
    ],
)
def test_a_labelled_matrix_is_matched_by_its_names(convert, frame):
    assert edges(convert(frame)) == {("a", "c"): 2, ("a", "b"): 5}
    assert (convert(frame).in_order_of(Graph(MATRIX)).csr != Graph(MATRIX).csr).nnz == 0


def test_sides_that_do_not_match():
    assert not Graph(pd.DataFrame(MATRIX.to_numpy())).named
    with pytest.raises(InputError, match="row 'b' has no column"):
        Graph(MATRIX.rename(columns={"b": "z"}))


@pytest.mark.parametrize(
    "frame", [TIES, TIES.set_index(["from", "to"]), TIES.set_axis([7, 3, 5]), TIES.assign(note="x")]
)
def test_an_edge_table_keeps_its_integers(frame):
    assert edges(Graph(frame)) == {(9, 10): 1.5, (9, 30): 2, (10, 30): 4}
    assert edges(read_graph(frame, directed=True, weight=False)).keys() == {
        (9, 10),
        (30, 9),
        (30, 10),
    }


def test_edge_tables_of_words():
    assert edges(Graph(pd.DataFrame([("a", "b"), ("b", 7)]))) == {("a", "b"): 1, ("7", "b"): 1}
    with pytest.raises(InputError, match="DataFrame, row 2: the target is missing"):
        Graph(pd.DataFrame({"u": ["a", "b"], "v": ["b", None]}))


def test_an_attribute_that_is_not_called_weight_gets_a_note():
    network = nx.Graph([(0, 1, {"reads": 4, "kind": "x"})])
    for source in network, igraph.Graph.from_networkx(network):
        with pytest.warns(GraphWarning, match="unweighted; to weigh them by 'reads',"):
            assert not Graph(source).weighted
