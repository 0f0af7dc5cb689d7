import csv
import io

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernels.io.text import UNCLOSED_QUOTE, parse_counts, tidy_rows


def tidy(text, separator=",", width=2):
    return tidy_rows(np.frombuffer(text.encode(), np.uint8), ord(separator), width, False)


@given(
    st.lists(st.tuples(*[st.text('a,;" #\r\né', min_size=1)] * 2), min_size=1),
    st.sampled_from(",;\t "),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_padding_and_comments_leave_quoted_cells_alone(rows, separator, end):
    def line(row):
        return f" {separator}  ".join('"' + cell.replace('"', '""') + '"' for cell in row)

    tidied = tidy(f'{end}# it"s{end}  {end}'.join(map(line, rows)), separator)
    text = io.StringIO(tidied.text.tobytes().decode(), newline="")
    assert list(map(tuple, csv.reader(text, delimiter=separator))) == rows


def test_rows_keep_their_line_numbers():
    tidied = tidy('a,b,\r\n\r\n% note\r"c\nd", e \n,,\nf,g')
    assert tidied.text.tobytes() == b'a,b\n"c\nd",e\nf,g\n'
    assert tidied.lines.tolist() == [0, 3, 6]


@pytest.mark.parametrize(("last", "width"), [("c", 1), ("c,d,e", 3), ('"c,d', UNCLOSED_QUOTE)])
def test_a_misfit_is_located(last, width):
    tidied = tidy(f"a,b\n\n{last}\nf,g")
    assert (tidied.bad_line, tidied.bad_width) == (2, width)


@pytest.mark.parametrize(
    "cell", ["0", "10", "9" * 18, "9" * 19, "007", "", "-1", "+1", "1e3", "1:"]
)
def test_only_canonical_integers_are_parsed(cell):
    _, offsets, text = pa.array(["5", cell]).buffers()
    views = np.frombuffer(bytes(offsets), np.int32), np.frombuffer(bytes(text), np.uint8)
    out = np.zeros(2, np.int64)
    canonical = cell.isdigit() and str(int(cell)) == cell and len(cell) <= 18
    assert parse_counts(*views, out) == canonical
    assert not canonical or out.tolist() == [5, int(cell)]
