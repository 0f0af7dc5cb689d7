import csv
import io

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from engine.io.table_writers import to_csv

TEXT = st.text('=+-@1a,;"# \t\r\né', min_size=1)


@given(st.lists(st.tuples(TEXT, st.floats(allow_nan=False)), min_size=1), st.sampled_from(",\t"))
def test_cells_come_back_exactly_but_never_as_formulas(rows, separator):
    text = to_csv(pd.DataFrame(rows, columns=["=name", "x"]), separator).decode()
    headings, *read = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    assert headings == ["'=name", "x"]
    assert [(name.removeprefix("'"), float(x)) for name, x in read] == rows
    assert not any(name.lstrip()[:1] in ("=", "@") for name, _ in read)


def test_missing_values_are_empty_and_plain_text_is_unquoted():
    table = pd.DataFrame(
        {
            "mixed": pd.Series([1, "a b", None], dtype=object),
            "x": np.float32([0.1, np.nan, -2]),
            "count": pd.array([1, None, 3]),
            "flag": [True, False, True],
        }
    )
    assert to_csv(table) == b"mixed,x,count,flag\n1,0.1,1,True\na b,,,False\n,-2,3,True\n"
    assert to_csv(table[:0]) == b"mixed,x,count,flag\n"
