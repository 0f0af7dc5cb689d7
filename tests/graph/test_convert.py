import igraph
import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from engine import Graph, InputError
from engine.errors import GraphWarning
from tests.graphs import random_graph


def to_pyg(dense):
    from torch_geometric.data import Data

    ends = torch.tensor(np.array(dense.nonzero()))
    return Data(edge_index=ends, edge_weight=torch.tensor(dense[dense != 0]), num_nodes=len(dense))


def is_directed(dense):
    return bool((dense != dense.T).any())


KINDS = {
    "numpy": lambda a: a,
    "column-major": np.asfortranarray,
    "lists": np.ndarray.tolist,
    "csr": sparse.csr_array,
    "coo_matrix": sparse.coo_matrix,
    "lil": sparse.lil_array,
    "torch": lambda a: torch.tensor(a, requires_grad=True),
    "torch coo": lambda a: torch.tensor(a).to_sparse(),
    "torch csr": lambda a: torch.tensor(a).to_sparse_csr(),
    "networkx": lambda a: nx.from_numpy_array(
        a, create_using=nx.DiGraph if is_directed(a) else nx.Graph
    ),
    "igraph": lambda a: igraph.Graph.Weighted_Adjacency(
        a.tolist(), "directed" if is_directed(a) else "undirected"
    ),
    "pyg": to_pyg,
}


@pytest.mark.filterwarnings("ignore:Sparse CSR tensor")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("weighted", "directed"), [(False, False), (True, False), (True, True)])
def test_every_kind_of_input_gives_the_same_graph(kind, weighted, directed):
    dense = random_graph(41, weighted=weighted, directed=directed)
    dense[-1] = dense[:, -1] = 0
    graph = Graph(KINDS[kind](dense))
    np.testing.assert_array_equal(graph.to_scipy().toarray(), dense)
    assert (graph.n_nodes, graph.weighted, graph.directed) == (41, weighted, directed)
    assert graph.n_edges == np.count_nonzero(dense + dense.T) // 2


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(-2, 2)), max_size=12))
def test_traits_of_an_untidy_csr_matrix(entries):
    rows, columns, values = np.array(sorted(entries, key=lambda e: e[0]), int).reshape(-1, 3).T
    matrix = sparse.csr_array((values * 1.0, columns, np.searchsorted(rows, range(6))), (5, 5))
    dense, graph = matrix.toarray(), Graph(matrix)
    np.testing.assert_array_equal(graph.to_scipy().toarray(), dense)
    np.testing.assert_array_equal(matrix.indices, columns)
    assert graph.directed == is_directed(dense)
    assert graph.weighted == (not np.isin(dense, (0, 1)).all())
    assert graph.signed == (dense < 0).any()
    assert graph.n_loops == np.count_nonzero(dense.diagonal())


def test_round_off_does_not_make_a_graph_directed():
    dense = random_graph(30, weighted=True)
    assert not Graph(dense * (1 + 1e-12 * np.tri(30))).directed
    assert Graph(dense * (1 + 1e-3 * np.tri(30))).directed


def test_names_come_from_the_source_and_match_rows():
    first, second = nx.Graph([("a", "b"), ("b", "c")]), nx.Graph([("c", "b"), ("a", "c")])
    assert Graph(first).names.tolist() == ["a", "b", "c"]
    matched = Graph(second).in_order_of(Graph(first))
    assert matched.to_scipy().toarray().tolist() == [[0, 0, 1], [0, 0, 1], [1, 1, 0]]
    with pytest.raises(InputError, match="lacks 'c'"):
        Graph(nx.path_graph("abd")).in_order_of(Graph(first))


def test_dropping_directions_keeps_one_edge_and_says_so():
    with pytest.warns(GraphWarning, match="directions were dropped"):
        simple = Graph([[5, 2, 0], [2, 0, 0], [1, 0, 0]]).simple("this")
    assert simple.to_scipy().toarray().tolist() == [[0, 2, 1], [2, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.ones((2, 3)), "square"),
        (np.ones((0, 0)), "nodes, not 0"),
        ([[0, np.nan], [1, 0]], "nan between nodes 0 and 1"),
        ([[0, 1], [1]], "not an adjacency matrix"),
        (np.eye(2) * 1j, "complex"),
        ({"a": 1}, "not dict"),
        (np.eye(2) * 1e30, "rescale"),
        (nx.Graph([(0, 1, {"weight": "heavy"})]), "heavy"),
    ],
)
def test_bad_input_names_its_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        Graph(source)
