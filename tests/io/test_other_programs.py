"""Files as other programs write them."""

import io

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import io as matrix_io
from scipy import sparse

from engine import Graph, GraphWarning, InputError, read_graph, read_labels
from engine.graph.collection import on_shared_nodes
from engine.io import xml_networks
from engine.io.table_writers import encode_table
from tests.edge_sets import edges, undirected

pytestmark = pytest.mark.filterwarnings("error::engine.errors.GraphWarning")

RING = np.roll(np.diag([2.0, 3, 4, 5, 6, 7]), 1, 1)
RING += RING.T
MTX = "%%MatrixMarket matrix coordinate real "
XML_NODES = '<node id="a"/><node id="b"/><node id="c"/>'


def text(matrix, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in matrix)


def labelled(rows, columns, matrix=RING, **options):
    return pd.DataFrame(matrix, list(rows), list(columns)).to_csv(**options)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("g.txt", 'from to when\nu v "[1, 2]"\nv w "[3, 4]"\n', ["uv", "vw"]),
        ("g.txt", "#from to a b\n" + text([[1, 2, "x", "y"]] * 4, " "), ["12"]),
        (
            "g.txt",
            "#id1 id2 weight p q\n" + text([[i, i + 1, 9, 7, 8] for i in range(5)], " "),
            [(f"{i}", f"{i + 1}", 9) for i in range(5)],
        ),
        ("g.sif", "a pd b c\nb pd c d\n", ["ab", "ac", "bc", "bd"]),
        ("g.sif", "a b\tbinds to\tc\td\r\nc\tpp\td\r\n", [("a b", "c"), ("a b", "d"), "cd"]),
        ("g.adjlist", "# made by hand\na b c # two\nb c\nc\n", ["ab", "ac", "bc"]),
        ("g.adjlist", "a,b,c\nb,c\n", ["ab", "ac", "bc"]),
        ("g.net", '# tool\n*Vertices\n1 "x"\n2 "y"\n*Links 1\n1 2 4\n', [("x", "y", 4)]),
        (
            "g.net",
            "*Network n\n*Title t\n*Description\nof 2 ties\n*Vertices 3\n1 x [1-3]\n2 [2]\n"
            "*Edges\n1 2 [1-2]\n7: 2 3 5 [3-*]\n1 3 c Blue\n",
            ["x2", ("2", "3", 5), "x3"],
        ),
        ("g.net", "*Vertices 3 1\n*Matrix\n0 2\n", [("1", "3", 2)]),
        ("g.net", "1 2\n2 3\n", ["12", "23"]),
        (
            "g.mtx",
            MTX + "symmetric\n3 3 2\n2 1 2.5D+01\n3 1 5d-1\n",
            [("1", "2", 25), ("1", "3", 0.5)],
        ),
        ("g.mtx", "% no banner\n3 3 2\n2 1\n3 2\n", ["12", "23"]),
        (
            "g.mtx",
            "%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1 8",
            [("1", "2", 8)],
        ),
        ("g.gml", 'graph [ node [ id u ] node [ id "v" ] edge [ source "u" target v ] ]', ["uv"]),
        (
            "g.graphml",
            '<graphml><key id="weight"><default>2</default></key><graph edgedefault="undirected">'
            f'{XML_NODES}<edge source="a" target="b"><data key="weight">6</data></edge>'
            '<edge source="b" target="c"/></graph></graphml>',
            [("a", "b", 6), ("b", "c", 2)],
        ),
        ("g.clq", "p edge 3 1\nv 1 9\nv 2 9\ne 2 3\n", ["23"]),
        (
            "g.csv",
            '"SUID","interaction","name","selected","shared name","weight"\n'
            '"71","pp","a b (pp) c","false","a b (pp) c","2.0"\n',
            [("a b", "c", 2)],
        ),
        (
            "g.csv",
            "Source,Target,Type,Id,Label,timeset,Weight\nb,a,Undirected,0,,,3\n",
            [("a", "b", 3)],
        ),
        ("g.txt", "a b {'value': 4}\nb c {}\n", [("a", "b", 4), "bc"]),
    ],
)
def test_undirected_files(read, name, content, expected):
    assert edges(read(content, name)) == undirected(expected)


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        ("g.csv", "head,tail\nb,a\n", {"directed": True}, ["ab"]),
        ("g.csv", "head,relation,tail\na,knows,b\n", {"directed": True}, ["ab"]),
        (
            "g.net",
            "*Vertices 3\n*Arcs\n1 2\n4: 2 3\n*Edges\n2: 3 1\n",
            {},
            ["12", "23", "13", "31"],
        ),
        (
            "g.gml",
            "graph [ node [id 1] node [id 2] node [id 3] edge [source 1 target 2 directed 1] "
            "edge [source 2 target 3] ]",
            {},
            ["12", "23", "32"],
        ),
        (
            "g.gml",
            "graph [ node [id 1] node [id 2] node [id 3] edge [directed 0 source 1 target 2] "
            "edge [source 2 target 3] directed 1 ]",
            {},
            ["12", "21", "23"],
        ),
        (
            "g.gexf",
            f'<gexf><graph defaultedgetype="directed"><nodes>{XML_NODES}</nodes><edges>'
            '<edge source="a" target="b"/><edge source="b" target="c" type="mutual"/>'
            "</edges></graph></gexf>",
            {},
            ["ab", "bc", "cb"],
        ),
    ],
)
def test_directions(read, monkeypatch, name, content, options, expected):
    monkeypatch.setattr(xml_networks, "_CHUNK_BYTES", 7)
    assert edges(read(content, name, **options)) == dict.fromkeys(map(tuple, expected), 1)


CONTACTS = text([[20 * (t // 2), 500 + t % 5, 500 + (t + 1) % 5, "3A"] for t in range(30)], "\t")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.tsv", CONTACTS, "column 1 may hold times.*columns option"),
        (
            "g.txt",
            text([[i, i + 1, 9, 7, 8] for i in range(5)]),
            "a matrix or edges.*format option",
        ),
        ("g.csv", labelled("abcdef", "abcdeg"), "row 'f' has no column"),
        ("g.csv", labelled("abcdef", "abcdef").replace("7.0", "NA", 1), "nan between 'a' and 'f'"),
        ("g.csv", labelled("abcdef", "abcdef") + "Total,9,5,7,9,11,13", "line 8: this row of the"),
        ("g.csv", labelled("abcde", "abcdef", RING[:5]), "column 'f' of the matrix has no row"),
        (
            "g.csv",
            text(np.arange(13 * 14).reshape(13, 14) / 2),
            "13 rows of 14 columns are neither",
        ),
        ("g.sif", "a pp b\nb c\n", "line 2: a relation needs a target"),
        ("g.mtx", MTX + "general\n2 2 1\n1 2 1,5\n", "line 3: '1 2 1,5' is not"),
        ("g.mtx", "source target\na b\n", "line 1"),
        ("g.net", "*Network n\n1 2\n*Vertices 2\n", "line 2: an edge must be under"),
        ("g.clq", "p edge 2 1\nq 1 2\n", "line 2: a line must start"),
        ("g.graphml", "<graphml><graph><hyperedge/></graph></graphml>", "hyperedges"),
        ("g.graphml", '<graphml><graph><node id="a"><graph/></node></graph></graphml>', "nested"),
        ("g.gml", "graph [ node [ id 1 ] ] graph [ node [ id 2 ] ]", "several graphs"),
        ("g.graphml", "<svg/>", "one <graph>"),
        ("g.json", '{"nodes": [], "links": []}', "flat records"),
        ("g.xlsx", "a,b\n", "not a readable workbook"),
        ("g.mat", "MATLAB 5.0 MAT-file, cut short", "not a readable MATLAB"),
    ],
)
def test_refusals(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_times_are_told_from_many_nodes(read):
    ends = np.random.default_rng(0).integers(20_000, size=(2, 6000))
    with pytest.raises(InputError, match="may hold times"):
        read(text(zip(20 * np.arange(6000), *ends, strict=True)))


def test_a_time_column_is_neither_node_nor_weight(read):
    with pytest.warns(GraphWarning, match="column 1 looks like times"):
        graph = read(CONTACTS, columns=(2, 3))
    assert (graph.n_nodes, graph.n_edges, graph.weighted) == (5, 5, False)


IDS = [1505, 17, 900, 23, 4, 61]
NAMES = ["1 a", "b-c", "d", "e", "f", "g"]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (labelled(range(1, 7), [f"V{i}" for i in range(1, 7)]), "123456"),
        (labelled("uvwxyz", [f"V{i}" for i in range(1, 7)]), "uvwxyz"),
        (labelled(range(6), "uvwxyz"), "uvwxyz"),
        (labelled(NAMES, ["X1.a", "b.c", *"defg"]), NAMES),
        (labelled(IDS, IDS), IDS),
        (labelled(IDS, IDS, sep=" ", index_label=False), IDS),
        (labelled("uvwxyz", "uvwxyz", index_label="region"), "uvwxyz"),
        (labelled("uvwxyz", "uvwxyz", header=False), "uvwxyz"),
        (labelled(range(6), range(6), index=False), "012345"),
        (text(np.where(np.eye(6), "", RING)), "012345"),
        (text(np.where(np.eye(6), "NaN", RING)), "012345"),
        (text(np.where(np.eye(6), "Inf", RING), " "), "012345"),
    ],
    ids=range(12),
)
def test_matrices(read, content, names):
    graph = read(content)
    assert graph.names.tolist() == [str(name) for name in names]
    assert np.array_equal(graph.csr.toarray(), RING)


@pytest.mark.parametrize("half", [np.triu(RING), np.where(np.tri(6), RING, np.nan)])
def test_one_triangle_is_an_undirected_graph_or_a_dag(read, half):
    with pytest.warns(GraphWarning, match="only one triangle"):
        assert np.array_equal(read(text(half)).csr.toarray(), RING)
    assert np.array_equal(read(text(half), directed=True).csr.toarray(), np.nan_to_num(half))


def test_a_matrix_among_other_columns(read):
    frame = pd.DataFrame(RING, columns=list("uvwxyz")).assign(lobe="left", region=list("uvwxyz"))
    with pytest.warns(GraphWarning, match="column 'lobe' is no part"):
        assert np.array_equal(read(frame.to_csv(index=False)).csr.toarray(), RING)


def test_matrices_without_names_are_not_paired_across_sizes(read):
    whole, cut = read(text(RING)), read(text(RING[1:, 1:]))
    with pytest.raises(InputError, match="without node names"):
        on_shared_nodes([whole.rescaled("log"), cut])
    with pytest.warns(GraphWarning, match="missing"):
        assert on_shared_nodes([whole, read("0 1\n1 2\n")])[1].n_nodes == whole.n_nodes


def test_one_stored_triangle_gives_both_directions(read):
    graph = read(MTX + "symmetric\n2 2 2\n2 1 4\n2 2 1\n", "g.mtx", directed=True)
    assert graph.csr.toarray().tolist() == [[0, 4], [4, 1]]


def test_a_lone_node_in_sif(read):
    assert read("a pp b\nc\n", "g.sif").names.tolist() == ["a", "b", "c"]


def test_decimal_columns(tmp_path):
    from decimal import Decimal

    ids = [Decimal(2**60), Decimal(2**60 + 1)]
    frame = pd.DataFrame({"from": ids, "to": ids[::-1], "count": [Decimal("0.25")] * 2})
    frame.to_parquet(path := tmp_path / "g.parquet")
    assert edges(read_graph(path)) == {(str(2**60), str(2**60 + 1)): 0.25}


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_workbooks(read, tmp_path):
    ties = [[], [None, "from", "to", "weight"], [None, 7, "#tag", 1.5], [None, "007", 7, 2]]
    people = [["id", "team"], ["#tag", 1], [7, 2], ["007", 1]]
    expected = {("#tag", "7"): 1.5, ("007", "7"): 2}
    graph = read(workbook(Nodes=people, Edges=ties), "g.xlsx")
    assert edges(graph) == expected
    assert read_labels(tmp_path / "g.xlsx", graph).tolist() == [1, 1, 2]
    assert edges(read(workbook(about=[["Made in May"]], may=ties), "g.xlsx")) == expected
    assert edges(read(workbook(may=people, june=ties), "g.xlsx", sheet="June")) == expected
    with pytest.raises(InputError, match=r"sheet option to one of .*'may', 'june'"):
        read(workbook(may=people, june=ties), "g.xlsx")
    failed = [[None, *"abc"], ["a", 0, 1, 1], ["b", 1, 0, "#REF!"], ["c", 1, 1, 0]]
    with pytest.raises(InputError, match="line 3: the entry '#REF!'"):
        read(workbook(matrix=failed), "g.xlsx")


def test_matlab_files(tmp_path):
    matrix_io.savemat(
        path := tmp_path / "g.mat", {"sc": RING, "fc": 2 * RING, "Ci": [1, 1, 1, 2, 2, 2]}
    )
    with pytest.raises(InputError, match="one of the arrays sc, fc"):
        read_graph(path)
    graph = read_graph(path, sheet="fc")
    assert np.array_equal(graph.csr.toarray(), 2 * RING)
    assert read_labels(path, graph).tolist() == [1, 1, 1, 2, 2, 2]
    arcs = sparse.csc_array(RING + np.eye(6, k=2))
    with h5py.File(path, "w", userblock_size=512) as file:
        file["dense"] = arcs.toarray().T
        file["A/data"], file["A/ir"], file["A/jc"] = arcs.data, arcs.indices, arcs.indptr
        file["A"].attrs["MATLAB_sparse"] = 6
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    for sheet in None, "dense":
        assert (read_graph(path, sheet=sheet).csr != arcs).nnz == 0


@pytest.mark.parametrize("name", ["t.json", "t.xlsx", "t.tsv.gz", "t.parquet"])
def test_written_tables_read_back_as_labels(tmp_path, name):
    names = ["=1+1", "{=2}", "007", "7", "<b>"]
    table = pd.DataFrame({"node": names, "group": [0, 1, 1, 0, 2], "given_label": list("xyxyx")})
    (tmp_path / name).write_bytes(encode_table(table, name))
    assert read_labels(tmp_path / name, Graph(np.eye(5), names[::-1])).tolist() == [2, 0, 1, 1, 0]
    if name.endswith("xlsx"):
        assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / name).active["A"]} == {
            "s"
        }


def test_small_text_files_need_no_slow_import(python, tmp_path):
    (tmp_path / "g.csv").write_text("# ties\nfrom,to,weight\nann,Bob,2\nBob,cy,1\n")
    (tmp_path / "n.txt").write_text("10 20 1.5\n20 30 2\n")
    (tmp_path / "m.csv").write_text(labelled("uvwxyz", "uvwxyz"))
    (tmp_path / "l.csv").write_text("node,team\ncy,x\nann,y\nBob,x\n")
    script = (
        "import sys, engine; engine.read_graph('n.txt'); engine.read_graph('m.csv');"
        "print(*engine.read_labels('l.csv', engine.read_graph('g.csv')),"
        "*{'pandas', 'torch', 'igraph'} & set(sys.modules))"
    )
    assert python("-c", script).stdout.split() == ["x", "y", "x"]
