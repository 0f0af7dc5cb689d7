import csv
import io

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernels.io.text import parse_counts
from kernels.io.text import tidy as tidy_bytes


def tidy(text, separator=",", width=2):
    return tidy_bytes(np.frombuffer(text.encode(), np.uint8), ord(separator), width, False)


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
    assert [tuple(row) for row in csv.reader(text, delimiter=separator) if row] == rows


def test_rows_keep_their_line_numbers():
    tidied = tidy('a,b,\r\n\r\n% note\r"c\nd", e \n,,\nf,g')
    assert tidied.text.tobytes() == b'a,b\n\n\n"c\nd",e\n\nf,g\n'


def test_rows_that_do_not_fit_are_left_for_arrow_to_refuse():
    assert tidy("a\nb,\nc,d,e,\nf g,h").text.tobytes() == b"a\nb,\nc,d,e\nf g,h\n"
    assert tidy(" 1 \t2 \n3 # no\n", " ").text.tobytes() == b"1 2\n3\n\n"
    assert tidy('a,b\n"c,d\nf,g').open_quote == 4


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
