import bz2
import csv
import gzip
import io
import lzma
import pickle
import warnings
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io as matrix_io
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from engine import GraphWarning, InputError, load_dataset, read_graph, read_labels
from engine.io import sources
from tests.edge_sets import edges, undirected

pytestmark = pytest.mark.filterwarnings("error::engine.errors.GraphWarning")

ROWS = [("ann", "bob", 2.5), ("bob", "cy", 1), ("cy", "ann", 4), ("cy", "dee", 0.5)]
BODY = "".join(f"{a},{b},{w}\n" for a, b, w in ROWS)
CLEAN = "source,target,weight\n" + BODY


SAME = {
    "clean": CLEAN,
    "no header": BODY,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": BODY.replace(",", " "),
    "aligned": "  " + CLEAN.replace(",", " \t  ").replace("\n", " \n "),
    "padded": CLEAN.replace(",", " , "),
    "mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "capitals": "SOURCE,Target ,Weight\n" + BODY,
    "other words": "From Node,To Node,Count (n)\n" + BODY,
    "twins": "protein1,protein2,combined_score\n" + BODY,
    "unknown words": "caller,callee,weight\n" + BODY,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below": "source,target,weight\n" + BODY.replace("\n", ",\n"),
    "comments": "# by hand\n% twice\n" + CLEAN.replace("\n", "\n# a, b, c\n"),
    "inline comments": BODY.replace(",", " ").replace("\n", " # checked\n"),
    "commented header": "# weight source target\n" + "".join(f"{w} {a} {b}\n" for a, b, w in ROWS),
    "quoted": "".join(f'"{a}", "{b}", "{w}"\n' for a, b, w in [("from", "to", "weight"), *ROWS]),
    "reversed": "weight,target,source\n" + "".join(f"{w},{b},{a}\n" for a, b, w in ROWS),
    "pandas": pd.DataFrame(ROWS, columns=["a", "b", "weight"]).to_csv(),
    "r": '"from" "to" "weight"\n'
    + "".join(f'"{i}" "{a}" "{b}" {w}\n' for i, (a, b, w) in enumerate(ROWS)),
    "networkx": "".join(f"{a} {b} {{'kind': 'x, y', 'weight': {w}}}\n" for a, b, w in ROWS),
    "both directions": CLEAN + "".join(f"{b},{a},{w}\n" for a, b, w in ROWS),
    "matrix": ",ann,bob,cy,dee\nann,0,2.5,4,0\nbob,2.5,,1,0\ncy,4,1,0,.5\ndee,0,0,.5,0\n",
    "matrix with a header": "ann,bob,cy,dee\n0,2.5,4,0\n2.5,0,1,0\n4,1,0,.5\n0,0,.5,0\n",
}


@pytest.mark.parametrize("form", SAME)
def test_the_same_graph_as_people_save_it(read, form):
    graph = read(SAME[form])
    assert graph.names.tolist() == ["ann", "bob", "cy", "dee"]
    assert edges(graph) == undirected(ROWS)


@pytest.mark.parametrize(
    "text",
    [
        "Who met whom, 2024\n\n" + CLEAN,
        "Who met whom,,\n,,\n" + CLEAN,
        "Who met whom\n" + CLEAN.replace(",", " "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "People,,Values\n" + CLEAN,
    ],
)
def test_a_title_is_skipped_with_a_note(read, text):
    with pytest.warns(GraphWarning, match="line 1 was skipped as a title"):
        assert edges(read(text)) == undirected(ROWS)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("NA,null\n007,7\n7,NA\n", [("NA", "null"), ("007", "7"), ("7", "NA")]),
        ("NA,null\n007,7\n", [("NA", "null"), ("007", "7")]),
        ("007 7\n7 8\n", [("007", "7"), ("7", "8")]),
        ("1 1.00\n1e0 -1\n", [("1", "1.00"), ("1e0", "-1")]),
        ("person,friend\nann,bob\n", [("ann", "bob")]),
        (",0,1\n0,5,6\n1,6,7\n2,5,7\n", ["56", "67", "57"]),
        (f"{2**53} {2**53 + 1}\n5 {2**53}\n", [(f"{2**53}", f"{2**53 + 1}"), ("5", f"{2**53}")]),
        (f"{2**70} {2**70 + 1}\n", [(f"{2**70}", f"{2**70 + 1}")]),
        ("a,b\nb,c\n", ["ab", "bc"]),
        ("x,y\na,b\n", ["xy", "ab"]),
        ("node1,node2\nnode3,node4\n", [("node1", "node2"), ("node3", "node4")]),
        ("node1,node2\nann,bob\n", [("ann", "bob")]),
        ("u v\n1 2\n", ["12"]),
        ("Karate club\n1 2\n2 3\n", ["12", "23"]),
        ("0 1\n1 0\n", ["01"]),
        ("0 1 1\n1 2 1\n0 2 1\n", ["01", "12", "02"]),
        ("0 1 1\n1 0 0\n1 0 0\n", ["01", "02"]),
        ("1 2\t3\n2 3\t4\n", [("1", "2", 3), ("2", "3", 4)]),
        ("1 2 0,5\n2 3 1,5\n", [("1", "2", 0.5), ("2", "3", 1.5)]),
        ("0 1 {}\n1 2 {}\n", ["01", "12"]),
        ("1 2\n#2 3\n3 4\n", ["12", "34"]),
        ("#me,#you\n#you,all\n", [("#me", "#you"), ("#you", "all")]),
        ("#me,ann\n#you,ann\n", [("#me", "ann"), ("#you", "ann")]),
        ("A B,C D\nC D,E\n", [("A B", "C D"), ("C D", "E")]),
        ("Li, A;Wu, B\nWu, B;Ng, C\n", [("Li, A", "Wu, B"), ("Wu, B", "Ng, C")]),
        ("sp|P1|X sp|P2|Y\n", [("sp|P1|X", "sp|P2|Y")]),
        ("t,i,j\n20,1,2\n40,2,3\n", None),
        ("% bip unweighted\n1 1\n1 2\n", [("L1", "R1"), ("L1", "R2")]),
        ("a b 1e-8\nb c 1e8\n", [("a", "b", 1e-8), ("b", "c", 1e8)]),
        ("a b\na b\nb a\n", ["ab"]),
    ],
)
def test_small_files(read, text, rows):
    options = {"weight": False} if rows is None else {}
    assert edges(read(text, **options)) == undirected(rows or ["12", "23"])


NAMES = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\ufeff"), min_size=1)


@given(st.lists(st.tuples(NAMES, NAMES), min_size=1), st.sampled_from(",;\t"))
def test_any_quoted_names_come_back_exactly(tmp_path_factory, rows, separator):
    path = tmp_path_factory.mktemp("names") / "graph.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL)
        writer.writerows([("source", "target"), *rows])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(look alike|are numbers)")
        assert edges(read_graph(path, directed=False)) == undirected(rows)


@given(
    st.sampled_from(
        ["", "*Vertices 2\n", "graph [", "%%MatrixMarket matrix coordinate real general\n"]
    ),
    st.text('12a,; \t\n\r"#%.*[]', max_size=40),
)
def test_noise_gives_a_graph_or_a_message(tmp_path_factory, start, text):
    path = tmp_path_factory.mktemp("noise") / "graph.txt"
    path.write_text(start + text)
    try:
        with warnings.catch_warnings(action="ignore", category=GraphWarning):
            answer = repr(read_graph(path))
    except InputError as error:
        answer = str(error)
    assert answer.startswith(("Graph(", str(path)))


@pytest.mark.parametrize("name_of", [str, lambda x: str(x * 10**12), lambda x: f"é{x}"])
def test_a_file_of_several_blocks_matches_pandas(read, name_of):
    ends = np.random.default_rng(0).integers(0, 5000, (2, 450_000)) * 3
    names = np.array([name_of(x) for x in range(15_000)], object)
    frame = pd.DataFrame({"source": names[ends[0]], "target": names[ends[1]]})
    graph = read(frame.to_csv(index=False), directed=True)
    rows = [pd.Index(graph.names).get_indexer(frame[end]) for end in frame]
    expected = sparse.csr_array((np.ones(len(frame)), rows), (5000, 5000)).sign()
    assert (graph.csr != expected).nnz == 0


def test_numbered_nodes_are_in_numeric_order(read):
    assert read("10 9\n100 9\n").names.tolist() == ["9", "10", "100"]
    assert read(f"10 9\n{10**30} 9\n").names.tolist() == ["9", "10", f"{10**30}"]


@pytest.mark.parametrize(
    ("text", "note", "rows"),
    [
        ("1 2 1700000000\n2 3 1700000060\n", "looks like times", ["12", "23"]),
        ("1 2 20240131\n2 3 20240201\n", "looks like times", ["12", "23"]),
        ("1 2 1999\n2 3 2004\n", "looks like times", ["12", "23"]),
        ("".join(f"1 2 {20 * t}\n" for t in range(12)), "looks like times", ["12"]),
        ("from,to,time\n1,2,5\n", "weigh them by 'time'", ["12"]),
        ("1 2 3 1700000000\n", "column 3 was read as the weight", [("1", "2", 3)]),
        ("a b 1\na b 2\n", "added up", [("a", "b", 3)]),
        ("a b 1\nb a 2\n", "keep the larger", [("a", "b", 2)]),
        ("a b\nb a\nb c\n", "1 of 2 pairs are listed in both", ["ab", "bc"]),
        ("Friends\na,b\nb,c\n", "skipped as a title", ["ab", "bc"]),
        ("a,b\n#b,c\nc,a\n", "line 2 was skipped as a comment", ["ab", "ac"]),
        ("a pp b\nb pp c\n", "as a relation", ["ab", "bc"]),
        ("Al,b\nb,al\n", "'Al' and 'al' look alike", [("Al", "b"), ("b", "al")]),
        ("é,b\nb,e\u0301\n", "look alike", ["éb", ("b", "e\u0301")]),
        ("1,2.0\n2,3.0\n", "'2' and '2.0' look alike", [("1", "2.0"), ("2", "3.0")]),
        ("(1, 2)\n(2, 3)\n", "look alike", [("(1", "2)"), ("(2", "3)")]),
        ("0.5 1 2\n", "holds fractions", [("0.5", "1", 2)]),
        (
            "4 5\n0 1\n1 2\n2 3\n0 3\n0 2\n",
            "counts the nodes",
            ["45", "01", "12", "23", "03", "02"],
        ),
        ("p edge 3 5\ne 1 2\n", "5 edges are declared, but 1", ["12"]),
        ("1,#N/A\n1,2\n", "spreadsheet", [("1", "#N/A"), "12"]),
        ("1,1.2E+17\n1,2\n", "spreadsheet", [("1", "1.2E+17"), "12"]),
        ("0 1\n2 3\n4 5\n6 7\n8 ?\n", "one is '\\?'", ["01", "23", "45", "67", "8?"]),
        ("me,you\na,b\nb,c\nc,a\n", "if they are headings", [("me", "you"), "ab", "bc", "ac"]),
    ],
)
def test_doubtful_readings_are_announced(read, text, note, rows):
    with pytest.warns(GraphWarning, match=note):
        assert edges(read(text)) == undirected(rows)


def test_options_overrule_the_file(read):
    assert edges(read("1 2 1999\n", weight=3)) == {("1", "2"): 1999}
    assert edges(read("1 2 1999\n", weight=True)) == {("1", "2"): 1999}
    assert not read(CLEAN, weight=False).weighted
    assert edges(read("Km,p,q\n3,a,b\n", columns=("q", 2), weight="km", directed=True)) == {
        ("b", "a"): 3
    }
    assert read("me,you\na,b\n", header=True).n_nodes == 2
    assert read("source,target\na,b\n", header=False).n_nodes == 4
    assert read("a:b\n", separator=":").n_edges == 1
    assert "José" in read("José,b\n".encode("utf-16"), encoding="utf-16").names


def test_a_file_can_declare_directions(read):
    for text in "% asym unweighted\nb a\n", "# Directed graph: x\nb a\n":
        assert edges(read(text)) == {("b", "a"): 1}
        assert not read(text, directed=False).directed
    mixed = read("Source,Target,Type\na,b,Directed\nb,c,Undirected\n")
    assert set(edges(mixed)) == {("a", "b"), ("b", "c"), ("c", "b")}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("# nothing\n\n", "no rows"),
        ("source,target\n", "no rows below"),
        ("a\nb\n", "line 1: an edge needs two columns"),
        ("# c\r\n1 2\r\n\r\n2 3\r\n4\r\n5 6\r\n", "line 5: expected 2 columns.*found 1"),
        ("1\n1 2\n2 3\n", "line 1: expected 2"),
        ("a\na,b\nb,c\n", "line 1: expected 2"),
        ("1 2\n" * 500 + "1 2 3\n", "line 501: expected 2"),
        ("a,b\nb,\nc,d\n", "line 2: the target is missing"),
        (CLEAN + "\n# c\nann,dee,heavy\n", "line 8: the weight 'heavy'"),
        (CLEAN + "ann,dee,nan\n", "line 6: the weight 'nan' is not a finite"),
        (CLEAN + "ann,dee,\n", "line 6: the weight is missing"),
        (CLEAN + "Total,,8\n", "line 6: the target is missing"),
        (CLEAN + '"ann,dee,1\n', "line 6: a quotation mark"),
        ("a,b,x\nb,c,1\nc,a,2\n", "line 1: the weight 'x'"),
        ("a;b;1,234\nb;c;5\n", "line 1: the weight '1,234' is ambiguous"),
        ("a;b;5\nb;c;1.234\n", "line 2: the weight '1.234' is ambiguous"),
        ("a;b;1,5\nb;c;1.234,5\n", "line 1: the weight '1,5' has a comma"),
        ("\t9\t8\n5\t7\t5\n6\t7\t1\n", "line 1: the source is missing"),
        ("#REF!,2\n2,3\n", "line 1: the row starts with the spreadsheet error"),
        ("1,2\r#N/A,3\r", "line 2: the row starts with the spreadsheet error"),
        ('*Vertices 2\n1 "a"\nb\n*Edges\n1 2\n', "line 3: the vertex 'b'"),
        ("*Vertices 3\n*Edges\n1 2\nthen\n2 3\n", "line 4: an edge needs two nodes"),
        ("*Vertices 3\n*Edges\n1 2\n*Egdes\n2 3\n", "line 4: this is not a section"),
        ("from,to\na,b\nfrom,to\nb,c\n", "line 3: the header is repeated"),
        (
            "c x\np edge 3 2\ne 1 2\ne 2 4\n",
            "line 4: the node '4' is not a whole number from 1 to 3",
        ),
        ("<!DOCTYPE html>\n<p>404, not found", "a web page"),
        ('[{"a":1,"b":2},\n{"a":2,"b":3}]', "JSON"),
        ("a,b,x;y\nb,c,x;z\n", "set the separator option"),
        ("from,to,count,score\na,b,1,2\n", "count or score could be the weight"),
        ("1700000000 1 2\n1700000020 2 3\n", "may hold times"),
        ("0 1 0 1 0 1\n1 0 0 1 1 1\n", "neither a square matrix nor edges"),
        ("a,b\nJosé,b\n".encode("cp1252"), "line 2: this is not UTF-8"),
        ("a,b\nc\0,d\n", "line 2: a NUL"),
        ("*Vertices 2\n*Edges\n\n1 2\n1 x y z\n", "line 5"),
        ("*Vertices 2000000000\n", "the limit is"),
        ("graph [\nnode [ id 1 ]\nedge [ source 1 target 2 ]\n]", "line 3"),
        ("<graphml>\n<graph>\n<node id='a'>\n</graph>", "line 4"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n2 x 1\n", "line 4"),
        ("%%MatrixMarket matrix coordinate real general\n2 3 1\n1 2 1\n", "must be square"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 9999999999\n", "too short"),
        ("%%MatrixMarket matrix coordinate real general\n999999999 999999999 0\n", "limit is"),
    ],
)
def test_a_broken_file_is_reported_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=f"graph.csv.*{message}"):
        read(content)


def zipped(*names):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, CLEAN)
    return buffer.getvalue()


PACKED = {
    "g.CSV.GZ": gzip.compress(CLEAN.encode()),
    "g.csv.bz2": bz2.compress(CLEAN.encode()),
    "g.csv.xz": lzma.compress(CLEAN.encode()),
    "g.csv.zst": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "g.zip": zipped("data/g.csv", "__MACOSX/data/._g.csv"),
}


@pytest.mark.parametrize("name", PACKED)
def test_compressed_files(read, name, monkeypatch):
    assert edges(read(PACKED[name], name)) == undirected(ROWS)
    with pytest.raises(InputError, match="cannot be read"):
        read(PACKED[name][:-9], name)
    monkeypatch.setattr(sources, "MAX_BYTES", 50)
    with pytest.raises(InputError, match="more than the limit"):
        read(PACKED[name], name)


def test_unreadable_paths(read, tmp_path, monkeypatch):
    for path in tmp_path, tmp_path / "absent.csv":
        with pytest.raises(InputError, match="cannot be read"):
            read_graph(path)
    with pytest.raises(InputError, match="holds 2 files"):
        read(zipped("a.csv", "b.csv"), "g.zip")
    monkeypatch.setattr(sources, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="more than the limit"):
        read(gzip.compress(b"1 2\n" * 1000), "g.gz")


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a user's file was unpickled",)


def test_nothing_is_unpickled(read, tmp_path):
    np.save(tmp_path / "g.npy", np.array([Trap()]))
    np.savez(tmp_path / "g.npz", adjacency=np.array([Trap()]))
    for name in "g.npy", "g.npz":
        with pytest.raises(InputError, match="pickle"):
            read_graph(tmp_path / name)
        with pytest.raises(InputError, match="pickle"):
            read_labels(tmp_path / name, np.eye(1))
    for name in "g.pkl", "g.npy":
        with pytest.raises(InputError, match="pickle"):
            read(pickle.dumps(Trap()), name)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("suffix", ["gml", "graphml", "net", "gml.gz"])
def test_files_written_by_networkx(tmp_path, kind, suffix):
    rows = [*ROWS, ("José & co", "007", 3), ("007", "7", 1e-8)]
    written = kind()
    written.add_weighted_edges_from(rows)
    written.add_node("alone")
    writer = {"graphml": nx.write_graphml, "net": nx.write_pajek}.get(suffix, nx.write_gml)
    writer(written, path := tmp_path / f"g.{suffix}")
    graph = read_graph(path)
    assert graph.names.tolist() == list(written)
    assert edges(graph) == (undirected(rows) if kind is nx.Graph else {r[:2]: r[2] for r in rows})


@pytest.mark.parametrize(
    "text",
    [
        "*Vertices 2\n\n*Edges\n\n1 2 3\n\n2 1 3\n",
        "graph [ directed 0 node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 value 3 ] "
        "edge [ source 2 target 1 value 3 ] ]",
        '<graphml><key id="w" for="edge" attr.name="weight" attr.type="string"/>'
        '<graph edgedefault="undirected"><node id="1"/><node id="2"/>'
        '<edge source="1" target="2"><data key="w">3</data></edge>'
        '<edge source="2" target="1"><data key="w">3</data></edge></graph></graphml>',
        "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 2 3\n2 1 3",
    ],
)
def test_both_directions_do_not_double_a_weight(read, text):
    assert edges(read(text, "graph")) == {("1", "2"): 3}


def test_arcs_and_edges_in_one_file(read):
    expected = {("a", "2"): 2, ("2", "3"): 1, ("3", "2"): 1}
    assert edges(read('*Vertices 3\n1 "a"\n*Arcs\n1 2 2\n*Edges\n2 3\n')) == expected
    assert edges(read('*Vertices 3\n1 "a"\n*Edgeslist\n2 3\n*Arcs\n1 2 2\n')) == expected
    graphml = (
        '<graphml><graph edgedefault="undirected"><node id="a"/><node id="2"/><node id="3"/>'
        '<edge source="a" target="2" directed="true"/><edge source="2" target="3"/>'
        "</graph></graphml>"
    )
    assert edges(read(graphml)).keys() == expected.keys()


def test_pajek_relations_are_merged(read):
    graph = read('*Vertices 3\n*Arcs :1 "likes"\n1 2\n*Arcs :2 "fears"\n2 3\n')
    assert set(edges(graph)) == {("1", "2"), ("2", "3")}


def test_dimacs(read):
    graph = read("c FILE: a, b\r\nc\r\np edge 4 2\r\nn 1 7\r\ne 2 1\r\ne 3 2\r\n", "g.clq")
    assert (graph.names.tolist(), edges(graph)) == (list("1234"), undirected(["12", "23"]))
    assert edges(read("p sp 2 1\na 2 1 7\n", "g.gr")) == {("2", "1"): 7}


def test_gml_ids_above_double_precision(read):
    a, b = 2**53, 2**53 + 1
    graph = read(f"graph [ node [ id {a} ] node [ id {b} ] edge [ source {a} target {b} ] ]")
    assert graph.names.tolist() == [str(a), str(b)]


def test_parquet(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["Source", "Target", "Weight"], index=[5, 3, 9, 1])
    frame.astype({"Source": "category"}).to_parquet(path := tmp_path / "g.parquet")
    assert edges(read_graph(path)) == undirected(ROWS)
    pd.DataFrame({"a": np.uint64([2**64 - 1, 1]), "b": [1.0, 2.0]}).to_parquet(path)
    assert read_graph(path).names.tolist() == ["1", "2", str(2**64 - 1)]
    for bad, message in (None, "row 2: the target is missing"), (0.5, "row 2.*whole number"):
        pd.DataFrame({"a": [1, 2], "b": [2, bad]}).to_parquet(path)
        with pytest.raises(InputError, match=message):
            read_graph(path)


def test_matrices_and_arrays(tmp_path):
    dense = np.triu(np.arange(25.0).reshape(5, 5), 1)
    csr, ends = sparse.csr_array(dense), np.array(dense.nonzero())
    np.save(tmp_path / "dense.npy", dense)
    np.savez(tmp_path / "one.npz", dense, labels=np.arange(5))
    np.save(tmp_path / "rows.npy", np.c_[ends.T, csr.data])
    np.savez(tmp_path / "pyg.npz", edge_index=ends, edge_weight=csr.data)
    sparse.save_npz(tmp_path / "scipy.npz", csr.tocsc())
    matrix_io.mmwrite(tmp_path / "sparse.mtx", csr)
    matrix_io.mmwrite(tmp_path / "dense.mtx", dense)
    for path in tmp_path.iterdir():
        graph = read_graph(path, directed=True)
        np.testing.assert_array_equal(graph.csr.toarray(), dense)
        assert graph.names[0] == ("1" if path.suffix == ".mtx" else "0")
    np.savez(tmp_path / "named.npz", adjacency=dense, names=list("abcde"))
    assert read_graph(tmp_path / "named.npz", directed=True).names.tolist() == list("abcde")
    np.savez(
        path := tmp_path / "bad.npz",
        adj_data=[1],
        adj_indices=[7],
        adj_indptr=[0, 1],
        adj_shape=[1, 1],
    )
    with pytest.raises(InputError, match="damaged"):
        read_graph(path)


# Nodes, edges, loops, components, directed, weighted.
REAL = {
    "formats/football.gml": (115, 613, 0, 1, False, False),
    "formats/polbooks.gml": (105, 441, 0, 1, False, False),
    "formats/dolphins.gml": (62, 159, 0, 1, False, False),
    "formats/lesmis.graphml": (77, 254, 0, 1, False, True),
    "formats/airlines.graphml": (235, 1297, 0, 1, False, False),
    "formats/USAir97.net": (332, 2126, 0, 1, False, True),
    "formats/YeastS.net": (2361, 6646, 536, 101, False, False),
    "formats/karate.mtx": (34, 78, 0, 1, False, False),
    "formats/netscience.mtx": (1589, 2742, 0, 396, False, True),
    "formats/cage5.mtx": (37, 98, 37, 1, True, True),
    "formats/Ragusa16.mtx": (24, 58, 10, 1, True, True),
    "formats/foodweb-baydry.konect": (128, 2106, 0, 1, True, True),
    "formats/sub-54776_ses-1_dti.edgelist": (332, 36390, 0, 1, False, True),
    "formats/quaker-edges.csv": (96, 162, 0, 1, False, False),
    "formats/asoiaf-all-edges.csv": (796, 2823, 0, 1, False, True),
    "large/NDwww.zip": (325729, 1090108, 27455, 1, True, False),
    "PolBlogs/polblogs.gml": (1490, 16715, 3, 268, True, False),
    "Amazon/Photo/raw/amazon_electronics_photo.npz": (7650, 119081, 1, 136, False, False),
}


@pytest.mark.parametrize("name", REAL)
def test_real_files(data_dir, name):
    graph = read_graph(data_dir / name)
    components = connected_components(graph.csr, directed=False)[0]
    counts = graph.n_nodes, graph.n_edges, graph.n_loops, components
    assert (*counts, graph.directed, graph.weighted) == REAL[name]


def test_real_names_and_weights(data_dir):
    assert edges(read_graph(data_dir / "formats/lesmis.graphml"))["Cosette", "Valjean"] == 31
    thrones = edges(read_graph(data_dir / "formats/asoiaf-all-edges.csv"))
    assert thrones["Addam-Marbrand", "Brynden-Tully"] == 3
    assert "St Mary's" in read_graph(data_dir / "formats/USAir97.net").names
    with warnings.catch_warnings(action="ignore"):
        email = read_graph(data_dir / "EmailEUCore/raw/email-Eu-core.txt")
    assert email.n_loops == 642
    assert (email.simple("the test").csr != load_dataset("email_eu")[0].csr).nnz == 0
