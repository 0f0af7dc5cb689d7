import pandas as pd
import pytest

from engine import InputError, read_graph

pytestmark = pytest.mark.filterwarnings("error::engine.errors.GraphWarning")

PAPERS = pd.DataFrame(
    [("p1", "a", "b"), ("p1", "b", "a"), ("p2", "b", "a"), ("p10", "a", "b"), ("p10", "c", "b")],
    columns=["paper", "first", "second"],
)


@pytest.mark.parametrize("as_file", [False, True])
def test_weights_add_over_events(tmp_path, as_file):
    PAPERS.to_csv(path := tmp_path / "g.csv", index=False)
    graph = read_graph(path if as_file else PAPERS, events="paper", header=as_file or None)
    assert graph.csr.toarray().tolist() == [[0, 3, 0], [3, 0, 1], [0, 1, 0]]
    events = graph.events
    ends = graph.names[events.sources], graph.names[events.targets]
    rows = sorted(zip(events.names[events.ids], *ends, strict=True))
    assert rows == [("p1", "a", "b"), ("p10", "a", "b"), ("p10", "b", "c"), ("p2", "a", "b")]
    assert events.weights is None


def test_directed_and_weighted_events():
    graph = read_graph(PAPERS.assign(weight=[1, 2, 4, 8, 16]), events=1, directed=True)
    assert graph.csr.toarray().tolist() == [[0, 9, 0], [6, 0, 0], [0, 16, 0]]
    assert graph.events.weights.tolist() == [1, 2, 4, 8, 16]
    with pytest.raises(InputError, match="no column 'meeting'"):
        read_graph(PAPERS, events="meeting")
