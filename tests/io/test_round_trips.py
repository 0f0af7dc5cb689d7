"""Random graphs, written by other libraries, come back as they were."""

import warnings

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import io as matrix_io
from scipy import sparse

from engine import GraphWarning, read_graph
from tests.edge_sets import edges

PLAIN = st.sampled_from([*"abcdefgh", "NA", "null", "007", "7", "José", "n1", "x_y"])
AWKWARD = PLAIN | st.sampled_from(["a b", "=1+1", "<b>", "a,b", "a;b", "R&D", "it's", "東京"])


@st.composite
def graphs(draw, names):
    """Directed or not, weighted, perhaps with loops; a ring leaves no node alone."""
    nodes = draw(st.lists(names, min_size=5, max_size=9, unique=True))
    graph = nx.cycle_graph(nodes, nx.DiGraph if draw(st.booleans()) else nx.Graph)
    graph.add_edges_from(draw(st.lists(st.tuples(*[st.sampled_from(nodes)] * 2), max_size=12)))
    for *_, fields in graph.edges(data=True):
        fields["weight"] = draw(st.sampled_from([0.5, 1.0, 2.0, 37.25, -3.0, 1e-8, 1e6]))
    return graph


def table(graph):
    return nx.to_pandas_edgelist(graph)


def frame(graph):
    return nx.to_pandas_adjacency(graph)


def by_igraph(graph, path, format):
    converted = igraph.Graph.from_networkx(graph, vertex_attr_hashable="name")
    converted.write(str(path), format)


def saved_arrays(save):
    return lambda graph, path: save(
        path, {"A": nx.to_numpy_array(graph), "names": np.array(list(graph), object)}
    )


# The names that each format can hold, whether it says if it is directed, and its writer.
WRITERS = {
    "pandas.csv": (AWKWARD, False, lambda g, p: table(g).to_csv(p)),
    "pandas.tsv.gz": (AWKWARD, False, lambda g, p: table(g).to_csv(p, sep="\t", index=False)),
    "german.csv": (AWKWARD, False, lambda g, p: table(g).to_csv(p, sep=";", decimal=",")),
    "spaces.txt": (AWKWARD, False, lambda g, p: table(g).to_csv(p, sep=" ", index=False)),
    "pandas.parquet": (AWKWARD, False, lambda g, p: table(g).to_parquet(p)),
    "pandas.json": (AWKWARD, False, lambda g, p: table(g).to_json(p, orient="records")),
    "openpyxl.xlsx": (PLAIN, False, lambda g, p: table(g).to_excel(p, engine="openpyxl")),
    "matrix.csv": (AWKWARD, True, lambda g, p: frame(g).sort_index().to_csv(p)),
    "matrix.xlsx": (PLAIN, True, lambda g, p: frame(g).to_excel(p, engine="openpyxl")),
    "r.txt": (PLAIN, True, lambda g, p: frame(g).to_csv(p, sep=" ", index_label=False)),
    "networkx.edgelist": (PLAIN, False, nx.write_edgelist),
    "networkx.txt": (PLAIN, False, nx.write_weighted_edgelist),
    "networkx.gml": (AWKWARD, True, nx.write_gml),
    "networkx.graphml": (AWKWARD, True, nx.write_graphml),
    "networkx.gexf": (AWKWARD, True, nx.write_gexf),
    "networkx.net": (AWKWARD, True, nx.write_pajek),
    "igraph.graphml": (AWKWARD, True, lambda g, p: by_igraph(g, p, "graphml")),
    "igraph.gml": (AWKWARD, True, lambda g, p: by_igraph(g, p, "gml")),
    "igraph.net": (AWKWARD, True, lambda g, p: by_igraph(g, p, "pajek")),
    "scipy.mat": (AWKWARD, True, saved_arrays(matrix_io.savemat)),
}


def weights(graph):
    key = tuple if graph.is_directed() else lambda pair: tuple(sorted(pair))
    return {key(pair): weight for *pair, weight in graph.edges(data="weight")}


def arcs(graph):
    return weights(graph.to_directed())


def read_arcs(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("error", GraphWarning)
        graph = read_graph(path, **options)
    found = edges(graph)
    return found if graph.directed else found | {(b, a): w for (a, b), w in found.items()}


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=8)
@given(data=st.data())
def test_named_graphs(tmp_path_factory, name, data):
    names, says_direction, write = WRITERS[name]
    graph, path = data.draw(graphs(names)), tmp_path_factory.mktemp("trip") / name
    write(graph, path)
    assert read_arcs(path, directed=None if says_direction else graph.is_directed()) == arcs(graph)


@settings(max_examples=8)
@given(graphs(PLAIN))
def test_adjacency_lists(tmp_path_factory, graph):
    graph.add_node("alone")
    nx.write_adjlist(graph, path := tmp_path_factory.mktemp("trip") / "g.adjlist")
    assert read_arcs(path, directed=graph.is_directed()) == dict.fromkeys(arcs(graph), 1)
    assert "alone" in read_graph(path, directed=True).names


@settings(max_examples=8)
@given(graphs(PLAIN))
def test_matrices_without_names(tmp_path_factory, graph):
    folder, dense = tmp_path_factory.mktemp("trip"), nx.to_numpy_array(graph)
    matrix_io.mmwrite(folder / "sparse.mtx", sparse.coo_array(dense))
    matrix_io.mmwrite(folder / "dense.mtx", dense)
    matrix_io.savemat(folder / "g.mat", {"Problem": {"A": sparse.csc_array(dense), "id": 7}})
    sparse.save_npz(folder / "g.npz", sparse.csr_array(dense))
    np.save(folder / "g.npy", dense)
    np.savetxt(folder / "g.txt", dense)
    pd.DataFrame(dense).to_csv(folder / "both.csv")
    pd.DataFrame(dense).to_csv(folder / "top.csv", index=False)
    for path in folder.iterdir():
        found = read_graph(path, format="matrix" if path.suffix in (".txt", ".csv") else None)
        assert np.array_equal(found.csr.toarray(), dense), path.name
        assert found.numbered
