import networkx as nx
import numpy as np
import pandas as pd
import pytest

from engine import Graph, GraphWarning, InputError, load_dataset, read_graph, read_labels
from engine.io.table_writers import to_csv

pytestmark = pytest.mark.filterwarnings("error::engine.errors.GraphWarning")


@pytest.fixture
def read(tmp_path):
    def run(text, names="abc", name="labels.csv", **options):
        (tmp_path / name).write_text(text)
        graph = Graph(np.eye(len(names)), list(names))
        return read_labels(tmp_path / name, graph, **options).tolist()

    return run


@pytest.mark.parametrize(
    "text",
    [
        "c,red\na,red\nb,blue\n",
        "c red\na red\nb blue\na red\n",
        "\ufeffNODE;Label\r\nc;red\r\n\r\na;red\r\nb;blue\r\n",
        "# Teams in 2024\nname,group\nc,red\na,red\nb,blue\n",
        "who,team\nc,red\na,red\nb,blue\n",
        "label,node\nred,c\nred,a\nblue,b\n",
        "red,c\nred,a\nblue,b\n",
        ",name,age,community\n0,c,1,red\n1,a,1,red\n2,b,2,blue\n",
        "Id,Label,modularity_class\n0,c,red\n1,a,red\n2,b,blue\n",
        "Id,Label,timeset,modularity_class\nc,c,,red\na,a,,red\nb,b,,blue\n",
        '"SUID","name","selected","shared name","team"\n"7","c","false","c","red"\n'
        '"8","a","true","a","red"\n"9","b","false","b","blue"\n',
        "Id,Label,team\nc,Cy,red\na,Ann,red\nb,Bob,blue\n",
    ],
)
def test_labels_are_matched_by_name(read, text):
    assert read(text) == ["red", "blue", "red"]


def test_numbers_and_unknowns(read):
    assert read("c,1000000000\na,NA\nb,2.0\n") == [-1, 2, 10**9]
    assert read("a,NA\nb,1\nc,2\n") == [-1, 1, 2]
    assert read("c,x\na,\nb,-1\n") == [-1, -1, "x"]
    assert read("a,07\nb,7\nc,7\n") == ["07", "7", "7"]
    assert read("7,1\n007,2\nNA,3\nnull,4\n", ["NA", "null", "007", "7"]) == [3, 4, 2, 1]
    assert read("2 0\n0 1\n1 2\n", [0, 1, 2]) == [1, 2, 0]
    assert read("label,node\n0,2\n1,0\n2,1\n", [0, 1, 2]) == [1, 2, 0]


def test_missing_and_extra_nodes_are_announced(read):
    with pytest.warns(GraphWarning, match="1 of 3 nodes are not listed"):
        assert read("c,1\na,2\n") == [2, -1, 1]
    with pytest.warns(GraphWarning, match="such as 'z', are not in the graph"):
        assert read("c,1\na,2\nb,1\nz,1\n") == [2, 1, 1]


def test_our_own_tables_come_back(read):
    names = ["#tag", "=1+1", "-x", "%y", 'a,"b"', " padded "]
    table = pd.DataFrame({"node": names, "cluster": range(6)})
    assert read(to_csv(table).decode(), names) == list(range(6))


def test_a_bare_list_needs_numbered_nodes(read):
    assert read("5\n6\n7\n", ["2", "3", "1"]) == [6, 7, 5]
    assert read("team\nx\ny\nx\n", "012") == ["x", "y", "x"]
    assert read("*Vertices 3\n1\n2\n1\n", "cab", "labels.clu") == [1, 2, 1]


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [
        ("1\n2\n1\n", "abc", "without names cannot be matched"),
        ("1\n1\n", "012", "2 labels without names"),
        ("x,1\ny,2\n", "abc", "no name matches"),
        ("0,5\n1,5\n2,6\n", "123", "numbered from 0 here, but from 1"),
        ("a,1\nb,1\n\na,2\n", "abc", "line 4: node 'a' has two labels, '1' and '2'"),
        ("node,age,team\na,1,x\nb,1,x\nc,2,y\n", "abc", "'age', column 'team'; set the label"),
        ("a,1\nb\nc,2\n", "abc", "line 2"),
    ],
)
def test_refusals(read, text, names, message):
    with pytest.raises(InputError, match=message):
        read(text, names)


def test_a_column_can_be_chosen(read):
    text = "node,age,team\na,1,x\nb,1,x\nc,2,y\n"
    assert read(text, column="TEAM") == ["x", "x", "y"]
    assert read(text, column=2) == [1, 1, 2]
    with pytest.raises(InputError, match="the columns are node, age, team"):
        read(text, column="club")


def test_other_formats(tmp_path):
    club = nx.karate_club_graph()
    sides = [side for _, side in club.nodes(data="club")]
    nx.write_graphml(club, tmp_path / "labels.graphml")
    nx.write_gml(club, tmp_path / "labels.gml")
    pd.DataFrame({"id": list(club), "club": sides})[::-1].to_parquet(tmp_path / "labels.parquet")
    np.save(tmp_path / "labels.npy", sides)
    np.savez(tmp_path / "labels.npz", labels=sides[::-1], names=list(club)[::-1])
    for path in tmp_path.iterdir():
        assert read_labels(path, club).tolist() == sides


@pytest.mark.parametrize(
    ("graph", "labels", "k"),
    [
        ("formats/football.gml", None, 12),
        ("formats/polbooks.gml", None, 3),
        ("formats/dolphins.gml", None, 2),
        ("PolBlogs/polblogs.gml", None, 2),
        ("cache/cora.npz", None, 7),
        ("formats/YeastS.net", "formats/Yeast.clu", 13),
        ("formats/sub-54776_ses-1_dti.edgelist", "formats/sub-54776_blocks.csv", 14),
    ],
)
def test_real_files(data_dir, graph, labels, k):
    found = set(read_labels(data_dir / (labels or graph), read_graph(data_dir / graph)).tolist())
    assert len(found) == k
    assert -1 not in found


def test_email_departments(data_dir):
    graph, expected = load_dataset("email_eu")
    found = read_labels(data_dir / "EmailEUCore/raw/email-Eu-core-department-labels.txt", graph)
    np.testing.assert_array_equal(found, expected)
