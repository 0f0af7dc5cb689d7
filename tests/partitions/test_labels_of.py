import numpy as np
import pandas as pd
import pytest

from engine import Graph, GraphWarning, InputError
from engine.partitions.labels import encode_labels, labels_of

pytestmark = pytest.mark.filterwarnings("error::engine.errors.GraphWarning")


def named(names):
    return Graph(1 - np.eye(3), names)


def test_a_series_or_dict_is_matched_by_name():
    given = {"c": "x", "a": "y", "b": "z", "extra": "x"}
    for labels in given, pd.Series(given), pd.Series(given, dtype="category").to_frame():
        assert labels_of(named("abc"), labels).tolist() == ["y", "z", "x"]
    assert labels_of(named("213"), pd.Series([5, 6, 7], [1, 2, 3])).tolist() == [6, 5, 7]
    assert labels_of(named(None), pd.Series([5, 6, 7], [2, 0, 1])).tolist() == [6, 7, 5]
    assert labels_of(named(None), pd.Series([5, 6, 7], list("cab"))).tolist() == [5, 6, 7]
    assert labels_of(named("abc"), plain := [1, 2, 3]) is plain


@pytest.mark.parametrize("dtype", ["Int64", "float64", "string", "category"])
def test_missing_labels_are_unknown(dtype):
    with pytest.warns(GraphWarning, match="1 of 3 nodes, such as 'b'"):
        found = labels_of(named("abc"), pd.Series([None, 4], ["c", "a"]).astype(dtype))
    assert encode_labels(found, 3)[0].tolist() == [0, -1, -1]


@pytest.mark.parametrize(
    ("names", "index", "message"),
    [("abc", None, "index them by node"), ("123", None, "has '3'"), ("abc", list("aba"), "once")],
)
def test_row_order_never_stands_in_for_names(names, index, message):
    with pytest.raises(InputError, match=message):
        labels_of(named(names), pd.Series([1, 2, 1], index))
