"""Text whose lines differ in length, cut into words by Arrow."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Array
from engine.graph.tables.columns import arrow_of, matches, numpy_of
from engine.graph.tables.table import Table
from engine.io.sources import Source


@dataclass(frozen=True)
class Lines:
    """Pieces of text, whole lines or single words, each with the number of its line."""

    source: Source
    text: pa.Array
    numbers: Array

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, which: Any) -> "Lines":
        rows = np.arange(len(self))[which]
        return Lines(self.source, self.text.take(arrow_of(rows)), self.numbers[rows])

    def matching(self, pattern: str) -> Array:
        return matches(self.text, pattern)

    def without(self, pattern: str) -> "Lines":
        return Lines(self.source, pc.replace_substring_regex(self.text, pattern, ""), self.numbers)

    def words(self, separator: str | None = None) -> tuple["Lines", Array]:
        """Every word, and its place in its line."""
        split = pc.split_pattern(self.text, separator) if separator else None
        split = pc.ascii_split_whitespace(self.text) if split is None else split
        text = pc.ascii_trim_whitespace(split.flatten()) if separator else split.flatten()
        lines = np.repeat(self.numbers, numpy_of(pc.list_value_length(split)))
        words = Lines(self.source, text, lines)
        if not (filled := numpy_of(pc.binary_length(text)) > 0).all():
            words = words[filled]
        starts = np.flatnonzero(np.diff(words.numbers, prepend=0))
        firsts = np.repeat(starts, np.diff(starts, append=len(words)))
        return words, np.arange(len(words)) - firsts

    def table(self) -> Table:
        return Table(self.source, [pa.chunked_array([self.text])], None, self.numbers.item)

    def refuse(self, wrong: Array, problem: str) -> None:
        if wrong.any():
            raise self.source.error(problem, int(self.numbers[wrong.argmax()]))


def lines_of(source: Source, comments: str = "") -> Lines:
    """The lines that hold anything, but for those that start with one of `comments`."""
    data = source.data
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
    buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int64)), pa.py_buffer(data)]
    whole = pa.Array.from_buffers(pa.large_string(), 1, buffers)
    text = pc.ascii_trim_whitespace(pc.split_pattern(whole, "\n").flatten())
    kept = numpy_of(pc.binary_length(text)) > 0
    for mark in comments:
        kept &= ~numpy_of(pc.starts_with(text, mark))
    return Lines(source, text, np.arange(1, len(text) + 1))[kept]
